//! One running agent, and the sessions that share it.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use proxy_config::{Agent, Config, Profile};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::launcher::Child;
use super::slot::Slot;
use super::{Hello, Pool};
use crate::timer::timeout;
use crate::wire::{Handler, Message, Peer, Responder, RpcError};

/// How many released sessions are told apart from one that is about to be named.
const RELEASED_SESSIONS: usize = 64;
const STDERR_SHOWN: usize = 600;
const NOISE_LOGGED: usize = 2000;

/// Takes the messages of one of the agent's sessions.
pub trait Listener: Send + Sync {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>);

    /// A notification was skipped because it is `why`.
    fn skipped(&self, why: &str);

    /// The process has ended.
    fn lost(&self);
}

pub struct Process {
    /// Unique in this switchboard.
    pub serial: u64,
    pub agent: Arc<Agent>,
    pub cwd: PathBuf,
    pub peer: Arc<Peer>,
    pub config: Arc<Config>,
    pub(super) pool: Arc<Pool>,
    pub(super) slot: Arc<Slot>,
    pub(super) child: Arc<dyn Child>,
    pub(super) introduced: OnceLock<(Hello, Arc<Profile>)>,
    pub(super) usage: Mutex<Usage>,
    pub(super) holds_changed: Notify,
    /// Cancelled to stop the process.
    pub(super) stop: CancellationToken,
    /// Cancelled once nothing of it is left.
    pub(super) reaped: CancellationToken,
}

#[derive(Default)]
pub(super) struct Usage {
    listeners: BTreeMap<String, Arc<dyn Listener>>,
    released: VecDeque<String>,
    /// One for each session that is being created.
    pub opening: Vec<Arc<dyn Listener>>,
    /// Notifications for sessions that the agent has not named yet.
    pub early: Vec<(String, String)>,
    pub early_bytes: usize,
    /// Sessions whose `session/close` is unanswered.
    closing: BTreeMap<String, CancellationToken>,
    pub holds: usize,
    pub work: usize,
    pub messages: u64,
    /// It takes no new sessions, and stops once its work is done.
    pub retired: bool,
    /// It asked for a login, and may read one only at its start.
    pub logged_out: bool,
    pub ended: Option<String>,
}

impl Process {
    pub fn hello(&self) -> &Hello {
        &self.introduction().0
    }

    pub fn profile(&self) -> &Arc<Profile> {
        &self.introduction().1
    }

    fn introduction(&self) -> &(Hello, Arc<Profile>) {
        self.introduced.get().expect("the pool hands out only initialized processes")
    }

    pub fn is_introduced(&self) -> bool {
        self.introduced.get().is_some()
    }

    /// Why the process is gone, as a line for the user.
    pub fn ended(&self) -> Option<String> {
        self.usage.lock().ended.clone()
    }

    /// One line: the agent, `what` happened to it, its command and the end of its stderr.
    pub fn explain(&self, what: &str) -> String {
        let tail = self.child.stderr_tail();
        let tail = tail
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" | ");
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(STDERR_SHOWN))..];
        let (label, command) = (&self.agent.label, self.child.command());
        let stderr =
            if tail.is_empty() { String::new() } else { format!(" Its stderr ends: {tail}") };
        self.pool
            .secrets
            .redact(&format!("{label} {what}. Command: `{command}`.{stderr}"))
            .into_owned()
    }

    /// Whether new work should go to a fresh process. One that was logged out is stopped now,
    /// unless it is in use.
    pub fn is_spent(&self) -> bool {
        let usage = self.usage.lock();
        if usage.logged_out && usage.work == 0 {
            self.stop.cancel();
        }
        usage.ended.is_some() || self.stop.is_cancelled()
    }

    /// Why the agent cannot be sent another message, if so.
    pub fn fullness(&self) -> Option<RpcError> {
        let full = || {
            RpcError::internal(format!(
                "{} is not reading its input (`limits.queue_size`)",
                self.agent.label
            ))
        };
        self.peer.refusal().or_else(|| (!self.peer.has_room()).then(full))
    }

    /// Gives a large message ahead of ours a moment to be read.
    pub async fn room(&self) -> Result<(), RpcError> {
        if !self.peer.has_room() {
            let _ = Box::pin(timeout(self.config.limits.queue_wait, self.peer.room())).await;
        }
        self.fullness().map_or(Ok(()), Err)
    }

    pub fn set_logged_out(&self, logged_out: bool) {
        self.usage.lock().logged_out = logged_out;
    }

    /// Gives up on a process that runs but does not work. Tells whether it stops at once.
    pub fn retire(&self, why: &str) -> bool {
        if !std::mem::replace(&mut self.usage.lock().retired, true) {
            self.slot.failed(why, &self.config.limits);
        }
        self.usage_changed();
        self.stop.is_cancelled()
    }

    /// A turn went well, so earlier crashes no longer count.
    pub fn proved_healthy(&self) {
        self.slot.proved_healthy();
    }

    pub fn set_last_error(&self, error: &str) {
        self.slot.set_last_error(error);
        self.pool.changed();
    }

    /// Routes a session's messages to `listener`, beginning with those that came early.
    pub fn bind(&self, session: &str, listener: Arc<dyn Listener>) {
        let mut usage = self.usage.lock();
        usage.listeners.insert(session.to_owned(), listener.clone());
        let early: Vec<_> = usage.early.extract_if(.., |(id, _)| id == session).collect();
        usage.early_bytes -= early.iter().map(|(_, line)| line.len()).sum::<usize>();
        drop(usage);
        for message in early.iter().filter_map(|(_, line)| Message::parse(line)) {
            listener.message(&message.method().unwrap_or_default(), &message, None);
        }
    }

    pub fn is_bound(&self, session: &str) -> bool {
        self.usage.lock().listeners.contains_key(session)
    }

    pub fn unbind(&self, session: &str) {
        let mut usage = self.usage.lock();
        let _listener = usage.listeners.remove(session);
        usage.released.truncate(RELEASED_SESSIONS - 1);
        usage.released.push_front(session.to_owned());
        drop(usage);
    }

    /// Lets the agent free a session, where it can.
    pub fn close_session(self: &Arc<Self>, session: &str) {
        if !self.hello().can("sessionCapabilities.close") {
            return;
        }
        let (process, session, closed) =
            (self.clone(), session.to_owned(), CancellationToken::new());
        let answer =
            self.peer.call("session/close", &serde_json::json!({"sessionId": session}).to_string());
        self.usage.lock().closing.insert(session.clone(), closed.clone());
        tokio::spawn(async move {
            let _ = timeout(process.config.limits.cancel_grace, answer).await;
            process.usage.lock().closing.remove(&session);
            closed.cancel();
        });
    }

    /// An agent that handles requests at once could close a session after resuming it.
    pub async fn session_closed(&self, session: &str) {
        let closing = self.usage.lock().closing.get(session).cloned();
        if let Some(closing) = closing {
            closing.cancelled().await;
        }
    }

    /// Whether its output is being read. It is not while the editor is stalled.
    pub fn is_heard(&self) -> bool {
        self.pool.editor.has_room()
    }

    /// Waits for the agent for `limits.startup_timeout`, and again if it could not be heard.
    pub async fn in_time<T>(&self, answer: impl Future<Output = T>) -> Option<T> {
        let mut answer = std::pin::pin!(answer);
        loop {
            match timeout(self.config.limits.startup_timeout, &mut answer).await {
                Err(_) if !self.is_heard() => self.pool.editor.room().await,
                answered => return answered.ok(),
            }
        }
    }

    pub(super) fn end(&self, why: &str) {
        let mut usage = self.usage.lock();
        usage.ended = Some(why.to_owned());
        let listeners = std::mem::take(&mut usage.listeners);
        drop(usage);
        listeners.values().for_each(|listener| listener.lost());
        self.peer.close(&RpcError::internal(why));
        self.pool.changed();
    }

    pub(super) fn usage_changed(&self) {
        let usage = self.usage.lock();
        if usage.retired && usage.work == 0 {
            self.stop.cancel();
        }
        drop(usage);
        self.pool.changed();
    }

    /// Who takes a message for `session`. A notification that comes early is kept instead.
    fn listener(&self, session: &str, message: &Message) -> Option<Arc<dyn Listener>> {
        let mut usage = self.usage.lock();
        usage.messages += 1;
        if let Some(listener) = usage.listeners.get(session) {
            return Some(listener.clone());
        }
        if usage.opening.is_empty() || usage.released.iter().any(|id| id == session) {
            return None;
        }
        // A request cannot wait, because the agent may be waiting for it to name the session.
        if let (Some(_), [only]) = (message.id(), &usage.opening[..])
            && usage.listeners.is_empty()
            && usage.released.is_empty()
        {
            return Some(only.clone());
        }
        if message.id().is_none() && usage.early_bytes < self.config.limits.queue_size {
            usage.early_bytes += message.text().len();
            usage.early.push((session.to_owned(), message.text().to_owned()));
        }
        None
    }
}

impl Handler for Arc<Process> {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>) {
        let Some(session) = message.params.str("sessionId") else {
            if let Some(host) = self.pool.host.upgrade() {
                host.unscoped(self, method, message, responder);
            }
            return;
        };
        match (self.listener(&session, message), responder) {
            (Some(listener), responder) => listener.message(method, message, responder),
            (None, Some(responder)) => {
                responder.fail(&RpcError::new(RpcError::NOT_FOUND, "Unknown session"))
            }
            (None, None) => {}
        }
    }

    fn lost(&self, remains: &Message, why: &str) {
        tracing::warn!(agent = self.agent.name, "skipped a message that is {why}");
        let usage = self.usage.lock();
        let told: Vec<_> = match remains.params.str("sessionId") {
            Some(session) => usage.listeners.get(&*session).into_iter().cloned().collect(),
            None => usage.listeners.values().cloned().collect(),
        };
        drop(usage);
        told.iter().for_each(|listener| listener.skipped(why));
    }

    fn noise(&self, line: &str) {
        let line = self.pool.secrets.redact(line);
        tracing::info!(
            agent = self.agent.name,
            "stdout: {}",
            &line[..line.floor_char_boundary(NOISE_LOGGED)]
        );
    }
}
