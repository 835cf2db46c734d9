//! The demo's three agents. Each knows only what its prompt tells it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, pending, ready};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};

use super::PIPE_SIZE;
use crate::pool::launcher::{Child, Launched, Launcher};

/// The updates of a turn, and its error if it ends with one.
type Turn = (Vec<Value>, Option<Value>);

fn ash() -> Turn {
    let words = "TIMEOUT in session.rs is meant as 30 minutes, but read as seconds.";
    (vec![say("Ash", words)], None)
}

/// Its tool calls have the gaps that recordings of real agents show.
fn birch(project: &Path) -> Turn {
    let file = project.join("src").join("session.rs");
    let (old, new) = ("const TIMEOUT: u64 = 30;", "const TIMEOUT: u64 = 30 * 60;");
    let edit = json!({"filePath": file, "oldString": old, "newString": new});
    let failure = json!({"stdout": "test expiry ... FAILED\n11 passed; 1 failed", "exitCode": 101});
    let updates = vec![
        call("read", json!({"filePath": file})),
        result("read", json!({"output": old})),
        call("edit", edit),
        result("edit", json!({})),
        call("bash", json!({"command": "cargo test"})),
        result("bash", failure),
        call("grep", json!({"pattern": "expiry"})),
    ];
    (updates, Some(json!({"code": 429, "message": "Daily limit reached."})))
}

fn cedar(prompt: &str) -> Turn {
    let word_after = |lead: &str| {
        let rest = prompt.split_once(lead)?.1;
        rest.split(|c: char| !c.is_alphanumeric()).next()
    };
    let words = match (word_after("We ship on "), prompt.contains("cargo test")) {
        (Some(day), true) => format!(
            "Birch's edit is right. The test that failed expects the old value, so that is all \
             there is to change before {day}."
        ),
        _ => "Fix what? I have no context.".to_owned(),
    };
    (vec![say("Cedar", &words)], None)
}

fn say(speaker: &str, words: &str) -> Value {
    let content = json!({"type": "text", "text": words});
    json!({"sessionUpdate": "agent_message_chunk", "content": content, "_meta": {"speaker": speaker}})
}

fn call(tool: &str, input: Value) -> Value {
    json!({
        "sessionUpdate": "tool_call", "toolCallId": format!("{tool}-1"), "title": tool,
        "status": "in_progress", "rawInput": input,
    })
}

fn result(tool: &str, output: Value) -> Value {
    json!({
        "sessionUpdate": "tool_call_update", "toolCallId": format!("{tool}-1"),
        "status": "completed", "rawOutput": output,
    })
}

/// Starts the agent called `name`, and returns the client's end of it.
pub fn start(name: &str, project: &Path) -> DuplexStream {
    let (client, pipe) = duplex(PIPE_SIZE);
    tokio::spawn(serve(name.to_owned(), project.to_owned(), pipe));
    client
}

async fn serve(name: String, project: PathBuf, pipe: DuplexStream) -> io::Result<()> {
    let (input, mut output) = split(pipe);
    let mut lines = BufReader::new(input).lines();
    while let Some(line) = lines.next_line().await? {
        let request: Value = serde_json::from_str(&line)?;
        let Some(id) = request.get("id") else { continue };
        let ((updates, error), result) = match request["method"].as_str() {
            Some("initialize") => (Turn::default(), json!({"protocolVersion": 1})),
            Some("session/new") => (Turn::default(), json!({"sessionId": name})),
            _ => {
                let turn = match name.as_str() {
                    "ash" => ash(),
                    "birch" => birch(&project),
                    _ => cedar(&request["params"]["prompt"].to_string()),
                };
                (turn, json!({"stopReason": "end_turn"}))
            }
        };
        let updates = updates.into_iter().map(|update| {
            let params = json!({"sessionId": name, "update": update});
            json!({"jsonrpc": "2.0", "method": "session/update", "params": params})
        });
        let (key, outcome) = error.map_or(("result", result), |error| ("error", error));
        for message in updates.chain([json!({"jsonrpc": "2.0", "id": id, key: outcome})]) {
            output.write_all(format!("{message}\n").as_bytes()).await?;
        }
    }
    Ok(())
}

/// Launches the agents above, and stands in for the process that they do not have.
pub struct Scripted;

impl Launcher for Scripted {
    fn launch(
        &self,
        agent: Arc<proxy_config::Agent>,
        cwd: &Path,
    ) -> BoxFuture<'static, Result<Launched, String>> {
        let (stdout, stdin) = split(start(&agent.name, cwd));
        let child = Arc::new(Self);
        ready(Ok(Launched { stdin: Box::new(stdin), stdout: Box::new(stdout), child })).boxed()
    }

    fn fingerprint(&self, agent: &proxy_config::Agent) -> String {
        agent.name.clone()
    }
}

impl Child for Scripted {
    fn pid(&self) -> Option<u32> {
        None
    }

    fn command(&self) -> String {
        "scripted".to_owned()
    }

    fn stderr_tail(&self) -> String {
        String::new()
    }

    fn exited(&self) -> BoxFuture<'static, String> {
        pending().boxed()
    }

    fn stop(&self) -> BoxFuture<'static, ()> {
        ready(()).boxed()
    }
}
