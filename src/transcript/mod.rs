//! The neutral model of a thread, its journal, hand-overs and export.

mod disk;
pub mod export;
mod fold;
mod handover;
mod journal;
mod listing;
pub mod model;
mod parts;
mod reader;
mod record;
mod replay;
mod search;
mod state;
mod store;
mod sweep;
#[cfg(test)]
mod tests;
pub mod text;

pub use fold::Turns;
pub use handover::{Handover, Missed, is_handover};
pub use journal::{Journal, Lease};
pub use listing::{Page, Summary};
pub use record::{Origin, Outcome, Record};
pub use replay::{Replay, Replayed};
pub use search::{Hit, Query};
pub use state::{LegState, State};
pub use store::{Store, StoreError};
