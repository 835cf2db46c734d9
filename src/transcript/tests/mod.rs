mod durability;
mod handover;
mod listing;
mod replay;
mod sweep;

use std::path::Path;

use serde_json::{Value, json};

use super::{Journal, Origin, Outcome, Record, Store};
use crate::wire::Buffer;
use crate::wire::json::Object;

/// Runs a test on the simulated disk and on a real one.
fn on_both_disks(test: impl Fn(&Store)) {
    test(&Store::in_memory());
    let dir = tempfile::tempdir().unwrap();
    test(&Store::open(dir.path().join("threads")));
}

fn create(store: &Store, id: &str) -> Journal {
    store.create(id, Path::new("/work"))
}

fn chunk(text: &str) -> Value {
    json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": text } })
}

fn call(id: &str, title: &str, status: &str) -> Value {
    json!({ "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "status": status })
}

impl Journal {
    fn ask(&mut self, words: &str) {
        self.lease().unwrap();
        let blocks = json!([{ "type": "text", "text": words }]).to_string();
        Buffer::default().lend(blocks.into(), |blocks, buffer| {
            self.append_from(Record::Prompt { blocks }, buffer)
        });
    }

    fn begin(&mut self, agent: &str, caught_up: bool) {
        if !self.state().legs.contains_key(agent) {
            self.append(Record::Leg { agent, session_id: "s" });
        }
        self.append(Record::Attempt { agent, mode: agent, caught_up });
    }

    fn send(&mut self, agent: &str, update: Value) {
        self.record(Origin { agent: Some(agent), child: None }, &update.to_string());
    }

    fn record(&mut self, origin: Origin, update: &str) {
        Buffer::default().lend(update.to_owned().into(), |update, buffer| {
            self.append_update(origin, &Object::parse(update).unwrap(), buffer)
        });
    }

    fn finish(&mut self) {
        self.append(Record::End { outcome: Outcome::Stopped("end_turn"), heard: true });
        self.settle();
    }

    fn answer(&mut self, agent: &str, words: &str) {
        self.begin(agent, true);
        self.send(agent, chunk(words));
        self.finish();
    }

    fn turn(&mut self, agent: &str, request: &str, reply: &str) {
        self.ask(request);
        self.answer(agent, reply);
    }

    fn updates(&self) -> Vec<Value> {
        self.replay().map(|item| serde_json::from_str(&item.unwrap().update).unwrap()).collect()
    }

    /// The text or title of each replayed update.
    fn words(&self) -> Vec<String> {
        let words = |update: &Value| {
            update["content"]["text"].as_str().or(update["title"].as_str()).map(String::from)
        };
        self.updates().iter().filter_map(words).collect()
    }
}
