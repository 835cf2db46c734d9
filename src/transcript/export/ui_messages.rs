//! The Vercel AI SDK's `UIMessage[]`.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::JsonArray;
use crate::transcript::Journal;
use crate::transcript::model::{Attachment, Block, Body, Part, Reply, Status, ToolCall};

pub fn ui_messages(journal: &Journal, out: &mut impl Write) -> io::Result<()> {
    let mut messages = JsonArray::new(out);
    for turn in journal.turns() {
        let turn = turn?;
        if turn.number > 0 {
            let (id, parts) = (format!("turn-{}", turn.number), turn.prompt.iter().map(block));
            messages.push(&message(id, "user", json!({ "createdAt": turn.at }), parts))?;
        }
        for (index, reply) in turn.replies.iter().enumerate() {
            let id = format!("turn-{}-reply-{}", turn.number, index + 1);
            messages.push(&message(
                id,
                "assistant",
                metadata(reply),
                reply.parts.iter().map(part),
            ))?;
        }
    }
    messages.finish()
}

fn message(id: String, role: &str, metadata: Value, parts: impl Iterator<Item = Value>) -> Value {
    let mut parts: Vec<_> = parts.collect();
    // The SDK refuses a message with no parts.
    if parts.is_empty() {
        parts.push(text("text", ""));
    }
    json!({ "id": id, "role": role, "metadata": metadata, "parts": parts })
}

fn metadata(reply: &Reply) -> Value {
    json!({ "agent": reply.agent, "mode": reply.mode, "problem": reply.ending.remark() })
}

fn part(part: &Part) -> Value {
    match part {
        Part::Message(message) => block(message),
        Part::Thought(words) => text("reasoning", words),
        Part::Tool(call) => tool(call),
        Part::Plan(entries) => json!({ "type": "data-plan", "data": entries }),
        Part::Notice(words) => json!({ "type": "data-notice", "data": { "text": words } }),
    }
}

fn text(kind: &str, words: &str) -> Value {
    json!({ "type": kind, "text": words, "state": "done" })
}

fn block(block: &Block) -> Value {
    match block {
        Block::Text(words) => text("text", words),
        Block::Attachment(attachment) => file(attachment),
    }
}

fn file(file: &Attachment) -> Value {
    let media_type = file.media_type.as_deref().unwrap_or(match file.body {
        Some(Body::Text(_)) => "text/plain",
        _ => "application/octet-stream",
    });
    let url = match &file.body {
        Some(Body::Base64(data)) => format!("data:{media_type};base64,{data}"),
        Some(Body::Text(contents)) => {
            format!("data:{media_type};base64,{}", BASE64.encode(contents))
        }
        None => file.uri.clone().unwrap_or_default(),
    };
    let name = file.name.as_ref().or(file.uri.as_ref()).unwrap_or(&file.kind);
    json!({ "type": "file", "mediaType": media_type, "filename": name, "url": url })
}

fn tool(call: &ToolCall) -> Value {
    let input = |raw: &str| serde_json::from_str(raw).unwrap_or_else(|_| Value::from(raw));
    let mut part = json!({
        "type": "dynamic-tool",
        "toolCallId": call.id,
        "toolName": call.name.as_deref().or(call.kind.as_deref()).unwrap_or("other"),
        "title": call.title,
        "input": call.input.as_deref().map_or(json!({}), input),
        "providerExecuted": true,
    });
    if call.status == Status::Completed {
        part["state"] = "output-available".into();
        part["output"] = json!({
            "text": call.output(),
            "diffs": call.diffs,
            "paths": call.paths,
            "exitCode": call.exit_code,
        });
    } else {
        part["state"] = "output-error".into();
        part["errorText"] = format!("{}\n{}", call.outcome(), call.output()).trim_end().into();
    }
    part
}
