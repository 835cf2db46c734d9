//! Brings the editor's card into line with what is known of a call.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::mem;

use foldhash::quality::FixedState;
use proxy_config::tools::Action;

use super::body::Texts;
use super::call::{Call, Intake, ShownContent};
use super::heading::Shown;
use super::mapper::{Facts, OUTPUT_DELTAS};
use super::peek::Json;
use super::repair::Repair;
use super::vocabulary::{START, Status, UPDATE};
use super::{Out, blocks};
use crate::wire::json::{self, Object};

impl Call {
    /// Begins a message's repair, with the id that the editor knows.
    pub fn address<'m, 'a>(&self, message: &'m Object<'a>, agent_id: &str) -> Repair<'m, 'a> {
        let mut repair = Repair::of(message);
        if self.id != agent_id
            || !repair.sent("toolCallId").is_some_and(|id| id.0.len() > 2 && id.escaped().is_some())
        {
            repair.replace("toolCallId", Some(json::encode(&self.id).into()));
        }
        repair
    }

    /// Follows a message that is not to be repaired, and changes only its id.
    pub fn pass<'a>(&mut self, facts: &Facts<'_, 'a>, agent_id: &str) -> Cow<'a, str> {
        self.verbatim = true;
        self.take_status(facts);
        self.shown_status = self.status();
        self.background |= facts.is_background();
        self.address(facts.message, agent_id).finish()
    }

    /// A message of our own, unless `write` leaves it empty.
    fn compose(
        &mut self,
        variant: &str,
        agent_id: &str,
        write: impl FnOnce(&mut Self, &mut Repair),
    ) -> Option<String> {
        let blank =
            json::object([("sessionUpdate", variant), ("toolCallId", &json::encode(agent_id))]);
        let blank = Object::parse(&blank)?;
        let mut repair = self.address(&blank, agent_id);
        write(self, &mut repair);
        let fields = ["title", "kind", "status", "locations", "content", "rawInput"];
        fields.iter().any(|key| repair.has(key)).then(|| repair.finish().into_owned())
    }

    /// The `tool_call` that the agent left out.
    pub fn announcement(&mut self, agent_id: &str) -> String {
        let write = |call: &mut Self, repair: &mut Repair| {
            call.heading.repair(&mut call.shown, repair);
        };
        self.compose(START, agent_id, write).unwrap_or_default()
    }

    /// The start or update that gives the card what a permission request has revealed.
    pub fn catch_up(
        &mut self,
        agent_id: &str,
        texts: &Texts,
        input: Option<Json>,
        new_content: bool,
    ) -> Option<String> {
        let variant = if mem::replace(&mut self.announced, true) { UPDATE } else { START };
        if new_content {
            self.shown_content = ShownContent::Stale;
        }
        self.compose(variant, agent_id, |call, repair| {
            call.heading.repair(&mut call.shown, repair);
            if call.shown_status.is_final() {
                call.repair_status(repair);
            }
            call.repair_content(texts, &Intake::default(), repair);
            if let Some(input) = input {
                repair.fill("rawInput", input.0.to_owned());
            }
        })
    }

    /// Puts the whole card into a permission request: some editors show nothing else beside it.
    pub fn repair_request(&mut self, texts: &Texts, intake: &Intake, repair: &mut Repair) {
        self.heading.repair(&mut Shown::default(), repair);
        let status = repair.sent("status");
        if status.is_some_and(|sent| {
            Status::read(sent).is_none_or(|s| s < self.shown_status || s.json() != sent.0)
        }) {
            repair.replace("status", None);
        }
        if !texts.changes.is_empty() {
            self.shown_content = ShownContent::Stale;
        }
        self.repair_content(texts, intake, repair);
    }

    /// Sends a status of ours, or without one, the agent's that a permission request held up.
    pub fn conclude(&mut self, closing: Option<(Status, &'static str)>, out: &mut Out) {
        self.provisional = closing;
        if self.status() == self.shown_status {
            return;
        }
        self.thinner.make_way(None, out);
        self.last_message.clear();
        let (id, texts) = (self.id.clone(), mem::take(&mut self.texts));
        let update = self.compose(UPDATE, &id, |call, repair| {
            call.repair_status(repair);
            if !call.verbatim {
                call.repair_content(&texts, &Intake::default(), repair);
            }
        });
        self.texts = texts;
        out.extend(update.map(Cow::Owned));
    }

    /// A call that turns out to be a command gets a new card, which needs all that the old one had.
    pub fn restate_if_command(&mut self, texts: &Texts) {
        if self.announced
            && self.shown.kind != Some("execute")
            && self.heading.action() == Action::Shell
        {
            self.shown.title.clear();
            if self.shown_status.is_final() {
                self.shown_status = Status::Pending;
            }
            if self.has_content(texts) {
                self.shown_content = ShownContent::Stale;
            }
        }
    }

    /// True if the editor learns a new status.
    pub fn repair_status(&mut self, repair: &mut Repair) -> bool {
        let status = self.status();
        // Zed takes any status as the end of a pending permission request.
        if self.asking > 0 && !status.is_final() {
            repair.set("status", None);
            return false;
        }
        let is_news = mem::replace(&mut self.shown_status, status) != status;
        if repair.sent("status").map_or(is_news, |sent| sent.0 != status.json()) {
            repair.replace("status", Some(status.json().into()));
            if self.provisional.is_some() {
                repair.mark_provisional();
            }
        }
        is_news
    }

    pub fn repair_content(&mut self, texts: &Texts, intake: &Intake, repair: &mut Repair) {
        let action = self.heading.action();
        self.repair_terminal_meta(action, intake, repair);
        if let Some(past) = self.forgotten {
            if past.has_diff && texts.changes.is_empty() && self.status() != Status::Failed {
                return repair.replace("content", None);
            }
            if past.has_content && intake.sound.is_none() {
                return;
            }
        }
        let failed = self.provisional.is_none() && self.status() == Status::Failed;
        let rendered = self.body.render(texts, action, failed, self.status().is_final());
        let lost =
            intake.sound == Some(false) || rendered.as_ref().is_some_and(|rendered| rendered.lost);
        let mut wanted = rendered.map(|rendered| rendered.content);
        if let Some((_, note)) = self.provisional.filter(|(_, note)| !note.is_empty()) {
            let items =
                Json(wanted.as_deref().unwrap_or(&texts.content)).items().map(|item| item.0);
            wanted = Some(json::join(items.chain([&*blocks::marked_text(note, "note", "true")])));
        }
        let digest = |content| ShownContent::Ours(FixedState::default().hash_one(content));
        let shown = wanted.as_ref().map_or(ShownContent::Agents, digest);
        let is_right = match intake.sound {
            Some(sound) => sound && wanted.is_none(),
            None => shown == self.shown_content,
        };
        if !is_right {
            let agents = if texts.content.is_empty() { "[]" } else { &texts.content };
            let content = wanted.unwrap_or_else(|| agents.to_owned());
            match intake.sound {
                Some(_) if lost => repair.replace("content", Some(content.into())),
                _ => repair.fill("content", content),
            }
        } else if intake.arguments {
            repair.set("content", None);
        }
        self.shown_content = shown;
    }

    fn repair_terminal_meta(&mut self, action: Action, intake: &Intake, repair: &mut Repair) {
        if intake.moved_delta {
            OUTPUT_DELTAS.iter().for_each(|key| repair.set_meta(key, None));
        }
        self.shown_exit |= intake.has_exit;
        if let Some(code) =
            self.body.exit_code.filter(|_| action == Action::Shell && !self.shown_exit)
        {
            let exit =
                format!(r#"{{"terminal_id":{},"exit_code":{code}}}"#, json::encode(&self.id));
            repair.set_meta("terminal_exit", Some(exit));
            self.shown_exit = true;
        }
    }
}
