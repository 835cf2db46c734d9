//! Closed enums and required fields. One wrong value makes JetBrains drop the whole message.

use std::borrow::Cow;

use crate::normalize::blocks::{self, Item};
use crate::normalize::peek::Json;
use crate::normalize::vocabulary::{Status, priority};
use crate::wire::json::{self, Object};

pub fn stop_reason(reason: &str) -> &'static str {
    match reason {
        "max_tokens" | "length" | "max_output_tokens" => "max_tokens",
        "max_turn_requests" | "max_turns" | "max_steps" => "max_turn_requests",
        "refusal" | "content_filter" | "safety" => "refusal",
        "cancelled" | "canceled" | "aborted" | "interrupted" => "cancelled",
        _ => "end_turn",
    }
}

pub fn chunk<'a>(update: &Object<'a>) -> Option<Cow<'a, str>> {
    let content = update.get("content")?;
    if content.starts_with(r#"{"type":"text","text":""#) {
        return Some(update.text().into());
    }
    Some(match block(Json(content)) {
        Cow::Borrowed(_) => update.text().into(),
        Cow::Owned(fitted) => update.with(&[("content", Some(&fitted))]).into(),
    })
}

/// A content block, or text in its place.
fn block(block: Json<'_>) -> Cow<'_, str> {
    let [kind, text, data, mime, uri, name, resource] =
        block.pick(["type", "text", "data", "mimeType", "uri", "name", "resource"]);
    let is_string = |value: Option<Json>| value.and_then(Json::escaped).is_some();
    let kind = kind.and_then(Json::escaped).unwrap_or("unknown");
    let is_whole = match kind {
        "text" => is_string(text),
        "image" | "audio" => is_string(data) && is_string(mime),
        "resource_link" => is_string(uri) && is_string(name),
        "resource" => resource.is_some_and(|resource| {
            let [uri, text, blob] = resource.pick(["uri", "text", "blob"]);
            is_string(uri) && (is_string(text) || is_string(blob))
        }),
        _ => false,
    };
    if is_whole {
        return block.0.into();
    }
    let words = [Some(block), text, uri].into_iter().flatten().find_map(Json::escaped);
    let words = words.map_or_else(|| unshown(kind), str::to_owned);
    format!(r#"{{"type":"text","text":"{words}"}}"#).into()
}

fn unshown(kind: &str) -> String {
    format!("[{kind} content that this editor cannot show]")
}

/// An item of a tool call's content, or what can stand in for it.
pub fn item<'a>(raw: Json<'a>, item: Item, subagents: bool) -> Option<Cow<'a, str>> {
    match item {
        Item::Block(inner) => Some(match block(inner) {
            Cow::Borrowed(_) => raw.0.into(),
            Cow::Owned(fitted) => format!(r#"{{"type":"content","content":{fitted}}}"#).into(),
        }),
        Item::Unknown("session") => subagents.then_some(raw.0.into()),
        Item::Unknown(_) | Item::Malformed => match (blocks::mended(raw), item) {
            (Some(mended), _) => {
                let fitted = self::item(Json(&mended), Item::read(Json(&mended)), subagents)?;
                Some(fitted.into_owned().into())
            }
            (None, Item::Unknown(kind)) => Some(blocks::text(&unshown(kind)).into()),
            (None, _) => None,
        },
        _ => Some(raw.0.into()),
    }
}

pub fn plan<'a>(update: &Object<'a>) -> Cow<'a, str> {
    with_list(update, "entries", plan_entries(update.get("entries").map(Json)))
}

pub fn plan_entries(entries: Option<Json<'_>>) -> Cow<'_, str> {
    list(entries, |entry| {
        let [content, rank, status] = entry.pick(["content", "priority", "status"]);
        content?.escaped()?;
        let status = Status::of_plan_entry(status).json();
        with_members(entry, &[("priority", Some(priority(rank))), ("status", Some(status))])
    })
}

pub fn commands<'a>(update: &Object<'a>) -> Cow<'a, str> {
    let commands = list(update.get("availableCommands").map(Json), |command| {
        let [name, description, input] = command.pick(["name", "description", "input"]);
        name?.escaped()?;
        let description =
            description.filter(|text| text.escaped().is_some()).map_or("\"\"", |text| text.0);
        let input = input.map(|input| match input.get("hint").and_then(Json::escaped) {
            Some(_) => input.0,
            None => r#"{"hint":""}"#,
        });
        with_members(command, &[("description", Some(description)), ("input", input)])
    });
    with_list(update, "availableCommands", commands)
}

pub fn without_booleans<'a>(update: &Object<'a>) -> Cow<'a, str> {
    let options = list(update.get("configOptions").map(Json), |option| {
        (option.get("type") != Some(Json(r#""boolean""#))).then_some(option.0.into())
    });
    with_list(update, "configOptions", options)
}

pub fn permission_options(options: Option<Json<'_>>) -> Cow<'_, str> {
    list(options, |option| {
        let [id, name, kind] = option.pick(["optionId", "name", "kind"]);
        let name = [name, id].into_iter().flatten().find(|name| name.escaped().is_some())?;
        let kind = kind.and_then(Json::escaped).unwrap_or_default();
        // Editors bind keys to the kinds that allow, so an unclear option is never one of those.
        let kind = match (
            kind.starts_with("allow"),
            kind.contains("always") || kind.contains("session"),
        ) {
            (true, false) => r#""allow_once""#,
            (true, true) => r#""allow_always""#,
            (false, false) => r#""reject_once""#,
            (false, true) => r#""reject_always""#,
        };
        with_members(option, &[("name", Some(name.0)), ("kind", Some(kind))])
    })
}

/// An array of what `fit` makes of each item: the same text, if it changes nothing.
pub fn list<'a>(
    array: Option<Json<'a>>,
    fit: impl Fn(Json<'a>) -> Option<Cow<'a, str>>,
) -> Cow<'a, str> {
    let Some(array) = array.filter(|array| array.is_array()) else {
        return String::from("[]").into();
    };
    if array.items().all(|item| matches!(fit(item), Some(Cow::Borrowed(_)))) {
        return array.0.into();
    }
    json::join(array.items().filter_map(fit)).into()
}

fn with_list<'a>(update: &Object<'a>, key: &str, list: Cow<str>) -> Cow<'a, str> {
    match list {
        Cow::Borrowed(_) => update.text().into(),
        Cow::Owned(list) => update.with(&[(key, Some(&list))]).into(),
    }
}

fn with_members<'a>(object: Json<'a>, members: &[(&str, Option<&str>)]) -> Option<Cow<'a, str>> {
    if members.iter().all(|(key, value)| object.get(key).map(|has| has.0) == *value) {
        return Some(object.0.into());
    }
    Some(Object::parse(object.0)?.with(members).into())
}
