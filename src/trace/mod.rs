//! Reads recordings of ACP traffic: playing them back, and judging their tool calls.

pub mod cards;
mod check;
mod faults;
mod recording;
mod replay;
mod report;
mod script;
mod survey;
mod thread;

pub use check::check;
pub use recording::{Line, Recording, RecordingError};
pub use replay::{SideEffects, replay};
pub use report::{Counts, Detail, Judged, Report};
pub use survey::Survey;
