//! Plays a recording as an agent.

use std::collections::{HashMap, VecDeque};
use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use super::Line;
use super::script::{self, Exchange, Step};
use crate::wire::RpcError;
use crate::wire::json::{self, Object};

/// Whether recorded requests to write files and run commands reach the client, which would obey.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SideEffects {
    Skip,
    Repeat,
}

/// Answers each request as the recorded agent answered the next of its kind, until `input` ends.
pub async fn replay(
    lines: &[Line],
    effects: SideEffects,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (out, mut queued) = mpsc::unbounded_channel::<String>();
    let (unplayed, played, waiting, terminals) =
        (script::exchanges(lines), Vec::new(), HashMap::new(), Vec::new());
    let mut player = Player { unplayed, played, waiting, terminals, effects, out, count: 0 };
    // Reading goes on while a write is blocked, or the two sides could wait for each other.
    let read = async move {
        let mut lines = BufReader::new(input).split(b'\n');
        while let Some(line) = lines.next_segment().await? {
            player.receive(&String::from_utf8_lossy(&line));
        }
        io::Result::Ok(())
    };
    let write = async {
        while let Some(message) = queued.recv().await {
            output.write_all((message + "\n").as_bytes()).await?;
            output.flush().await?;
        }
        Ok(())
    };
    tokio::try_join!(read, write).map(drop)
}

/// A live request that is being answered.
struct Playing<'r> {
    id: String,
    /// The session's id in the recording and now, as JSON text.
    sessions: Option<(&'r str, String)>,
    steps: VecDeque<Step<'r>>,
    is_prompt: bool,
    answered: bool,
}

struct Player<'r> {
    unplayed: Vec<Exchange<'r>>,
    played: Vec<Exchange<'r>>,
    /// By the id of our request, with the recorded answer to it.
    waiting: HashMap<String, (Playing<'r>, Option<Object<'r>>)>,
    /// Terminal ids as recorded and as they are now.
    terminals: Vec<(&'r str, String)>,
    effects: SideEffects,
    out: mpsc::UnboundedSender<String>,
    count: u64,
}

impl<'r> Player<'r> {
    fn receive(&mut self, line: &str) {
        let Some(message) = Object::parse(line) else {
            if !line.trim().is_empty() {
                self.fail("null", RpcError::PARSE, "Parse error");
            }
            return;
        };
        let params = message.object("params").unwrap_or_default();
        match (message.str("method"), message.get("id")) {
            (Some(method), Some(id)) => self.request(id, &method, &params),
            (Some(method), None) if method == "session/cancel" => {
                self.cancel(params.get("sessionId"))
            }
            (None, Some(id)) => {
                let Some((playing, recorded)) = self.waiting.remove(id) else { return };
                let live = message.object("result").and_then(|result| result.get("terminalId"));
                let recorded = recorded.and_then(|result| result.get("terminalId"));
                self.terminals.extend(recorded.zip(live.map(str::to_owned)));
                self.play(playing);
            }
            _ => {}
        }
    }

    fn request(&mut self, id: &str, method: &str, params: &Object) {
        let likeness = |exchange: &Exchange| {
            let keys = ["sessionId", "configId", "value", "modeId"];
            keys.iter().filter(|key| exchange.params.get(key) == params.get(key)).count()
        };
        let candidates =
            self.unplayed.iter().enumerate().filter(|(_, exchange)| exchange.method == method);
        let Some((index, _)) = candidates.rev().max_by_key(|(_, exchange)| likeness(exchange))
        else {
            return self.improvise(id, method);
        };
        let exchange = self.unplayed.remove(index);
        self.play(Playing {
            id: id.into(),
            sessions: exchange.params.get("sessionId").zip(params.get("sessionId").map(Into::into)),
            steps: exchange.steps.clone().into(),
            is_prompt: method == "session/prompt",
            answered: false,
        });
        self.played.push(exchange);
    }

    /// Answers a request that the recording lacks.
    fn improvise(&mut self, id: &str, method: &str) {
        let earlier = self.played.iter().rev().filter(|exchange| exchange.method == method);
        let result = earlier
            .flat_map(|exchange| &exchange.steps)
            .find_map(|step| step.message.object("result"));
        match (method, result) {
            ("session/prompt", _) => {
                self.fail(id, RpcError::INTERNAL, "The recording has no more turns.")
            }
            ("session/new", result) => {
                self.count += 1;
                let session = json::encode(&format!("replay-{}", self.count));
                self.respond(
                    id,
                    "result",
                    &result.unwrap_or_default().with(&[("sessionId", Some(&session))]),
                );
            }
            (_, Some(result)) => self.respond(id, "result", result.text()),
            ("initialize", None) => {
                self.respond(id, "result", r#"{"protocolVersion":1,"agentCapabilities":{}}"#)
            }
            (_, None) => self.fail(
                id,
                RpcError::METHOD_NOT_FOUND,
                &format!("The recording has no {method}."),
            ),
        }
    }

    /// Sends steps until one needs the client's answer.
    fn play(&mut self, mut playing: Playing<'r>) {
        while let Some(Step { message, answer }) = playing.steps.pop_front() {
            let Some(method) = message.str("method") else {
                playing.answered = true;
                self.send(message.with(&[("id", Some(&playing.id))]));
                continue;
            };
            let has_effect = method == "fs/write_text_file" || method.starts_with("terminal/");
            if has_effect && self.effects == SideEffects::Skip {
                continue;
            }
            let params = message.object("params").map(|params| self.live_params(&params, &playing));
            let params = ("params", params.as_deref().or(message.raw("params")));
            if message.get("id").is_none() {
                self.send(message.with(&[params]));
                continue;
            }
            self.count += 1;
            let id = self.count.to_string();
            self.send(message.with(&[params, ("id", Some(&id))]));
            self.waiting.insert(id, (playing, answer));
            return;
        }
        if !playing.answered {
            self.fail(
                &playing.id,
                RpcError::INTERNAL,
                "The recording ends before the agent answered.",
            );
        }
    }

    fn live_params(&self, params: &Object, playing: &Playing) -> String {
        let text = match &playing.sessions {
            Some((recorded, live)) if params.get("sessionId") == Some(recorded) => {
                params.with(&[("sessionId", Some(live))])
            }
            _ => params.text().into(),
        };
        self.terminals.iter().rev().fold(text, |text, (recorded, live)| {
            text.replace(&format!(r#""terminalId":{recorded}"#), &format!(r#""terminalId":{live}"#))
        })
    }

    fn cancel(&mut self, session: Option<&str>) {
        let is_its_turn = |playing: &Playing| {
            playing.is_prompt
                && !playing.answered
                && playing.sessions.as_ref().map(|(_, live)| &**live) == session
        };
        let cancelled: Vec<_> =
            self.waiting.extract_if(|_, (playing, _)| is_its_turn(playing)).collect();
        for (_, (playing, _)) in cancelled {
            self.respond(&playing.id, "result", r#"{"stopReason":"cancelled"}"#);
        }
    }

    fn fail(&self, id: &str, code: i32, message: &str) {
        self.respond(id, "error", &RpcError::new(code, message).to_json());
    }

    fn respond(&self, id: &str, key: &str, value: &str) {
        self.send(json::object([("jsonrpc", r#""2.0""#), ("id", id), (key, value)]));
    }

    fn send(&self, message: String) {
        // If the writer has failed, that error is already ending the replay.
        let _ = self.out.send(message);
    }
}
