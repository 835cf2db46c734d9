//! Sends a prompt to its agent, behind whatever that agent has missed.

use std::borrow::Cow;
use std::sync::Arc;

use proxy_config::Mode;

use smallvec::SmallVec;
use tokio::sync::oneshot;

use super::State;
use super::attempt::{Attempt, Failover, Request};
use super::errors::count;
use super::feed::ROOT;
use super::inlet::Source;
use crate::leg::{Origin, Tag, Trouble, adapt_prompt, text_block};
use crate::pool::{Process, Work};
use crate::route::failure::Signs;
use crate::transcript::{Handover, Missed, Record};
use crate::wire::json;
use crate::wire::{Reply, RpcError, splice};

/// What a leg has missed.
enum Catchup {
    Nothing,
    Sent(Handover),
    /// An agent knows a slash command only in the first block.
    Waits,
}

impl Catchup {
    #[cold]
    fn of(missed: Missed, budget: usize) -> Result<Self, Trouble> {
        match missed.handover(budget) {
            Ok(handover) if handover.turns + handover.omitted_turns == 0 => Ok(Self::Nothing),
            Ok(handover) => Ok(Self::Sent(handover)),
            Err(error) => {
                let why = format!("its hand-over could not be read: {error}");
                Err(Trouble::Refused(RpcError::internal(why)))
            }
        }
    }
}

impl State {
    /// Resolves to the agent's whole response.
    pub(super) fn send_prompt(
        &mut self,
        leg: usize,
        request: &Request,
        mode: &Mode,
        failover: Option<Failover>,
    ) -> Result<oneshot::Receiver<Reply>, Trouble> {
        let Some(link) = &self.legs[leg].link else { return Err(self.lost(leg)) };
        let (process, source) =
            (Arc::clone(&link.process), Source { leg, link: link.number, feed: ROOT });
        let (agent, is_first) = (process.agent.name.as_str(), !link.prompted);
        let is_rebuilt = is_first && link.origin == Origin::Rebuilt;
        let journal = &mut self.sink.journal;
        if is_first && link.origin != Origin::Restored {
            journal.append(Record::Leg { agent, session_id: &link.session });
        }

        let is_command = request.is_command;
        let catchup = match journal.missed(agent) {
            None => Catchup::Nothing,
            Some(_) if is_command || request.blocks.is_empty() => Catchup::Waits,
            Some(missed) => Catchup::of(missed, self.menu.config.limits.handover_size)?,
        };
        let tag = journal
            .state()
            .last_agent
            .as_ref()
            .filter(|_| is_first)
            .map(|_| Tag::new(agent, journal.state().turns));
        let is_move = journal.state().last_agent.as_ref().is_some_and(|last| last != agent)
            || self.last_mode.as_ref().is_some_and(|last| *last != mode.id)
            || self.last_was_aside && self.mode == mode.id;
        journal.append(Record::Attempt {
            agent,
            mode: &mode.id,
            caught_up: !matches!(catchup, Catchup::Waits),
        });

        if let Some(Failover { failed_mode, is_aside: false, .. }) = failover
            && self.mode == failed_mode.id
        {
            self.select(mode);
            self.show_options();
        }
        if is_move || is_rebuilt || failover.is_some() || !matches!(catchup, Catchup::Nothing) {
            self.announce_move(leg, mode, &catchup, failover, is_move, is_rebuilt);
        }
        self.last_was_aside = self.mode != mode.id;
        if self.last_mode.as_ref() != Some(&mode.id) {
            self.last_mode = Some(mode.id.clone());
        }

        let link = self.legs[leg].link.as_mut().expect("nothing above unlinks");
        let mut left_out = std::mem::take(&mut link.left_out);
        let blocks = blocks_for(&process, request, &catchup, &mut left_out);
        let carried_handover = matches!(catchup, Catchup::Sent(_));
        (link.prompted, link.handed_over) = (true, link.handed_over || carried_handover);
        if let Some(tag) = tag {
            link.tag = tag;
        }

        let (sender, receiver) = oneshot::channel();
        let [old_id, old_session, old_blocks] = request.parts;
        let write = |id: &str| {
            let blocks = blocks.as_deref().unwrap_or(old_blocks);
            let changes = [(old_id, id), (old_session, &link.session_json), (old_blocks, blocks)];
            process.peer.send_now(request.buffer, &splice(request.line, changes));
        };
        process.peer.request_with(Some(request.id.clone()), write, |reply| {
            drop(sender.send(Reply::new(reply)))
        });

        if !left_out.is_empty() {
            self.notice(&format!(
                "Left out, because {} does not take it: {}.",
                process.agent.label,
                left_out.join(", ")
            ));
        }
        let now = self.touch();
        let turn = self.turn.as_mut().expect("an attempt is part of a turn");
        turn.attempt = Some(Attempt {
            source,
            is_command,
            carried_handover,
            has_output: false,
            ran_tools: false,
            cancel_sent: false,
            just_approved: false,
            silent_since: Some(now),
            signs: Signs::default(),
            _work: Work::new(&process),
            process,
        });
        Ok(receiver)
    }

    #[cold]
    fn announce_move(
        &mut self,
        leg: usize,
        mode: &Mode,
        catchup: &Catchup,
        failover: Option<Failover>,
        is_move: bool,
        is_rebuilt: bool,
    ) {
        let (label, options) = (self.menu.label(mode), &self.legs[leg].options);
        let permission = options.offer().and_then(|offer| offer.permission());
        let permission =
            permission.map(|option| format!(" (permissions: {})", option.name_of(&option.current)));
        let verb = match is_move || failover.is_some() {
            true if mode.id != self.mode => "Asking",
            true => "Moved to",
            false => "Continuing with",
        };
        let handed = match catchup {
            Catchup::Nothing => "Nothing to hand over".to_owned(),
            Catchup::Waits => "The hand-over waits, because this is a slash command".to_owned(),
            Catchup::Sent(Handover { turns: 1, omitted_turns: 0, .. }) if failover.is_some() => {
                "Handed over the unfinished turn".to_owned()
            }
            Catchup::Sent(Handover { turns, omitted_turns: 0, .. }) => {
                format!("Handed over {}", count(*turns, "turn"))
            }
            Catchup::Sent(Handover { turns, omitted_turns, .. }) => {
                format!("Handed over {turns} of {} turns", turns + omitted_turns)
            }
        };
        if let Some(Failover { cause, .. }) = failover {
            self.notice(&cause.without_echo(&cause.what));
        }
        if is_rebuilt {
            let agent = &self.legs[leg].agent.label;
            self.notice(&format!("{agent} could not restore its session, so its context was rebuilt from this thread."));
        }
        self.notice_of_kind(
            "switch_mode",
            &format!("{verb} {label}{}. {handed}.", permission.unwrap_or_default()),
        );
        // The last agent's plan would never be ticked off.
        if is_move && self.last_leg_was_not(leg) {
            self.clear_plans();
        }
    }

    fn last_leg_was_not(&self, leg: usize) -> bool {
        let last = self.last_mode.as_ref().map(|id| &self.menu.config.modes[id].agent);
        last != Some(&self.legs[leg].agent.name)
    }
}

/// The prompt for this agent, if it is not the editor's own.
fn blocks_for(
    process: &Process,
    request: &Request,
    catchup: &Catchup,
    left_out: &mut Vec<String>,
) -> Option<String> {
    let mut blocks = SmallVec::<[Cow<str>; 4]>::new();
    if let Catchup::Sent(handover) = catchup {
        blocks.push(text_block(&handover.text).into());
    }
    for (index, block) in request.blocks.iter().enumerate() {
        let changed = match request.first_text.filter(|_| index == 0) {
            Some("") => continue,
            Some(text) => Some(block.with(&[("text", Some(&json::encode(text)))])),
            None => adapt_prompt(block, &process.agent, process.hello(), left_out),
        };
        blocks.push(changed.map_or(block.text().into(), Cow::from));
    }
    let is_changed =
        request.first_text.is_some() || blocks.iter().any(|block| matches!(block, Cow::Owned(_)));
    is_changed.then(|| json::join(blocks))
}
