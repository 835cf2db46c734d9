//! Agent processes: start, restart, release, reap. Knows nothing of conversations.

mod cache;
mod guards;
mod hello;
pub mod launcher;
pub mod os;
mod process;
mod slot;
pub mod status;
mod supervise;
mod visit;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use proxy_config::{Agent, Config};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::cache::{Cache, Remembered};
pub use self::guards::{Hold, Opening, Work};
pub use self::hello::Hello;
use self::hello::greeting;
use self::launcher::Launcher;
pub use self::process::{Listener, Process};
use self::slot::Slot;
use self::status::Board;
pub use self::visit::{Unanswered, Visit};
use crate::secrets::Secrets;
use crate::timer::sleep;
use crate::wire::{Capacity, Message, Peer, Responder, Tap};

/// Changes within this time are published together, off the path of the turn that made them.
const STATUS_DELAY: Duration = Duration::from_millis(50);

/// What the pool needs of the layer that faces the editor.
pub trait Host: Send + Sync {
    /// A message from an agent that names no session.
    fn unscoped(
        &self,
        process: &Arc<Process>,
        method: &str,
        message: &Message,
        responder: Option<Responder>,
    );

    fn tap(&self, agent: &str, process: u64) -> Option<Box<dyn Tap>>;
}

pub struct Pool {
    launcher: Arc<dyn Launcher>,
    host: Weak<dyn Host>,
    /// While its queue is full, no agent is read.
    editor: Arc<Peer>,
    /// The parameters of the editor's `initialize`, which every agent gets.
    editor_hello: OnceLock<String>,
    cache: Cache,
    board: Board,
    secrets: Secrets,
    slots: Mutex<Vec<Arc<Slot>>>,
    accounts: Mutex<BTreeMap<String, Account>>,
    started: AtomicU64,
    status_due: AtomicBool,
    closing: CancellationToken,
    supervisors: TaskTracker,
}

/// What all processes of one agent share.
#[derive(Default)]
struct Account {
    quota_reset: Option<(Instant, Timestamp)>,
    /// The parameters of the last `authenticate` that worked.
    login: Option<Arc<str>>,
}

pub fn capacity(limits: &proxy_config::Limits) -> Capacity {
    Capacity {
        message_bytes: limits.message_size,
        queue_bytes: limits.queue_size,
        requests: limits.pending_requests,
    }
}

impl Pool {
    pub fn new(
        launcher: Arc<dyn Launcher>,
        host: Weak<dyn Host>,
        editor: Arc<Peer>,
        cache: Cache,
        board: Board,
        secrets: Secrets,
    ) -> Self {
        Self {
            launcher,
            host,
            editor,
            editor_hello: OnceLock::new(),
            cache,
            board,
            secrets,
            slots: Mutex::default(),
            accounts: Mutex::default(),
            started: AtomicU64::new(0),
            status_due: AtomicBool::new(false),
            closing: CancellationToken::new(),
            supervisors: TaskTracker::new(),
        }
    }

    /// Comes before any agent is started.
    pub fn introduce(self: &Arc<Self>, editor_name: &str, initialize_params: &str) {
        self.editor_hello.get_or_init(|| initialize_params.to_owned());
        self.board.set_editor(editor_name);
        self.changed();
    }

    /// The agent's process for `cwd`, started if need be. The error is a line for the user.
    pub async fn acquire(
        self: &Arc<Self>,
        config: &Arc<Config>,
        agent: &Arc<Agent>,
        cwd: &Path,
    ) -> Result<Hold, String> {
        let start = self.slot(agent, cwd).start(self, config);
        start.await.map(Hold::new)
    }

    /// The agent's live processes, the newest first.
    pub fn running(&self, agent: &Agent) -> Vec<Arc<Process>> {
        let slots = self.slots.lock();
        let own = slots.iter().filter(|slot| slot.agent.name == agent.name);
        let mut running: Vec<_> = own.filter_map(|slot| slot.process()).collect();
        running.sort_by_key(|process| std::cmp::Reverse(process.serial));
        running
    }

    /// What the agent said the last time that it was started like this.
    pub fn remembered(&self, agent: &Agent) -> Remembered {
        self.cache.read(&self.cache_key(agent))
    }

    pub fn remember(&self, agent: &Agent, change: impl FnOnce(&mut Remembered)) {
        self.cache.update(&self.cache_key(agent), &self.secrets, change);
    }

    /// Marks the agent as out of quota until `reset`, or for `pause` if it names none.
    pub fn pause(self: &Arc<Self>, agent: &Agent, reset: Option<Timestamp>, pause: Duration) {
        let now = Timestamp::now();
        let wait =
            reset.and_then(|reset| reset.duration_since(now).try_into().ok()).unwrap_or(pause);
        let reset = (Instant::now() + wait, now.saturating_add(wait).unwrap_or(now));
        self.accounts.lock().entry(agent.name.clone()).or_default().quota_reset = Some(reset);
        self.changed();
    }

    /// When the agent's quota is back, if it is spent.
    pub fn paused_until(&self, agent: &str) -> Option<Timestamp> {
        let (until, reset) = self.accounts.lock().get(agent)?.quota_reset?;
        // The first clock stands still while the machine sleeps.
        (Instant::now() < until && Timestamp::now() < reset).then_some(reset)
    }

    /// Keeps a login that may live only in one process, for the agent's other processes.
    pub fn set_login(&self, agent: &Agent, params: Option<&str>) {
        self.accounts.lock().entry(agent.name.clone()).or_default().login = params.map(Arc::from);
    }

    pub fn login(&self, agent: &Agent) -> Option<Arc<str>> {
        self.accounts.lock().get(&agent.name)?.login.clone()
    }

    /// Stops every agent, and waits until nothing of theirs is left.
    pub async fn close(&self) {
        self.closing.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }

    fn slot(&self, agent: &Arc<Agent>, cwd: &Path) -> Arc<Slot> {
        let mut slots = self.slots.lock();
        slots.retain(|slot| !slot.is_vacant());
        if let Some(slot) = slots.iter().find(|slot| slot.cwd == cwd && slot.agent == *agent) {
            return slot.clone();
        }
        slots.push_mut(Arc::new(Slot::new(agent.clone(), cwd.to_owned()))).clone()
    }

    fn cache_key(&self, agent: &Agent) -> String {
        let editor = self.editor_hello.get().map_or("{}", String::as_str);
        cache::key(agent, &self.launcher.fingerprint(agent), editor)
    }

    /// Has the status published soon.
    fn changed(self: &Arc<Self>) {
        if self.status_due.swap(true, Ordering::Relaxed) {
            return;
        }
        // Guards are also dropped while the runtime itself is.
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        let pool = self.clone();
        runtime.spawn(async move {
            sleep(STATUS_DELAY).await;
            pool.status_due.store(false, Ordering::Relaxed);
            let slots = pool.slots.lock().clone();
            let agents = slots.iter().map(|slot| slot.status(pool.paused_until(&slot.agent.name)));
            pool.board.publish(agents.collect());
        });
    }
}
