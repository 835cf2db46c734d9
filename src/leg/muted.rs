//! Swallows an agent's replay, which the editor has from the journal, and keeps its state.

use indexmap::IndexMap;
use parking_lot::Mutex;

use crate::pool::Listener;
use crate::wire::json::Object;
use crate::wire::{Message, Responder, RpcError};

#[derive(Default)]
pub struct Muted(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    is_replaying: bool,
    swallowed: usize,
    /// The latest message of each kind, or about each subagent.
    state_updates: IndexMap<String, String>,
}

impl Muted {
    /// Until `session/load` is answered, a subagent's state and capabilities are history.
    pub fn set_replaying(&self, is_replaying: bool) {
        self.0.lock().is_replaying = is_replaying;
    }

    pub fn swallowed(&self) -> usize {
        self.0.lock().swallowed
    }

    pub fn take_state_updates(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().state_updates).into_values().collect()
    }
}

impl Listener for Muted {
    fn message(&self, _: &str, message: &Message, responder: Option<Responder>) {
        if let Some(responder) = responder {
            let error = RpcError::new(RpcError::CANCELLED, "The session is being restored");
            return responder.fail(&error);
        }
        let mut heard = self.0.lock();
        match &*message.update.str("sessionUpdate").unwrap_or_default() {
            "subagent_update" => heard.keep_subagent(message),
            kind @ ("available_commands_update"
            | "config_option_update"
            | "current_mode_update") => {
                heard.state_updates.insert(kind.to_owned(), message.text().to_owned());
            }
            _ => heard.swallowed += 1,
        }
    }

    fn skipped(&self, _: &str) {}

    fn lost(&self) {}
}

impl Heard {
    fn keep_subagent(&mut self, message: &Message) {
        let child = message.update.get("sessionId").unwrap_or_default();
        let kept = self.state_updates.entry(child.to_owned()).or_default();
        let mut update = patched(&Message::parse(kept).unwrap_or_default().update, &message.update);
        if self.is_replaying {
            let history = Object::parse(&update).unwrap_or_default();
            update = history.with(&[("state", None), ("capabilities", None)]);
        }
        *kept = message.with_params(&[("update", Some(&update))]);
    }
}

/// One update that says what `earlier` and then `patch` do.
pub fn patched(earlier: &Object, patch: &Object) -> String {
    let changes: Vec<_> = patch.members().map(|(key, value)| (key, Some(value))).collect();
    earlier.with(&changes)
}
