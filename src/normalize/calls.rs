//! Decides which call a message is about, and how much of each call is kept.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::call::Call;
use super::id_digest;
use super::ids::Ids;

/// Finished calls that are kept whole, since what agents send late, they send soon.
const RECENT: usize = 4;

/// How strongly a message suggests that a call is beginning.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    Start,
    Permission,
    /// An update with a title and an unfinished status.
    Likely,
    No,
}

#[derive(Default)]
pub struct Calls {
    pub ids: Ids,
    pub turn: u16,
    /// Calls that the agent has not finished, by the digest of the editor's id.
    unfinished: HashMap<u64, Box<Call>>,
    recent: VecDeque<(u64, Box<Call>)>,
    count: u64,
}

impl Calls {
    pub fn get(&self, leg: u32, agent_id: &str) -> Option<&Call> {
        let digest = id_digest(&self.ids.current(leg, agent_id));
        let recent = || self.recent.iter().find(|(key, _)| *key == digest).map(|(_, call)| call);
        self.unfinished.get(&digest).or_else(recent).map(Box::as_ref).filter(|call| call.leg == leg)
    }

    /// Whether a call is background work, and whether it is a subagent that still runs.
    pub fn detachment(&self, leg: u32, agent_id: &str) -> (bool, bool) {
        let past = || self.ids.past(id_digest(&self.ids.current(leg, agent_id)));
        match self.get(leg, agent_id) {
            Some(call) => (call.background, call.is_open()),
            None => (past().is_some_and(|past| past.leg == leg && past.background), false),
        }
    }

    /// Takes out the call that a message is about, or a new one. It returns through [`Self::put`].
    pub fn take(&mut self, leg: u32, agent_id: &str, opening: Opening, text: &str) -> Box<Call> {
        let origin = id_digest(agent_id);
        if let Some(call) = self.remove(&self.ids.current(leg, agent_id)) {
            let is_earlier = call.turn != self.turn;
            let is_reused = match opening {
                _ if call.is_open() => false,
                Opening::Start => is_earlier || call.started && call.last_message != text,
                Opening::Permission => is_earlier || call.is_finished(),
                Opening::Likely => is_earlier && call.is_finished(),
                Opening::No => false,
            };
            // The agent may use, for another call, the very id that we renamed one to.
            let is_its_own = call.leg == leg && call.origin.is_none_or(|own| own == origin);
            if is_its_own && !is_reused {
                return call;
            }
            self.put(call);
        }
        self.count += 1;
        let mut call = Box::<Call>::default();
        (call.id, call.leg) = (self.ids.mint(leg, agent_id), leg);
        (call.turn, call.order, call.origin) = (self.turn, self.count, Some(origin));
        call
    }

    /// Takes out a call by the editor's id.
    pub fn remove(&mut self, id: &str) -> Option<Box<Call>> {
        let digest = id_digest(id);
        self.unfinished.remove(&digest).or_else(|| {
            match self.recent.iter().position(|(key, _)| *key == digest) {
                Some(index) => self.recent.remove(index).map(|(_, call)| call),
                None => Some(Box::new(Call::recalled(id.into(), self.ids.past(digest)?))),
            }
        })
    }

    pub fn put(&mut self, call: Box<Call>) {
        let digest = id_digest(&call.id);
        if !call.is_finished() {
            self.unfinished.insert(digest, call);
            return;
        }
        if self.recent.len() == RECENT
            && let Some((digest, oldest)) = self.recent.pop_front()
        {
            self.ids.remember(digest, oldest.past());
        }
        self.recent.push_back((digest, call));
    }

    /// Whether no call is kept whole.
    pub fn is_empty(&self) -> bool {
        self.unfinished.is_empty() && self.recent.is_empty()
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Call> {
        self.unfinished.values().map(Box::as_ref)
    }

    /// The unfinished calls that `wanted` accepts, oldest first.
    pub fn select(&mut self, wanted: impl Fn(&Call) -> bool) -> Vec<&mut Call> {
        let mut calls: Vec<_> =
            self.unfinished.values_mut().map(Box::as_mut).filter(|call| wanted(call)).collect();
        calls.sort_by_key(|call| call.order);
        calls
    }

    /// Lets go of finished calls, and of closed ones that have had a whole turn to report.
    pub fn shrink(&mut self) {
        let stale = self.unfinished.extract_if(|_, call| !call.is_open() && call.turn != self.turn);
        for (digest, call) in stale.chain(self.recent.drain(..)) {
            self.ids.remember(digest, call.past());
        }
        self.unfinished.shrink_to(8);
    }
}
