//! How Zed and JetBrains differ on the wire.
//!
//! Zed's habits were recorded from Zed 0.226. JetBrains' are those of its Kotlin SDK's source and
//! of reports about 2026.1.

use serde_json::{Value, json};

use crate::stage::json::items;

#[derive(Clone, Copy, PartialEq)]
pub enum Persona {
    /// Shows config options, and shows a command's output only in a terminal.
    Zed,
    /// Shows only `modes`, has no terminals, and sends settings just before the next prompt.
    JetBrains,
}

const KINDS: &[&str] = &[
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
const STATUSES: &[&str] = &["pending", "in_progress", "completed", "failed"];
const STOP_REASONS: &[&str] =
    &["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"];
const PERMISSIONS: &[&str] = &["allow_once", "allow_always", "reject_once", "reject_always"];

impl Persona {
    pub fn initialize(self) -> Value {
        let fs = json!({"readTextFile": true, "writeTextFile": true});
        let (capabilities, info) = match self {
            Self::Zed => (
                json!({"fs": fs, "terminal": true, "_meta": {"terminal_output": true, "terminal-auth": true}}),
                json!({"name": "zed", "title": "Zed", "version": "0.226.4"}),
            ),
            Self::JetBrains => (
                json!({"fs": fs, "terminal": false}),
                json!({"name": "JetBrains.IntelliJ IDEA", "version": "2026.1", "_meta": {"platform": "intellij"}}),
            ),
        };
        json!({"protocolVersion": 1, "clientCapabilities": capabilities, "clientInfo": info})
    }

    pub(super) fn decorate(self, message: &mut Value) {
        if self == Self::JetBrains {
            let class = if message.get("method").is_some() { "Request" } else { "Response" };
            message["type"] = format!("com.agentclientprotocol.rpc.JsonRpc{class}").into();
        }
    }

    /// JetBrains' parser fails a whole message over one value that it does not know.
    pub(super) fn assert_accepts(self, message: &Value) {
        if self != Self::JetBrains {
            return;
        }
        let require =
            |holds: bool, what: &str| assert!(holds, "JetBrains rejects {what}: {message}");
        let one_of = |value: &Value, known: &[&str]| {
            value.is_null() || known.iter().any(|known| value == known)
        };
        let (id, params, result) = (&message["id"], &message["params"], &message["result"]);
        let update = &params["update"];

        require(
            !id.is_number() || id.as_i64().is_some_and(|id| i32::try_from(id).is_ok()),
            "the id",
        );
        require(one_of(&result["stopReason"], STOP_REASONS), "the stop reason");
        let list = &result["agentCapabilities"]["sessionCapabilities"]["list"];
        require(list.is_null() || list.is_object(), "the list capability");
        for option in items(&result["configOptions"]).chain(items(&update["configOptions"])) {
            require(one_of(&option["type"], &["select", "boolean"]), "an option's type");
        }
        for option in items(&params["options"]) {
            require(one_of(&option["kind"], PERMISSIONS), "a permission's kind");
        }
        for command in items(&update["availableCommands"]) {
            require(command["description"].is_string(), "a command with no description");
        }
        for entry in items(&update["entries"]) {
            require(
                entry["priority"].is_string()
                    && one_of(&entry["priority"], &["high", "medium", "low"]),
                "a priority",
            );
        }
        for call in
            [update, &params["toolCall"]].into_iter().filter(|call| call["toolCallId"].is_string())
        {
            require(one_of(&call["kind"], KINDS), "the kind");
            require(one_of(&call["status"], STATUSES), "the status");
            for content in items(&call["content"]) {
                require(
                    one_of(&content["type"], &["content", "diff"]),
                    "content that it cannot show",
                );
                require(
                    content["type"] != "diff"
                        || content["path"].is_string() && content["newText"].is_string(),
                    "a diff",
                );
            }
        }
        if update["sessionUpdate"] == "tool_call" {
            require(
                ["content", "locations"].iter().all(|key| update.get(key) != Some(&Value::Null)),
                "a null list",
            );
        }
    }
}
