//! A command's output, as a `_meta` terminal or as a code block, however the agent sent it.

use std::borrow::Cow;

use super::card::Role;
use super::gaps::Gaps;
use crate::normalize::blocks::{self, Item};
use crate::normalize::peek::Json;
use crate::wire::json;

/// Homes the cursor and erases the screen and its history.
const CLEAR: &str = r"\u001b[H\u001b[2J\u001b[3J";
/// A code block is sent whole each time. Past this size it waits until it has grown by an eighth.
const ALWAYS_SENT: usize = 2048;
/// The most that is kept of a command that has ended.
const KEPT: usize = 4 * ALWAYS_SENT;

/// What one message says of a command. Text is escaped.
#[derive(Default)]
pub struct Report<'a> {
    pub role: Role,
    /// The message has `content`, which the next three are from.
    pub has_content: bool,
    pub text: Cow<'a, str>,
    pub note: &'a str,
    pub others: Vec<Cow<'a, str>>,
    pub delta: Option<&'a str>,
    pub exit: Option<Json<'a>>,
    /// The command has yet to run, so any text describes it.
    pub is_preamble: bool,
    pub is_final: bool,
    /// No more is expected, so nothing need be kept.
    pub is_last: bool,
}

impl<'a> Report<'a> {
    pub fn take(&mut self, raw: Cow<'a, str>, item: Item<'a>) {
        match item {
            Item::Text(text) if self.text.is_empty() => {
                self.text = blocks::unfenced(text).unwrap_or(text).into()
            }
            Item::Text(text) => {
                blocks::push_line(self.text.to_mut(), blocks::unfenced(text).unwrap_or(text))
            }
            Item::Note(note) => self.note = note,
            Item::Terminal(_) => {}
            _ => self.others.push(raw),
        }
    }
}

#[derive(Default)]
pub struct Shell {
    /// The id of its `_meta` terminal, as JSON text, once the editor has been given one.
    pub terminal: Option<String>,
    /// Output comes in pieces, and the text of `content` is something else.
    pub streamed: bool,
    pub exited: bool,
    /// The terminal holds text that `output` does not.
    pub is_dirty: bool,
    /// For a terminal, the text that it was given. For a code block, the pieces so far.
    output: String,
    text: String,
    is_preamble: bool,
    note: String,
    others: Vec<String>,
    exit_code: Option<i64>,
    sent_bytes: usize,
    seen_bytes: usize,
}

impl Shell {
    /// A command that has ended, of which only this is remembered.
    pub fn recalled(terminal: Option<String>, streamed: bool) -> Self {
        Self { terminal, streamed, exited: true, is_dirty: true, ..Self::default() }
    }

    /// Whether a late piece of output would need the earlier ones, and they are few.
    pub fn is_worth_keeping(&self) -> bool {
        self.terminal.is_none() && !self.is_dirty && self.output.len() + self.text.len() <= KEPT
    }

    /// What to write to the terminal.
    pub fn terminal_data<'a>(&mut self, report: &'a Report) -> Cow<'a, str> {
        let mut data = Cow::Borrowed(report.delta.unwrap_or_default());
        if !data.is_empty()
            && !std::mem::replace(&mut self.streamed, true)
            && !self.output.is_empty()
        {
            self.is_dirty = true;
        }
        if report.has_content {
            self.text.clear();
        }
        if report.is_preamble && report.has_content {
            self.text.push_str(&report.text);
        } else if !self.streamed && (report.has_content || report.is_final) {
            let withheld = std::mem::take(&mut self.text);
            let text =
                if report.has_content { Cow::Borrowed(&*report.text) } else { withheld.into() };
            let shown = blocks::without_newline(&self.output).unwrap_or(&self.output);
            if !text.is_empty() && (text != shown || self.is_dirty) {
                data = match (text.starts_with(&self.output) && !self.is_dirty, &text) {
                    (true, Cow::Borrowed(text)) => text[self.output.len()..].into(),
                    (true, Cow::Owned(text)) => text[self.output.len()..].to_owned().into(),
                    (false, _) => [CLEAR, &text].concat().into(),
                };
                self.is_dirty = report.is_last;
                self.output = if report.is_last { String::new() } else { text.into_owned() };
            }
        }
        if !report.note.is_empty() && report.note != self.note {
            let gap = if self.streamed || !self.output.is_empty() { "\\n" } else { "" };
            data.to_mut().extend([gap, report.note, "\\n"]);
            (self.note, self.is_dirty) = (report.note.into(), true);
        }
        data
    }

    /// The card's content with the output as a code block, if it is to be sent now.
    pub fn code_block<'a>(&'a mut self, report: &'a Report, gaps: &mut Gaps<'a>) -> Option<String> {
        let code = report.exit.and_then(|exit| exit.get("exit_code")?.0.parse().ok());
        self.exit_code = code.or(self.exit_code);
        if let Some(delta) = report.delta {
            self.append(delta);
        }
        let only_passes = report.is_last && report.text.len() > KEPT;
        if report.has_content {
            self.text = if only_passes { String::new() } else { report.text.to_string() };
            self.note = report.note.into();
            self.others = report.others.iter().map(|item| item.to_string()).collect();
            self.is_preamble = report.is_preamble;
        }
        // Text that nothing replaced by the end was the output after all.
        let was_output =
            report.is_final && std::mem::take(&mut self.is_preamble) && !self.text.is_empty();
        let unsent = self.seen_bytes - self.sent_bytes;
        let is_due =
            report.is_final || self.output.len() <= ALWAYS_SENT || unsent * 8 >= self.output.len();
        let has_news = report.has_content
            || was_output
            || unsent > 0 && is_due
            || code.is_some_and(|code| code != 0);
        // What the editor has is no longer known, and a part must not replace the whole.
        let would_erase = self.is_dirty && (self.streamed || report.text.is_empty());
        if !has_news || would_erase {
            return None;
        }
        self.sent_bytes = self.seen_bytes;
        self.is_dirty |= only_passes;
        let text: &str = if only_passes { &report.text } else { &self.text };
        let mut fenced = |text| blocks::text(&blocks::fenced_with(text, |body| gaps.leave(body)));
        let mut items = self.others.clone();
        if !self.output.is_empty() {
            items.push(fenced(&self.output));
        }
        if !text.is_empty() && !blocks::contains(&self.output, text) {
            items.push(if self.is_preamble { blocks::text(text) } else { fenced(text) });
        }
        items.extend(
            self.exit_code
                .filter(|code| *code != 0)
                .map(|code| blocks::text(&format!("Exit code {code}"))),
        );
        items.extend((!self.note.is_empty()).then(|| blocks::text(&self.note)));
        Some(json::join(items))
    }

    fn append(&mut self, delta: &str) {
        self.streamed |= !delta.is_empty();
        blocks::push_piece(&mut self.output, delta);
        self.seen_bytes += delta.len();
    }
}
