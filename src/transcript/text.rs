//! Makes other people's text safe to show, and short enough.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Without escape sequences, control characters or marks that reorder text. Lines end in `\n`.
pub fn printable(text: &str) -> String {
    if is_plain(text) {
        return text.into();
    }
    // Line by line, so that an escape sequence that never ends cannot swallow what follows.
    let lines = text.split('\n').map(|line| {
        if is_plain(line) {
            return line.into();
        }
        let plain = anstream::adapter::strip_str(line).to_string();
        let shown = plain.trim_end_matches('\r').chars().filter_map(|c| match c {
            '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
            '\t' => Some(c),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
            _ => Some(c).filter(|c| !c.is_control()),
        });
        shown.collect::<String>()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// With no early exit, so that it is vectorized.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~' | b'\n' | b'\t'))
}

/// Printable, on one line.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Printable, on one line, and at most `chars` long.
pub fn headline(text: &str, chars: usize) -> String {
    let line = one_line(text);
    if line.chars().nth(chars).is_none() {
        return line;
    }
    line.chars().take(chars.saturating_sub(1)).chain(['…']).collect()
}

/// Cuts out the middle of a text that is longer than `bytes`.
pub fn shorten(text: &mut String, bytes: usize) {
    const GAP: &str = " [… left out …] ";
    if text.len() > bytes {
        let half = bytes.saturating_sub(GAP.len()) / 2;
        let cut = text.floor_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
        text.replace_range(cut, GAP);
    }
}

/// The inside of a text that is one fenced code block, or else the whole text.
pub fn unfenced(text: &str) -> &str {
    let inside = || {
        let (first, rest) = text.trim().split_once('\n')?;
        let fence = &first[..first.len() - first.trim_start_matches('`').len()];
        let inside = rest.strip_suffix(fence)?;
        (fence.len() >= 3 && inside.ends_with('\n') && !inside.contains(fence)).then_some(inside)
    };
    inside().unwrap_or(text)
}

pub fn local_time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%F %R").to_string()
}
