//! Reads a recording: lines of `{"t_ms", "from", "msg"}`, or bare `update` objects.

use std::io;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::wire::json::Object;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Client,
    Agent,
}

/// A JSON-RPC message and its sender.
#[derive(Clone, Debug)]
pub struct Line {
    pub from: Side,
    pub message: String,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("line {0} is neither a recorded message nor a session update")]
    Line(usize),
    #[error("the recording has no messages")]
    Empty,
    #[error("the recording has no agent named `{name}`; {hint}")]
    NoSuchAgent { name: String, hint: String },
}

/// The agent's name, and the ids of the switchboard's process and of the agent's.
type Connection = (Option<String>, [Option<u64>; 2]);

#[derive(Debug, Default)]
pub struct Recording {
    connections: IndexMap<Connection, Vec<Line>>,
    /// The numbers of lines that were cut short, as by SIGKILL.
    pub torn_lines: Vec<usize>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self, RecordingError> {
        let bytes = std::fs::read(path)?;
        Self::parse(&String::from_utf8_lossy(&bytes))
    }

    pub fn parse(text: &str) -> Result<Self, RecordingError> {
        let mut recording = Self::default();
        let mut updates = Vec::new();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let Some(record) = Object::parse(line) else {
                match line.trim_start().chars().next() {
                    Some('{') => recording.torn_lines.push(number),
                    Some(_) => return Err(RecordingError::Line(number)),
                    None => {}
                }
                continue;
            };
            match (record.decode("from"), record.get("msg")) {
                (Some(from), Some(message)) => {
                    let key =
                        (record.decode("agent"), ["pid", "process"].map(|key| record.decode(key)));
                    recording
                        .connections
                        .entry(key)
                        .or_default()
                        .push(Line { from, message: message.into() });
                }
                (Some(_), None) => {}
                _ if record.get("sessionUpdate").is_some() => updates.push(record.text()),
                _ => return Err(RecordingError::Line(number)),
            }
        }
        if !updates.is_empty() {
            recording.connections.entry(Default::default()).or_default().extend(one_turn(&updates));
        }
        if recording.connections.is_empty() { Err(RecordingError::Empty) } else { Ok(recording) }
    }

    /// The agents that were recorded behind a switchboard.
    pub fn agents(&self) -> Vec<&str> {
        let names = self.connections.keys().filter_map(|(name, _)| name.as_deref());
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The traffic with an agent, or else the editor's, one process after another.
    pub fn lines(&self, agent: Option<&str>) -> Result<Vec<&Line>, RecordingError> {
        let wanted = self.connections.iter().filter(|((name, _), _)| name.as_deref() == agent);
        let lines: Vec<_> = wanted.flat_map(|(_, lines)| lines).collect();
        if !lines.is_empty() {
            return Ok(lines);
        }
        match (agent, &self.agents()[..]) {
            (None, [first, ..]) => self.lines(Some(first)),
            (None, []) => Err(RecordingError::Empty),
            (Some(name), []) => {
                Err(RecordingError::NoSuchAgent { name: name.into(), hint: "it names none".into() })
            }
            (Some(name), all) => Err(RecordingError::NoSuchAgent {
                name: name.into(),
                hint: format!("it has {}", all.join(", ")),
            }),
        }
    }
}

/// Bare updates, as the one turn of a session.
fn one_turn(updates: &[&str]) -> Vec<Line> {
    let line = |from, rest: &str| Line { from, message: format!(r#"{{"jsonrpc":"2.0",{rest}}}"#) };
    let prompt =
        r#""id":0,"method":"session/prompt","params":{"sessionId":"recorded","prompt":[]}"#;
    let notifications = updates.iter().map(|update| {
        line(
            Side::Agent,
            &format!(
                r#""method":"session/update","params":{{"sessionId":"recorded","update":{update}}}"#
            ),
        )
    });
    let response = line(Side::Agent, r#""id":0,"result":{"stopReason":"end_turn"}"#);
    [line(Side::Client, prompt)].into_iter().chain(notifications).chain([response]).collect()
}
