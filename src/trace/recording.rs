//! Reads a recording: lines of `{"t_ms", "from", "msg"}`, or bare `update` objects.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;

use crate::recorder::Side;
use crate::wire::json::{self, Object};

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

/// Where a piece of JSON is.
struct Place {
    /// In the file.
    line: Range<u64>,
    /// In that line, once it is decoded.
    text: Range<usize>,
}

/// Bare updates are played as one turn, between a prompt and its response.
enum Entry {
    Message(Side, Place),
    Prompt,
    Update(Place),
    Response,
}

/// An index of the file, whose messages are read when they are needed.
pub struct Recording {
    file: File,
    connections: IndexMap<Connection, Vec<Entry>>,
    /// The numbers of lines that were cut short, as by SIGKILL.
    pub torn_lines: Vec<usize>,
}

impl Recording {
    pub fn read(path: &Path) -> Result<Self, RecordingError> {
        let file = open_seekable(path)?;
        let mut connections = IndexMap::<Connection, Vec<Entry>>::new();
        let (mut updates, mut torn_lines, mut next) = (Vec::new(), Vec::new(), 0);
        for (number, bytes) in (1..).zip(BufReader::new(&file).split(b'\n')) {
            let bytes = bytes?;
            let line = next..next + bytes.len() as u64;
            next = line.end + 1;
            let whole = String::from_utf8_lossy(&bytes);
            let place = |part| Place { line, text: json::span(&whole, part) };
            let text = whole.trim_start_matches('\u{feff}').trim();
            let Some(record) = Object::parse(text) else {
                match text.chars().next() {
                    Some('{') => torn_lines.push(number),
                    Some(_) => return Err(RecordingError::Line(number)),
                    None => {}
                }
                continue;
            };
            match (record.decode("from"), record.get("msg")) {
                (Some(from), Some(message)) => {
                    let key =
                        (record.decode("agent"), ["pid", "process"].map(|key| record.decode(key)));
                    connections.entry(key).or_default().push(Entry::Message(from, place(message)));
                }
                (Some(_), None) => {}
                _ if record.get("sessionUpdate").is_some() => {
                    updates.push(Entry::Update(place(text)));
                }
                _ => return Err(RecordingError::Line(number)),
            }
        }
        if !updates.is_empty() {
            let turn = [Entry::Prompt].into_iter().chain(updates).chain([Entry::Response]);
            connections.entry(Connection::default()).or_default().extend(turn);
        }
        if connections.is_empty() {
            return Err(RecordingError::Empty);
        }
        Ok(Self { file, connections, torn_lines })
    }

    /// The agents that were recorded behind a switchboard.
    pub fn agents(&self) -> Vec<&str> {
        let names = self.connections.keys().filter_map(|(name, _)| name.as_deref());
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The traffic with an agent, or else the editor's, one process after another.
    pub fn lines<'r>(
        &'r self,
        agent: Option<&'r str>,
    ) -> Result<impl Iterator<Item = io::Result<Line>>, RecordingError> {
        let agents = self.agents();
        if let Some(name) = agent.filter(|name| !agents.contains(name)) {
            let hint = match &agents[..] {
                [] => "it names none".into(),
                all => format!("it has {}", all.join(", ")),
            };
            return Err(RecordingError::NoSuchAgent { name: name.into(), hint });
        }
        let has_editor = self.connections.keys().any(|(name, _)| name.is_none());
        let agent = agent.or(agents.first().copied().filter(|_| !has_editor));
        let wanted = self.connections.iter().filter(move |((name, _), _)| name.as_deref() == agent);
        Ok(wanted.flat_map(|(_, entries)| entries).map(|entry| self.line(entry)))
    }

    fn line(&self, entry: &Entry) -> io::Result<Line> {
        let made =
            |from, rest: &str| Line { from, message: format!(r#"{{"jsonrpc":"2.0",{rest}}}"#) };
        Ok(match entry {
            Entry::Message(from, place) => Line { from: *from, message: self.text(place)? },
            Entry::Prompt => made(
                Side::Client,
                r#""id":0,"method":"session/prompt","params":{"sessionId":"recorded","prompt":[]}"#,
            ),
            Entry::Update(place) => {
                let params =
                    format!(r#"{{"sessionId":"recorded","update":{}}}"#, self.text(place)?);
                made(Side::Agent, &format!(r#""method":"session/update","params":{params}"#))
            }
            Entry::Response => made(Side::Agent, r#""id":0,"result":{"stopReason":"end_turn"}"#),
        })
    }

    fn text(&self, Place { line, text }: &Place) -> io::Result<String> {
        let (mut file, mut bytes) = (&self.file, vec![0; (line.end - line.start) as usize]);
        file.seek(SeekFrom::Start(line.start))?;
        file.read_exact(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes).get(text.clone()).map(str::to_owned);
        text.ok_or_else(|| io::Error::other("the recording changed while it was read"))
    }
}

/// A pipe is copied to a file that has no name.
fn open_seekable(path: &Path) -> io::Result<File> {
    let mut file = File::open(path)?;
    if file.metadata()?.is_file() {
        return Ok(file);
    }
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}
