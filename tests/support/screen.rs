//! What an editor shows, and the rules that every message to it must keep.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value;

use super::shapes::{each, items, text_of};

const KINDS: [&str; 10] = [
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
];
const STATUSES: [&str; 4] = ["pending", "in_progress", "completed", "failed"];
const STOP_REASONS: [&str; 5] =
    ["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"];

/// One thread, as the editor shows it.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// The agents' message text, run together.
    pub text: String,
    /// How much of `text` had come when the last prompt was answered.
    pub text_answered: usize,
    /// The user's text, as replayed.
    pub user_text: String,
    /// The tool calls by id, with their updates applied.
    pub cards: IndexMap<String, Value>,
    /// The switchboard's own lines.
    pub notices: Vec<String>,
    pub options: Value,
    pub mode: String,
    pub modes: Vec<String>,
    pub commands: Vec<String>,
    pub title: String,
    pub updates: Vec<Value>,
}

impl View {
    pub fn option(&self, id: &str) -> &Value {
        items(&self.options).find(|option| option["id"] == id).unwrap_or(&Value::Null)
    }

    pub fn value(&self, option: &str) -> &Value {
        &self.option(option)["currentValue"]
    }

    pub fn option_ids(&self) -> Vec<&str> {
        each(&self.options, "id")
    }

    pub fn all_notices(&self) -> String {
        self.notices.join("\n")
    }

    pub fn updates_of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    pub fn open_cards(&self) -> Vec<&Value> {
        let open = |card: &&Value| !matches!(text_of(&card["status"]), "completed" | "failed");
        self.cards.values().filter(open).collect()
    }

    fn apply(&mut self, update: &Value) {
        match text_of(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.text += text_of(&update["content"]["text"]),
            "user_message_chunk" => self.user_text += text_of(&update["content"]["text"]),
            "tool_call" => self.start_card(update),
            "tool_call_update" => self.patch_card(update),
            "config_option_update" => self.set_options(&update["configOptions"]),
            "current_mode_update" => self.set_mode(&update["currentModeId"]),
            "available_commands_update" => {
                self.commands = owned(each(&update["availableCommands"], "name"));
            }
            "session_info_update" if update["title"].is_string() => {
                self.title = text_of(&update["title"]).to_owned();
            }
            _ => {}
        }
        self.updates.push(update.clone());
    }

    fn start_card(&mut self, call: &Value) {
        let title = text_of(&call["title"]);
        assert!(!title.is_empty(), "a tool call has no title: {call}");
        if call["_meta"]["switchboard"]["notice"].is_null() {
            let id = text_of(&call["toolCallId"]).to_owned();
            self.cards.entry(id).or_insert_with(|| Value::Object(Default::default()));
            self.patch_card(call);
        } else {
            assert!(call["status"] == "completed" && !title.contains('\n'), "bad notice: {call}");
            self.notices.push(title.to_owned());
        }
    }

    fn patch_card(&mut self, patch: &Value) {
        let card = self.cards.get_mut(text_of(&patch["toolCallId"]));
        let card = card.unwrap_or_else(|| panic!("an update for an unstarted card: {patch}"));
        for (key, value) in patch.as_object().into_iter().flatten() {
            let known = match key.as_str() {
                _ if value.is_null() => continue,
                "sessionUpdate" => continue,
                "kind" => KINDS.contains(&text_of(value)),
                "status" => STATUSES.contains(&text_of(value)),
                _ => true,
            };
            assert!(known, "no editor knows this {key}: {patch}");
            card[key] = value.clone();
        }
    }

    fn set_options(&mut self, options: &Value) {
        for option in items(options).filter(|option| option["type"] == "select") {
            let choices = items(&option["options"]).flat_map(|c| items(&c["options"]).chain([c]));
            let mut values = choices.map(|choice| &choice["value"]);
            assert!(values.any(|v| *v == option["currentValue"]), "value not offered: {option}");
        }
        self.options = options.clone();
    }

    fn set_mode(&mut self, mode: &Value) {
        self.mode = text_of(mode).to_owned();
        assert!(self.modes.contains(&self.mode), "mode {mode} is not in {:?}", self.modes);
    }
}

fn owned(strings: Vec<&str>) -> Vec<String> {
    strings.into_iter().map(str::to_owned).collect()
}

#[derive(Default)]
pub struct Screen {
    capabilities: Value,
    pub views: BTreeMap<String, View>,
}

impl Screen {
    pub fn asked(&mut self, request: &Value) {
        let params = &request["params"];
        let session = text_of(&params["sessionId"]).to_owned();
        match text_of(&request["method"]) {
            "initialize" => self.capabilities = params["clientCapabilities"].clone(),
            "session/load" => drop(self.views.insert(session, View::default())),
            "session/resume" => drop(self.views.entry(session).or_default()),
            _ => {}
        }
    }

    pub fn answered(&mut self, request: &Value, response: &Value) {
        let result = &response["result"];
        let session = text_of(result.get("sessionId").unwrap_or(&request["params"]["sessionId"]));
        if let (Some(view), "session/prompt") =
            (self.views.get_mut(session), text_of(&request["method"]))
        {
            view.text_answered = view.text.len();
        }
        if response.get("error").is_some() {
            return;
        }
        if request["method"] == "session/new" {
            let earlier = self.views.insert(session.to_owned(), View::default());
            assert!(earlier.is_none(), "two threads have the id {session}");
        }
        if request["method"] == "session/prompt" {
            assert!(STOP_REASONS.contains(&text_of(&result["stopReason"])), "bad end: {result}");
        }
        let Some(view) = self.views.get_mut(session) else { return };
        if let Some(options) = result.get("configOptions") {
            view.set_options(options);
        }
        if let Some(modes) = result.get("modes").filter(|modes| modes.is_object()) {
            view.modes = owned(each(&modes["availableModes"], "id"));
            view.set_mode(&modes["currentModeId"]);
        }
        if request["method"] == "session/set_mode" {
            view.set_mode(&request["params"]["modeId"]);
        }
    }

    /// Takes a request or a notification from the switchboard.
    pub fn told(&mut self, message: &Value) {
        let (method, params) = (text_of(&message["method"]), &message["params"]);
        let update = &params["update"];
        if let Some(needed) = capability_for(method, text_of(&update["sessionUpdate"])) {
            let advertised = self.capabilities.pointer(needed).is_some_and(|c| *c != false);
            assert!(advertised, "the editor did not advertise {needed}: {message}");
        }
        let Some(session) = params["sessionId"].as_str() else { return };
        let view = self.views.get_mut(session);
        let view = view.unwrap_or_else(|| panic!("its session has not been named: {message}"));
        match method {
            "session/update" => view.apply(update),
            "session/request_permission" => view.patch_card(&params["toolCall"]),
            _ => {}
        }
        if update["sessionUpdate"] == "subagent_update" {
            self.views.entry(text_of(&update["sessionId"]).to_owned()).or_default();
        }
    }
}

fn capability_for(method: &str, update: &str) -> Option<&'static str> {
    Some(match (method, update) {
        ("fs/read_text_file", _) => "/fs/readTextFile",
        ("fs/write_text_file", _) => "/fs/writeTextFile",
        ("elicitation/create", _) => "/elicitation",
        (_, "notice") => "/session/notices",
        (_, "compaction_update" | "compaction_summary_chunk") => "/session/compaction",
        (_, "plan_update" | "plan_removed") => "/plan",
        (_, "subagent_update" | "session_message" | "session_message_chunk") => "/subagents",
        _ if method.starts_with("terminal/") => "/terminal",
        _ => return None,
    })
}
