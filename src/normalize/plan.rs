//! A `plan` for agents that keep their to-do list in a tool.

use super::peek::Json;
use super::vocabulary::{Status, priority};
use crate::wire::json;

pub fn of_todos(todos: Json) -> Option<String> {
    let entry = |todo: Json| {
        let texts = todo.pick(["content", "description", "title", "step", "text"]);
        let text =
            texts.into_iter().flatten().chain([todo]).find(|text| text.escaped().is_some())?;
        let status = Status::of_plan_entry(todo.get("status")).json();
        Some(json::object([
            ("content", text.0),
            ("priority", priority(todo.get("priority"))),
            ("status", status),
        ]))
    };
    let entries = todos.is_array().then(|| json::join(todos.items().filter_map(entry)))?;
    Some(json::object([
        ("sessionUpdate", r#""plan""#),
        ("entries", &entries),
        ("_meta", r#"{"switchboard":{"filled":["entries"]}}"#),
    ]))
}
