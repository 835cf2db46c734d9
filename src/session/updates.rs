//! An agent's notifications: which change the thread's state, and which are conversation.

use std::borrow::Cow;

use serde_json::Value;
use tokio::time::Instant;

use super::feed::{Carrier, ROOT};
use super::inlet::Source;
use super::project_files::is_old_file_within;
use super::{State, clean_title};
use crate::leg::{Leg, Offer, Origin};
use crate::normalize::{self, Out};
use crate::transcript::{Record, is_handover};
use crate::wire::json::{self, Object};
use crate::wire::{Message, splice};

impl State {
    pub(super) fn agent_update(&mut self, source: Source, message: &Message) {
        let update = &message.update;
        let Some(kind) = update.str("sessionUpdate") else {
            return tracing::warn!(
                agent = self.legs[source.leg].agent.name,
                "an update with no kind"
            );
        };
        self.heard(source);
        if source.feed == ROOT && self.absorb(source, &kind, message) {
            return;
        }
        self.observe(source, &kind, update);
        let mapped = self.map_ids(source, &kind, update);
        let reparsed = mapped.as_deref().and_then(Object::parse);
        let update = reparsed.as_ref().unwrap_or(update);
        if source.feed == ROOT {
            self.shown.note_plan(&kind, update);
        }
        if !matches!(&*kind, "tool_call" | "tool_call_update" | "plan") {
            return self.publish(source.feed, Some(source.leg), update, Carrier::of(message));
        }
        let mut out = Out::new();
        let assembler = &mut self.feeds[source.feed].assembler;
        let said_to_be_new = assembler.update(
            normalizing(&self.legs[source.leg], source),
            update,
            Instant::now(),
            &mut out,
        );
        for path in said_to_be_new.iter().filter(|path| is_old_file_within(&self.roots, path)) {
            assembler.file_predates_call(path);
        }
        if let Some(deadline) = assembler.next_deadline() {
            self.wake_by(deadline);
        }
        for text in out {
            Carrier::of(message).carry(text, |text, carrier| {
                let repaired =
                    (!std::ptr::eq(text, update.text())).then(|| Object::parse(text)).flatten();
                self.publish(
                    source.feed,
                    Some(source.leg),
                    repaired.as_ref().unwrap_or(update),
                    carrier,
                );
            });
        }
    }

    /// Any other notification passes with only its ids changed.
    pub(super) fn agent_notification(&mut self, source: Source, message: &Message) {
        self.heard(source);
        // Qwen reports a change of mode in a method of its own.
        if let Some(mode) = message.params.decode("currentModeId").filter(|_| source.feed == ROOT) {
            self.agent_changed_mode(source, &mode);
        }
        let ids = self.editor_ids(source, &message.params);
        let ids: Vec<_> = ids.iter().map(|(old, new)| (*old, new.as_str())).collect();
        self.sink.send_from(message.buffer, &splice(message.text(), ids));
    }

    /// Takes the updates that describe the session, and are merged with ours.
    pub(super) fn absorb(&mut self, source: Source, kind: &str, message: &Message) -> bool {
        let update = &message.update;
        match kind {
            "agent_message_chunk" => return self.is_mode_announcement(source, update),
            "user_message_chunk" => return is_handover(update.text()),
            "available_commands_update" => {
                let leg = &mut self.legs[source.leg];
                leg.commands = Some(update.text().to_owned());
                let commands =
                    self.services.secrets.redact(update.get("availableCommands").unwrap_or("[]"));
                self.services.pool.remember(&leg.agent, |remembered| {
                    remembered.set_commands(&self.roots[0], &commands)
                });
                if self.legs[source.leg].agent.name == self.selected_mode().agent {
                    self.show_commands();
                }
            }
            "config_option_update" => {
                self.agent_changed(source, |offer| {
                    offer.replace(update.get("configOptions").unwrap_or("[]"))
                });
            }
            "current_mode_update" => {
                if let Some(mode) =
                    update.decode("currentModeId").or_else(|| update.decode("modeId"))
                {
                    self.agent_changed_mode(source, &mode);
                }
            }
            "session_info_update" => self.session_info(source, message),
            _ => return false,
        }
        true
    }

    fn agent_changed_mode(&mut self, source: Source, mode: &Value) {
        self.agent_changed(source, |offer| {
            if let Some(id) =
                offer.permission().filter(|_| mode.is_string()).map(|option| option.id.clone())
            {
                offer.set_current(&id, mode);
            }
        });
    }

    fn agent_changed(&mut self, source: Source, change: impl FnOnce(&mut Offer)) {
        let leg = &mut self.legs[source.leg];
        // What a restored session says before its options are applied is nobody's choice.
        let is_own_choice = leg
            .link
            .as_ref()
            .is_some_and(|link| !link.setting && (link.prompted || link.origin == Origin::New));
        let modes = &self.menu.config.modes;
        let mode = leg.options.applied_mode().and_then(|id| modes.get(id));
        let mode = mode.or(modes.get(&leg.agent.name)).filter(|_| is_own_choice);
        leg.options.edit(mode, change);
        self.options_changed(source.leg);
    }

    /// Gemini reports a change of mode as message text.
    fn is_mode_announcement(&mut self, source: Source, update: &Object) -> bool {
        let leg = &self.legs[source.leg];
        let announced = leg.profile.mode_announcement.as_ref().and_then(|prefix| {
            let text = update.object("content")?.str("text")?;
            let option = leg.options.offer()?.permission()?;
            Some((option.accept(&text.strip_prefix(prefix)?.into())?, &option.current))
        });
        let Some((mode, current)) = announced else { return false };
        let rank = |mode: &Value| leg.profile.permissions.get(mode.as_str()?);
        let narrows = rank(&mode).zip(rank(current)).is_some_and(|(new, old)| new <= old);
        // A model can write the same text, so it widens nothing unless the user has just agreed.
        if narrows || self.attempt(source).is_some_and(|attempt| attempt.just_approved) {
            self.agent_changed_mode(source, &mode);
        }
        // Nor is it proof, so the next prompt sets the mode that the editor shows.
        self.legs[source.leg].options.doubt(|option| option.is("mode"));
        true
    }

    fn session_info(&mut self, source: Source, message: &Message) {
        let update = &message.update;
        self.observe(source, "session_info_update", update);
        let Some(title) = update.raw("title").map(|title| json::string(title).unwrap_or_default())
        else {
            return self.show(ROOT, update, Carrier::of(message));
        };
        let is_tainted =
            is_handover(&title) || self.link(source).is_some_and(|link| link.handed_over);
        let title =
            (!is_tainted && !self.sink.journal.state().title_by_user).then(|| clean_title(&title));
        if let Some(text) = &title {
            self.sink.journal.append(Record::Title { text, by_user: false });
            self.touch();
        }
        let title = title.map(|title| json::encode(&Some(title).filter(|title| !title.is_empty())));
        let update = update.with(&[("title", title.as_deref())]);
        if let Some(update) = Object::parse(&update).filter(|update| update.members().count() > 1) {
            self.show(ROOT, &update, Carrier::of(message));
        }
    }

    /// `update` as the thread's, if that differs from the leg's.
    fn map_ids(&mut self, source: Source, kind: &str, update: &Object) -> Option<String> {
        let changed = match kind {
            "agent_message_chunk" | "agent_thought_chunk" => None,
            "usage_update" if source.feed == ROOT => self.with_total_cost(source, update),
            _ => self.map_sessions(source, kind, update),
        };
        let update =
            changed.as_deref().and_then(Object::parse).map_or(Cow::Borrowed(update), Cow::Owned);
        self.link(source)?.tag.apply(&update).or_else(|| changed.clone())
    }

    fn with_total_cost(&mut self, source: Source, update: &Object) -> Option<String> {
        let cost = update.object("cost")?;
        let (amount, unit) = (cost.decode("amount")?, cost.str("currency")?);
        let agent = &self.legs[source.leg].agent.name;
        self.sink.journal.append(Record::Cost { agent, amount, currency: &unit });
        let costs = self.sink.journal.state().costs.values();
        let total: f64 = costs.filter(|(_, other)| *other == unit).map(|(amount, _)| amount).sum();
        (total > amount).then(|| {
            update.with(&[("cost", Some(&cost.with(&[("amount", Some(&json::encode(&total)))])))])
        })
    }
}

pub fn normalizing(leg: &Leg, source: Source) -> normalize::Source<'_> {
    normalize::Source { leg: source.link, tools: &leg.profile.tools, repair: leg.agent.normalize }
}
