//! What the user sees of a thread.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Persona, SELECTOR};
use crate::stage::json::{items, text};

pub struct View {
    persona: Persona,
    modes: Value,
    options: Value,
    /// Each call's latest fields, by id.
    calls: IndexMap<String, Value>,
    terminals: HashMap<String, String>,
    /// Every title that the thread has had.
    pub titles: Vec<String>,
    pub user_text: String,
    pub agent_text: String,
    pub permissions_asked: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Card {
    pub title: String,
    pub kind: String,
    pub status: String,
    pub paths: Vec<String>,
    /// The changed lines, each after `-` or `+`.
    pub diff: Vec<String>,
    /// The output that this editor makes visible.
    pub output: String,
}

impl View {
    pub(super) fn new(persona: Persona) -> Self {
        Self {
            persona,
            modes: Value::Null,
            options: Value::Null,
            calls: IndexMap::new(),
            terminals: HashMap::new(),
            titles: Vec::new(),
            user_text: String::new(),
            agent_text: String::new(),
            permissions_asked: 0,
        }
    }

    /// The selector's value.
    pub fn mode(&self) -> &str {
        match self.persona {
            Persona::Zed => self.option(SELECTOR),
            Persona::JetBrains => text(&self.modes["currentModeId"]),
        }
    }

    pub fn offered_modes(&self) -> Vec<&str> {
        match self.persona {
            Persona::Zed => {
                items(&self.options[0]["options"]).map(|choice| text(&choice["value"])).collect()
            }
            Persona::JetBrains => {
                items(&self.modes["availableModes"]).map(|mode| text(&mode["id"])).collect()
            }
        }
    }

    /// An option's value; empty if there is no such option.
    pub fn option(&self, id: &str) -> &str {
        items(&self.options)
            .find(|option| option["id"] == id)
            .map_or("", |option| text(&option["currentValue"]))
    }

    /// The agent's tool calls.
    pub fn cards(&self) -> Vec<Card> {
        self.in_sight()
            .filter(|call| call["notice"].is_null())
            .map(|call| self.card(call))
            .collect()
    }

    /// The switchboard's own lines.
    pub fn notices(&self) -> Vec<&str> {
        self.in_sight()
            .filter(|call| !call["notice"].is_null())
            .map(|call| text(&call["title"]))
            .collect()
    }

    /// Scrolls what was shown so far out of sight.
    pub(super) fn clear(&mut self) {
        self.calls.values_mut().for_each(|call| call["earlier"] = true.into());
        self.user_text.clear();
        self.agent_text.clear();
        self.permissions_asked = 0;
    }

    pub(super) fn set_mode(&mut self, mode: &str) {
        assert!(self.modes.is_object(), "a mode update for a thread with no modes");
        self.modes["currentModeId"] = mode.into();
    }

    pub(super) fn take_selectors(&mut self, holder: &Value) {
        for (key, slot) in [("modes", &mut self.modes), ("configOptions", &mut self.options)] {
            if !holder[key].is_null() {
                *slot = holder[key].clone();
            }
        }
    }

    pub(super) fn update(&mut self, update: &Value) {
        match text(&update["sessionUpdate"]) {
            "user_message_chunk" => self.user_text += text(&update["content"]["text"]),
            "agent_message_chunk" => self.agent_text += text(&update["content"]["text"]),
            "current_mode_update" => self.set_mode(text(&update["currentModeId"])),
            "config_option_update" => self.take_selectors(update),
            "session_info_update" => self.titles.extend(update["title"].as_str().map(String::from)),
            "tool_call" => self.start_call(update),
            "tool_call_update" => {
                let output = &update["_meta"]["terminal_output"];
                if let Some(terminal) = self.terminals.get_mut(text(&output["terminal_id"])) {
                    *terminal += text(&output["data"]);
                }
                self.merge(update);
            }
            _ => {}
        }
    }

    pub(super) fn ask_permission(&mut self, call: &Value) {
        self.permissions_asked += 1;
        self.merge(call);
    }

    fn in_sight(&self) -> impl Iterator<Item = &Value> {
        self.calls.values().filter(|call| call["earlier"].is_null())
    }

    fn start_call(&mut self, call: &Value) {
        assert!(!text(&call["title"]).is_empty(), "a tool call with no title: {call}");
        if let Some(terminal) = call["_meta"]["terminal_info"]["terminal_id"].as_str() {
            self.terminals.insert(terminal.to_owned(), String::new());
        }
        let known = self.calls.entry(text(&call["toolCallId"]).to_owned()).or_default();
        assert!(
            known["earlier"].is_null(),
            "this would overwrite a card of an earlier turn: {call}"
        );
        known["notice"] = call["_meta"]["switchboard"]["notice"].clone();
        self.merge(call);
    }

    fn merge(&mut self, fields: &Value) {
        let call = self.calls.get_mut(text(&fields["toolCallId"]));
        let call = call.unwrap_or_else(|| panic!("tool call not found: {fields}"));
        for key in ["title", "kind", "status", "locations", "content"] {
            if !fields[key].is_null() {
                call[key] = fields[key].clone();
            }
        }
    }

    fn card(&self, call: &Value) -> Card {
        let mut card = Card {
            title: text(&call["title"]).to_owned(),
            kind: text(&call["kind"]).to_owned(),
            status: text(&call["status"]).to_owned(),
            paths: items(&call["locations"])
                .map(|location| text(&location["path"]).to_owned())
                .collect(),
            ..Card::default()
        };
        let shows_text = self.persona == Persona::JetBrains || card.kind != "execute";
        for content in items(&call["content"]) {
            match text(&content["type"]) {
                "diff" => card
                    .diff
                    .extend(changed_lines(text(&content["oldText"]), text(&content["newText"]))),
                "terminal" => {
                    let terminal = self.terminals.get(text(&content["terminalId"]));
                    card.output += terminal.unwrap_or_else(|| panic!("terminal not found: {call}"));
                }
                _ if shows_text => card.output += text(&content["content"]["text"]),
                _ => {}
            }
        }
        card
    }
}

/// Agents differ in how much context their diffs have, which the user does not care about.
fn changed_lines(old: &str, new: &str) -> Vec<String> {
    let only_in = |text: &str, other: &str, sign: char| -> Vec<String> {
        text.lines()
            .filter(|line| !other.lines().any(|other| other == *line))
            .map(|line| format!("{sign}{line}"))
            .collect()
    };
    [only_in(old, new, '-'), only_in(new, old, '+')].concat()
}
