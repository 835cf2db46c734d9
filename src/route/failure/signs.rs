//! Failures that an agent disguises as a normal end of turn.

use jiff::Timestamp;
use proxy_config::Profile;

use super::{Failure, TEXT_LIMIT, cause, conclude, string_at};
use crate::wire::json::Object;

/// What one turn's updates say about its outcome. Use a new one for each turn.
#[derive(Debug, Default)]
pub struct Signs {
    marked_failed: bool,
    /// The last message chunk's content as JSON text, if it was short enough to be an error.
    last_content: String,
}

impl Signs {
    pub fn observe(&mut self, profile: &Profile, update: &Object<'_>) {
        match update.raw("sessionUpdate") {
            Some(r#""agent_message_chunk""#) => {
                self.last_content.clear();
                self.last_content.extend(update.raw("content").filter(|c| c.len() <= TEXT_LIMIT));
            }
            Some(r#""tool_call""#) => self.last_content.clear(),
            _ => {}
        }
        let mut marks = (profile.failed_turn.iter())
            .filter_map(|(path, failed)| Some(string_at(update, path)? == *failed))
            .peekable();
        // A later status takes the mark back.
        if marks.peek().is_some() {
            self.marked_failed = marks.any(|failed| failed);
        }
    }

    /// Whether the turn's last message holds `words`.
    pub fn ended_with(&self, words: &str) -> bool {
        let text = Object::parse(&self.last_content).and_then(|content| content.str("text"));
        text.is_some_and(|text| text.contains(words))
    }

    /// Judges the prompt's `result`. Text only says which failure it is, never that there is one.
    pub fn failure(
        &self,
        profile: &Profile,
        result: &Object<'_>,
        now: impl FnOnce() -> Timestamp,
    ) -> Option<Failure> {
        if !self.marked_failed || result.str("stopReason")? != "end_turn" {
            return None;
        }
        let content = Object::parse(&self.last_content).unwrap_or_default();
        let text = content.str("text").unwrap_or_default();
        let reason = cause(&text).unwrap_or_else(|| "The turn failed, with no reason given".into());
        Some(conclude(profile, None, &reason, &text, now()))
    }
}
