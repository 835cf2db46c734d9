//! All that each peer has sent and received, checked against JSON-RPC as it arrives.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::rc::Rc;

use serde_json::{Value, json};

use super::link::{Event, Launch, Link, Output};
use super::screen::Screen;
use super::script::{Reaction, Script, Settings};
use super::shapes::text_of;

pub struct Message {
    pub json: Value,
    /// As it came, for what a `Value` would round.
    pub line: String,
    /// For a message to an agent, the options that its session had on arrival.
    pub settings: Settings,
}

pub struct PeerState {
    /// An editor has none.
    pub launch: Option<Launch>,
    pub link: Link,
    pub open: bool,
    pub received: Vec<Rc<Message>>,
    /// The requests and notifications that neither a script nor the test has taken.
    pub inbox: Vec<Rc<Message>>,
    /// This peer's unanswered requests, by id.
    pub asked: BTreeMap<String, Value>,
    pub responses: BTreeMap<String, Rc<Message>>,
    pub next_id: u32,
    pub screen: Screen,
    pub sessions: BTreeMap<String, Settings>,
}

impl PeerState {
    pub fn take(&mut self, method: &str) -> Option<Rc<Message>> {
        let index = self.inbox.iter().position(|message| message.json["method"] == method)?;
        Some(self.inbox.remove(index))
    }
}

#[derive(Default)]
pub struct State {
    pub peers: BTreeMap<usize, PeerState>,
    pub scripts: BTreeMap<String, Script>,
    log: Vec<(usize, &'static str, String)>,
}

impl State {
    pub fn peer(&mut self, peer: usize) -> &mut PeerState {
        self.peers.get_mut(&peer).unwrap()
    }

    pub fn processes(&self, agent: &str) -> impl Iterator<Item = usize> {
        let plays = move |peer: &PeerState| peer.launch.as_ref().is_some_and(|l| l.agent == agent);
        self.peers.iter().filter(move |(_, peer)| plays(peer)).map(|(id, _)| *id)
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Opened(peer, launch, link) => {
                let state = PeerState {
                    launch,
                    link,
                    open: true,
                    received: Vec::new(),
                    inbox: Vec::new(),
                    asked: BTreeMap::new(),
                    responses: BTreeMap::new(),
                    next_id: 0,
                    screen: Screen::default(),
                    sessions: BTreeMap::new(),
                };
                self.peers.insert(peer, state);
                self.note(peer, "starts", b"");
            }
            Event::Line(peer, line) => self.receive(peer, line),
            Event::Closed(peer) => {
                self.peer(peer).open = false;
                self.note(peer, "is gone", b"");
            }
        }
    }

    fn receive(&mut self, id: usize, line: Vec<u8>) {
        self.note(id, "<-", &line);
        let line = String::from_utf8(line).expect("the switchboard wrote bytes that are not UTF-8");
        let json: Value = serde_json::from_str(&line).expect("the switchboard wrote bad JSON");
        check_envelope(&json);

        let peer = self.peer(id);
        let session = peer.sessions.get(text_of(&json["params"]["sessionId"]));
        let message =
            Rc::new(Message { settings: session.cloned().unwrap_or_default(), json, line });
        let json = &message.json;
        peer.received.push(message.clone());

        if json.get("method").is_none() {
            // A null id answers a line that could not be read.
            if !json["id"].is_null() {
                let key = json["id"].to_string();
                let request = peer.asked.remove(&key);
                let request = request.unwrap_or_else(|| panic!("nothing awaits this: {json}"));
                peer.screen.answered(&request, json);
                peer.responses.insert(key, message);
            }
        } else if peer.launch.is_none() {
            peer.screen.told(json);
            if json["method"] != "session/update" {
                peer.inbox.push(message);
            }
        } else {
            assert_eq!(peer.received[0].json["method"], "initialize", "an agent's first message");
            let (script, sessions) = self.agent(id);
            let reaction = script.react(json, sessions);
            self.react(id, &message, reaction);
        }
    }

    /// The script of an agent process, and its open sessions.
    pub fn agent(&mut self, peer: usize) -> (&mut Script, &mut BTreeMap<String, Settings>) {
        let peer = self.peers.get_mut(&peer).unwrap();
        let name = peer.launch.as_ref().expect("an editor has no script").agent.clone();
        (self.scripts.entry(name).or_default(), &mut peer.sessions)
    }

    pub fn react(&mut self, peer: usize, request: &Rc<Message>, reaction: Reaction) {
        let id = &request.json["id"];
        match reaction {
            Reaction::Hold => self.peer(peer).inbox.push(request.clone()),
            Reaction::Answer(result) => self.send(peer, json!({"id": id, "result": result})),
            Reaction::Fail(error) => self.send(peer, json!({"id": id, "error": error})),
            Reaction::Exit(status, stderr) => {
                self.output(peer, Output::Stderr(format!("{stderr}\n")));
                self.output(peer, Output::Exit(status));
            }
        }
    }

    pub fn send(&mut self, peer: usize, mut message: Value) {
        message.as_object_mut().unwrap().shift_insert(0, "jsonrpc".into(), "2.0".into());
        let mut line = serde_json::to_vec(&message).unwrap();
        line.push(b'\n');
        self.output(peer, Output::Stdout(line));
        self.expect_answer(peer, message);
    }

    pub fn expect_answer(&mut self, peer: usize, message: Value) {
        if let (Some(id), Some(_)) = (message.get("id"), message.get("method")) {
            let peer = self.peer(peer);
            peer.screen.asked(&message);
            peer.asked.insert(id.to_string(), message);
        }
    }

    pub fn output(&mut self, peer: usize, output: Output) {
        match &output {
            Output::Stdout(bytes) => self.note(peer, "->", bytes),
            Output::Stderr(text) => self.note(peer, "logs", text.as_bytes()),
            Output::Exit(_) => self.note(peer, "exits", b""),
        }
        let _ = self.peer(peer).link.output.send(output);
    }

    fn note(&mut self, peer: usize, verb: &'static str, bytes: &[u8]) {
        let bytes = bytes.strip_prefix(br#"{"jsonrpc":"2.0","#).unwrap_or(bytes);
        self.log.push((peer, verb, String::from_utf8_lossy(&bytes[..bytes.len().min(420)]).into()));
    }

    /// The last `count` things that happened, one to a line.
    pub fn history(&self, count: usize) -> String {
        let mut history = String::new();
        for (peer, verb, text) in &self.log[self.log.len().saturating_sub(count)..] {
            let name = self.peers[peer].launch.as_ref().map_or("editor", |launch| &launch.agent);
            writeln!(history, "{name}#{peer} {verb} {}", text.trim_end()).unwrap();
        }
        history
    }
}

fn check_envelope(message: &Value) {
    assert_eq!(message["jsonrpc"], "2.0", "not JSON-RPC: {message}");
    let has = |key: &str| message.get(key).is_some();
    let (id, error) = (&message["id"], &message["error"]);
    let valid = if has("method") {
        // The Kotlin SDK reads no wider integer.
        let readable_id = id.is_string() || id.as_i64().is_some_and(|id| i32::try_from(id).is_ok());
        message["method"].is_string() && (readable_id || !has("id"))
    } else if has("error") {
        has("id") && !has("result") && error["code"].is_i64() && error["message"].is_string()
    } else {
        has("id") && has("result")
    };
    assert!(valid, "a malformed message: {message}");
}
