//! ACP for the test: an editor, its threads, and their turns as the agent sees them.

use std::ops::Deref;

use serde_json::{Value, json};

use super::peer::{Incoming, Peer, Pending};
use super::screen::View;
use super::shapes::{chunk, each, merged, text, text_of};

pub const SELECTOR: &str = "switchboard.mode";

/// An editor with its own switchboard.
#[derive(Clone)]
pub struct Editor {
    peer: Peer,
    /// The result of `initialize`.
    pub greeting: Value,
}

impl Editor {
    pub(super) fn new(peer: Peer) -> Self {
        Self { peer, greeting: Value::Null }
    }

    #[track_caller]
    pub fn initialized(self, capabilities: Value) -> Self {
        Self { greeting: self.initialize(capabilities).result(), ..self }
    }

    pub fn initialize(&self, capabilities: Value) -> Pending {
        let info = json!({"name": "zed", "version": "1"});
        let params =
            json!({"protocolVersion": 1, "clientCapabilities": capabilities, "clientInfo": info});
        self.request("initialize", params)
    }

    /// Sends `session/new`, `load` or `resume`, with `params` over the defaults.
    pub fn open(&self, method: &str, params: Value) -> Pending {
        self.request(method, merged(json!({"cwd": self.rig.cwd(), "mcpServers": []}), params))
    }

    #[track_caller]
    pub fn thread(&self) -> Thread {
        self.thread_with(json!({}))
    }

    #[track_caller]
    pub fn thread_with(&self, params: Value) -> Thread {
        self.thread_named(text_of(&self.open("session/new", params).result()["sessionId"]))
    }

    pub fn thread_named(&self, id: &str) -> Thread {
        Thread { editor: self.clone(), id: id.to_owned() }
    }

    #[track_caller]
    pub fn load(&self, id: &str) -> Thread {
        self.open("session/load", json!({"sessionId": id})).result();
        self.thread_named(id)
    }

    /// The ids on the first page of `session/list`.
    #[track_caller]
    pub fn list(&self) -> Vec<String> {
        let page = self.call("session/list", json!({}));
        each(&page["sessions"], "sessionId").into_iter().map(str::to_owned).collect()
    }

    /// Closes the switchboard's stdin and waits for its clean end.
    #[track_caller]
    pub fn quit(&self) {
        self.exit(0);
        self.wait_until_gone();
        self.rig.reap(self.id);
    }

    #[track_caller]
    pub fn kill(&self) {
        self.rig.kill(self.id);
        self.wait_until_gone();
    }
}

impl Deref for Editor {
    type Target = Peer;

    fn deref(&self) -> &Peer {
        &self.peer
    }
}

#[derive(Clone)]
pub struct Thread {
    pub editor: Editor,
    pub id: String,
}

impl Thread {
    pub fn request(&self, method: &str, params: Value) -> Pending {
        self.editor.request(method, merged(json!({"sessionId": self.id}), params))
    }

    pub fn prompt(&self, words: &str) -> Pending {
        self.prompt_with(json!([text(words)]))
    }

    pub fn prompt_with(&self, blocks: Value) -> Pending {
        self.request("session/prompt", json!({"prompt": blocks}))
    }

    /// Prompts, and waits until the prompt reaches `agent`.
    #[track_caller]
    pub fn turn(&self, agent: &str, words: &str) -> Turn {
        self.reaches(agent, self.prompt(words))
    }

    #[track_caller]
    pub fn reaches(&self, agent: &str, prompt: Pending) -> Turn {
        let request = self.editor.rig.expect_before(agent, "session/prompt", Some(&prompt));
        Turn { request, prompt }
    }

    /// A whole turn.
    #[track_caller]
    pub fn chat(&self, agent: &str, words: &str, reply: &str) -> Turn {
        let turn = self.turn(agent, words);
        turn.finish(reply);
        turn
    }

    pub fn cancel(&self) {
        self.editor.notify("session/cancel", json!({"sessionId": self.id}));
    }

    #[track_caller]
    pub fn choose(&self, mode: &str) {
        self.set(SELECTOR, mode).result();
    }

    /// Waits until the editor offers `option`, then sets it.
    #[track_caller]
    pub fn pick(&self, option: &str, value: &str) {
        self.offering(option);
        self.set(option, value).result();
    }

    #[track_caller]
    pub fn offering(&self, option: &str) -> View {
        self.wait_for(|view| !view.option(option).is_null())
    }

    pub fn set(&self, option: &str, value: &str) -> Pending {
        self.request("session/set_config_option", json!({"configId": option, "value": value}))
    }

    /// Kills the switchboard and loads this thread in a new one.
    #[track_caller]
    pub fn reopened(&self) -> Thread {
        self.editor.kill();
        self.editor.rig.editor().load(&self.id)
    }

    pub fn view(&self) -> View {
        self.look(View::clone)
    }

    pub fn look<T>(&self, read: impl FnOnce(&View) -> T) -> T {
        read(&self.editor.state().screen.views[&self.id])
    }

    /// Waits until the editor shows what `shown` looks for.
    #[track_caller]
    pub fn wait_for(&self, shown: impl Fn(&View) -> bool) -> View {
        self.editor.rig.wait("the editor to show it", |state| {
            state.peer(self.editor.id).screen.views.get(&self.id).filter(|v| shown(v)).cloned()
        })
    }
}

/// A prompt that has reached an agent.
#[derive(Clone)]
pub struct Turn {
    pub request: Incoming,
    /// The editor's end.
    pub prompt: Pending,
}

impl Turn {
    /// The text of each block that the agent received.
    pub fn texts(&self) -> Vec<&str> {
        each(&self.params["prompt"], "text")
    }

    /// The block before a prompt of one block.
    #[track_caller]
    pub fn handover(&self) -> &str {
        let [handover, _] = self.texts()[..] else { panic!("no hand-over: {}", self.params) };
        handover
    }

    /// The value that the agent's option had when the prompt arrived.
    pub fn setting(&self, option: &str) -> &Value {
        self.message.settings.get(option).unwrap_or(&Value::Null)
    }

    /// The agent changes one of its options by itself.
    pub fn change(&self, option: &str, value: &str) {
        let described = {
            let mut state = self.peer.rig.state.borrow_mut();
            let (script, sessions) = state.agent(self.peer.id);
            let settings = sessions.get_mut(text_of(&self.params["sessionId"])).unwrap();
            settings.insert(option.to_owned(), value.into());
            script.describe(settings)
        };
        self.update(match described.get("configOptions") {
            Some(_) => merged(json!({"sessionUpdate": "config_option_update"}), described),
            None => json!({"sessionUpdate": "current_mode_update", "currentModeId": value}),
        });
    }

    pub fn say(&self, words: &str) {
        self.update(chunk(words));
    }

    pub fn ask(&self, method: &str, params: Value) -> Pending {
        self.peer.request(method, merged(json!({"sessionId": self.params["sessionId"]}), params))
    }

    pub fn stop(&self, reason: &str) {
        self.reply(json!({"stopReason": reason}));
    }

    /// Ends the turn and waits until the editor knows.
    #[track_caller]
    pub fn end(&self) {
        self.stop("end_turn");
        assert_eq!(self.prompt.stop_reason(), "end_turn");
    }

    #[track_caller]
    pub fn finish(&self, words: &str) {
        self.say(words);
        self.end();
    }

    /// Fails the turn, and returns the error that the editor gets.
    #[track_caller]
    pub fn fail(&self, error: Value) -> Value {
        self.refuse(error);
        self.prompt.error()
    }

    /// Exits, and returns the error that the editor gets.
    #[track_caller]
    pub fn crash(&self) -> Value {
        self.peer.exit(3);
        self.prompt.error()
    }
}

impl Deref for Turn {
    type Target = Incoming;

    fn deref(&self) -> &Incoming {
        &self.request
    }
}
