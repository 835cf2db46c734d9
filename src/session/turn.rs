//! A thread's turns, one at a time: from the prompt's arrival to its response.

use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::Notify;

use super::attempt::{Attempt, Request};
use super::cancel::Cancel;
use super::commands::Followed;
use super::errors::{count, store_error};
use super::feed::ROOT;
use super::{State, Thread};
use crate::normalize::id_digest;
use crate::route::command::{Command, is_command};
use crate::timer::sleep;
use crate::transcript::{Lease, Outcome, Record, StoreError};
use crate::wire::{Buffer, Kept, Message, Reply, Responder, RpcError, json};

/// How often a lease that another switchboard is about to give up is asked for.
const LEASE_POLL: Duration = Duration::from_millis(25);

pub struct Prompt {
    line: Kept,
    bytes: usize,
    /// Where its id, its session id and its blocks are.
    parts: [Range<usize>; 3],
    responder: Responder,
    pub cancel: Cancel,
}

pub struct Running {
    pub cancel: Cancel,
    /// The mode that is being tried.
    pub mode: String,
    pub attempt: Option<Attempt>,
}

pub enum Answer {
    Agent(Reply),
    /// A result of our own.
    Own(String),
}

impl Answer {
    #[cold]
    pub fn stopped(reason: &str) -> Self {
        Self::Own(json::object([("stopReason", json::encode(reason).as_str())]))
    }
}

impl Thread {
    /// Queues a prompt. Turns run one at a time, in order.
    pub fn prompt(self: &Arc<Self>, message: &Message, responder: Responder) {
        let parts = [message.id(), message.params.raw("sessionId"), message.params.raw("prompt")];
        let [Some(id), Some(session), Some(blocks)] = parts else {
            return responder.fail(&RpcError::invalid_params("`prompt` is missing"));
        };
        let parts = [id, session, blocks].map(|part| json::span(message.text(), part));
        let cancel = Cancel::default();
        let token = cancel.clone();
        responder.on_cancel(move || token.cancel());
        self.with(|state| {
            if let Err(full) = state.admit(message.text().len()) {
                return responder.fail(&full);
            }
            state.queue.push_back(Prompt {
                line: message.keep(),
                bytes: message.text().len(),
                parts,
                responder,
                cancel,
            });
            state.prompted.0.notify_one();
        });
    }

    /// Runs the thread's turns for as long as it exists.
    pub(super) fn start_turns(self: &Arc<Self>, prompted: Arc<Notify>) {
        let thread = Arc::downgrade(self);
        tokio::spawn(async move {
            prompted.notified().await;
            while let Some(thread) = thread.upgrade() {
                thread.drive().await;
                prompted.notified().await;
            }
        });
    }

    async fn drive(self: Arc<Self>) {
        while let Some(prompt) = self.with(State::begin_turn) {
            let answer = AssertUnwindSafe(self.turn(&prompt)).catch_unwind().await;
            let answer = answer
                .unwrap_or_else(|_| Err(RpcError::internal("The turn met a bug; see the log")));
            self.with(|state| {
                state.turn = None;
                state.save();
                state.touch();
            });
            match answer {
                Ok(Answer::Agent(reply)) => prompt.responder.forward_result(reply),
                Ok(Answer::Own(result)) => prompt.responder.ok(&result),
                Err(error) => prompt.responder.fail(&error),
            }
        }
        self.turns_ended.notify_waiters();
    }

    async fn turn(self: &Arc<Self>, prompt: &Prompt) -> Result<Answer, RpcError> {
        let (line, buffer, cancel) = (prompt.line.text(), prompt.line.buffer(), &prompt.cancel);
        let parts @ [_, _, given] = prompt.parts.clone().map(|part| &line[part]);
        let blocks = json::objects(given).ok_or_else(|| {
            RpcError::invalid_params("`prompt` must be a list of up to 100,000 content blocks")
        })?;
        let mut mode = self.selected_mode();
        let leased = self.lease(cancel).await;
        if cancel.is_cancelled() {
            if leased.is_ok() {
                self.with(|state| {
                    state.record_prompt(given, buffer);
                    state.end_unsent("cancelled");
                });
            }
            return Ok(Answer::stopped("cancelled"));
        }
        leased?;

        let first_text = blocks.first().and_then(|block| block.str("text")).unwrap_or_default();
        let command = Command::parse(&first_text, self.menu.has_selector());
        let mut request = Request {
            id: prompt.responder.id(),
            line,
            buffer,
            parts,
            blocks: &blocks,
            first_text: None,
            is_command: is_command(&first_text),
            cancel,
        };
        let mut is_aside = false;
        if let Some(command) = command {
            match Box::pin(self.follow(command, &mut request)).await? {
                Followed::Answered(answer) => return Ok(answer),
                Followed::Sends { to, aside } => (mode, is_aside) = (to, aside),
            }
        }
        self.with(|state| state.record_prompt(given, buffer));
        self.try_modes(&request, mode, is_aside).await
    }

    /// Takes the right to run a turn, which another switchboard keeps for a moment after its own.
    async fn lease(&self, cancel: &Cancel) -> Result<(), RpcError> {
        let mut patience = self.limits().journal_flush * 3;
        loop {
            match self.with(State::lease) {
                Err(StoreError::Busy) if !patience.is_zero() && !cancel.is_cancelled() => {
                    sleep(LEASE_POLL).await
                }
                leased => return leased.map_err(store_error),
            }
            patience = patience.saturating_sub(LEASE_POLL);
        }
    }
}

impl State {
    /// Counts a message that has to wait. An empty queue takes one of any size.
    pub(super) fn admit(&mut self, bytes: usize) -> Result<(), RpcError> {
        if self.waiting_bytes >= self.menu.config.limits.queue_size {
            return Err(RpcError::internal(
                "Too much is already waiting in this thread (`limits.queue_size`)",
            ));
        }
        self.waiting_bytes += bytes;
        Ok(())
    }

    fn begin_turn(&mut self) -> Option<Prompt> {
        let prompt = self.queue.pop_front()?;
        self.waiting_bytes -= prompt.bytes;
        self.turn =
            Some(Running { cancel: prompt.cancel.clone(), mode: self.mode.clone(), attempt: None });
        if !std::mem::take(&mut self.timers.repeats).is_empty() || self.turns_seen == 0 {
            self.show_commands();
        }
        Some(prompt)
    }

    fn lease(&mut self) -> Result<(), StoreError> {
        if self.sink.journal.lease()? == Lease::Extended {
            self.catch_up();
        }
        Ok(())
    }

    /// Another switchboard has added to the thread.
    #[cold]
    fn catch_up(&mut self) {
        for digest in self.sink.journal.take_tool_ids(id_digest) {
            self.feeds[ROOT].assembler.reserve(digest);
        }
        self.sink.journal.append(Record::Mode { id: &self.mode });
        let added = self.sink.journal.state().turns.saturating_sub(self.turns_seen);
        if added > 0 {
            // An agent reads the other editor's turns only when its session is restored.
            (0..self.legs.len()).for_each(|leg| self.release(leg));
            let turns = count(added, "turn");
            self.notice(&format!(
                "This thread has {turns} more from another window. Reopen it to see them here."
            ));
            self.turns_seen += added;
        }
    }

    pub(super) fn record_prompt(&mut self, blocks: &str, buffer: Buffer) {
        self.sink.journal.append_from(Record::Prompt { blocks }, buffer);
        self.turns_seen += 1;
        self.feeds[ROOT].assembler.begin_turn();
        self.touch();
    }

    /// Ends a turn that needs no agent, now or later.
    #[cold]
    pub(super) fn end_unsent(&mut self, reason: &str) {
        self.sink.journal.append(Record::End { outcome: Outcome::Stopped(reason), heard: false });
    }
}
