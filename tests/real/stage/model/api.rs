//! A reply in each API's wire format.

use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
    Gemini,
}

/// The answer to every side request.
pub const TITLE: &str = "Scripted title";

pub enum Reply {
    Text(&'static str),
    Call { tool: &'static str, input: Value },
}

impl Api {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit(['/', ':']).next()? {
            "messages" => Some(Self::Anthropic),
            "responses" => Some(Self::Responses),
            "completions" => Some(Self::Chat),
            "generateContent" | "streamGenerateContent" => Some(Self::Gemini),
            _ => None,
        }
    }

    /// The reply as server-sent events. `serial` makes its ids unique.
    pub fn stream(self, serial: usize, model: &Value, reply: &Reply) -> String {
        let events = match self {
            Self::Anthropic => anthropic(serial, model, reply),
            Self::Responses => responses(serial, reply),
            Self::Chat => chat(serial, model, reply),
            Self::Gemini => vec![gemini(reply)],
        };
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        let end = if matches!(self, Self::Chat) { "data: [DONE]\n\n" } else { "" };
        events.iter().map(frame).collect::<String>() + end
    }

    /// The answer to a request that does not stream. Only side requests do that.
    pub fn side_reply(self, model: &Value) -> Value {
        let text = TITLE;
        match self {
            Self::Anthropic => json!({
                "id": "msg_side", "type": "message", "role": "assistant", "model": model,
                "content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage(),
            }),
            Self::Gemini => gemini(&Reply::Text(text)),
            Self::Responses | Self::Chat => json!({
                "id": "chat_side", "object": "chat.completion", "created": 1, "model": model,
                "choices": [{"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}],
            }),
        }
    }
}

fn usage() -> Value {
    json!({"input_tokens": 90, "output_tokens": 10, "total_tokens": 100})
}

fn anthropic(serial: usize, model: &Value, reply: &Reply) -> Vec<Value> {
    let (block, delta, stop_reason) = match reply {
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Reply::Call { tool, input } => (
            json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": model,
        "content": [], "usage": usage(),
    });
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage()}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(serial: usize, reply: &Reply) -> Vec<Value> {
    let response = json!({"id": format!("resp_{serial}"), "usage": usage()});
    let id = format!("item_{serial}");
    let mut events = vec![json!({"type": "response.created", "response": response})];
    let item = match reply {
        Reply::Text(text) => {
            let message = |content| json!({"type": "message", "id": id, "role": "assistant", "content": content});
            events.push(json!({"type": "response.output_item.added", "item": message(json!([]))}));
            events
                .push(json!({"type": "response.output_text.delta", "item_id": id, "delta": text}));
            message(json!([{"type": "output_text", "text": text}]))
        }
        Reply::Call { tool, input } => json!({
            "type": "custom_tool_call", "id": id, "call_id": format!("call_{serial}"), "name": tool, "input": input,
        }),
    };
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.push(json!({"type": "response.completed", "response": response}));
    events
}

fn chat(serial: usize, model: &Value, reply: &Reply) -> Vec<Value> {
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        json!({
            "id": format!("chat_{serial}"), "object": "chat.completion.chunk", "created": 1, "model": model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        })
    };
    let (mut chunks, finish_reason) = match reply {
        Reply::Text(text) => {
            (vec![chunk(json!({"role": "assistant", "content": text}), None)], "stop")
        }
        // The name comes before the arguments, as from a real model: agents announce the call then.
        Reply::Call { tool, input } => {
            let function = json!({"name": tool, "arguments": ""});
            let name = json!({"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function});
            let arguments = json!({"index": 0, "function": {"arguments": input.to_string()}});
            let chunks = [name, arguments]
                .map(|call| chunk(json!({"role": "assistant", "tool_calls": [call]}), None));
            (chunks.into(), "tool_calls")
        }
    };
    let mut last = chunk(json!({}), Some(finish_reason));
    last["usage"] = json!({"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100});
    chunks.push(last);
    chunks
}

fn gemini(reply: &Reply) -> Value {
    let part = match reply {
        Reply::Text(text) => json!({"text": text}),
        Reply::Call { tool, input } => json!({"functionCall": {"name": tool, "args": input}}),
    };
    json!({
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 90, "candidatesTokenCount": 10, "totalTokenCount": 100},
    })
}
