//! The editor's cancels, and the methods that pass to an agent with only their ids changed.

use std::sync::Arc;

use super::children::Child;
use super::{State, Thread};
use crate::leg::{Leg, Link};
use crate::pool::Hold;
use crate::wire::json::{self, Object};
use crate::wire::{Message, Responder, RpcError, splice};

impl Thread {
    /// Cancels the running turn and those that wait, or stops one subagent.
    pub fn cancel(&self, session: &str, message: Option<&Message>) {
        self.with(|state| {
            if session != self.id {
                let child = state.child(session).filter(|child| child.can_cancel);
                if let Some((child, message)) = child.zip(message) {
                    let (leg, session) = (child.source.leg, json::encode(&child.session));
                    state.pass(leg, Some(&session), message, None);
                }
                return;
            }
            state.queue.iter().for_each(|prompt| prompt.cancel.cancel());
            match &state.turn {
                Some(turn) => {
                    turn.cancel.cancel();
                    state.cancel_attempt(message);
                }
                // Any agent that has had a turn may have work in the background.
                None if message.is_some() => {
                    let selected = state.selected_leg();
                    let links = state.legs.values().map(|leg| leg.link.as_ref()).enumerate();
                    links
                        .filter_map(|(leg, link)| {
                            link.filter(|link| link.prompted || leg == selected)
                        })
                        .for_each(|link| link.cancel(message));
                }
                None => {}
            }
        });
    }

    /// Passes a message to the agent that runs the turn, else to the selected one, once it is there.
    pub fn pass(self: &Arc<Self>, message: &Message, responder: Option<Responder>) {
        self.with(|state| {
            let mode = self.mode(state.turn.as_ref().map_or(&state.mode, |turn| &turn.mode));
            let (leg, in_attempt) = (state.leg_for(mode), state.running_attempt().is_some());
            // Some such methods start work, so they too run under the options shown.
            let Leg { options, gate, .. } = &state.legs[leg];
            let is_prepared = in_attempt || options.is_settled(mode);
            if is_prepared && state.legs[leg].ready().is_some() && gate.try_lock().is_ok() {
                return state.pass(leg, None, message, responder);
            }
            if let Err(full) = state.admit(message.text().len()) {
                return Responder::refuse(responder, &full);
            }
            let (thread, line, mode) = (self.clone(), message.text().to_owned(), mode.id.clone());
            tokio::spawn(async move {
                let entered = match in_attempt {
                    true => thread.enter(leg).await,
                    false => thread.prepare(thread.mode(&mode), None).await,
                };
                thread.with(|state| {
                    state.waiting_bytes -= line.len();
                    match &entered {
                        Ok(_) => state.pass(
                            leg,
                            None,
                            &Message::parse(&line).unwrap_or_default(),
                            responder,
                        ),
                        Err(trouble) => Responder::refuse(
                            responder,
                            &state.explain(&[state.failed_from(leg, trouble)]),
                        ),
                    }
                });
            });
        });
    }

    /// Passes a message that names one of the thread's subagents.
    pub fn pass_to_child(&self, session: &str, message: &Message, responder: Option<Responder>) {
        self.with(|state| match state.child(session) {
            Some(child) => state.pass(
                child.source.leg,
                Some(&json::encode(&child.session)),
                message,
                responder,
            ),
            None => Responder::refuse(
                responder,
                &RpcError::new(RpcError::NOT_FOUND, "That subagent is no longer running"),
            ),
        });
    }

    /// Whether the agent's legacy list of models, and not one of its options, has this model.
    pub fn is_legacy_model(&self, params: &Object) -> bool {
        let model = params.decode("modelId").unwrap_or_default();
        self.with(|state| {
            state.selector(|selector| {
                let option = selector.options.offer().and_then(|offer| offer.model());
                selector.models().is_some()
                    && option.is_none_or(|option| option.accept(&model).is_none())
            })
        })
    }
}

impl State {
    fn child(&self, session: &str) -> Option<&Child> {
        self.feeds.iter().find(|feed| feed.id == session)?.child.as_ref()
    }
    /// `child` is the agent's id, as JSON text, for the session meant, if not the leg's own.
    fn pass(
        &mut self,
        leg: usize,
        child: Option<&str>,
        message: &Message,
        responder: Option<Responder>,
    ) {
        let Some(link) = &mut self.legs[leg].link else {
            return Responder::refuse(
                responder,
                &self.explain(&[self.failed_from(leg, &self.lost(leg))]),
            );
        };
        link.last_used = tokio::time::Instant::now();
        let Link { process, tag, session_json, .. } = &*link;
        if let Some(full) = process.fullness() {
            return Responder::refuse(responder, &full);
        }
        let theirs = child.unwrap_or(session_json).to_owned();
        let untagged = tag.remove(&message.params);
        let params =
            untagged.as_deref().and_then(Object::parse).unwrap_or_else(|| message.params.clone());
        let params = params.with(&[("sessionId", Some(&theirs))]);
        let changes = [(message.params.text(), params.as_str())];
        let Some(responder) = responder else {
            return process.peer.send(&splice(message.text(), changes));
        };
        let ours = message.params.raw("sessionId").unwrap_or_default().to_owned();
        let (hold, secrets) = (Hold::new(Arc::clone(process)), self.services.secrets.clone());
        responder.relay(message, &changes, &process.peer, move |responder, reply| {
            drop(hold);
            let renamed = renamed(reply, &theirs, &ours);
            let renamed = renamed.as_deref().and_then(Message::parse);
            secrets.forward(responder, renamed.as_ref().unwrap_or(reply));
        });
    }
}

/// `reply` with our id for the session, if its result or its error's data has the agent's.
fn renamed(reply: &Message, theirs: &str, ours: &str) -> Option<String> {
    let rename = |object: Object| {
        (object.raw("sessionId") == Some(theirs)).then(|| object.with(&[("sessionId", Some(ours))]))
    };
    match reply.root.object("error") {
        Some(error) => Some(reply.root.with(&[(
            "error",
            Some(&error.with(&[("data", Some(&rename(error.object("data")?)?))])),
        )])),
        None => Some(reply.root.with(&[("result", Some(&rename(reply.root.object("result")?)?))])),
    }
}
