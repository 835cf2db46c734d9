//! Recordings of ACP traffic: writing them, playing them back, and judging their tool calls.

pub mod cards;
pub mod check;
mod faults;
mod recorder;
mod recording;
mod replay;
mod script;

pub use recorder::{Peer, Recorder, Tap};
pub use recording::{Line, Recording, RecordingError, Side};
pub use replay::{SideEffects, replay};
