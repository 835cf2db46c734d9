//! Where each of the editor's messages goes.

use std::sync::Arc;

use super::connection::Connection;
use crate::session::{Thread, thread_of};
use crate::wire::json::{self, Object};
use crate::wire::{Handler, Message, Responder, RpcError};

/// Up to this size the limit on open requests is bound enough, so that threads can be listed,
/// opened and closed while large requests wait for a stuck agent.
const SMALL_REQUEST: usize = 8 << 10;

/// Who deals with a method.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Handshake,
    Connection,
    Thread,
    Agent,
    Nobody,
}

fn owner(method: &str) -> Owner {
    match method {
        "initialize" => Owner::Handshake,
        "session/new" | "session/load" | "session/resume" | "session/list" | "session/close"
        | "session/delete" | "session/set_title" | "authenticate" | "logout" | "auth/status" => {
            Owner::Connection
        }
        "session/prompt"
        | "session/cancel"
        | "session/set_mode"
        | "session/set_model"
        | "session/set_config_option" => Owner::Thread,
        // These would make sessions that no thread owns.
        "session/fork" | "proxy/initialize" | "proxy/successor" => Owner::Nobody,
        // It comes here only if it has an id, and to an agent it would name another request.
        "$/cancel_request" => Owner::Nobody,
        _ => Owner::Agent,
    }
}

impl Connection {
    fn dispatch(self: &Arc<Self>, method: &str, message: &Message, responder: Option<Responder>) {
        let session = message.params.str("sessionId");
        let is_child = session.as_deref().is_some_and(|id| thread_of(id) != id);
        match (owner(method), session, responder) {
            // With no id to answer to, a request would get past the switchboard's rules.
            (owner, _, None) if owner != Owner::Agent && method != "session/cancel" => {}
            (Owner::Handshake, _, Some(responder)) => self.initialize(&message.params, responder),
            (_, _, responder) if self.greeted.get().is_none() => {
                let error =
                    RpcError::new(RpcError::INVALID_REQUEST, "`initialize` must come first");
                Responder::refuse(responder, &error);
            }
            (Owner::Nobody, _, Some(responder)) => {
                responder.fail(&RpcError::method_not_found(method))
            }
            (_, Some(child), responder) if is_child => {
                self.to_child(&child, method, message, responder)
            }
            (Owner::Connection, _, Some(responder)) => self.start_request(message, responder),
            (_, Some(session), responder) => self.to_thread(&session, method, message, responder),
            (Owner::Agent, None, responder) => self.pass_unscoped(message, responder),
            (_, None, responder) => Responder::refuse(responder, &no_session_id()),
        }
    }

    fn start_request(self: &Arc<Self>, message: &Message, responder: Responder) {
        let bytes = message.text().len();
        let waiting = match (bytes > SMALL_REQUEST).then(|| self.admit(bytes)).transpose() {
            Ok(waiting) => waiting,
            Err(full) => return responder.fail(&full),
        };
        self.secrets.learn_message(&message.params);
        let (connection, line) = (self.clone(), message.text().to_owned());
        tokio::spawn(async move {
            connection.handle(&Message::parse(&line).unwrap_or_default(), responder).await;
            drop(waiting);
        });
    }

    /// The requests that the connection answers itself.
    async fn handle(self: &Arc<Self>, request: &Message<'_>, responder: Responder) {
        let params = &request.params;
        let redacted = |error| self.secrets.redact_error(&error);
        let _alone = match params.str("sessionId") {
            Some(id) => Some(self.door(&id).lock_owned().await),
            None => None,
        };
        match &*request.method().unwrap_or_default() {
            "session/new" => self.new_thread(params, responder).await,
            "session/load" => self.reopen(params, true, responder).await,
            "session/resume" => self.reopen(params, false, responder).await,
            "session/list" => responder.finish(self.list(params)),
            "session/close" => responder.finish(self.close(params).await),
            "session/delete" => responder.finish(self.delete(params).await),
            "session/set_title" => responder.finish(self.set_title(params)),
            "authenticate" => self.authenticate(request, responder).await,
            "logout" => responder.finish(self.logout(params).await.map_err(redacted)),
            _ => responder.finish(self.auth_status(params).await.map_err(redacted)),
        }
    }

    fn to_thread(
        &self,
        session: &str,
        method: &str,
        message: &Message,
        responder: Option<Responder>,
    ) {
        let Some(thread) = self.thread(session) else {
            return Responder::refuse(responder, &not_open(session));
        };
        *self.latest.lock() = Arc::downgrade(&thread);
        match (method, responder) {
            ("session/prompt", Some(responder)) => thread.prompt(message, responder),
            ("session/cancel", responder) => cancel(&thread, session, message, responder),
            ("session/set_model", responder) if thread.is_legacy_model(&message.params) => {
                thread.pass(message, responder)
            }
            (
                "session/set_mode" | "session/set_model" | "session/set_config_option",
                Some(responder),
            ) => {
                let (method, params) = (method.to_owned(), message.params.text().to_owned());
                tokio::spawn(async move {
                    responder.finish(
                        thread.set(&method, &Object::parse(&params).unwrap_or_default()).await,
                    );
                });
            }
            (_, responder) => thread.pass(message, responder),
        }
    }

    fn to_child(
        &self,
        session: &str,
        method: &str,
        message: &Message,
        responder: Option<Responder>,
    ) {
        let Some(thread) = self.thread(thread_of(session)) else {
            return match (method, responder) {
                ("session/close" | "session/delete", Some(responder)) => responder.ok("{}"),
                (_, responder) => Responder::refuse(responder, &not_open(session)),
            };
        };
        match method {
            "session/cancel" => cancel(&thread, session, message, responder),
            _ if method.starts_with("session/")
                && !(method == "session/load" && self.client().loads_children()) =>
            {
                Responder::refuse(
                    responder,
                    &RpcError::invalid_params("A subagent's session can only be cancelled"),
                );
            }
            _ => thread.pass_to_child(session, message, responder),
        }
    }

    /// The error for a message whose id is unknown.
    fn complain(&self, code: i32, message: &str) {
        let error = RpcError::new(code, message).to_json();
        self.editor.send(&[&json::object([
            ("jsonrpc", "\"2.0\""),
            ("id", "null"),
            ("error", &error),
        ])]);
    }
}

/// Some editors send it as a request. The agent gets a notification all the same.
fn cancel(thread: &Thread, session: &str, message: &Message, responder: Option<Responder>) {
    let notification = message.root.with(&[("id", None)]);
    thread.cancel(session, Message::parse(&notification).as_ref());
    if let Some(responder) = responder {
        responder.ok("{}");
    }
}

pub fn no_session_id() -> RpcError {
    RpcError::invalid_params("`sessionId` is missing")
}

fn not_open(session: &str) -> RpcError {
    RpcError::new(RpcError::NOT_FOUND, format!("The session {session:?} is not open"))
}

impl Handler for Arc<Connection> {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>) {
        self.dispatch(method, message, responder);
    }

    fn lost(&self, remains: &Message, why: &str) {
        if remains.method().is_none() {
            self.complain(RpcError::PARSE, &format!("A message was skipped: it is {why}"));
        }
        tracing::warn!("skipped a message from the editor that is {why}");
    }

    fn noise(&self, line: &str) {
        match serde_json::from_str::<serde::de::IgnoredAny>(line) {
            Ok(_) => self.complain(
                RpcError::INVALID_REQUEST,
                "Invalid request: send one JSON-RPC message on each line",
            ),
            Err(error) => self.complain(RpcError::PARSE, &format!("Parse error: {error}")),
        }
    }
}
