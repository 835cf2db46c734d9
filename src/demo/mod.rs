//! `demo`: scripted agents behind the real switchboard, in memory, driven by the official SDK.

mod agents;
mod client;
mod page;

use std::path::{self, Path};
use std::sync::Arc;

use proxy_config::{Config, ConfigSource};
use tokio::io::{DuplexStream, duplex, split};

use self::client::Entry;
use self::page::Page;
use crate::Switchboard;
use crate::transcript::Store;

const CONFIG: &str = r#"
    [agents]
    ash = { label = "Ash", command = "scripted" }
    birch = { label = "Birch", command = "scripted" }
    cedar = { label = "Cedar", command = "scripted" }

    [modes]
    plan = { name = "Plan", agent = "ash" }
    build = { name = "Build", agent = "birch", fallback = ["cedar"] }
"#;

const PROMPTS: [&str; 2] =
    ["Users are logged out too soon. Why? We ship on Friday.", "/use build Fix it."];

const PIPE_SIZE: usize = 1 << 16;

/// Runs the story, and returns the lines that show it, styled with ANSI codes.
pub async fn run() -> anyhow::Result<Vec<String>> {
    let project = path::absolute("/shop")?;
    let thread = client::converse(switchboard()?, &project, &PROMPTS).await?;
    let direct = client::converse(agents::start("birch", &project), &project, &["Fix it."]).await?;

    let mut page = Page::default();
    page.heading("One thread, three agents");
    page.remark("The agents are scripted. The switchboard and the ACP between them are real.");
    page.thread(&thread);
    page.remark("Cedar knows of Friday and the failed test only from the hand-over.");

    page.heading("The same tool calls, before and after");
    page.columns("From Birch directly", "Through the switchboard");
    for before in direct.iter().filter_map(Entry::card) {
        let mut cards = thread.iter().filter_map(Entry::card);
        let after = cards.find(|card| card.tool_call_id == before.tool_call_id);
        page.compare(before, after.ok_or_else(|| anyhow::anyhow!("a tool call went missing"))?);
    }

    page.heading("With your own agents");
    page.command("acp-switchboard doctor", "see which agents it finds");
    page.command("acp-switchboard install zed", "add it to Zed (or: jetbrains)");
    Ok(page.finish())
}

/// Starts a switchboard, and returns the editor's end of it.
fn switchboard() -> anyhow::Result<DuplexStream> {
    let config = ConfigSource::fixed(Config::parse(CONFIG, Path::new("demo.toml"))?);
    let switchboard = Switchboard::new(config, Arc::new(agents::Scripted), Store::in_memory());
    let (editor, pipe) = duplex(PIPE_SIZE);
    let (input, output) = split(pipe);
    tokio::spawn(switchboard.serve(input, output));
    Ok(editor)
}
