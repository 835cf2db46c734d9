//! The lines of a journal. The first key of each says what it is.

use std::borrow::Cow;
use std::path::Path;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::wire::json::{self, Object};

/// Raised only when an older reader would misread a journal: it skips lines that it does not know.
pub const VERSION: u64 = 1;

pub const UPDATE_START: &str = r#"{"update":"#;
pub const PROMPT_START: &str = r#"{"prompt":"#;

/// Something that happened to a thread. A turn is a `Prompt`, then `Attempt` to `End` once or more.
#[derive(Clone, Debug)]
pub enum Record<'a> {
    Mode {
        id: &'a str,
    },
    /// The thread is open in this folder too.
    Folder {
        path: &'a str,
    },
    /// A new agent session, which has seen nothing.
    Leg {
        agent: &'a str,
        session_id: &'a str,
    },
    /// Replaces the agent's earlier values.
    Options {
        agent: &'a str,
        values: &'a IndexMap<String, Value>,
    },
    /// What the agent's session has cost so far.
    Cost {
        agent: &'a str,
        amount: f64,
        currency: &'a str,
    },
    /// An agent's title never replaces the user's. An empty one clears it.
    Title {
        text: &'a str,
        by_user: bool,
    },
    /// A JSON array of content blocks.
    Prompt {
        blocks: &'a str,
    },
    Attempt {
        agent: &'a str,
        mode: &'a str,
        /// The agent was sent all that it had missed.
        caught_up: bool,
    },
    /// `Stopped` with no `Attempt` ends a turn that the switchboard answered, which no agent misses.
    End {
        outcome: Outcome<'a>,
        /// False if the agent may not have kept this attempt, which then counts as missed.
        heard: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome<'a> {
    /// With ACP's stop reason.
    Stopped(&'a str),
    /// With the error's message.
    Failed(&'a str),
}

impl Record<'_> {
    pub(super) fn write(&self, out: &mut Vec<u8>, at: Timestamp) {
        let mut line = Fields { out, separator: b'{' };
        match *self {
            Self::Mode { id } => line.put("mode", id),
            Self::Folder { path } => line.put("folder", path),
            Self::Leg { agent, session_id } => line.put("leg", agent).put("sessionId", session_id),
            Self::Options { agent, values } => line.put("options", values).put("agent", agent),
            Self::Cost { agent, amount, currency } => {
                line.put("cost", &amount).put("currency", currency).put("agent", agent)
            }
            Self::Title { text, by_user } => line.put("title", text).put("byUser", &by_user),
            Self::Prompt { blocks } => {
                out.extend_from_slice(PROMPT_START.as_bytes());
                write_on_one_line(out, blocks);
                return end_prompt(out, at);
            }
            Self::Attempt { agent, mode, caught_up } => {
                line.put("attempt", agent).put("mode", mode).put("caughtUp", &caught_up)
            }
            Self::End { outcome: Outcome::Stopped(reason), heard } => {
                line.put("stopped", reason).put("heard", &heard)
            }
            Self::End { outcome: Outcome::Failed(message), heard } => {
                line.put("failed", message).put("heard", &heard)
            }
        }
        .end();
    }
}

/// Writes the part of a prompt's line that follows its blocks.
pub fn end_prompt(out: &mut Vec<u8>, at: Timestamp) {
    Fields { out, separator: b',' }.put("at", &at.as_microsecond()).end();
}

pub fn write_header(out: &mut Vec<u8>, cwd: &Path, at: Timestamp) {
    Fields { out, separator: b'{' }
        .put("journal", &VERSION)
        .put("cwd", &cwd.to_string_lossy())
        .put("at", &at.as_microsecond())
        .end();
}

/// Whose update it is: an agent's or else the switchboard's, in the thread or in a subagent session.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Origin<'a> {
    pub agent: Option<&'a str>,
    pub child: Option<&'a str>,
}

impl Origin<'_> {
    /// Writes the part of the line that follows the update itself.
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let mut line = Fields { out, separator: b',' };
        for (key, value) in [("agent", self.agent), ("child", self.child)] {
            if let Some(value) = value {
                line.put(key, value);
            }
        }
        line.end();
    }
}

/// Appends JSON text. A line break in it can only be white space.
pub fn write_on_one_line(out: &mut Vec<u8>, json: &str) {
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', json.as_bytes()).chain([json.len()]) {
        out.extend_from_slice(&json.as_bytes()[start..end]);
        start = end + 1;
    }
}

struct Fields<'o> {
    out: &'o mut Vec<u8>,
    separator: u8,
}

impl Fields<'_> {
    #[inline(always)]
    fn put(&mut self, key: &str, value: &(impl Serialize + ?Sized)) -> &mut Self {
        self.out.extend_from_slice(&[std::mem::replace(&mut self.separator, b','), b'"']);
        self.out.extend_from_slice(key.as_bytes());
        self.out.extend_from_slice(b"\":");
        serde_json::to_writer(&mut *self.out, value).expect("records have only string keys");
        self
    }

    fn end(&mut self) {
        self.out.extend_from_slice(b"}\n");
    }
}

/// A line as read back.
pub enum Entry<'e, 'l> {
    Header { version: u64, cwd: &'e str, at: Timestamp },
    Record { record: Record<'e>, at: Timestamp },
    Update { origin: Origin<'e>, update: &'e Object<'l> },
}

/// Shows `line` to `visit`, unless it is damaged or of an unknown kind.
pub fn decode<T>(line: &str, visit: impl FnOnce(Entry<'_, '_>) -> T) -> Option<T> {
    let (mut fields, mut update) = (Object::default(), Object::default());
    json::parse_nested(line, &mut fields, &mut [("update", &mut update)])?;
    let (kind, value) = fields.members().next()?;
    let agent = fields.str("agent");
    if kind == "update" {
        let child = fields.str("child");
        let origin = Origin { agent: agent.as_deref(), child: child.as_deref() };
        return Some(visit(Entry::Update { origin, update: &update }));
    }
    let at = fields.decode("at").and_then(|at| Timestamp::from_microsecond(at).ok());
    let at = at.unwrap_or_default();
    let flag = |key| fields.raw(key) == Some("true");
    let text = json::string(value);
    let text = text.as_deref();
    let (second, values): (Cow<str>, IndexMap<String, Value>);
    let record = match kind {
        "journal" => {
            let (version, cwd) = (value.parse().ok()?, fields.str("cwd").unwrap_or_default());
            return Some(visit(Entry::Header { version, cwd: &cwd, at }));
        }
        "mode" => Record::Mode { id: text? },
        "folder" => Record::Folder { path: text? },
        "leg" => {
            second = fields.str("sessionId")?;
            Record::Leg { agent: text?, session_id: &second }
        }
        "options" => {
            values = serde_json::from_str(value).ok()?;
            Record::Options { agent: agent.as_deref()?, values: &values }
        }
        "cost" => {
            second = fields.str("currency")?;
            Record::Cost {
                agent: agent.as_deref()?,
                amount: fields.decode("cost")?,
                currency: &second,
            }
        }
        "title" => Record::Title { text: text?, by_user: flag("byUser") },
        "prompt" => Record::Prompt { blocks: value },
        "attempt" => {
            second = fields.str("mode")?;
            Record::Attempt { agent: text?, mode: &second, caught_up: flag("caughtUp") }
        }
        "stopped" => Record::End { outcome: Outcome::Stopped(text?), heard: flag("heard") },
        "failed" => Record::End { outcome: Outcome::Failed(text?), heard: flag("heard") },
        _ => return None,
    };
    Some(visit(Entry::Record { record, at }))
}
