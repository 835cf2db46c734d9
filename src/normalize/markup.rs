//! Editors read a title as Markdown, where `__init__.py` would turn bold and lose its underscores.
//!
//! Such text goes in a code span, which unlike backslashes also reads well as plain text.

use std::borrow::Cow;

use pulldown_cmark::{Event, Parser, Tag};

use crate::wire::json;

/// Text that is all data, such as a path, as it is to be shown.
pub fn literal(text: &str) -> Cow<'_, str> {
    let is_markup = text.contains(['`', '[', '~', '&']) || may_vanish(text);
    if is_markup { code(text).into() } else { text.into() }
}

pub fn code(text: &str) -> String {
    match text.split(|c| c != '`').map(str::len).max() {
        Some(longest @ 1..) => format!("{0} {text} {0}", "`".repeat(longest + 1)),
        _ => format!("`{text}`"),
    }
}

/// A line that may have Markdown of its own, with the names in it kept from being read as such.
pub fn protect_names(line: &str) -> Cow<'_, str> {
    if !may_vanish(line) {
        return line.into();
    }
    let meant: Vec<_> = Parser::new(line)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::Link { .. })))
        .map(|(_, range)| range)
        .collect();
    let words = line.split(' ').map(|word| {
        word.trim_start_matches(['(', '\'', '"'])
            .trim_end_matches([')', '\'', '"', '.', ',', ':', ';'])
    });
    let (mut protected, mut done) = (String::new(), 0);
    for word in words.filter(|word| may_vanish(word) && is_name(word)) {
        let at = json::span(line, word);
        if meant.iter().all(|range| range.end <= at.start || at.end <= range.start) {
            protected.extend([&line[done..at.start], &code(word)]);
            done = at.end;
        }
    }
    if done == 0 { line.into() } else { (protected + &line[done..]).into() }
}

/// Whether it has a character that Markdown could take for emphasis, a tag or an escape.
fn may_vanish(text: &str) -> bool {
    let mut is_in_word = false;
    text.bytes().any(|byte| {
        let opens = byte == b'_' && !is_in_word;
        is_in_word = byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        opens || matches!(byte, b'*' | b'<' | b'\\')
    })
}

/// Whether a word is a path, a pattern or code, and not just emphasized or already escaped.
fn is_name(word: &str) -> bool {
    let is_escaped = ["\\_", "\\*", "\\`"].iter().any(|escape| word.contains(escape));
    let inside = word.trim_matches(['*', '_']);
    let is_bold = word.starts_with("**") && word.ends_with("**");
    let is_code = word.len() > 1 && inside.contains(['/', '.', '*', '<', '\\']);
    !is_escaped && !is_bold && (is_code || word.starts_with("__"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_protected_once_and_meant_markdown_is_left() {
        for (line, expected) in [
            ("File \"p/__init__.py\", in <module>.", "File \"`p/__init__.py`\", in `<module>`."),
            ("Find a*b*c and **/*.rs", "Find `a*b*c` and `**/*.rs`"),
            ("Run `x/__a__` or __main__", "Run `x/__a__` or `__main__`"),
            (r"No C:\Users\me\.codex", r"No `C:\Users\me\.codex`"),
        ] {
            assert_eq!(protect_names(line), expected);
            assert_eq!(protect_names(expected), expected);
        }
        for line in ["**Plan** the *next* step", "a_b.py, 2 * 3 < 7", "[a](/_b/)", r"a/\_b\_.py"] {
            assert_eq!(protect_names(line), line);
        }
    }
}
