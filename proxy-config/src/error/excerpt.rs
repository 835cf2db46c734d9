//! The line that an error points at, without any secret that it holds.
//!
//! A broken file cannot say which of its values are in `env`, so a value is shown only under a
//! key that is known to hold no secret.

use std::ops::Range;

use toml::de::DeTable;

const HARMLESS_KEYS: [&str; 14] = [
    "accepts",
    "agent",
    "class",
    "command",
    "default_mode",
    "description",
    "fallback",
    "fallback_after",
    "label",
    "modes",
    "name",
    "normalize",
    "path",
    "profile",
];

pub(super) struct Excerpt {
    pub number: usize,
    /// Where the line is in the file.
    pub line: Range<usize>,
    pub shown: String,
    /// What to underline in `shown`.
    pub mark: Range<usize>,
    pub masked: bool,
}

impl Excerpt {
    pub(super) fn new(text: &str, span: Range<usize>) -> Self {
        let at = text.floor_char_boundary(span.start.min(text.trim_end().len()));
        let start = text[..at].rfind(['\n', '\r']).map_or(0, |newline| newline + 1);
        let end = text[at..].find(['\n', '\r']).map_or(text.len(), |newline| at + newline);
        let marked_to = text.floor_char_boundary(span.end.clamp(at, end));
        // A comment may hold a key that is no longer in use.
        let cut = text[marked_to..end].find(" #").map_or(end, |comment| marked_to + comment);
        let line = &text[start..cut];
        let (safe, rest) = line.split_at(safe_length(&text[..start], line));
        Self {
            number: text[..start].matches('\n').count() + 1,
            line: start..end,
            shown: format!("{safe}{}", "*".repeat(rest.len())),
            mark: at - start..marked_to - start,
            masked: !rest.is_empty(),
        }
    }
}

/// How many bytes at the start of `line` are surely no secret.
fn safe_length(before: &str, line: &str) -> usize {
    if DeTable::parse(before).is_err() {
        // The line is in the middle of a value.
        return 0;
    }
    let code = line.split('#').next().unwrap_or_default();
    let Some((key, value)) = code.split_once('=') else {
        return if line.trim_start().starts_with('[') { code.len() } else { 0 };
    };
    let is_key = key.trim().chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    if !is_key || value.trim_matches(['=', ' ']).is_empty() && !key.ends_with(' ') {
        return 0;
    }
    let header = before.lines().map(str::trim).rfind(|line| line.starts_with('[')).unwrap_or("");
    let harmless = (HARMLESS_KEYS.contains(&key.trim()) || header.starts_with("[limits]"))
        && !header.contains("env")
        && !value.contains('=')
        && !value.contains(" -");
    if harmless { code.len() } else { code.len() - value.trim_start().len() }
}
