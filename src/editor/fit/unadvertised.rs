//! What stands in for the kinds of update that an editor did not ask for.

use std::borrow::Cow;

use super::closed;
use crate::normalize::peek::Json;
use crate::normalize::{blocks, protect_names};
use crate::wire::json::{self, Object};

#[derive(Default)]
pub struct StandIns {
    /// The id of the plan that is shown as the editor's only one.
    plan: Option<String>,
}

impl StandIns {
    pub fn plan(&mut self, update: &Object) -> Option<Cow<'static, str>> {
        let [id, entries, markdown] =
            Json(update.get("plan")?).pick(["planId", "entries", "content"]);
        if entries.is_none() {
            return Some(row("think", "Plan", "completed", Some(markdown?.escaped()?)));
        }
        self.plan = id.map(|id| id.0.to_owned());
        Some(plan(&closed::plan_entries(entries)))
    }

    pub fn plan_removed(&mut self, update: &Object) -> Option<Cow<'static, str>> {
        self.plan.take_if(|shown| Some(shown.as_str()) == update.get("planId")).map(|_| plan("[]"))
    }
}

pub fn notice(update: &Object) -> Option<Cow<'static, str>> {
    // A notice is plain text, and a row is Markdown.
    let text = |key| Some(blocks::escape(&protect_names(&update.str(key)?)));
    let status = if update.raw("severity") == Some(r#""error""#) { "failed" } else { "completed" };
    Some(row("other", &text("title")?, status, text("description").as_deref()))
}

pub fn compaction(update: &Object) -> Option<Cow<'static, str>> {
    let error = update.get("error").and_then(|error| Json(error).escaped());
    match &*update.str("status")? {
        "completed" => Some(row("think", "Compacted the conversation", "completed", None)),
        "failed" => Some(row("think", "Could not compact the conversation", "failed", error)),
        _ => None,
    }
}

fn plan(entries: &str) -> Cow<'static, str> {
    json::object([("sessionUpdate", r#""plan""#), ("entries", entries)]).into()
}

/// A row of its own: message text would run into the agent's. `title` and `text` are escaped.
fn row(kind: &str, title: &str, status: &str, text: Option<&str>) -> Cow<'static, str> {
    let id = format!("switchboard-{}", uuid::Uuid::new_v4().simple());
    json::object([
        ("sessionUpdate", r#""tool_call""#),
        ("toolCallId", &blocks::quoted(&id)),
        ("title", &blocks::quoted(title)),
        ("kind", &blocks::quoted(kind)),
        ("status", &blocks::quoted(status)),
        ("content", &json::join(text.map(blocks::text))),
        ("_meta", r#"{"switchboard":{"notice":true}}"#),
    ])
    .into()
}
