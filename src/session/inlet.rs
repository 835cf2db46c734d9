//! Where an agent's session enters its thread.

use std::sync::Weak;

use super::{State, Thread};
use crate::leg::Link;
use crate::normalize::Ending;
use crate::pool::Listener;
use crate::wire::{Message, Responder};

/// Whose a message is.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub leg: usize,
    pub link: u32,
    pub feed: usize,
}

pub struct Inlet {
    pub thread: Weak<Thread>,
    pub source: Source,
}

impl Inlet {
    fn with(&self, step: impl FnOnce(&mut State)) {
        if let Some(thread) = self.thread.upgrade() {
            thread.with(step);
        }
    }
}

impl Listener for Inlet {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>) {
        self.with(|state| match responder {
            Some(responder) => state.agent_request(self.source, method, message, responder),
            None if state.link(self.source).is_none() => {}
            None if method == "session/update" => state.agent_update(self.source, message),
            None => state.agent_notification(self.source, message),
        });
    }

    fn skipped(&self, why: &str) {
        self.with(|state| {
            let label = &state.legs[self.source.leg].agent.label;
            state.notice(&format!("A message from {label} was skipped: it is {why}."));
        });
    }

    fn lost(&self) {
        self.with(|state| {
            if state.link(self.source).is_some() {
                state.unlink(self.source.leg, Ending::Failed);
            }
        });
    }
}

impl State {
    /// The source's link, unless the leg has moved on from it.
    pub(super) fn link(&mut self, source: Source) -> Option<&mut Link> {
        self.legs[source.leg].link.as_mut().filter(|link| link.number == source.link)
    }
}
