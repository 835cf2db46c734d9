//! Merges a thread's tool-call messages by id, and emits what the editor lacks.

mod permission;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proxy_config::ToolProfile;
use proxy_config::tools::{Action, Field, Input};
use tokio::time::Instant;

pub use self::permission::Permission;
use super::body::Texts;
use super::call::{Call, Intake, SMALL};
use super::calls::{Calls, Opening};
use super::files::Files;
use super::mapper::Facts;
use super::peek::Json;
use super::repair::Repair;
use super::thinning::Load;
use super::vocabulary::{START, Status, UPDATE};
use super::{Out, id_digest, plan};
use crate::wire::json::{self, Object};

/// Whose message it is.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// Differs for each of the agents' sessions, and after a restart.
    pub leg: u32,
    pub tools: &'a ToolProfile,
    /// If false, ids are kept unique and open cards are closed, and nothing else is done.
    pub repair: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Cancelled,
    /// The agent's session was closed, so its background work is over too.
    Released,
    Failed,
}

pub struct Assembler {
    cwd: PathBuf,
    snapshot_interval: Duration,
    calls: Calls,
    files: Files,
    /// Legs that send plans of their own.
    planners: BTreeSet<u32>,
    /// The leg and the digest of this turn's latest plan.
    last_plan: Option<(u32, u64)>,
    /// No later than the earliest held snapshot is due.
    deadline: Option<Instant>,
}

impl Assembler {
    pub fn new(cwd: PathBuf, snapshot_interval: Duration) -> Self {
        Self {
            cwd,
            snapshot_interval,
            calls: Calls::default(),
            files: Files::default(),
            planners: BTreeSet::new(),
            last_plan: None,
            deadline: None,
        }
    }

    /// Notes an id, by its [`id_digest`], that a reopened thread has used.
    pub fn reserve(&mut self, digest: u64) {
        self.calls.ids.reserve(digest);
    }

    pub fn begin_turn(&mut self) {
        self.calls.turn = self.calls.turn.wrapping_add(1);
        self.files.forget_texts();
        self.last_plan = None;
    }

    /// Takes a `tool_call`, a `tool_call_update` or a `plan`. Returns the files that it says are
    /// new, where nothing else does: see [`Self::file_predates_call`].
    pub fn update<'a>(
        &mut self,
        source: Source,
        update: &Object<'a>,
        now: Instant,
        out: &mut Out<'a>,
    ) -> Vec<PathBuf> {
        let variant = update.raw("sessionUpdate");
        if variant == Some(r#""plan""#) {
            self.planners.insert(source.leg);
            if !source.repair || self.is_new_plan(source.leg, update.text()) {
                out.push(update.text().into());
            }
            return Vec::new();
        }
        let facts = Facts::read(update, source.tools.rules());
        let opening = match facts.status {
            _ if variant == Some(START) => Opening::Start,
            Some(status) if !status.is_final() && facts.title.is_some() => Opening::Likely,
            _ => Opening::No,
        };
        let agent_id = agent_id(update);
        let mut call = self.calls.take(source.leg, &agent_id, opening, update.text());
        call.started |= opening == Opening::Start;
        if !source.repair {
            out.push(call.pass(&facts, &agent_id));
        } else if call.last_message != update.text() || facts.is_incremental() {
            call.last_message.clear();
            call.last_message.push_str(if update.text().len() <= SMALL {
                update.text()
            } else {
                ""
            });
            self.repair(&mut call, &facts, &agent_id, now, out);
        }
        let has_news = facts.content.is_some() && call.is_open();
        let said_to_be_new =
            call.texts.changes.iter().filter(|c| has_news && c.is_said_to_be_new());
        let said_to_be_new = said_to_be_new.map(|change| PathBuf::from(&change.path)).collect();
        self.calls.put(call);
        said_to_be_new
    }

    fn repair<'a>(
        &mut self,
        call: &mut Call,
        facts: &Facts<'_, 'a>,
        agent_id: &str,
        now: Instant,
        out: &mut Out<'a>,
    ) {
        let was_finished = call.is_finished();
        call.take_status(facts);
        let (texts, intake) = self.absorb(call, facts, agent_id);
        call.restate_if_command(&texts);
        let is_start = !call.announced && facts.message.raw("sessionUpdate") == Some(START);
        if !call.announced && !is_start {
            out.push(call.announcement(agent_id).into());
        }
        call.announced = true;
        call.has_input |= facts.raw_input.is_some_and(|input| input.0 != "{}");

        let mut repair = call.address(facts.message, agent_id);
        repair.set("sessionUpdate", Some(if is_start { START } else { UPDATE }.into()));
        let mut is_news = call.heading.repair(&mut call.shown, &mut repair);
        is_news |= call.repair_status(&mut repair);
        call.repair_content(&texts, &intake, &mut repair);
        call.keep(texts);
        is_news = is_news || is_start || facts.is_incremental();

        let load = |repair: &Repair| Load::of(facts.message, repair);
        let is_snapshot = repair.has("content") || repair.has("rawOutput");
        if !is_news && is_snapshot && call.is_open() && call.texts.changes.is_empty() {
            let load = load(&repair);
            call.thinner.offer(repair.finish(), load, now, self.snapshot_interval, out);
            self.deadline = self.deadline.into_iter().chain(call.thinner.deadline()).min();
        } else if is_news || !intake.arguments || !load(&repair).is_empty() {
            call.thinner.make_way(call.thinner.deadline().map(|_| load(&repair)), out);
            out.push(repair.finish());
        }
        self.add_plan(call, facts, out);
        if call.is_finished() && !was_finished {
            self.note_effects(call);
        }
    }

    fn absorb<'a>(
        &self,
        call: &mut Call,
        facts: &Facts<'_, 'a>,
        agent_id: &str,
    ) -> (Texts<'a>, Intake) {
        if let Some(parent) = facts.field(Field::Parent, Json::str) {
            let (background, delegated) = self.calls.detachment(call.leg, &parent);
            call.background |= background;
            call.delegated |= delegated;
        }
        call.absorb(facts, agent_id, &self.files, &self.cwd)
    }

    fn add_plan(&mut self, call: &Call, facts: &Facts, out: &mut Out) {
        let Some(todos) = facts.input.get(Input::Todos) else { return };
        let is_the_threads =
            !call.delegated && !call.background && !self.planners.contains(&call.leg);
        if is_the_threads
            && call.heading.action() == Action::Todo
            && let Some(plan) = plan::of_todos(todos)
            && self.is_new_plan(call.leg, &plan)
        {
            out.push(plan.into());
        }
    }

    fn is_new_plan(&mut self, leg: u32, plan: &str) -> bool {
        let plan = Some((leg, id_digest(plan)));
        std::mem::replace(&mut self.last_plan, plan) != plan
    }

    fn note_effects(&mut self, call: &Call) {
        let action = call.heading.action();
        match action {
            Action::Read | Action::Write | Action::Edit | Action::Delete => {
                for path in &call.heading.files {
                    if call.status() == Status::Completed {
                        self.files.set_present(path, action != Action::Delete);
                    }
                    if action != Action::Read {
                        self.files.forget_text(path);
                    }
                }
            }
            Action::Shell | Action::Move | Action::Subagent | Action::Other => {
                self.files.forget_texts()
            }
            _ => {}
        }
    }

    /// The whole text of a file as it is now; `None` if it does not exist.
    pub fn file_read(&mut self, path: &Path, text: Option<&str>) {
        self.files.read(path, text);
    }

    /// The file was there before the call that says it is new.
    pub fn file_predates_call(&mut self, path: &Path) {
        self.files.set_present(&path.to_string_lossy(), true);
    }

    pub fn file_written(&mut self, path: &Path, text: &str) {
        self.files.written(path, text);
    }

    /// Takes the editor's result for `terminal/output` or `terminal/wait_for_exit`. The call that
    /// shows the terminal keeps it, since the terminal will be gone when the thread is reopened.
    pub fn terminal_answered(&mut self, leg: u32, terminal_id: &str, result: &Object) {
        for call in
            self.calls.select(|call| call.leg == leg && call.body.shows_terminal(terminal_id))
        {
            call.body.take_terminal_result(result, &mut call.texts);
        }
    }

    /// The editor's id for an agent's call, if the two differ.
    pub fn editor_id(&self, leg: u32, agent_id: &str) -> Option<String> {
        match self.calls.ids.current(leg, agent_id) {
            Cow::Owned(renamed) => Some(renamed),
            Cow::Borrowed(_) => None,
        }
    }

    /// Whether a cancel would leave a command running, which only closing the session ends.
    pub fn has_unstoppable_command(&self, source: Source) -> bool {
        let runs = |call: &Call| {
            let is_command = call.heading.action() == Action::Shell && !call.background;
            call.leg == source.leg && call.is_open() && call.asking == 0 && is_command
        };
        source.tools.rules().commands_outlive_cancel && self.calls.unfinished().any(runs)
    }

    /// Closes the leg's open cards. What `out` gains is to be sent before the prompt's response.
    pub fn end_turn(&mut self, leg: u32, ending: Ending, out: &mut Out) {
        self.files.forget_texts();
        if self.calls.is_empty() {
            return;
        }
        for call in self.calls.select(|call| call.leg == leg && call.is_open()) {
            call.thinner.make_way(None, out);
            let closing = match ending {
                Ending::Failed => (Status::Failed, "The agent stopped before this ended."),
                Ending::Finished | Ending::Cancelled if call.background => continue,
                Ending::Cancelled | Ending::Released => (Status::Failed, "Cancelled."),
                // The user's answer closes it, or lets it go on.
                _ if call.delegated || call.asking > 0 => continue,
                _ if call.body.shows_failure() => (Status::Failed, ""),
                _ if call.body.exit_code.is_some() => (Status::Completed, ""),
                _ => (Status::Completed, "The agent did not report how this ended."),
            };
            call.conclude(Some(closing), out);
        }
        self.calls.shrink();
        self.reset_deadline();
    }

    /// When to call [`Self::flush_due`].
    pub fn next_deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// Sends the snapshots that have been held for long enough.
    pub fn flush_due(&mut self, now: Instant, out: &mut Out) {
        for call in self.calls.select(|call| call.thinner.deadline().is_some()) {
            call.thinner.flush_due(now, self.snapshot_interval, out);
        }
        self.reset_deadline();
    }

    fn reset_deadline(&mut self) {
        self.deadline = self.calls.unfinished().filter_map(|call| call.thinner.deadline()).min();
    }

    /// Whether any of the leg's calls is still running. Between turns, that is background work.
    pub fn is_busy(&self, leg: u32) -> bool {
        self.calls.unfinished().any(|call| call.leg == leg && call.is_open())
    }
}

fn agent_id<'a>(message: &Object<'a>) -> Cow<'a, str> {
    let raw = message.get("toolCallId").filter(|raw| *raw != "\"\"").unwrap_or("call");
    json::string(raw).unwrap_or(raw.into())
}
