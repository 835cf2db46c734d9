//! The items of a tool call's `content`.
//!
//! Text stays JSON-escaped throughout: it can be compared, joined and fenced without decoding.

use std::borrow::Cow;

use memchr::memmem;

use super::peek::Json;
use crate::wire::json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item<'a> {
    Text(&'a str),
    /// The switchboard's word on how a call ended.
    Note(&'a str),
    /// A content block that is not text.
    Block(Json<'a>),
    Diff {
        path: Json<'a>,
        old: Option<&'a str>,
        new: &'a str,
    },
    Terminal(Json<'a>),
    /// A type that is not one of the above.
    Unknown(&'a str),
    Malformed,
}

impl<'a> Item<'a> {
    pub fn read(item: Json<'a>) -> Self {
        let [kind, block, path, old, new, terminal, meta] =
            item.pick(["type", "content", "path", "oldText", "newText", "terminalId", "_meta"]);
        let string = |value: Option<Json<'a>>| value.filter(|value| value.escaped().is_some());
        let read = || {
            Some(match kind?.escaped()? {
                "content" => {
                    let [kind, text] = block?.pick(["type", "text"]);
                    let is_note = || meta?.get("switchboard")?.get("note");
                    match kind?.escaped()? {
                        "text" if is_note().is_some() => Self::Note(text?.escaped()?),
                        "text" => Self::Text(text?.escaped()?),
                        _ => Self::Block(block?),
                    }
                }
                "diff" => Self::Diff {
                    path: string(path)?,
                    old: old.map_or(Some(None), |old| old.escaped().map(Some))?,
                    new: new?.escaped()?,
                },
                "terminal" => Self::Terminal(string(terminal)?),
                other => Self::Unknown(other),
            })
        };
        read().unwrap_or(Self::Malformed)
    }
}

/// What a malformed or misplaced item was meant to be, where that is plain.
pub fn mended(item: Json) -> Option<String> {
    if let Some(escaped) = item.escaped() {
        return Some(text(escaped));
    }
    let [kind, path, old, new] = item.pick(["type", "path", "oldText", "newText"]);
    match kind?.escaped()? {
        "text" => Some(text(item.get("text")?.escaped()?)),
        "image" | "audio" | "resource" | "resource_link" => {
            Some(format!(r#"{{"type":"content","content":{}}}"#, item.0))
        }
        "diff" if new.is_none() => Some(diff(&path?.str()?, Some(old?.escaped()?), "")),
        _ => None,
    }
}

pub fn text(escaped: &str) -> String {
    [r#"{"type":"content","content":{"type":"text","text":""#, escaped, r#""}}"#].concat()
}

/// A text item with a member under `_meta.switchboard`.
pub fn marked_text(escaped: &str, key: &str, value: &str) -> String {
    let mut item = text(escaped);
    item.pop();
    item.extend([r#","_meta":{"switchboard":{""#, key, r#"":"#, value, "}}}"]);
    item
}

pub fn diff(path: &str, old: Option<&str>, new: &str) -> String {
    let (path, old) = (json::encode(path), old.map_or("null".into(), quoted));
    format!(r#"{{"type":"diff","path":{path},"oldText":{old},"newText":"{new}"}}"#)
}

pub fn quoted(escaped: &str) -> String {
    ["\"", escaped, "\""].concat()
}

pub fn escape(plain: &str) -> String {
    let mut escaped = json::encode(plain);
    escaped.pop();
    escaped.remove(0);
    escaped
}

/// `escaped` less its final line break, if it has one.
pub fn without_newline(escaped: &str) -> Option<&str> {
    let rest = escaped.strip_suffix("\\n")?;
    (rest.bytes().rev().take_while(|b| *b == b'\\').count() % 2 == 0).then_some(rest)
}

/// Adds `more` to `escaped`, starting on a line of its own.
pub fn push_line(escaped: &mut String, more: &str) {
    if !escaped.is_empty() && !more.is_empty() && without_newline(escaped).is_none() {
        escaped.push_str("\\n");
    }
    escaped.push_str(more);
}

/// Adds a piece to output that has no end in sight. Past 2 MiB, only the later half is kept.
pub fn push_piece(escaped: &mut String, piece: &str) {
    if escaped.len() > 2 << 20 {
        let whole = quoted(escaped);
        let plain = json::string(&whole).unwrap_or_default();
        let kept = &plain[plain.ceil_char_boundary(plain.len() / 2)..];
        *escaped = escape(&format!("[earlier output is left out]\n{kept}"));
    }
    escaped.push_str(piece);
}

/// A code block that nothing in `escaped` can close.
pub fn fenced(escaped: &str) -> String {
    fenced_with(escaped, |body| body)
}

/// Like [`fenced`], with what `place` makes of the block's inside.
pub fn fenced_with<'a>(
    escaped: &'a str,
    place: impl FnOnce(Cow<'a, str>) -> Cow<'a, str>,
) -> String {
    let mut body = without_ansi(escaped);
    let (mut longest, mut rest) = (2, body.as_bytes());
    while let Some(start) = memchr::memchr(b'`', rest) {
        let run = rest[start..].iter().take_while(|b| **b == b'`').count();
        (longest, rest) = (longest.max(run), &rest[start + run..]);
    }
    let fence = "`".repeat(longest + 1);
    let length = without_newline(&body).unwrap_or(&body).len();
    match &mut body {
        Cow::Borrowed(body) => *body = &body[..length],
        Cow::Owned(body) => body.truncate(length),
    }
    [&fence, "\\n", &*place(body), "\\n", &fence].concat()
}

/// The inside of `escaped`, if all of it is one code block.
pub fn unfenced(escaped: &str) -> Option<&str> {
    let fence = &escaped[..escaped.bytes().take_while(|b| *b == b'`').count()];
    if fence.len() < 3 {
        return None;
    }
    let (_language, rest) = escaped.split_once("\\n")?;
    let body = without_newline(rest).unwrap_or(rest).strip_suffix(fence)?;
    let body = if body.is_empty() { body } else { without_newline(body)? };
    let closes_early = body.starts_with(fence) || contains(body, &["\\n", fence].concat());
    (!closes_early).then_some(body)
}

pub fn without_ansi(escaped: &str) -> Cow<'_, str> {
    if !contains(escaped, "\\u001") {
        return escaped.into();
    }
    // Decoding and encoding copy several times, so they go by lines. A sequence may span lines.
    let decode = |line| json::string(&quoted(line)).unwrap_or_default().into_owned();
    let plain: String = escaped.split_inclusive("\\n").map(decode).collect();
    let kept = anstream::adapter::strip_str(&plain);
    kept.flat_map(|text| text.split_inclusive('\n')).map(escape).collect()
}

pub fn contains(text: &str, part: &str) -> bool {
    memmem::find(text.as_bytes(), part.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_output_can_close_its_code_block() {
        for plain in ["a", "a\n```\n# b", "```", "C:\\new\\n", "", "`````x"] {
            let escaped = escape(plain);
            assert_eq!(unfenced(&fenced(&escaped)), Some(&*escaped), "{plain}");
        }
        assert_eq!(unfenced(&escape("```\na\n```\nprose\n```\nb\n```")), None);
        assert_eq!(fenced(&escape("\x1b[31mred\x1b[0m\n")), escape("```\nred\n```"));
    }

    #[test]
    fn an_escape_sequence_goes_whole_whatever_it_holds() {
        for title in ["C:\\nodejs\\node.exe", "two\nlines"] {
            assert_eq!(without_ansi(&escape(&format!("a\x1b]0;{title}\x07b"))), "ab");
        }
    }
}
