//! Folds a journal's ACP updates into the neutral model, one turn at a time.

use std::collections::HashMap;
use std::io;

use super::model::{Block, Ending, Part, Reply, Status, ToolCall, Turn};
use super::parts::{extend, plan};
use super::reader::Lines;
use super::record::{self, Entry, Origin, Outcome, Record, UPDATE_START};
use crate::wire::json::Object;

pub struct Turns {
    /// `None` once they have ended.
    lines: Option<Lines>,
    fold: Fold,
    /// Replies up to this step are not wanted.
    skipped: u64,
}

#[derive(Default)]
struct Fold {
    turn: Turn,
    steps: u64,
    /// The reply of the attempt that is running.
    attempt: Option<usize>,
    message_id: Option<String>,
    /// Where each call of this turn is, as reply and part.
    calls: HashMap<String, (usize, usize)>,
    /// The titles of calls that outlived their turn.
    background: HashMap<String, String>,
    /// Keep about this much of each text, and none of what only an export needs.
    brief: Option<usize>,
}

impl Turns {
    pub(super) fn new(lines: Lines) -> Self {
        Self { lines: Some(lines), fold: Fold::default(), skipped: 0 }
    }

    /// Leaves the replies up to `step` empty, and shortens the others' texts to about `bytes`.
    pub(super) fn brief(mut self, step: u64, bytes: usize) -> Self {
        (self.skipped, self.fold.brief) = (step, Some(bytes));
        self
    }
}

impl Iterator for Turns {
    type Item = io::Result<Turn>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let unwanted = self.fold.brief.is_some() && self.fold.steps < self.skipped;
            let finished = match self.lines.as_mut()?.next() {
                Ok(Some(line)) if unwanted && line.starts_with(UPDATE_START) => None,
                Ok(Some(line)) => record::decode(line, |entry| self.fold.add(entry)).flatten(),
                Ok(None) => {
                    self.lines = None;
                    Some(std::mem::take(&mut self.fold.turn))
                }
                Err(error) => {
                    self.lines = None;
                    return Some(Err(error));
                }
            };
            if let Some(turn) = finished.filter(|t| t.number > 0 || !t.replies.is_empty()) {
                return Some(Ok(turn));
            }
        }
    }
}

impl Fold {
    /// Returns the previous turn when a new one begins.
    fn add(&mut self, entry: Entry<'_, '_>) -> Option<Turn> {
        match entry {
            Entry::Record { record: Record::Prompt { blocks }, at } => {
                self.steps += 1;
                self.leave_turn();
                let (number, prompt) = (self.turn.number + 1, Block::list(blocks));
                let next = Turn { number, at, prompt, replies: Vec::new(), step: self.steps };
                return Some(std::mem::replace(&mut self.turn, next));
            }
            Entry::Record { record: Record::Attempt { agent, mode, .. }, .. } => {
                self.steps += 1;
                self.attempt = Some(self.turn.replies.len());
                self.turn.replies.push(Reply {
                    agent: Some(agent.into()),
                    mode: Some(mode.into()),
                    step: Some(self.steps),
                    ..Reply::default()
                });
            }
            Entry::Record { record: Record::End { outcome, heard }, .. } => {
                let index = self.attempt.take().unwrap_or_else(|| self.reply_of(None));
                let reply = &mut self.turn.replies[index];
                (reply.ended, reply.heard) = (true, heard);
                reply.ending = match outcome {
                    Outcome::Stopped("end_turn") => Ending::Finished,
                    Outcome::Stopped(reason) => Ending::Stopped(reason.replace('_', " ")),
                    Outcome::Failed(message) => Ending::Failed(message.into()),
                };
            }
            Entry::Update { origin, update } => _ = self.add_update(origin, update),
            Entry::Header { at, .. } => self.turn.at = at,
            Entry::Record { .. } => {}
        }
        None
    }

    fn leave_turn(&mut self) {
        self.attempt = None;
        self.calls.clear();
        for call in self.turn.replies.iter().flat_map(Reply::tools) {
            match call.status {
                Status::Unfinished => self.background.insert(call.id.clone(), call.title.clone()),
                _ => self.background.remove(&call.id),
            };
        }
    }

    /// The reply that an update belongs in. One outside an attempt may need a reply of its own.
    fn reply_of(&mut self, agent: Option<&str>) -> usize {
        let replies = &mut self.turn.replies;
        let current = self.attempt.filter(|_| agent.is_none());
        let own = || replies.iter().rposition(|reply| reply.agent.as_deref() == agent);
        let last = |index: &usize| agent.is_some() || index + 1 == replies.len();
        current.or_else(|| own().filter(last)).unwrap_or_else(|| {
            let agent = agent.map(Into::into);
            replies.push(Reply { agent, ending: Ending::Finished, ..Reply::default() });
            replies.len() - 1
        })
    }

    fn add_update(&mut self, origin: Origin<'_>, update: &Object<'_>) -> Option<()> {
        let part = match (&*update.str("sessionUpdate")?, origin.child) {
            ("tool_call" | "tool_call_update", _) => return self.add_to_call(origin, update),
            // A subagent's words come back as the result of the call that started it.
            (_, Some(_)) => return None,
            ("agent_message_chunk", _) => Part::Message(Block::read(&update.object("content")?)),
            ("agent_thought_chunk", _) if self.brief.is_none() => {
                Part::Thought(update.object("content")?.str("text")?.into())
            }
            ("plan", _) => Part::Plan(plan(update)?),
            ("plan_update", _) => {
                let inner = update.object("plan")?;
                let written = || Some(Part::Message(Block::Text(inner.str("content")?.into())));
                plan(&inner).map(Part::Plan).or_else(written)?
            }
            ("plan_removed", _) => Part::Plan(Vec::new()),
            _ => return None,
        };
        let id = update.str("messageId");
        let same_message = id.as_deref() == self.message_id.as_deref();
        self.message_id = id.map(Into::into);
        let reply = self.reply_of(origin.agent);
        let parts = &mut self.turn.replies[reply].parts;
        if let Part::Plan(_) = part
            && let Some(old) = parts.iter_mut().find(|part| matches!(part, Part::Plan(_)))
        {
            *old = part;
            return None;
        }
        match (parts.last_mut(), part) {
            (Some(Part::Message(Block::Text(text))), Part::Message(Block::Text(more)))
            | (Some(Part::Thought(text)), Part::Thought(more))
                if same_message =>
            {
                extend(text, &more, self.brief);
            }
            (_, part) => parts.push(part),
        }
        None
    }

    fn add_to_call(&mut self, origin: Origin<'_>, update: &Object<'_>) -> Option<()> {
        let meta = update.object("_meta").unwrap_or_default();
        if meta.object("switchboard").is_some_and(|ours| ours.get("notice").is_some()) {
            let notice = Part::Notice(update.str("title")?.into());
            let reply = self.reply_of(None);
            self.turn.replies[reply].parts.push(notice);
            return None;
        }
        let id = update.str("toolCallId")?;
        let id = origin.child.map_or_else(|| id.to_string(), |child| format!("{child}/{id}"));
        let (reply, part) = self.calls.get(&id).copied().unwrap_or_else(|| {
            let title = self.background.remove(&id).unwrap_or_else(|| "An earlier call".into());
            let delegated = origin.child.is_some();
            let call = ToolCall { id: id.clone(), title, delegated, ..ToolCall::default() };
            let reply = self.reply_of(origin.agent);
            let parts = &mut self.turn.replies[reply].parts;
            parts.push(Part::Tool(call.into()));
            self.calls.insert(id, (reply, parts.len() - 1));
            (reply, parts.len() - 1)
        });
        if let Part::Tool(call) = &mut self.turn.replies[reply].parts[part] {
            call.patch(update, self.brief);
            call.patch_terminal(&meta, self.brief);
        }
        None
    }
}
