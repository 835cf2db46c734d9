//! Shows other people's text without letting it drive a terminal.

use std::borrow::Cow;

/// `text` on one line, with what a terminal would act on written as escapes.
pub fn escaped(text: &str) -> Cow<'_, str> {
    let acts = |c: char| {
        c.is_control() && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(acts) {
        return text.into();
    }
    let mut escaped = String::new();
    text.chars()
        .for_each(|c| if acts(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) });
    escaped.into()
}

/// JSON text without the control characters from DEL upward, which JSON itself lets through.
pub fn escaped_json(json: &str) -> Cow<'_, str> {
    let acts = |c: char| c >= '\x7f' && c.is_control();
    if !json.contains(acts) {
        return json.into();
    }
    let mut escaped = String::new();
    for c in json.chars() {
        if acts(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_drive_a_terminal_or_forge_a_line() {
        assert_eq!(escaped("é\x1b[2J\r\n\u{9b}\u{202e}\t"), "é\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}\t");
    }
}
