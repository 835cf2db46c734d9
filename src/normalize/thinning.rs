//! Limits how often a call's snapshots are sent, each of which replaces the one before.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::Instant;

use super::repair::Repair;
use super::{Out, id_digest};
use crate::wire::json::Object;

/// The members that a later snapshot replaces whole.
const REPLACED: [&str; 3] = ["content", "rawOutput", "rawInput"];
const STANDARD: [&str; 7] =
    ["sessionUpdate", "toolCallId", "title", "kind", "status", "locations", "_meta"];

/// What an update carries, as far as it decides whether it can stand in for another.
#[derive(Clone, Copy)]
pub struct Load {
    members: [bool; 3],
    /// A digest of the members that we cannot read, if there are any.
    opaque: Option<u64>,
}

impl Load {
    pub fn of(update: &Object, repair: &Repair) -> Self {
        let is_opaque =
            |key: &str| key == "_meta" || !(STANDARD.contains(&key) || REPLACED.contains(&key));
        let opaque =
            update.members().filter(|(key, _)| is_opaque(key)).map(|(_, value)| id_digest(value));
        Self {
            members: REPLACED.map(|key| repair.has(key)),
            opaque: opaque.reduce(u64::wrapping_add),
        }
    }

    pub fn is_empty(self) -> bool {
        self.members == [false; 3] && self.opaque.is_none()
    }

    fn covers(self, earlier: Self) -> bool {
        self.members.iter().zip(earlier.members).all(|(has, had)| *has || !had)
            && earlier.opaque.is_none_or(|opaque| self.opaque == Some(opaque))
    }
}

#[derive(Default)]
pub struct Thinner {
    /// No snapshot is sent before this.
    quiet_until: Option<Instant>,
    held: Option<(String, Load)>,
}

impl Thinner {
    pub fn deadline(&self) -> Option<Instant> {
        self.quiet_until.filter(|_| self.held.is_some())
    }

    /// Makes way for an update: what is held goes first, unless the update replaces all of it.
    pub fn make_way(&mut self, load: Option<Load>, out: &mut Out) {
        if let Some((text, held)) = self.held.take()
            && !load.is_some_and(|load| load.covers(held))
        {
            out.push(text.into());
        }
    }

    pub fn offer<'a>(
        &mut self,
        snapshot: Cow<'a, str>,
        load: Load,
        now: Instant,
        interval: Duration,
        out: &mut Out<'a>,
    ) {
        self.make_way(Some(load), out);
        if self.quiet_until.is_some_and(|until| now < until) {
            self.held = Some((snapshot.into_owned(), load));
        } else {
            self.quiet_until = now.checked_add(interval);
            out.push(snapshot);
        }
    }

    pub fn flush_due(&mut self, now: Instant, interval: Duration, out: &mut Out) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.make_way(None, out);
            self.quiet_until = now.checked_add(interval);
        }
    }
}
