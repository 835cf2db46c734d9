//! Finds the messages in what a peer prints, and saves those that can be saved.

use std::io;

use bytes::Bytes;

use tokio::io::AsyncRead;

use super::json::{self, Object};
use super::lines::{Line, Lines};
use super::message::Envelope;
use super::{Buffer, Message, RpcError};

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
const ECHO_WORDS: [&str; 8] = ["sent", "send", "recv", "receiv", "->", "<-", "debug", "trace"];
/// Each false start costs a pass over the line.
const MAX_FALSE_STARTS: usize = 8;

pub enum Frame<'f, 'a> {
    /// A valid request, notification or response.
    Message(&'f Message<'a>),
    /// A message that is too large or broken. `remains` has what could be read of its envelope.
    Lost {
        remains: &'f Message<'a>,
        why: &'f str,
    },
    Noise(&'a str),
}

pub struct Frames {
    lines: Lines,
    max: usize,
    /// A pretty-printed message, so far.
    unfinished: String,
}

impl Frames {
    pub fn new(max: usize) -> Self {
        Self { lines: Lines::new(max), max, unfinished: String::new() }
    }

    /// Reads once; `false` at the end of the stream.
    pub async fn fill(&mut self, input: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        self.lines.fill(input).await
    }

    pub fn has_line(&mut self) -> bool {
        self.lines.has_line()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Hands over the frames of the next line; `false` if no whole line is left.
    pub fn next(&mut self, found: &mut impl FnMut(Frame)) -> bool {
        match self.lines.next() {
            None => return false,
            Some(Line::Whole(bytes)) => match simdutf8::basic::from_utf8(&bytes) {
                Ok(line) => self.line(line, &bytes, found),
                Err(_) => self.line(&String::from_utf8_lossy(&bytes), &bytes, found),
            },
            Some(Line::TooLong { head, tail }) => {
                let why = self.too_large();
                lost(&String::from_utf8_lossy(&head), &String::from_utf8_lossy(&tail), &why, found);
            }
        }
        true
    }

    fn too_large(&self) -> String {
        format!("larger than `limits.message_size` ({} bytes)", self.max)
    }

    fn line(&mut self, line: &str, source: &Bytes, found: &mut impl FnMut(Frame)) {
        if let Some(message) = &mut Message::parse(line)
            && is_valid(message)
        {
            message.buffer = Buffer::of(source);
            return found(Frame::Message(message));
        }
        self.odd_line(line.trim_end(), found);
    }

    #[cold]
    fn odd_line(&mut self, line: &str, found: &mut impl FnMut(Frame)) {
        if line == "{" {
            self.unfinished = String::new();
        }
        if line == "{"
            || (!self.unfinished.is_empty() && line.starts_with([' ', '\t', '"', '}', ']']))
        {
            self.unfinished.push_str(line.trim_start());
            if self.unfinished.len() > self.max {
                let head = std::mem::take(&mut self.unfinished);
                if head.contains("\"jsonrpc\"") {
                    lost(&head, "", &self.too_large(), found);
                }
            } else if line == "}" {
                salvage(&std::mem::take(&mut self.unfinished), found);
            }
        } else if !line.is_empty() {
            salvage(line, found);
        }
    }
}

fn is_valid(message: &Message) -> bool {
    let Envelope { version, id, method, result, error } = message.envelope;
    let has_role = match (method, id) {
        (Some(method), id) => {
            method.starts_with('"')
                && id.is_none_or(|id| !id.starts_with(['n', 't', 'f', '[', '{']))
        }
        (None, id) => id.is_some() && result.is_some() != error.is_some(),
    };
    has_role && version == Some("\"2.0\"")
}

/// Looks for messages between escape codes, log text and each other.
fn salvage(line: &str, found: &mut impl FnMut(Frame)) {
    let before = line[..line.find('{').unwrap_or(0)].to_lowercase();
    // ACP has no batches, and a log of the traffic is not the traffic.
    if json::array(line).is_some() || ECHO_WORDS.iter().any(|word| before.contains(word)) {
        return found(Frame::Noise(line));
    }
    let (mut rest, mut saved, mut false_starts) = (line, false, 0);
    while let Some(start) = rest.find('{').filter(|_| false_starts < MAX_FALSE_STARTS) {
        rest = &rest[start..];
        match json::first_value(rest) {
            Some(object) => {
                saved |= repair(object, false_starts == 0, found);
                rest = &rest[object.len()..];
            }
            _ if rest.contains(is_control) && repair(&escape_controls(rest), false, found) => {
                return;
            }
            _ => (rest, false_starts) = (&rest[1..], false_starts + 1),
        }
    }
    match line.find('{') {
        _ if saved => {}
        Some(start) if false_starts > 0 && line.contains("\"jsonrpc\"") => {
            lost(
                &line[start..],
                line,
                "not valid JSON, or has an object of over 100,000 members",
                found,
            );
        }
        _ => found(Frame::Noise(line)),
    }
}

/// Completes a sloppy envelope. One without `jsonrpc` counts only if it is `outermost` and has
/// nothing but envelope keys, since JSON logs have an `id` or a `method` too.
fn repair(text: &str, outermost: bool, found: &mut impl FnMut(Frame)) -> bool {
    let Some(root) = Object::parse(text) else { return false };
    let is_envelope = outermost && root.members().all(|(key, _)| ENVELOPE_KEYS.contains(&key));
    if root.raw("jsonrpc").is_none() && !is_envelope {
        return false;
    }
    let (is_call, error) = (root.raw("method").is_some(), root.get("error"));
    if !is_call && root.raw("result").is_none() && error.is_none() && root.raw("jsonrpc").is_none()
    {
        return false;
    }
    let result = (!is_call && error.is_none()).then(|| root.raw("result").unwrap_or("null"));
    let text = root.with(&[
        ("jsonrpc", Some("\"2.0\"")),
        ("id", root.get("id")),
        ("result", result),
        ("error", error),
    ]);
    let message = Message::parse(&text).filter(is_valid);
    message.inspect(|message| found(Frame::Message(message))).is_some()
}

fn is_control(character: char) -> bool {
    character < ' '
}

fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match is_control(character) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(character))),
            false => escaped.push(character),
        }
    }
    escaped
}

/// Reads the id, method and session from the two ends of a message, so that nobody waits for it.
#[cold]
fn lost(head: &str, tail: &str, why: &str, found: &mut impl FnMut(Frame)) {
    let first = Message::parse_head(head);
    let last_members = ["\"id\"", "\"method\""].iter().filter_map(|key| {
        let members = format!("{{{}", &tail[tail.rfind(key)?..]);
        Object::parse(&members).is_some().then_some(members)
    });
    let last_members = last_members.max_by_key(String::len).unwrap_or_default();
    let last = Object::parse(&last_members).unwrap_or_default();
    let params = json::object(first.params.members());
    let error = RpcError::internal(format!("The answer was skipped: it is {why}")).to_json();
    let [id, method] =
        ["id", "method"].map(|key| Some((key, first.root.get(key).or(last.get(key))?)));
    let body =
        if method.is_some() { ("params", params.as_str()) } else { ("error", error.as_str()) };
    let text =
        json::object([Some(("jsonrpc", "\"2.0\"")), id, method, Some(body)].into_iter().flatten());
    found(Frame::Lost { remains: &Message::parse(&text).unwrap_or_default(), why });
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPLY: &str = r#"{"jsonrpc":"2.0","id":0,"result":{}}"#;

    async fn frames(mut input: &[u8], max: usize) -> Vec<String> {
        let (mut frames, mut seen, mut more) = (Frames::new(max), Vec::new(), true);
        while more {
            more = frames.fill(&mut input).await.unwrap();
            while frames.next(&mut |frame| {
                seen.push(match frame {
                    Frame::Message(message) => message.text().to_owned(),
                    Frame::Lost { remains, .. } => {
                        format!("lost {:?} {:?}", remains.id(), remains.method())
                    }
                    Frame::Noise(_) => "noise".to_owned(),
                });
            }) {}
        }
        seen
    }

    #[tokio::test]
    async fn messages_are_saved_from_their_surroundings() {
        let pretty = "{\n  \"jsonrpc\": \"2.0\",\n  \"id\": 0,\n  \"result\": {}\n}\n";
        for input in [
            format!("\u{1b}[1 q{REPLY}\n"),
            format!("\u{feff}{REPLY}\r\n"),
            format!("[{{warn}}] {REPLY} done\n"),
            format!("{{\"jsonrpc\":\"2.0\",\"method\":\"cut{REPLY}\n"),
            r#"{"jsonrpc":"2.0","id":0,"result":{},"error":null}"#.to_owned(),
            pretty.to_owned(),
        ] {
            assert_eq!(frames(input.as_bytes(), 999).await, [REPLY], "{input:?}");
        }
        assert_eq!(frames(format!("{REPLY}{REPLY}\n").as_bytes(), 999).await, [REPLY, REPLY]);
    }

    #[tokio::test]
    async fn bad_bytes_in_a_string_cost_only_themselves() {
        let input = b"{\"jsonrpc\":\"2.0\",\"id\":0,\"result\":\"a\xff\x1bb\"}\n";
        let expected = "{\"jsonrpc\":\"2.0\",\"id\":0,\"result\":\"a\u{fffd}\\u001bb\"}";
        assert_eq!(frames(input, 999).await, [expected]);
    }

    #[tokio::test]
    async fn logs_are_not_messages() {
        for line in [
            "Migrating",
            r#"{"level":"info","id":0}"#,
            r#"{"id":0}"#,
            r#"{"t":1,"method":"GET"}"#,
            "[1]",
            &format!("[debug] sent {REPLY}"),
        ] {
            assert_eq!(frames(line.as_bytes(), 999).await, ["noise"], "{line}");
        }
    }

    #[tokio::test]
    async fn an_overlong_message_is_known_by_either_end() {
        let big = "x".repeat(200_000);
        let input = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"{big}\"}}\n\
             {{\"params\":{{\"id\":9,\"a\":\"{big}\"}},\"method\":\"m\",\"id\":2}}\n{REPLY}\n"
        );
        let expected = [r#"lost Some("1") None"#, r#"lost Some("2") Some("m")"#, REPLY];
        assert_eq!(frames(input.as_bytes(), 5000).await, expected);
    }
}
