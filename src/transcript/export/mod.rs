//! A thread for readers outside the switchboard. Each format is written one turn at a time.

mod json_array;
mod markdown;
mod terminal;
mod ui_messages;

pub use json_array::JsonArray;
pub use markdown::markdown;
pub use terminal::terminal;
pub use ui_messages::ui_messages;

use super::State;
use super::model::Reply;
use super::text::one_line;

fn title(state: &State) -> String {
    one_line(state.display_title().unwrap_or("Untitled thread"))
}

/// The agent, and its mode if that has another name.
fn byline(reply: &Reply) -> String {
    match reply.mode.as_deref().filter(|mode| *mode != reply.speaker()) {
        Some(mode) => one_line(&format!("{} ({mode})", reply.speaker())),
        None => one_line(reply.speaker()),
    }
}
