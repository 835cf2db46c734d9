//! One editor's connection, and where each of its messages goes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use indexmap::IndexMap;
use parking_lot::Mutex;
use proxy_config::{Config, ConfigSource, Limits, Loaded};
use tokio::sync::Semaphore;

use super::Switchboard;
use super::client::Editor;
use crate::pool::{self, Host, Pool};
use crate::recorder::{self, Recorder};
use crate::secrets::Secrets;
use crate::session::{Services, Thread, thread_of};
use crate::transcript::Store;
use crate::wire::json::{self, Object};
use crate::wire::{Capacity, Handler, Message, Peer, Responder, RpcError};

/// Reading agents further ahead of the editor than this would only cost memory.
const READ_AHEAD: usize = 256 << 10;

/// Ends a request with its result, as JSON text, or its error.
pub type Outcome = Result<String, RpcError>;

pub struct Connection {
    pub editor: Arc<Peer>,
    pub pool: Arc<Pool>,
    pub store: Store,
    pub secrets: Secrets,
    pub recorder: Option<Recorder>,
    pub invocation: Option<(PathBuf, Vec<String>)>,
    /// Set by `initialize`.
    pub greeted: OnceLock<(Editor, Arc<Services>)>,
    pub threads: Mutex<IndexMap<String, Arc<Thread>>>,
    /// The thread that the editor addressed last.
    pub latest: Mutex<Weak<Thread>>,
    /// What each agent last said of its login, as JSON text.
    pub logins: Mutex<BTreeMap<String, String>>,
    /// Bytes of messages with no session that may still wait for an agent.
    pub unscoped_room: Arc<Semaphore>,
    doors: Mutex<BTreeMap<String, Arc<tokio::sync::Mutex<()>>>>,
    config: Mutex<ConfigSource>,
}

impl Connection {
    pub fn new(parts: Switchboard) -> Arc<Self> {
        let Switchboard {
            mut config,
            launcher,
            store,
            cache,
            board,
            secrets,
            recorder,
            invocation,
        } = parts;
        let limits =
            config.current().config.map_or_else(Limits::default, |config| config.limits.clone());
        let tap = recorder.as_ref().map(|recorder| recorder.tap(recorder::Peer::Editor));
        let capacity =
            Capacity { queue_bytes: limits.queue_size.min(READ_AHEAD), ..pool::capacity(&limits) };
        let editor = Arc::new(Peer::new(capacity, tap));
        Arc::new_cyclic(|connection: &Weak<Self>| {
            let host: Weak<dyn Host> = connection.clone();
            Self {
                pool: Arc::new(Pool::new(
                    launcher,
                    host,
                    editor.clone(),
                    cache,
                    board,
                    secrets.clone(),
                )),
                editor,
                store,
                secrets,
                recorder,
                invocation,
                greeted: OnceLock::new(),
                threads: Mutex::default(),
                latest: Mutex::default(),
                logins: Mutex::default(),
                doors: Mutex::default(),
                unscoped_room: Arc::new(Semaphore::new(limits.queue_size)),
                config: Mutex::new(config),
            }
        })
    }

    /// The config as it is now, and what is wrong with the file if it is not that.
    pub fn config_and_problem(&self) -> Result<(Arc<Config>, Option<String>), RpcError> {
        let Loaded { config, problem } = self.config.lock().current();
        let problem = problem.map(|problem| problem.summary().to_string());
        let Some(config) = config else {
            return Err(RpcError::internal(problem.unwrap_or_default()));
        };
        for agent in config.agents.values() {
            self.secrets.learn_env(agent.variables());
        }
        Ok((config, problem))
    }

    pub fn config(&self) -> Result<Arc<Config>, RpcError> {
        Ok(self.config_and_problem()?.0)
    }

    pub fn client(&self) -> &Editor {
        &self.greeted.get().expect("nothing else is served before `initialize`").0
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.greeted.get().expect("nothing else is served before `initialize`").1
    }

    pub fn thread(&self, id: &str) -> Option<Arc<Thread>> {
        self.threads.lock().get(id).cloned()
    }

    pub fn cancel_all(&self) {
        let threads: Vec<_> = self.threads.lock().values().cloned().collect();
        threads.iter().for_each(|thread| thread.cancel(&thread.id, None));
    }

    pub fn abort_all(&self) -> Vec<Arc<Thread>> {
        let threads: Vec<_> = self.threads.lock().drain(..).map(|(_, thread)| thread).collect();
        threads.iter().for_each(|thread| thread.abort());
        threads
    }

    fn dispatch(self: &Arc<Self>, method: &str, message: &Message, responder: Option<Responder>) {
        let session = message.params.str("sessionId");
        match (method, responder) {
            ("initialize", Some(responder)) => self.initialize(&message.params, responder),
            (_, responder) if self.greeted.get().is_none() => {
                Responder::refuse(
                    responder,
                    &RpcError::new(RpcError::INVALID_REQUEST, "`initialize` must come first"),
                );
            }
            // These would make sessions that no thread owns.
            ("session/fork" | "proxy/initialize" | "proxy/successor", responder) => {
                Responder::refuse(responder, &RpcError::method_not_found(method));
            }
            (_, responder) if session.as_deref().is_some_and(|id| thread_of(id) != id) => {
                self.to_child(&session.unwrap_or_default(), method, message, responder);
            }
            (
                "session/new" | "session/load" | "session/resume" | "session/list"
                | "session/close" | "session/delete" | "session/set_title" | "authenticate"
                | "logout" | "auth/status",
                Some(responder),
            ) => {
                self.secrets.learn_message(&message.params);
                let (connection, line) = (self.clone(), message.text().to_owned());
                tokio::spawn(async move {
                    connection.handle(&Message::parse(&line).unwrap_or_default(), responder).await
                });
            }
            (_, responder) => match session {
                Some(session) => self.to_thread(&session, method, message, responder),
                None if method.starts_with("session/") => {
                    Responder::refuse(
                        responder,
                        &RpcError::invalid_params("`sessionId` is missing"),
                    );
                }
                None => self.pass_unscoped(message, responder),
            },
        }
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

    /// Held while a thread is opened, renamed, closed or deleted, so that these take turns.
    fn door(&self, id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut doors = self.doors.lock();
        doors.retain(|_, door| Arc::strong_count(door) > 1);
        doors.entry(id.to_owned()).or_default().clone()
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
            ("session/cancel", None) => thread.cancel(session, Some(message)),
            ("session/cancel", Some(responder)) => {
                thread.cancel(session, None);
                responder.ok("{}");
            }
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
            // With no id to answer to, these would get past the thread's rules.
            (
                "session/prompt"
                | "session/set_mode"
                | "session/set_config_option"
                | "session/close"
                | "session/delete",
                None,
            ) => {}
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
            "session/cancel" => thread.cancel(session, Some(message)),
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

impl Connection {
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
