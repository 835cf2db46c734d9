//! A conversation in the switchboard's own terms, free of ACP's event shapes.

use jiff::Timestamp;
use serde::Serialize;

use super::text;
use crate::diff;

#[derive(Debug, Default)]
pub struct Turn {
    /// From 1. What precedes the first prompt is turn 0.
    pub number: usize,
    pub at: Timestamp,
    pub prompt: Vec<Block>,
    pub replies: Vec<Reply>,
    pub(super) step: u64,
}

/// One agent's attempt at a turn, or with no agent the switchboard's own words.
#[derive(Debug, Default)]
pub struct Reply {
    pub agent: Option<String>,
    pub mode: Option<String>,
    pub parts: Vec<Part>,
    pub ending: Ending,
    /// `None` for what came outside any attempt.
    pub(super) step: Option<u64>,
    pub(super) ended: bool,
    pub(super) heard: bool,
}

#[derive(Debug, Default, PartialEq)]
pub enum Ending {
    Finished,
    /// Cut short for this reason: cancelled, refused, or at a limit.
    Stopped(String),
    Failed(String),
    /// Still running, or its process was killed.
    #[default]
    Unknown,
}

#[derive(Debug)]
pub enum Part {
    Message(Block),
    Thought(String),
    Tool(Box<ToolCall>),
    Plan(Vec<PlanEntry>),
    Notice(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    Text(String),
    Attachment(Attachment),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attachment {
    /// `image`, `audio`, `file`, `link`, or whatever else the sender called it.
    pub kind: String,
    pub name: Option<String>,
    pub uri: Option<String>,
    pub media_type: Option<String>,
    pub body: Option<Body>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Text(String),
    Base64(String),
}

#[derive(Clone, Debug, Default)]
pub struct ToolCall {
    pub id: String,
    pub title: String,
    pub name: Option<String>,
    pub kind: Option<String>,
    pub status: Status,
    /// Made by a subagent.
    pub delegated: bool,
    /// JSON text.
    pub input: Option<String>,
    pub paths: Vec<String>,
    pub diffs: Vec<Diff>,
    pub content: Vec<Block>,
    pub terminal: String,
    pub exit_code: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Unfinished,
    Completed,
    Failed,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlanEntry {
    pub text: String,
    pub done: bool,
    pub started: bool,
}

impl Attachment {
    /// Names it without its contents, as in `image: cat.png`.
    pub fn label(&self) -> String {
        let uri = self.uri.as_ref().filter(|uri| !uri.starts_with("data:"));
        match uri.or(self.name.as_ref()).or(self.media_type.as_ref()) {
            Some(name) => format!("{}: {name}", self.kind),
            None => self.kind.clone(),
        }
    }
}

impl Ending {
    /// What went wrong, if anything did.
    pub fn remark(&self) -> Option<String> {
        match self {
            Self::Finished => None,
            Self::Stopped(reason) => Some(format!("Stopped: {reason}")),
            Self::Failed(message) => Some(format!("Failed: {message}")),
            Self::Unknown => Some("Did not finish".into()),
        }
    }
}

impl Reply {
    pub fn speaker(&self) -> &str {
        self.agent.as_deref().unwrap_or("switchboard")
    }

    pub fn tools(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| match part {
            Part::Tool(call) => Some(&**call),
            _ => None,
        })
    }
}

impl ToolCall {
    /// As in `failed, exit 2`.
    pub fn outcome(&self) -> String {
        let status = match self.status {
            Status::Unfinished => "unfinished",
            Status::Completed => "completed",
            Status::Failed => "failed",
        };
        match self.exit_code {
            Some(code) if code != 0 => format!("{status}, exit {code}"),
            _ => status.into(),
        }
    }

    /// A plan put up for approval and a subagent's report arrive as tool calls.
    pub(super) fn holds_agents_words(&self) -> bool {
        matches!(self.kind.as_deref(), Some("switch_mode" | "think"))
    }

    /// All that it printed or returned, without escape codes.
    pub fn output(&self) -> String {
        let terminal = text::printable(&self.terminal);
        let mut pieces = vec![terminal.trim_end().to_owned()];
        for block in &self.content {
            let piece = match block {
                Block::Text(text) => text::printable(text::unfenced(text)),
                Block::Attachment(attachment) => format!("[{}]", attachment.label()),
            };
            if piece.trim() != terminal.trim() {
                pieces.push(piece.trim_end().into());
            }
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces.join("\n")
    }
}

impl Diff {
    pub fn unified(&self) -> String {
        // Old and new text are often fragments, where a missing line break means nothing.
        let whole_lines = |text: &str| match text.is_empty() || text.ends_with('\n') {
            true => text.to_owned(),
            false => format!("{text}\n"),
        };
        let (old, new) = (whole_lines(self.old.as_deref().unwrap_or("")), whole_lines(&self.new));

        let path = text::one_line(&self.path);
        let before = if self.old.is_some() { &path } else { "/dev/null" };
        format!("--- {before}\n+++ {path}\n{}", diff::hunks(&old, &new, 3))
    }
}

impl PlanEntry {
    /// As an item of a task list.
    pub fn line(&self, escape: impl Fn(&str) -> String) -> String {
        let mark = if self.done { 'x' } else { ' ' };
        let note = if self.started { " (in progress)" } else { "" };
        format!("[{mark}] {}{note}", escape(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_file_that_was_only_reordered_is_shown_in_full() {
        let lines = || (0..200_000).map(|number| format!("{number}\n"));
        let (old, new): (String, String) = (lines().collect(), lines().rev().collect());
        let diff = Diff { path: "f".into(), old: Some(old.clone()), new: new.clone() }.unified();
        let side = |other| -> String {
            let body = diff.split_inclusive('\n').skip(2);
            body.filter_map(|line| (!line.starts_with(['@', other])).then_some(&line[1..]))
                .collect()
        };
        assert!(side('+') == old && side('-') == new);
    }
}
