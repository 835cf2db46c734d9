//! An ACP client that behaves like an editor, and fails the test on what that editor would reject.

mod persona;
mod view;

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use serde_json::{Value, json};

pub use persona::Persona;
pub use view::{Card, View};

use crate::stage::json::{items, text};

/// Only a hang takes this long, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(180);
pub const SELECTOR: &str = "switchboard.mode";

/// A response's `result`, or its `error`.
pub type Answer = Result<Value, Value>;

pub struct Editor {
    persona: Persona,
    project: PathBuf,
    child: Child,
    lines: Receiver<String>,
    /// The method of each request so far; its index is its id.
    requests: Vec<&'static str>,
    answers: HashMap<usize, Answer>,
    /// The mode that JetBrains will set before its next prompt.
    chosen_mode: Option<String>,
    /// The threads in the background, by session id.
    earlier_views: HashMap<String, View>,
    pub session: Value,
    pub view: View,
}

impl Editor {
    /// Starts `command` in a process group of its own, as Zed does, and initializes it.
    pub fn start(mut command: Command, persona: Persona) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        let mut editor = Self {
            persona,
            project: command.get_current_dir().unwrap().to_owned(),
            child,
            lines,
            requests: Vec::new(),
            answers: HashMap::new(),
            chosen_mode: None,
            earlier_views: HashMap::new(),
            session: Value::Null,
            view: View::new(persona),
        };
        editor.call("initialize", persona.initialize());
        editor
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    pub fn new_thread(&mut self) {
        self.show(Value::Null);
        self.call("session/new", json!({"cwd": self.project, "mcpServers": []}));
    }

    pub fn load_thread(&mut self, session: &Value) {
        self.show(session.clone());
        self.call(
            "session/load",
            json!({"sessionId": session, "cwd": self.project, "mcpServers": []}),
        );
    }

    /// Picks a mode from the selector that this editor shows.
    pub fn choose_mode(&mut self, mode: &str) {
        assert!(self.view.offered_modes().contains(&mode), "the selector does not offer {mode}");
        match self.persona {
            Persona::Zed => self.set_option(SELECTOR, mode),
            Persona::JetBrains => self.chosen_mode = Some(mode.to_owned()),
        }
    }

    pub fn set_option(&mut self, id: &str, value: &str) {
        self.call(
            "session/set_config_option",
            json!({"sessionId": self.session, "configId": id, "value": value}),
        );
    }

    /// Sends a prompt and returns its id. The view then holds only what follows.
    pub fn start_turn(&mut self, prompt: &str) -> usize {
        self.view.clear();
        if let Some(mode) = self.chosen_mode.take() {
            self.call("session/set_mode", json!({"sessionId": self.session, "modeId": mode}));
            self.view.set_mode(&mode);
        }
        self.send(
            "session/prompt",
            json!({"sessionId": self.session, "prompt": [{"type": "text", "text": prompt}]}),
        )
    }

    /// Cancels the turn that `start_turn` began, and waits for its end.
    pub fn cancel_turn(&mut self, id: usize) -> Answer {
        let params = json!({"sessionId": self.session});
        self.write(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}));
        self.answer(id)
    }

    pub fn try_turn(&mut self, prompt: &str) -> Answer {
        let id = self.start_turn(prompt);
        self.answer(id)
    }

    #[track_caller]
    pub fn turn(&mut self, prompt: &str) {
        let stop_reason = self.try_turn(prompt).map(|result| result["stopReason"].clone());
        assert_eq!(stop_reason, Ok("end_turn".into()), "{prompt}");
    }

    pub fn call(&mut self, method: &'static str, params: Value) -> Value {
        let id = self.send(method, params);
        self.answer(id).unwrap_or_else(|error| panic!("{method} failed: {error}"))
    }

    /// Handles messages until `done`, which may also watch things outside the editor.
    pub fn wait_for(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !done(self) {
            assert!(Instant::now() < deadline, "gave up waiting for {what}");
            match self.lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => self.receive(&line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => panic!("stdout closed before {what}"),
            }
        }
    }

    fn show(&mut self, session: Value) {
        let view = std::mem::replace(&mut self.view, View::new(self.persona));
        self.earlier_views.insert(text(&self.session).to_owned(), view);
        self.session = session;
    }

    fn answer(&mut self, id: usize) -> Answer {
        self.wait_for(&format!("the answer to {}", self.requests[id]), |editor| {
            editor.answers.contains_key(&id)
        });
        self.answers[&id].clone()
    }

    fn send(&mut self, method: &'static str, params: Value) -> usize {
        let id = self.requests.len();
        self.requests.push(method);
        self.write(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        id
    }

    fn write(&mut self, mut message: Value) {
        self.persona.decorate(&mut message);
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn receive(&mut self, line: &str) {
        let message: Value =
            serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        self.persona.assert_accepts(&message);
        let params = &message["params"];
        let view = params.get("sessionId").map(|session| {
            self.earlier_views.get_mut(text(session)).unwrap_or_else(|| {
                assert_eq!(
                    *session, self.session,
                    "a message for a thread that is not open: {line}"
                );
                &mut self.view
            })
        });
        match (message["method"].as_str(), message.get("id")) {
            (Some("session/update"), None) => view.unwrap().update(&params["update"]),
            (Some(_), None) => {}
            (Some(method), Some(id)) => {
                if method == "session/request_permission" {
                    view.unwrap().ask_permission(&params["toolCall"]);
                }
                let reply = match serve(method, params) {
                    Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
                    Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
                };
                self.write(reply);
            }
            (None, _) => self.receive_answer(&message),
        }
    }

    fn receive_answer(&mut self, message: &Value) {
        let id =
            message["id"].as_u64().map(|id| id as usize).filter(|&id| id < self.requests.len());
        let id = id.unwrap_or_else(|| panic!("an answer to nothing: {message}"));
        let answer = message.get("result").cloned().ok_or_else(|| message["error"].clone());
        if let Ok(result) = &answer {
            if self.requests[id] == "session/new" {
                self.session = result["sessionId"].clone();
            }
            self.view.take_selectors(result);
        }
        assert!(self.answers.insert(id, answer).is_none(), "answered twice: {message}");
    }
}

/// Answers the agent's requests, as a user who allows everything.
fn serve(method: &str, params: &Value) -> Answer {
    match method {
        "session/request_permission" => {
            let allow = items(&params["options"]).find(|option| option["kind"] == "allow_once");
            Ok(json!({"outcome": {"outcome": "selected", "optionId": allow.unwrap()["optionId"]}}))
        }
        // Editors open a missing file as an empty buffer.
        "fs/read_text_file" => Ok(
            json!({"content": std::fs::read_to_string(text(&params["path"])).unwrap_or_default()}),
        ),
        "fs/write_text_file" => {
            std::fs::write(text(&params["path"]), text(&params["content"])).unwrap();
            Ok(json!({}))
        }
        _ => Err(json!({"code": -32601, "message": "Method not found"})),
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.close_stdin();
        let deadline = Instant::now() + Duration::from_secs(10);
        while self.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
