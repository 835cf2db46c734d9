//! JSON-RPC for an editor or an agent process that the test plays.

use std::cell::RefMut;
use std::rc::Rc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::link::{Launch, Output};
use super::rig::Rig;
use super::script::Reaction;
use super::shapes::text_of;
use super::state::{Message, PeerState, State};

#[derive(Clone)]
pub struct Peer {
    pub rig: Rig,
    pub id: usize,
}

impl Peer {
    pub(super) fn state(&self) -> RefMut<'_, PeerState> {
        RefMut::map(self.rig.state.borrow_mut(), |state| state.peer(self.id))
    }

    /// Every peer counts its requests from 0, so ids collide as they do in life.
    pub fn request(&self, method: &str, params: Value) -> Pending {
        let id = self.state().next_id;
        self.state().next_id += 1;
        self.send(json!({"id": id, "method": method, "params": params}))
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        self.request(method, params).result()
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub fn send(&self, message: Value) -> Pending {
        let id = message["id"].clone();
        self.rig.state.borrow_mut().send(self.id, message);
        Pending { peer: self.clone(), id }
    }

    /// Sends a message spelled exactly so.
    pub fn send_line(&self, line: &str) -> Pending {
        let message: Value = serde_json::from_str(line).unwrap();
        let id = message["id"].clone();
        self.rig.state.borrow_mut().expect_answer(self.id, message);
        self.write(format!("{line}\n"));
        Pending { peer: self.clone(), id }
    }

    pub fn write(&self, bytes: impl Into<Vec<u8>>) {
        self.output(Output::Stdout(bytes.into()));
    }

    pub fn log(&self, line: &str) {
        self.output(Output::Stderr(format!("{line}\n")));
    }

    /// Ends the process after what it has yet to write; for an editor, closes the pipe.
    pub fn exit(&self, status: u32) {
        self.output(Output::Exit(status));
    }

    fn output(&self, output: Output) {
        self.rig.state.borrow_mut().output(self.id, output);
    }

    /// Waits for the next request or notification with this method.
    #[track_caller]
    pub fn expect(&self, method: &str) -> Incoming {
        Incoming::new(self.clone(), self.rig.wait(method, |state| state.peer(self.id).take(method)))
    }

    /// All that has come and has not been taken.
    pub fn drain(&self) -> Vec<Incoming> {
        let inbox = std::mem::take(&mut self.state().inbox);
        inbox.into_iter().map(|message| Incoming::new(self.clone(), message)).collect()
    }

    /// Waits for a message, of any kind, whose line contains `part`.
    #[track_caller]
    pub fn wait_for_line(&self, part: &str) -> String {
        self.rig.wait(part, |state| {
            let mut lines = state.peer(self.id).received.iter().map(|message| &message.line);
            lines.find(|line| line.contains(part)).cloned()
        })
    }

    /// The parameters of each `method` so far.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let state = self.state();
        let messages = state.received.iter().filter(|message| message.json["method"] == method);
        messages.map(|message| message.json["params"].clone()).collect()
    }

    /// Every line so far.
    pub fn lines(&self) -> String {
        self.state().received.iter().map(|message| message.line.clone() + "\n").collect()
    }

    pub fn unanswered(&self) -> Vec<Value> {
        self.state().asked.values().cloned().collect()
    }

    pub fn set_reading(&self, reading: bool) {
        self.state().link.reading.send_replace(reading);
    }

    /// How many of this peer's messages have entered the pipe.
    pub fn messages_taken(&self) -> usize {
        self.state().link.taken.load(Ordering::Relaxed)
    }

    pub fn launch(&self) -> Launch {
        self.state().launch.clone().expect("an editor is not launched")
    }

    pub fn is_running(&self) -> bool {
        self.state().open
    }

    #[track_caller]
    pub fn wait_until_gone(&self) {
        self.rig.wait("a process to end", |state| (!state.peer(self.id).open).then_some(()));
    }
}

/// A request that the test sent.
#[derive(Clone)]
pub struct Pending {
    peer: Peer,
    pub id: Value,
}

impl Pending {
    pub fn is_answered(&self) -> bool {
        self.peer.state().responses.contains_key(&self.id.to_string())
    }

    #[track_caller]
    pub fn response(&self) -> Value {
        self.peer.rig.wait(&format!("the response to {}", self.id), |state| self.find(state))
    }

    pub(super) fn find(&self, state: &mut State) -> Option<Value> {
        let response = state.peer(self.peer.id).responses.get(&self.id.to_string())?;
        Some(response.json.clone())
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        let mut response = self.response();
        assert!(response.get("result").is_some(), "expected a result: {response}");
        response["result"].take()
    }

    #[track_caller]
    pub fn error(&self) -> Value {
        let mut response = self.response();
        assert!(response.get("error").is_some(), "expected an error: {response}");
        response["error"].take()
    }

    #[track_caller]
    pub fn stop_reason(&self) -> String {
        text_of(&self.result()["stopReason"]).to_owned()
    }
}

/// A request or notification from the switchboard.
#[derive(Clone)]
pub struct Incoming {
    pub peer: Peer,
    pub message: Rc<Message>,
    pub id: Value,
    pub params: Value,
}

impl Incoming {
    pub(super) fn new(peer: Peer, message: Rc<Message>) -> Self {
        let (id, params) = (message.json["id"].clone(), message.json["params"].clone());
        Self { peer, message, id, params }
    }

    pub fn method(&self) -> &str {
        text_of(&self.message.json["method"])
    }

    pub fn reply(&self, result: Value) {
        self.react(Reaction::Answer(result));
    }

    pub fn refuse(&self, error: Value) {
        self.react(Reaction::Fail(error));
    }

    /// Gives a held request the answer that the agent's script would have given.
    pub fn proceed(&self) {
        self.react(self.perform());
    }

    /// Does what a held request asks, and sends no answer.
    pub fn perform(&self) -> Reaction {
        let mut state = self.peer.rig.state.borrow_mut();
        let (script, sessions) = state.agent(self.peer.id);
        script.routine(&self.message.json, sessions)
    }

    fn react(&self, reaction: Reaction) {
        self.peer.rig.state.borrow_mut().react(self.peer.id, &self.message, reaction);
    }

    /// Sends an update for the session that this request names.
    pub fn update(&self, update: Value) {
        let params = json!({"sessionId": self.params["sessionId"], "update": update});
        self.peer.notify("session/update", params);
    }
}
