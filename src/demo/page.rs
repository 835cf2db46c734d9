//! Lays the demo out in 80 columns.

use agent_client_protocol::v1::schema::{
    Content, ContentBlock, ToolCall, ToolCallContent, ToolCallStatus, ToolKind,
};
use anstyle::{AnsiColor, Style};

use super::client::{Entry, USER};

const WIDTH: usize = 78;
const MARGIN: &str = "  ";
/// The width of the speakers' names beside a thread.
const GUTTER: usize = 7;
/// The width of "before", and of "after".
const COLUMNS: [usize; 2] = [26, 47];

const PLAIN: Style = Style::new();
const BOLD: Style = PLAIN.bold();
const DIM: Style = PLAIN.dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
const MAGENTA: Style = AnsiColor::Magenta.on_default();

type Row = (Style, String);

#[derive(Default)]
pub struct Page {
    lines: Vec<String>,
}

impl Page {
    pub fn heading(&mut self, title: &str) {
        let rule = "─".repeat(WIDTH - title.len() - 1);
        self.gap();
        self.lines.push(format!("{BOLD}{title}{BOLD:#} {DIM}{rule}{DIM:#}"));
        self.gap();
    }

    pub fn remark(&mut self, text: &str) {
        self.gap();
        for line in textwrap::wrap(text, WIDTH - MARGIN.len()) {
            self.lines.push(format!("{MARGIN}{DIM}{line}{DIM:#}"));
        }
    }

    pub fn command(&mut self, command: &str, purpose: &str) {
        self.lines.push(format!("{MARGIN}{CYAN}{command:32}{CYAN:#}{DIM}{purpose}{DIM:#}"));
    }

    pub fn thread(&mut self, entries: &[Entry]) {
        for entry in entries {
            match entry {
                Entry::Said { speaker, words } if speaker == USER => {
                    self.gap();
                    self.beside((CYAN, speaker), (BOLD, words.clone()));
                }
                Entry::Said { speaker, words } => {
                    self.beside((MAGENTA, speaker), (PLAIN, words.clone()))
                }
                Entry::Card(card) if is_notice(card) => {
                    let sign = if card.kind == ToolKind::SwitchMode { "  ⇄" } else { "  !" };
                    self.beside((YELLOW, sign), (YELLOW, card.title.clone()));
                }
                Entry::Card(card) => self.beside((PLAIN, ""), headline(card)),
                Entry::Error(message) => self.beside((RED, "Error"), (RED, message.clone())),
            }
        }
    }

    pub fn columns(&mut self, left: &str, right: &str) {
        self.side_by_side(&[(BOLD, left.into())], &[(BOLD, right.into())]);
    }

    pub fn compare(&mut self, before: &ToolCall, after: &ToolCall) {
        self.side_by_side(&rows(before), &rows(after));
    }

    pub fn finish(mut self) -> Vec<String> {
        self.gap();
        self.lines
    }

    fn gap(&mut self) {
        if self.lines.last().is_none_or(|line| !line.is_empty()) {
            self.lines.push(String::new());
        }
    }

    fn beside(&mut self, (color, mut label): (Style, &str), (style, text): Row) {
        let color = color.bold();
        for line in textwrap::wrap(&text, WIDTH - MARGIN.len() - GUTTER) {
            self.lines
                .push(format!("{MARGIN}{color}{label:GUTTER$}{color:#}{style}{line}{style:#}"));
            label = "";
        }
    }

    fn side_by_side(&mut self, left: &[Row], right: &[Row]) {
        let [left_width, right_width] = COLUMNS;
        let blank = (PLAIN, String::new());
        for index in 0..left.len().max(right.len()) {
            let (left_style, left) = left.get(index).unwrap_or(&blank);
            let (right_style, right) = right.get(index).unwrap_or(&blank);
            self.lines.push(format!(
                "{MARGIN}{left_style}{left:left_width$.left_width$}{left_style:#}{DIM}│{DIM:#}  \
                 {right_style}{right:.right_width$}{right_style:#}"
            ));
        }
    }
}

fn is_notice(card: &ToolCall) -> bool {
    card.meta.as_ref().and_then(|meta| meta.get("switchboard")?.get("notice")).is_some()
}

fn headline(card: &ToolCall) -> Row {
    let title = &card.title;
    match card.status {
        ToolCallStatus::Completed => (PLAIN, format!("✓ {title}")),
        ToolCallStatus::Failed => (RED, format!("✗ {title}")),
        _ => (YELLOW, format!("◌ {title} (never ends)")),
    }
}

/// A card as an editor draws it: its title, then its content.
fn rows(card: &ToolCall) -> Vec<Row> {
    let mut rows = vec![(PLAIN, String::new()), headline(card)];
    let mut add = |style, mark, text: &str| {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("```"));
        rows.extend(lines.map(|line| (style, format!("  {mark}{line}"))));
    };
    for content in &card.content {
        match content {
            ToolCallContent::Diff(diff) => {
                add(RED, "- ", diff.old_text.as_deref().unwrap_or_default());
                add(GREEN, "+ ", &diff.new_text);
            }
            ToolCallContent::Content(Content { content: ContentBlock::Text(text), .. }) => {
                add(DIM, "", &text.text);
            }
            _ => {}
        }
    }
    rows
}
