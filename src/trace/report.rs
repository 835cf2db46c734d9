//! What a check found.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::cards::{Card, Fault};

/// How much of each card a report keeps.
#[derive(Clone, Copy)]
pub enum Detail {
    Whole,
    /// Its id, title and faults.
    Headings,
}

#[derive(Debug, Serialize)]
pub struct Judged {
    #[serde(skip)]
    pub id: String,
    #[serde(skip)]
    pub title: String,
    #[serde(flatten)]
    pub whole: Option<Box<Whole>>,
    pub faults: BTreeSet<Fault>,
}

#[derive(Debug, Serialize)]
pub struct Whole {
    #[serde(flatten)]
    pub card: Card,
    /// What the user can read on it.
    pub output: String,
}

/// The cards of every session, in order.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub direct: Vec<Judged>,
    pub repaired: Vec<Judged>,
}

/// A number of cards: as recorded, and through the switchboard.
#[derive(Debug, Serialize)]
pub struct Counts {
    pub direct: usize,
    pub repaired: usize,
}

impl Report {
    /// The cards that have any fault.
    pub fn broken(&self) -> Counts {
        self.count(|faults| !faults.is_empty())
    }

    pub fn by_fault(&self) -> BTreeMap<Fault, Counts> {
        let seen: BTreeSet<_> =
            self.direct.iter().chain(&self.repaired).flat_map(|card| &card.faults).collect();
        seen.into_iter()
            .map(|fault| (*fault, self.count(|faults| faults.contains(fault))))
            .collect()
    }

    fn count(&self, counts: impl Fn(&BTreeSet<Fault>) -> bool) -> Counts {
        let count = |cards: &[Judged]| cards.iter().filter(|card| counts(&card.faults)).count();
        Counts { direct: count(&self.direct), repaired: count(&self.repaired) }
    }
}
