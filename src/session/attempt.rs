//! One agent's try at a turn.

use std::sync::Arc;

use proxy_config::Mode;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::cancel::Cancel;
use super::errors::Failed;
use super::inlet::Source;
use super::turn::Answer;
use super::{State, Thread};
use crate::leg::Trouble;
use crate::pool::{Process, Work};
use crate::route::failure::Signs;
use crate::timer::{sleep, timeout};
use crate::wire::json::Object;
use crate::wire::{Buffer, Message, Reply};

/// The user's prompt.
pub struct Request<'r> {
    /// As JSON text.
    pub id: Arc<str>,
    pub line: &'r str,
    pub buffer: Buffer<'r>,
    /// The slices of `line` that are its id, its session id and its blocks.
    pub parts: [&'r str; 3],
    pub blocks: &'r [Object<'r>],
    /// The first block's text without the command of ours that it began with.
    pub first_text: Option<&'r str>,
    /// Whether what the agent gets is a slash command.
    pub is_command: bool,
    pub cancel: &'r Cancel,
}

/// Why a turn has come to a fallback.
#[derive(Clone, Copy)]
pub struct Failover<'f> {
    pub failed_mode: &'f Mode,
    pub cause: &'f Failed,
    /// The turn is an `/ask`, so the selector stays where it is.
    pub is_aside: bool,
}

pub enum Ended {
    Answered(Answer),
    Failed(Box<Failed>),
}

/// A prompt that is with its agent.
pub struct Attempt {
    pub source: Source,
    pub process: Arc<Process>,
    pub is_command: bool,
    pub carried_handover: bool,
    pub has_output: bool,
    pub ran_tools: bool,
    pub cancel_sent: bool,
    /// The user has allowed something, and the agent has said nothing since.
    pub just_approved: bool,
    /// When the agent was last heard, unless the user has been told of the silence since.
    pub silent_since: Option<Instant>,
    pub signs: Signs,
    pub _work: Work,
}

impl Thread {
    pub(super) async fn attempt(
        self: &Arc<Self>,
        request: &Request<'_>,
        mode: &Mode,
        failover: Option<Failover<'_>>,
    ) -> Ended {
        let sent = tokio::select! {
            biased;
            () = request.cancel.cancelled() => {
                self.with(|state| state.end_unsent("cancelled"));
                return Ended::Answered(Answer::stopped("cancelled"));
            }
            sent = self.send(request, mode, failover) => sent,
        };
        let mut reply = match sent {
            Ok(reply) => reply,
            Err(trouble) => {
                return self.with(|state| {
                    let leg = state.leg_for(mode);
                    Ended::Failed(Box::new(state.noted(state.failed_from(leg, &trouble))))
                });
            }
        };
        tokio::select! {
            biased;
            reply = &mut reply => return self.with(|state| state.conclude(reply.ok(), false)),
            () = request.cancel.cancelled() => {}
            () = self.silence(mode) => {}
        }
        Box::pin(self.interrupt(reply)).await
    }

    /// Tells the agent to stop, and gives it the grace period to answer.
    #[cold]
    async fn interrupt(&self, mut reply: oneshot::Receiver<Reply>) -> Ended {
        self.with(|state| state.cancel_attempt(None));
        let mut answered = timeout(self.limits().cancel_grace, &mut reply).await;
        // While the editor is stalled no agent is read, so its answer may be waiting.
        if answered.is_err() && !self.services.editor.has_room() {
            self.services.editor.room().await;
            answered = timeout(self.limits().cancel_grace, reply).await;
        }
        let reply = answered.ok().and_then(Result::ok);
        self.with(|state| state.conclude(reply, true))
    }

    async fn send(
        self: &Arc<Self>,
        request: &Request<'_>,
        mode: &Mode,
        failover: Option<Failover<'_>>,
    ) -> Result<oneshot::Receiver<Reply>, Trouble> {
        let ceiling = self.with(|state| {
            if let Some(turn) = state.turn.as_mut().filter(|turn| turn.mode != mode.id) {
                turn.mode.clone_from(&mode.id);
            }
            if state.mode != mode.id {
                let leg = state.leg_for(mode);
                state.legs[leg].options.restore_pins();
            }
            let Failover { failed_mode, cause, .. } = failover?;
            let leg = &state.legs[cause.leg];
            leg.options.rank(failed_mode, &leg.profile)
        });
        let _gate = self.prepare(mode, ceiling).await?;
        let (leg, process) = self.with(|state| {
            let leg = state.leg_for(mode);
            let link = state.legs[leg].link.as_ref().ok_or_else(|| state.lost(leg))?;
            Ok((leg, Arc::clone(&link.process)))
        })?;
        process.room().await.map_err(Trouble::Refused)?;
        self.with(|state| state.send_prompt(leg, request, mode, failover))
    }

    /// Resolves if the mode fails over on silence, and the agent has had its time.
    async fn silence(&self, mode: &Mode) {
        if let Some(limit) = mode
            .fallback_after
            .filter(|_| mode.fallback.iter().any(|id| self.menu.get(id).is_some()))
        {
            loop {
                sleep(limit).await;
                match self.with(|state| {
                    (
                        state.running_attempt().is_none_or(|attempt| attempt.has_output),
                        state.waits_for_editor(),
                    )
                }) {
                    (true, _) => break,
                    (false, true) => {}
                    (false, false) => return,
                }
            }
        }
        std::future::pending().await
    }
}

impl State {
    pub(super) fn running_attempt(&mut self) -> Option<&mut Attempt> {
        self.turn.as_mut()?.attempt.as_mut()
    }

    /// The running attempt, if `source` is part of it.
    pub(super) fn attempt(&mut self, source: Source) -> Option<&mut Attempt> {
        self.running_attempt().filter(|attempt| attempt.source.link == source.link)
    }

    /// Whether the running attempt's silence is the editor's doing.
    fn waits_for_editor(&mut self) -> bool {
        let source = self.running_attempt().map(|attempt| attempt.source);
        let is_asking =
            source.and_then(|source| self.link(source)).is_some_and(|link| !link.asks.is_empty());
        is_asking || !self.services.editor.has_room()
    }

    pub(super) fn heard(&mut self, source: Source) {
        let now = self.touch();
        if let Some(link) = self.link(source) {
            link.last_used = now;
        }
        if let Some(attempt) = self.attempt(source) {
            attempt.silent_since = Some(now);
        }
    }

    pub(super) fn observe(&mut self, source: Source, kind: &str, update: &Object) {
        let attempt = self.turn.as_mut().and_then(|turn| turn.attempt.as_mut());
        let Some(attempt) = attempt.filter(|attempt| attempt.source == source) else { return };
        attempt.signs.observe(&self.legs[source.leg].profile, update);
        match kind {
            "tool_call" | "tool_call_update" => {
                (attempt.has_output, attempt.ran_tools) = (true, true)
            }
            "agent_message_chunk" => {
                attempt.just_approved = false;
                // Qwen sends empty chunks that only carry usage.
                let is_empty = || {
                    update
                        .object("content")
                        .is_some_and(|content| content.raw("text") == Some("\"\""))
                };
                attempt.has_output = attempt.has_output || !is_empty();
            }
            "agent_thought_chunk" | "plan" | "plan_update" | "subagent_update" => {
                attempt.has_output = true
            }
            _ => {}
        }
    }

    /// Tells the agent to stop, once, with the editor's own message if there is one.
    pub(super) fn cancel_attempt(&mut self, message: Option<&Message>) {
        let Some(attempt) = self.running_attempt().filter(|attempt| !attempt.cancel_sent) else {
            return;
        };
        attempt.cancel_sent = true;
        let source = attempt.source;
        if let Some(link) = self.link(source) {
            link.cancel(message);
        }
        // An editor that cancels answers these itself.
        if message.is_none() {
            self.withdraw_permissions(source);
        }
    }
}
