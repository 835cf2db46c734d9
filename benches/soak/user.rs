//! One thread's user, who remembers every turn and compares each replay with that.

use std::collections::HashSet;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::agent::AGENTS;
use crate::editor::Editor;
use crate::script;

/// How long after a kill a new prompt may still meet the dead process.
const NOTICING: Duration = Duration::from_secs(2);

/// When each of [`AGENTS`] was last killed.
pub type Kills = Mutex<[Option<Instant>; AGENTS.len()]>;

pub struct User {
    pub name: String,
    cwd: PathBuf,
    random: fastrand::Rng,
    session: Option<Value>,
    agent: usize,
    pub turns: Vec<Turn>,
    pub switches: usize,
    pub replays: usize,
}

pub struct Turn {
    prompt: String,
    agent: usize,
    pub end: End,
    /// How much of the script's story had come by the response.
    seen: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Finished,
    AgentKilled,
    Unanswered,
}

/// What an editor shows of one turn, in the form of [`script::story`].
#[derive(Default)]
struct Story {
    text: String,
    cards: HashSet<Value>,
    open: HashSet<Value>,
}

impl Story {
    fn see(&mut self, update: &Value) {
        let id = &update["toolCallId"];
        if update["sessionUpdate"] == "agent_message_chunk" {
            self.text += update["content"]["text"].as_str().unwrap_or_default();
        }
        if let Some(step) = update["_meta"]["step"].as_str()
            && self.cards.insert(id.clone())
        {
            self.open.insert(id.clone());
            self.text += &format!("[{step}]");
        }
        match update["status"].as_str() {
            Some("completed") if self.open.remove(id) => self.text += "[completed]",
            Some("failed") => _ = self.open.remove(id),
            _ => {}
        }
    }
}

impl Turn {
    fn check(&self, story: &Story) -> Result<()> {
        let whole = script::story(&script::steps(AGENTS[self.agent], &self.prompt));
        let (prompt, text) = (&self.prompt, &story.text);
        let holds = match self.end {
            End::Finished => *text == whole,
            End::AgentKilled => whole.starts_with(text) && text.len() == self.seen,
            End::Unanswered => whole.starts_with(text),
        };
        ensure!(holds, "{prompt} shows\n{text}\nbut its agent's script is\n{whole}");
        ensure!(story.open.is_empty(), "{prompt} leaves tool calls open: {:?}", story.open);
        Ok(())
    }
}

impl User {
    pub fn new(number: usize, cwd: PathBuf, random: fastrand::Rng) -> Self {
        let (name, turns) = (format!("t{number}"), Vec::new());
        Self { name, cwd, random, session: None, agent: 0, turns, switches: 0, replays: 0 }
    }

    /// Ends with an error, which is `Gone` if all was well.
    pub fn work(&mut self, editor: &Editor, kills: &Kills) -> Result<()> {
        self.open(editor)?;
        loop {
            // Longer than `reopen_replay`, within which a choice of mode is not the user's.
            thread::sleep(Duration::from_millis(self.random.u64(1500..5000)));
            match self.random.u8(..20) {
                0 => {
                    editor.call("session/close", json!({"sessionId": self.session}), |_| ())?;
                    self.open(editor)?;
                }
                1..=3 => self.switch(editor)?,
                _ => self.prompt(editor, kills)?,
            }
        }
    }

    pub fn open(&mut self, editor: &Editor) -> Result<()> {
        let mut params = json!({"cwd": self.cwd, "mcpServers": []});
        let Some(session) = &self.session else {
            self.session = Some(editor.call("session/new", params, |_| ())?["sessionId"].take());
            return Ok(());
        };
        params["sessionId"] = session.clone();
        let mut replayed = Vec::<(Value, Story)>::new();
        let opened = editor.call("session/load", params, |update| {
            if update["sessionUpdate"] == "user_message_chunk" {
                replayed.push((update["content"]["text"].clone(), Story::default()));
                return;
            }
            // The calls that a kill left open are closed at the end of the replay.
            let id = &update["toolCallId"];
            let owner =
                replayed.iter().rposition(|(_, story)| id.is_null() || story.open.contains(id));
            if let Some(turn) = owner.or(replayed.len().checked_sub(1)) {
                replayed[turn].1.see(update);
            }
        })?;
        let mut replayed = replayed.into_iter().peekable();
        for turn in &self.turns {
            match replayed.next_if(|(prompt, _)| *prompt == turn.prompt) {
                Some((_, story)) => turn.check(&story).context("in a replay")?,
                None => ensure!(turn.end == End::Unanswered, "{} is lost", turn.prompt),
            }
        }
        ensure!(replayed.peek().is_none(), "the replay has a turn too many");
        self.replays += 1;

        // A kill may come between a choice and its response.
        let mode = &opened["modes"]["currentModeId"];
        self.agent = AGENTS.iter().position(|agent| mode == agent).context("an unknown mode")?;
        Ok(())
    }

    fn switch(&mut self, editor: &Editor) -> Result<()> {
        self.agent = (self.agent + self.random.usize(1..AGENTS.len())) % AGENTS.len();
        let params = json!({"sessionId": self.session, "modeId": AGENTS[self.agent]});
        editor.call("session/set_mode", params, |_| ())?;
        self.switches += 1;
        Ok(())
    }

    fn prompt(&mut self, editor: &Editor, kills: &Kills) -> Result<()> {
        let (prompt, agent) = (format!("{}.{}", self.name, self.turns.len()), self.agent);
        let params =
            json!({"sessionId": self.session, "prompt": [{"type": "text", "text": prompt}]});
        let turn = self.turns.push_mut(Turn { prompt, agent, end: End::Unanswered, seen: 0 });
        let (mut story, start) = (Story::default(), Instant::now());
        let response = editor.request("session/prompt", params, |update| story.see(update))?;
        turn.seen = story.text.len();
        turn.end = if response["result"]["stopReason"] == "end_turn" {
            End::Finished
        } else {
            let was_killed = kills.lock()[agent].is_some_and(|at| at + NOTICING > start);
            let is_crash = response["error"]["_meta"]["switchboard"]["class"] == "crash";
            ensure!(was_killed && is_crash, "{} failed for no reason: {response}", turn.prompt);
            End::AgentKilled
        };
        turn.check(&story)
    }
}
