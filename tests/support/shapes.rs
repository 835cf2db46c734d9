//! Short ways to write and read ACP's JSON.

use serde_json::{Value, json};

/// What a recent Zed advertises, and subagents.
pub fn zed() -> Value {
    json!({
        "fs": {"readTextFile": true, "writeTextFile": true},
        "terminal": true,
        "auth": {"terminal": true},
        "elicitation": {"form": {}, "url": {}},
        "session": {"configOptions": {"boolean": {}}, "compaction": {}, "notices": {}},
        "plan": {},
        "subagents": {},
        "_meta": {"terminal_output": true, "terminal-auth": true},
    })
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn chunk(words: &str) -> Value {
    json!({"sessionUpdate": "agent_message_chunk", "content": text(words)})
}

/// The start of a running tool call, with `fields` over its defaults.
pub fn tool(id: &str, fields: Value) -> Value {
    let start = json!({
        "sessionUpdate": "tool_call",
        "toolCallId": id,
        "title": "Look around",
        "status": "in_progress",
    });
    merged(start, fields)
}

pub fn tool_update(id: &str, fields: Value) -> Value {
    merged(json!({"sessionUpdate": "tool_call_update", "toolCallId": id}), fields)
}

/// A tool call's `content`.
pub fn output(words: &str) -> Value {
    json!([{"type": "content", "content": text(words)}])
}

/// The parameters of `session/request_permission`.
pub fn permission(tool_call: Value) -> Value {
    json!({"toolCall": tool_call, "options": [
        {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
        {"optionId": "no", "name": "Reject", "kind": "reject_once"},
    ]})
}

pub fn chosen(option: &str) -> Value {
    json!({"outcome": {"outcome": "selected", "optionId": option}})
}

pub fn commands(names: &[&str]) -> Value {
    let list: Vec<_> =
        names.iter().map(|name| json!({"name": name, "description": name})).collect();
    json!({"sessionUpdate": "available_commands_update", "availableCommands": list})
}

/// An option whose id is also its category, set to its first value.
pub fn select(id: &str, values: &[&str]) -> Value {
    let options: Vec<_> = values.iter().map(|v| json!({"value": v, "name": v})).collect();
    json!({
        "id": id, "name": id, "category": id, "type": "select",
        "currentValue": values[0], "options": options,
    })
}

pub fn error(code: i64, message: &str) -> Value {
    json!({"code": code, "message": message})
}

pub fn out_of_quota() -> Value {
    error(-32003, "Quota exceeded. Check your plan and billing details.")
}

pub fn logged_out() -> Value {
    error(-32000, "Authentication required")
}

pub fn merged(mut base: Value, fields: Value) -> Value {
    if let (Some(base), Value::Object(fields)) = (base.as_object_mut(), fields) {
        base.extend(fields);
    }
    base
}

/// The string, or nothing.
pub fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The array's items, or none.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// The string at `key` in each of the array's items.
pub fn each<'a>(array: &'a Value, key: &str) -> Vec<&'a str> {
    items(array).map(|item| text_of(&item[key])).collect()
}

#[track_caller]
pub fn assert_has(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(whole.contains(part), "{part:?} is missing from {whole:.4000}");
    }
}

#[track_caller]
pub fn assert_lacks(whole: impl ToString, parts: &[&str]) {
    let whole = whole.to_string();
    for part in parts {
        assert!(!whole.contains(part), "{part:?} is in {whole:.4000}");
    }
}
