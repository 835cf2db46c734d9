//! Keeps ids unique in a thread, and the few bytes that remain of each past call.

use std::borrow::Cow;

use foldhash::HashMap;

use super::DigestMap;
use super::vocabulary::{KINDS, Kind, Status};

/// A digest that is the same in every run and version (FNV-1a).
pub fn id_digest(id: &str) -> u64 {
    id.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// What a late update needs to know of a call.
#[derive(Clone, Copy, Default)]
pub struct Past {
    pub leg: u32,
    pub turn: u16,
    /// An index into [`KINDS`].
    pub kind: u8,
    pub status: Status,
    pub provisional: bool,
    pub background: bool,
    pub has_diff: bool,
    pub has_content: bool,
}

impl Past {
    pub fn of_kind(kind: Option<Kind>) -> Self {
        let index = (0..).zip(KINDS).find(|(_, known)| Some(*known) == kind);
        Self { kind: index.map_or(u8::MAX, |(index, _)| index), ..Self::default() }
    }

    pub fn kind(self) -> Option<Kind> {
        KINDS.get(usize::from(self.kind)).copied()
    }
}

#[derive(Default)]
pub struct Ids {
    /// Every id that the editor has seen, by digest. `None` for one from before a reopening.
    taken: DigestMap<Option<Past>>,
    /// The suffix that an agent's id has at present, by leg and digest.
    suffixes: HashMap<(u32, u64), u32>,
}

impl Ids {
    pub fn reserve(&mut self, digest: u64) {
        self.taken.insert(digest, self.past(digest));
    }

    pub fn past(&self, digest: u64) -> Option<Past> {
        self.taken.get(digest)?
    }

    pub fn remember(&mut self, digest: u64, past: Past) {
        self.taken.insert(digest, Some(past));
    }

    /// The editor's id for the leg's latest call of this id.
    pub fn current<'a>(&self, leg: u32, agent_id: &'a str) -> Cow<'a, str> {
        if self.suffixes.is_empty() {
            return agent_id.into();
        }
        let suffix = self.suffixes.get(&(leg, id_digest(agent_id)));
        suffix.map_or(agent_id.into(), |suffix| format!("{agent_id}~{suffix}").into())
    }

    /// Takes an unused id for a new call, and notes whose it is.
    pub fn mint(&mut self, leg: u32, agent_id: &str) -> String {
        let key = (leg, id_digest(agent_id));
        let (mut id, mut digest) = (agent_id.to_owned(), key.1);
        while self.taken.get(digest).is_some() {
            let suffix = self.suffixes.entry(key).or_insert(1);
            *suffix += 1;
            id = format!("{agent_id}~{suffix}");
            digest = id_digest(&id);
        }
        self.taken.insert(digest, None);
        id
    }
}
