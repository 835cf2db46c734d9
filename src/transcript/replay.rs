//! A journal as the session updates that show it again.

use std::collections::VecDeque;
use std::io;

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::is_handover;
use super::reader::Lines;
use super::record::{self, Entry, Record};
use crate::wire::json::{self, Object};

#[derive(Debug, PartialEq)]
pub struct Replayed {
    /// The subagent session that this belongs to, if not to the thread itself.
    pub child: Option<String>,
    pub update: String,
}

pub struct Replay {
    /// `None` once they have ended.
    lines: Option<Lines>,
    /// A turn is running in this process, so its open calls are still alive.
    running: bool,
    history: History,
}

#[derive(Default)]
struct History {
    ready: VecDeque<Replayed>,
    prompts: usize,
    /// The calls that have not ended, by id, each with its terminal. ACP forbids inventing an
    /// end for a subagent's calls, so these are only the thread's own.
    open: IndexMap<String, Option<String>>,
    /// The subagents last reported as at work, by parent session and id.
    working: IndexSet<(Option<String>, String)>,
}

impl Replay {
    pub(super) fn new(lines: Lines, running: bool) -> Self {
        Self { lines: Some(lines), running, history: History::default() }
    }
}

impl Iterator for Replay {
    type Item = io::Result<Replayed>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.history.ready.is_empty() {
            match self.lines.as_mut()?.next() {
                Ok(Some(line)) => _ = record::decode(line, |entry| self.history.add(entry)),
                Ok(None) => {
                    self.lines = None;
                    if !self.running {
                        self.history.fail_open_calls();
                        self.history.lose_subagents();
                    }
                }
                Err(error) => {
                    self.lines = None;
                    return Some(Err(error));
                }
            }
        }
        self.history.ready.pop_front().map(Ok)
    }
}

impl History {
    fn add(&mut self, entry: Entry<'_, '_>) {
        match entry {
            Entry::Record { record: Record::Prompt { blocks }, .. } => self.add_prompt(blocks),
            Entry::Update { origin, update } => {
                let child = origin.child.map(String::from);
                match update.str("sessionUpdate").as_deref() {
                    Some("tool_call") if child.is_none() => self.track(update, true),
                    Some("tool_call_update") if child.is_none() => self.track(update, false),
                    Some("subagent_update") => _ = self.track_subagent(&child, update),
                    Some("user_message_chunk") if is_handover(update.text()) => return,
                    _ => {}
                }
                self.ready.push_back(Replayed { child, update: update.text().into() });
            }
            _ => {}
        }
    }

    fn add_prompt(&mut self, blocks: &str) {
        self.prompts += 1;
        // Without an id, a prompt that got no answer would run into the next.
        let id = format!(r#""switchboard-prompt-{}""#, self.prompts);
        for block in json::array(blocks).unwrap_or_default() {
            let kind = ("sessionUpdate", r#""user_message_chunk""#);
            let update = json::object([kind, ("content", block), ("messageId", &id)]);
            self.ready.push_back(Replayed { child: None, update });
        }
    }

    fn track(&mut self, update: &Object<'_>, starts: bool) {
        let Some(id) = update.str("toolCallId") else { return };
        match update.str("status").as_deref() {
            Some("completed" | "failed") => _ = self.open.swap_remove(&*id),
            status if starts || status.is_some() => {
                let terminal = self.open.entry(id.into_owned()).or_default();
                if starts && let Some(id) = terminal_id(update) {
                    *terminal = Some(id);
                }
            }
            _ => {}
        }
    }

    fn track_subagent(&mut self, parent: &Option<String>, update: &Object<'_>) -> Option<bool> {
        let key = (parent.clone(), update.str("sessionId")?.into_owned());
        Some(match &*update.object("state")?.str("state")? {
            "running" | "requires_action" => self.working.insert(key),
            _ => self.working.swap_remove(&key),
        })
    }

    fn lose_subagents(&mut self) {
        for (child, id) in self.working.drain(..) {
            let update = json!({
                "sessionUpdate": "subagent_update",
                "sessionId": id,
                "state": { "state": "unknown" },
            });
            self.ready.push_back(Replayed { child, update: update.to_string() });
        }
    }

    fn fail_open_calls(&mut self) {
        for (id, terminal) in self.open.drain(..) {
            let mut update = json!({
                "sessionUpdate": "tool_call_update",
                "toolCallId": id,
                "status": "failed",
                "_meta": { "switchboard": { "filled": ["status"] } },
            });
            if let Some(id) = terminal {
                update["_meta"]["terminal_exit"] = json!({ "terminal_id": id });
            }
            self.ready.push_back(Replayed { child: None, update: update.to_string() });
        }
    }
}

fn terminal_id(update: &Object<'_>) -> Option<String> {
    Some(update.object("_meta")?.object("terminal_info")?.str("terminal_id")?.into())
}
