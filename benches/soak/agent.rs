//! The mock agent. It streams at a model's pace, in many sessions at once.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, process, thread};

use anyhow::Result;
use serde_json::{Value, json};

use crate::script::{self, Step};

/// Each is named for the way in which its sessions are restored.
pub const AGENTS: [&str; 3] = ["resumes", "loads", "forgets"];
const PACE: Duration = Duration::from_millis(100);

pub fn serve(name: &str) -> Result<()> {
    // Each running turn's answers to its permission requests, by session.
    let mut answers = HashMap::<Value, mpsc::Sender<Value>>::new();
    for (count, line) in io::stdin().lines().enumerate() {
        let message: Value = serde_json::from_str(&line?)?;
        let (id, params) = (message["id"].clone(), &message["params"]);
        let result = match message["method"].as_str() {
            None => {
                answers[&id].send(message)?;
                continue;
            }
            Some(_) if id.is_null() => continue,
            Some("initialize") => json!({"protocolVersion": 1, "agentCapabilities": {
                "loadSession": name == "loads",
                "sessionCapabilities": {"close": {}, "resume": (name == "resumes").then(|| json!({}))},
            }}),
            Some("session/new") => json!({"sessionId": format!("{}-{count}", process::id())}),
            Some("session/prompt") => {
                let last = params["prompt"].as_array().and_then(|blocks| blocks.last());
                let steps =
                    script::steps(name, last.and_then(|b| b["text"].as_str()).unwrap_or(""));
                let (answer, answered) = mpsc::channel();
                let turn = Turn { session: params["sessionId"].clone(), answered };
                answers.insert(turn.session.clone(), answer);
                thread::spawn(move || turn.run(id, steps));
                continue;
            }
            Some(_) => json!({}),
        };
        send(json!({"id": id, "result": result}));
    }
    Ok(())
}

struct Turn {
    session: Value,
    answered: mpsc::Receiver<Value>,
}

impl Turn {
    fn run(&self, id: Value, steps: Vec<Step>) {
        // The ids repeat in every turn, as some agents' do.
        for (place, step) in steps.into_iter().enumerate() {
            match step {
                Step::Say(words) => {
                    self.update(
                        json!({"sessionUpdate": "agent_message_chunk", "content": text(&words)}),
                    );
                }
                Step::Run(command) => self.command(&format!("call-{place}"), &command),
                Step::Edit(title) => self.edit(&format!("call-{place}"), &title),
            }
        }
        send(json!({"id": id, "result": {"stopReason": "end_turn"}}));
    }

    fn command(&self, id: &str, command: &str) {
        self.start(id, command, "execute", json!({"command": command}));
        for lines in 1..4 {
            let output = text(&"test passed\n".repeat(lines * 20));
            let status = if lines < 3 { "in_progress" } else { "completed" };
            self.update(json!({
                "sessionUpdate": "tool_call_update", "toolCallId": id, "status": status,
                "content": [{"type": "content", "content": output}],
            }));
        }
    }

    fn edit(&self, id: &str, title: &str) {
        self.start(
            id,
            title,
            "edit",
            json!({"path": "a.rs", "old_string": "a", "new_string": "b"}),
        );
        send(json!({"id": self.session, "method": "session/request_permission", "params": {
            "sessionId": self.session,
            "toolCall": {"toolCallId": id},
            "options": [{"optionId": title, "name": "Allow", "kind": "allow_once"}],
        }}));
        let answer = self.answered.recv().unwrap_or_default();
        let allowed = answer["result"]["outcome"]["optionId"] == title;
        let status = if allowed { "completed" } else { "failed" };
        self.update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status}),
        );
    }

    fn start(&self, id: &str, title: &str, kind: &str, input: Value) {
        self.update(json!({
            "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "kind": kind,
            "status": "pending", "rawInput": input, "_meta": {"step": title},
        }));
    }

    fn update(&self, update: Value) {
        thread::sleep(PACE);
        let params = json!({"sessionId": self.session, "update": update});
        send(json!({"method": "session/update", "params": params}));
    }
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

fn send(message: Value) {
    if crate::editor::write_message(&mut io::stdout(), message).is_err() {
        process::exit(0);
    }
}
