//! What can be wrong with a card.

use serde::Serialize;
use serde_json::Value;

use super::cards::Card;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    NoStart,
    Rejected,
    Overwritten,
    PoorTitle,
    NoKind,
    BadLocation,
    NoDiff,
    CorruptDiff,
    OverwriteAsNew,
    ApprovedUnseen,
    HiddenOutput,
    DeadTerminal,
    FalseSuccess,
    WentBackwards,
    PermissionLost,
    NeverEnded,
    NoPlan,
}

impl Fault {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NoStart => "update with no start",
            Self::Rejected => "message that a strict editor drops",
            Self::Overwritten => "overwritten by a reused id",
            Self::PoorTitle => "title lacks the action or its target",
            Self::NoKind => "kind missing though certain",
            Self::BadLocation => "location missing or not absolute",
            Self::NoDiff => "edit with no diff",
            Self::CorruptDiff => "diff marker shown as file text",
            Self::OverwriteAsNew => "overwrite shown as a new file",
            Self::ApprovedUnseen => "permission asked with no diff",
            Self::HiddenOutput => "output cannot be seen",
            Self::DeadTerminal => "terminal that the editor cannot show",
            Self::FalseSuccess => "failure shown as success",
            Self::WentBackwards => "status moved backwards",
            Self::PermissionLost => "status sent during a permission request",
            Self::NeverEnded => "never ended",
            Self::NoPlan => "to-do list with no plan",
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether a parser with closed enums and required fields takes the message.
pub fn is_well_formed(message: &Value) -> bool {
    let is_start = message["sessionUpdate"] == "tool_call";
    let one_of = |key: &str, all: &str| {
        message[key].is_null() || all.split(' ').any(|known| message[key] == known)
    };
    let list = |key: &str, is_sound: fn(&Value) -> bool| match message.get(key) {
        Some(Value::Array(items)) => items.iter().all(is_sound),
        Some(other) => other.is_null() && !is_start,
        None => true,
    };
    let is_item = |item: &Value| match text(&item["type"]) {
        "content" if item["content"]["type"] == "text" => item["content"]["text"].is_string(),
        "content" => ["image", "audio", "resource", "resource_link"]
            .contains(&text(&item["content"]["type"])),
        "diff" => item["path"].is_string() && item["newText"].is_string(),
        "terminal" => item["terminalId"].is_string(),
        other => other == "session",
    };
    message["toolCallId"].is_string()
        && (message["title"].is_string() || message["title"].is_null() && !is_start)
        && one_of("kind", "read edit delete move search execute think fetch switch_mode other")
        && one_of("status", "pending in_progress completed failed")
        && list("content", is_item)
        && list("locations", |at| {
            at["path"].is_string() && (at["line"].is_null() || at["line"].is_u64())
        })
}

/// The faults that a card's own fields can show, each with whether they do.
pub fn of_fields(card: &Card) -> [(Fault, bool); 7] {
    let has_diff = card.diffs().next().is_some();
    let mut paths = card.locations.iter().chain(card.diffs()).map(|item| text(&item["path"]));
    let is_relative = |path: &str| !path.starts_with(['/', '\\']) && path.get(1..2) != Some(":");
    let names_file =
        matches!(&*card.kind, "read" | "edit") && (has_diff || input_path(card).is_some());
    let is_marker = |line: &str| line.trim_start_matches('\\') == " No newline at end of file";
    let is_corrupt = |diff: &Value| {
        ["oldText", "newText"].iter().any(|key| text(&diff[key]).lines().any(is_marker))
    };
    [
        (Fault::PoorTitle, has_poor_title(card)),
        (Fault::NoKind, card.kind.is_empty() && (has_diff || command(card).is_some())),
        (Fault::BadLocation, paths.any(is_relative) || names_file && card.locations.is_empty()),
        (Fault::NoDiff, card.status == "completed" && lacks_diff(card)),
        (Fault::CorruptDiff, card.diffs().any(is_corrupt)),
        (Fault::FalseSuccess, card.status == "completed" && has_failed(card)),
        (Fault::NeverEnded, !card.is_final() && card.raw_input["run_in_background"] != true),
    ]
}

/// Where the old text is unknown, a code block of what was written does as well.
pub fn lacks_diff(card: &Card) -> bool {
    card.kind == "edit" && card.diffs().next().is_none() && !card.text().starts_with("```")
}

pub fn has_output(card: &Card) -> bool {
    let raw = &card.raw_output;
    let named = ["output", "stdout", "stderr", "aggregated_output", "error"].map(|key| &raw[key]);
    let in_content = card.is_final() && !card.text().is_empty();
    card.got_output
        || in_content
        || named.into_iter().chain([raw, &raw[0]["text"]]).any(|value| !text(value).is_empty())
}

fn input_path(card: &Card) -> Option<&str> {
    ["file_path", "filePath", "filepath", "path"]
        .iter()
        .find_map(|key| card.raw_input[key].as_str())
}

fn command(card: &Card) -> Option<&str> {
    let command = &card.raw_input["command"];
    command.as_str().or(command[2].as_str().filter(|_| text(&command[1]).ends_with('c')))
}

fn has_poor_title(card: &Card) -> bool {
    let title = card.title.trim();
    if card.kind == "execute" {
        let has_more = ["command", "args"].iter().any(|key| card.raw_input[key].is_array());
        let is_whole =
            |command: &str| command.trim() == title || has_more && title.contains(command);
        return title.is_empty() || !command(card).is_none_or(is_whole);
    }
    let file = match &card.locations[..] {
        [only] => only["path"].as_str(),
        _ => input_path(card),
    };
    let name = file.and_then(|path| path.rsplit(['/', '\\']).next());
    let keys = ["pattern", "query", "url", "description", "todos"];
    let knows_target = file.is_some() || keys.iter().any(|key| !card.raw_input[key].is_null());
    let first_word = title.split([' ', ':']).next().unwrap_or_default();
    let is_generic = ["file", "files", "file…"]
        .iter()
        .any(|end| title.to_lowercase().split(' ').skip(1).eq([*end]));
    title.is_empty()
        || title.contains('\n')
        || title.chars().count() > 120
        || title.starts_with(['\'', '"'])
        || knows_target && (is_generic || title.is_ascii() && !title.contains(' '))
        || name.is_some_and(|name| first_word.ends_with(name))
}

fn has_failed(card: &Card) -> bool {
    let raw = &card.raw_output;
    let codes = [&raw["exit_code"], &raw["exitCode"], &raw["metadata"]["exit"]];
    let code = codes.into_iter().find_map(Value::as_i64).or(card.exit_code).unwrap_or(0);
    code != 0 && code != 1
        || raw["isError"] == true
        || !text(&raw["error"]).is_empty()
        || text(raw).starts_with("Error during ")
}
