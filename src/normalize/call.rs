//! One tool call: all that the agent has said of it.

use std::mem;
use std::path::Path;

use proxy_config::tools::Action;

use super::blocks::Item;
use super::body::{Body, Texts};
use super::files::Files;
use super::heading::{Heading, Shown};
use super::ids::Past;
use super::mapper::Facts;
use super::peek::Json;
use super::thinning::Thinner;
use super::vocabulary::Status;

/// The most that is kept of a finished call, or of a message in case it is repeated.
pub const SMALL: usize = 4096;

#[derive(Default)]
pub struct Call {
    /// The id that the editor knows.
    pub id: String,
    /// The digest of the agent's id for it, if that is remembered.
    pub origin: Option<u64>,
    pub leg: u32,
    pub turn: u16,
    pub order: u64,
    /// The editor has a `tool_call` for it.
    pub announced: bool,
    /// The agent has sent a `tool_call` for it.
    pub started: bool,
    pub background: bool,
    pub delegated: bool,
    /// Permission requests that wait for the user.
    pub asking: u32,
    pub denied: bool,
    /// Its messages are not repaired.
    pub verbatim: bool,
    pub has_input: bool,
    pub agents_status: Status,
    /// A final status of ours, and the note that explains it.
    pub provisional: Option<(Status, &'static str)>,
    pub heading: Heading,
    pub body: Body,
    pub thinner: Thinner,
    pub last_message: String,
    pub shown: Shown,
    pub shown_status: Status,
    pub shown_content: ShownContent,
    pub shown_exit: bool,
    pub texts: Texts<'static>,
    /// What is left of the card, if its content was let go of.
    pub forgotten: Option<Past>,
}

/// The content that the editor has.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ShownContent {
    #[default]
    Agents,
    /// A digest, since the text may be as large as a file.
    Ours(u64),
    /// It is to be sent again, whatever it is.
    Stale,
}

/// What a message did to the content.
#[derive(Default)]
pub struct Intake {
    /// It had content, which was taken as it stood or after mending.
    pub sound: Option<bool>,
    pub arguments: bool,
    pub moved_delta: bool,
    pub new_content: bool,
    pub has_exit: bool,
}

impl Call {
    pub fn recalled(id: String, past: Past) -> Self {
        let mut call = Self {
            id,
            leg: past.leg,
            turn: past.turn,
            announced: true,
            started: true,
            background: past.background,
            agents_status: if past.provisional { Status::Pending } else { past.status },
            provisional: past.provisional.then_some((past.status, "")),
            heading: Heading::recalled(past.kind()),
            shown_status: past.status,
            forgotten: Some(past),
            ..Self::default()
        };
        call.shown.kind = past.kind();
        call
    }

    pub fn past(&self) -> Past {
        let before = self.forgotten.unwrap_or_default();
        let has_content = self.has_content(&self.texts);
        Past {
            leg: self.leg,
            turn: self.turn,
            status: self.shown_status,
            provisional: self.provisional.is_some(),
            background: self.background,
            has_diff: before.has_diff || !self.texts.changes.is_empty(),
            has_content: before.has_content || has_content && self.provisional.is_none(),
            ..Past::of_kind(self.shown.kind)
        }
    }

    pub fn has_content(&self, texts: &Texts) -> bool {
        texts.content.len() > "[]".len() || self.shown_content != ShownContent::Agents
    }

    pub fn is_finished(&self) -> bool {
        self.agents_status.is_final()
    }

    pub fn is_open(&self) -> bool {
        !self.is_finished() && self.provisional.is_none()
    }

    pub fn status(&self) -> Status {
        match (self.provisional, self.agents_status) {
            (Some((ours, _)), _) => ours,
            (None, Status::Completed) if self.body.shows_failure() => Status::Failed,
            (None, agents) => agents,
        }
    }

    pub fn take_status(&mut self, facts: &Facts) {
        let Some(status) = facts.status else { return };
        let ours = facts.meta("switchboard").and_then(|ours| ours.get("provisional"));
        if ours.is_some() && status.is_final() {
            self.provisional = Some((status, ""));
        } else if status.is_final() || !self.is_finished() {
            self.agents_status =
                if status.is_final() { status } else { status.max(self.agents_status) };
            // After a cancel or a refusal, word that the call is running is only late.
            self.provisional = self.provisional.filter(|(ours, _)| match ours {
                Status::Failed => !status.is_final(),
                _ => status == Status::Pending,
            });
        }
    }

    /// Merges a message into the call. The texts come back through [`Self::keep`].
    pub fn absorb<'a>(
        &mut self,
        facts: &Facts<'_, 'a>,
        agent_id: &str,
        files: &Files,
        cwd: &Path,
    ) -> (Texts<'a>, Intake) {
        let mut texts: Texts<'a> = mem::take(&mut self.texts);
        let mut intake = Intake::default();
        self.heading.identify(facts, agent_id, cwd);
        if let Some(content) = facts.content {
            intake.arguments =
                facts.rules.streams_arguments && !self.is_finished() && is_arguments(content);
            if !intake.arguments {
                intake.new_content = content.0 != &*texts.content && content.0 != "[]";
                intake.sound = Some(self.body.take_content(content, &mut texts, facts.rules, cwd));
            }
        }
        if !texts.changes.is_empty() {
            self.heading.saw_diff();
        }
        if let Some(locations) = facts.locations {
            self.heading.take_locations(locations, cwd);
        }
        let action = self.heading.action();
        if facts.may_hold_result() {
            intake.moved_delta =
                facts.delta().is_some_and(|delta| self.body.take_delta(delta, &mut texts, action));
            intake.has_exit = facts.meta("terminal_exit").is_some();
            self.body.take_result(facts, &mut texts, action);
        }
        if self.forgotten.is_none() {
            self.body.derive_changes(facts, &mut texts, &self.heading, files, cwd);
        }
        let says_what =
            [facts.title, facts.kind, facts.locations, facts.raw_input].iter().any(Option::is_some);
        if says_what || !self.announced || !texts.changes.is_empty() {
            self.heading.settle(facts.title, &texts.changes, cwd, facts.rules);
        }
        self.background |= facts.is_background();
        self.delegated |= action == Action::Subagent
            || self.body.has_subagent
            || facts.meta("subagent_session_info").is_some();
        (texts, intake)
    }

    /// Keeps the texts for later messages, unless the call is over and they are large.
    pub fn keep(&mut self, texts: Texts) {
        if self.is_finished() && texts.bytes() > SMALL {
            let mut past = Past { has_content: true, ..self.past() };
            past.has_diff |= !texts.changes.is_empty();
            self.forgotten = Some(past);
            self.shown_content = ShownContent::Agents;
            self.body.drop_content();
        } else {
            self.texts = texts.into_owned();
        }
    }
}

/// Whether content is a tool's arguments, as far as the model has written them.
fn is_arguments(content: Json) -> bool {
    let mut items = content.items().map(Item::read);
    matches!((items.next(), items.next()), (Some(Item::Text(text)), None) if text.is_empty() || text.starts_with('{'))
}
