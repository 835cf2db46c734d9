//! Converts or leaves out what an agent cannot take.

use proxy_config::{Agent, Feature};
use serde_json::json;

use crate::pool::Hello;
use crate::wire::json::{self, Object};

/// A session's parameters for this agent, and the names of what was left out.
pub fn adapt_setup(setup: &Object, agent: &Agent, hello: &Hello) -> (String, Vec<String>) {
    let mut left_out = Vec::new();
    let mut servers = setup.array("mcpServers").unwrap_or_default();
    servers.retain(|server| {
        let server = Object::parse(server).unwrap_or_default();
        let transport = server.str("type").unwrap_or_default();
        let taken = match &*transport {
            "http" => hello.takes(agent, Feature::McpHttp),
            "sse" => hello.takes(agent, Feature::McpSse),
            _ => true,
        };
        if !taken {
            let name = server.str("name").unwrap_or_default();
            left_out.push(format!("the {} MCP server \"{name}\"", transport.to_uppercase()));
        }
        taken
    });
    let mut directories = setup.get("additionalDirectories");
    if !hello.takes(agent, Feature::AdditionalDirectories) {
        let named =
            directories.take().and_then(json::array).into_iter().flatten().filter_map(json::string);
        left_out.extend(named.map(|directory| format!("the additional directory {directory}")));
    }
    let mut system_prompt = setup.get("systemPrompt");
    if system_prompt.take_if(|prompt| !takes_system_prompt(prompt, hello)).is_some() {
        left_out.push("the system prompt".to_owned());
    }
    let params = setup.with(&[
        ("systemPrompt", system_prompt),
        ("mcpServers", Some(&json::join(servers))),
        ("additionalDirectories", directories),
    ]);
    (params, left_out)
}

/// Whether the agent advertises this system prompt's mode, and it is all text.
pub fn takes_system_prompt(prompt: &str, hello: &Hello) -> bool {
    let prompt = Object::parse(prompt).unwrap_or_default();
    let capability = match prompt.str("mode").as_deref() {
        Some("append") => "sessionCapabilities.systemPrompt",
        Some("override") => "sessionCapabilities.systemPrompt.mode.override",
        _ => return false,
    };
    let is_text = |block: &&str| {
        Object::parse(block).and_then(|block| block.str("type")).is_some_and(|kind| kind == "text")
    };
    let content = prompt.array("content").unwrap_or_default();
    hello.can(capability) && !content.is_empty() && content.iter().all(is_text)
}

/// The block that stands in for one that the agent cannot take. What that loses is added to
/// `left_out`.
pub fn adapt_prompt(
    block: &Object,
    agent: &Agent,
    hello: &Hello,
    left_out: &mut Vec<String>,
) -> Option<String> {
    let lacks = |feature| !hello.takes(agent, feature);
    let what = match &*block.str("type")? {
        "image" if lacks(Feature::Image) => "an image".to_owned(),
        "audio" if lacks(Feature::Audio) => "audio".to_owned(),
        "resource" if lacks(Feature::EmbeddedContext) => {
            let resource = block.object("resource")?;
            let uri = resource.str("uri").unwrap_or_default();
            match resource.str("text") {
                Some(text) => {
                    return Some(text_block(&format!(
                        "\n<context ref={uri:?}>\n{text}\n</context>\n"
                    )));
                }
                None => format!("the attachment {uri}"),
            }
        }
        _ => return None,
    };
    let stand_in =
        text_block(&format!("[The user attached {what}, which could not be passed on.]"));
    left_out.push(what);
    Some(stand_in)
}

#[cold]
pub fn text_block(text: &str) -> String {
    json!({"type": "text", "text": text}).to_string()
}
