//! What the agent sends, and so what the client expects.
//!
//! A message carries a stamp: a mark, its thread's lane and its place in the turn. The payload
//! follows the stamp, so the client can check order and content without parsing.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Valid in base64 too.
pub const MARK: &str = "Zq+Z";
pub const LANE_DIGITS: usize = 4;
pub const PLACE_DIGITS: usize = 8;
pub const STAMP_BYTES: usize = MARK.len() + LANE_DIGITS + PLACE_DIGITS;

/// Characters of private use that stand for what varies in a template.
const SESSION: char = '\u{e000}';
const CALL: char = '\u{e001}';
const STAMP: char = '\u{e002}';
const REQUEST: char = '\u{e003}';

const PROSE: &str = "The quick brown fox jumps over the lazy dog, and then it does so again. ";
const AWKWARD: &str = "\"naïve\"\n\t日本語\\🙂 ";
const CODE: &str = "    let total = items.iter().map(|item| item.price(\"net\")).sum::<u64>();\n";
const BASE64: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ";

pub const RECORDED: [&str; 5] = [
    "claude-tools-ask",
    "codex-tools-ask",
    "gemini-tools-missingempty",
    "opencode-tools",
    "qwen-tools-ask",
];

/// The text of a prompt: what the agent is to do.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Order {
    pub work: String,
    /// How often to do it in each lane.
    pub times: usize,
    /// Bytes in one payload.
    pub bytes: usize,
    pub lane: usize,
    /// The agent waits for this many prompts, and then serves them in turn.
    pub lanes: usize,
    /// The agent refuses a prompt that arrives with fewer bytes.
    pub at_least: usize,
}

impl Order {
    pub fn new(work: &str, times: usize, bytes: usize) -> Self {
        Self { work: work.into(), times, bytes, ..Self::default() }
    }

    /// The messages of one repetition.
    pub fn steps(&self) -> Result<Vec<Step>> {
        let fill = |pattern| fill(pattern, self.bytes.saturating_sub(STAMP_BYTES));
        let (id, stamp) = (format!("call_{CALL}"), STAMP.to_string());
        let text = json!({"type": "text", "text": stamp});
        let chunk = |content: &Value, payload| {
            Step::update(
                json!({"sessionUpdate": "agent_message_chunk", "content": content}),
                payload,
            )
        };
        let start = |title, kind| {
            let update = json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": title, "kind": kind,
                "status": "pending", "rawInput": {"file_path": "/work/src/cart.rs"}, "_meta": {"stamp": stamp}});
            Step::update(update, String::new())
        };
        let status = |status| {
            let update = json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "_meta": {"stamp": stamp}});
            Step::update(update, String::new())
        };
        let finish = |content: Value, payload| {
            let update = json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "content": [content]});
            Step::update(update, payload)
        };
        let tool = || {
            [
                start("Read src/cart.rs", "read"),
                status("in_progress"),
                finish(json!({"type": "content", "content": text}), fill(PROSE)),
            ]
        };
        Ok(match &*self.work {
            "" => Vec::new(),
            "chunks" => vec![chunk(&text, fill(PROSE))],
            "escapes" => vec![chunk(&text, fill(AWKWARD))],
            "images" => vec![chunk(
                &json!({"type": "image", "mimeType": "image/png", "data": stamp}),
                fill(BASE64),
            )],
            "tools" => tool().into(),
            "conversation" => {
                tool().into_iter().chain((0..20).map(|_| chunk(&text, PROSE.into()))).collect()
            }
            "diffs" => {
                let diff = json!({"type": "diff", "path": "/work/src/cart.rs", "oldText": fill(CODE), "newText": stamp});
                vec![start("Edit src/cart.rs", "edit"), finish(diff, fill(CODE))]
            }
            "outputs" => {
                vec![
                    start("cargo test", "execute"),
                    finish(json!({"type": "content", "content": text}), fill(CODE)),
                ]
            }
            "files" => vec![
                Step::request(
                    "fs/read_text_file",
                    json!({"path": "/work/src/cart.rs", "_meta": {"stamp": stamp}}),
                    String::new(),
                    json!({"content": fill(CODE)}),
                ),
                Step::request(
                    "fs/write_text_file",
                    json!({"path": "/work/src/cart.rs", "content": stamp}),
                    fill(CODE),
                    json!({}),
                ),
            ],
            "permissions" => {
                let ask = json!({"toolCall": {"toolCallId": id}, "_meta": {"stamp": stamp},
                    "options": [{"optionId": "yes", "name": "Allow", "kind": "allow_once"}]});
                let allow = json!({"outcome": {"outcome": "selected", "optionId": "yes"}});
                let ask = Step::request("session/request_permission", ask, String::new(), allow);
                vec![start("Read src/cart.rs", "read"), ask, status("completed")]
            }
            agent if RECORDED.contains(&agent) => recorded_steps(agent)?,
            other => bail!("no work is named {other}"),
        })
    }
}

pub fn image(bytes: usize) -> Value {
    json!({"type": "image", "mimeType": "image/png", "data": fill(BASE64, bytes)})
}

fn fill(pattern: &str, bytes: usize) -> String {
    let mut text = pattern.repeat(bytes.div_ceil(pattern.len()));
    text.truncate(text.floor_char_boundary(bytes));
    text
}

/// One message.
pub struct Step {
    /// Text, and what follows it.
    template: Vec<(String, Option<char>)>,
    /// What follows the stamp, as escaped JSON. `None` without a stamp.
    pub payload: Option<String>,
    /// For a request, the client's result.
    pub answer: Option<String>,
}

impl Step {
    fn new(message: &Value, payload: &str, answer: Option<Value>) -> Self {
        const SLOTS: [char; 4] = [SESSION, CALL, STAMP, REQUEST];
        let text = format!("{message}\n");
        let template = text.split_inclusive(SLOTS).map(|part| {
            (
                part.trim_end_matches(SLOTS).to_owned(),
                part.chars().next_back().filter(|last| SLOTS.contains(last)),
            )
        });
        let quoted = json!(payload).to_string();
        let payload = text.contains(STAMP).then(|| quoted[1..quoted.len() - 1].to_owned());
        Self {
            template: template.collect(),
            payload,
            answer: answer.map(|answer| answer.to_string()),
        }
    }

    fn update(update: Value, payload: String) -> Self {
        let params = json!({"sessionId": SESSION, "update": update});
        Self::new(
            &json!({"jsonrpc": "2.0", "method": "session/update", "params": params}),
            &payload,
            None,
        )
    }

    fn request(method: &str, mut params: Value, payload: String, answer: Value) -> Self {
        params["sessionId"] = json!(SESSION);
        Self::new(
            &json!({"jsonrpc": "2.0", "id": REQUEST, "method": method, "params": params}),
            &payload,
            Some(answer),
        )
    }

    /// `call` makes tool call ids unique, and `place` counts the turn's stamped messages.
    pub fn write(&self, out: &mut Vec<u8>, session: &str, call: usize, lane: usize, place: usize) {
        for (text, slot) in &self.template {
            out.extend_from_slice(text.as_bytes());
            match *slot {
                Some(SESSION) => out.extend_from_slice(session.as_bytes()),
                Some(CALL) => out.extend_from_slice(&digits::<PLACE_DIGITS>(call)),
                Some(REQUEST) => out.extend_from_slice(&digits::<PLACE_DIGITS>(place)),
                Some(_) => {
                    out.extend_from_slice(MARK.as_bytes());
                    out.extend_from_slice(&digits::<LANE_DIGITS>(lane));
                    out.extend_from_slice(&digits::<PLACE_DIGITS>(place));
                    out.extend_from_slice(self.payload.as_deref().unwrap_or_default().as_bytes());
                }
                None => {}
            }
        }
    }
}

/// `write!` would cost more than the rest of a message.
fn digits<const COUNT: usize>(mut number: usize) -> [u8; COUNT] {
    let mut digits = [0; COUNT];
    for digit in digits.iter_mut().rev() {
        (*digit, number) = (b'0' + (number % 10) as u8, number / 10);
    }
    digits
}

/// The messages that a real agent sent while it used its tools.
fn recording(agent: &str) -> Result<Vec<Value>> {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/trace/recordings/{agent}.jsonl"));
    let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let lines: Vec<Value> = text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    Ok(lines
        .into_iter()
        .filter(|line| line["from"] == "agent")
        .map(|mut line| line["msg"].take())
        .collect())
}

/// The name by which the switchboard picks that agent's profile.
pub fn recorded_name(agent: &str) -> Result<String> {
    let name = |message: &Value| Some(message["result"]["agentInfo"]["name"].as_str()?.to_owned());
    recording(agent)?.iter().find_map(name).context("the recording has no agentInfo")
}

/// Repeats and snapshots may rightly be dropped, so only text and final statuses are stamped.
fn recorded_steps(agent: &str) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for mut update in recording(agent)?
        .iter_mut()
        .filter_map(|message| Some(message.pointer_mut("/params/update")?.take()))
    {
        if let Some(id) = update["toolCallId"].as_str() {
            // The id also names the call's terminal.
            let (old, new) = (json!(id).to_string(), json!(format!("{id}_{CALL}")).to_string());
            update = serde_json::from_str(&update.to_string().replace(&old, &new))?;
        } else if !update["sessionUpdate"].as_str().is_some_and(|kind| kind.starts_with("agent_")) {
            continue;
        }
        if update["toolCallId"].is_null()
            || update["status"] == "completed"
            || update["status"] == "failed"
        {
            update["_meta"]["stamp"] = json!(STAMP);
        }
        steps.push(Step::update(update, String::new()));
    }
    ensure!(!steps.is_empty(), "{agent}'s recording has no updates");
    Ok(steps)
}
