//! What a request to any of the four APIs says.

use serde_json::Value;

use crate::stage::json::items;

#[derive(Clone)]
pub struct Request {
    /// The whole request as JSON text.
    pub body: String,
    /// The user's text blocks, oldest first.
    pub said: Vec<Said>,
    /// Whether the agent offers its tools. It does not when it asks for a title or a verdict.
    pub is_turn: bool,
}

#[derive(Clone)]
pub struct Said {
    pub text: String,
    /// How many tool results follow this block.
    pub results: usize,
}

impl Request {
    pub fn read(body: &Value) -> Self {
        let messages =
            || ["messages", "input", "contents"].into_iter().flat_map(|key| items(&body[key]));
        let mut said: Vec<Said> = Vec::new();
        for message in messages() {
            for part in parts(message) {
                match part {
                    Part::Text(text) => said.push(Said { text: text.to_owned(), results: 0 }),
                    Part::ToolResult => said.iter_mut().for_each(|said| said.results += 1),
                }
            }
        }
        // Codex lists its tools in an input item.
        let tools: String =
            messages().chain([body]).map(|holder| holder["tools"].to_string()).collect();
        let offers = |name| tools.contains(&format!(r#""name":"{name}""#));
        let wants_json = body["text"]["format"].is_object();
        let is_turn = ["Read", "read", "read_file", "exec"].into_iter().any(offers) && !wants_json;
        Self { body: body.to_string(), said, is_turn }
    }
}

enum Part<'a> {
    Text(&'a str),
    ToolResult,
}

fn parts(message: &Value) -> Vec<Part<'_>> {
    let is_output = message["type"].as_str().is_some_and(|kind| kind.ends_with("_call_output"));
    if is_output || message["role"] == "tool" {
        return vec![Part::ToolResult];
    }
    if message["role"] != "user" {
        return Vec::new();
    }
    if let Some(text) = message["content"].as_str() {
        return vec![Part::Text(text)];
    }
    let blocks = items(&message["content"]).chain(items(&message["parts"]));
    blocks
        .filter_map(|block| {
            if block["type"] == "tool_result" || block["functionResponse"].is_object() {
                Some(Part::ToolResult)
            } else {
                block["text"].as_str().map(Part::Text)
            }
        })
        .collect()
}
