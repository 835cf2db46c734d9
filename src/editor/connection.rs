//! What one editor's connection holds.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use indexmap::IndexMap;
use parking_lot::Mutex;
use proxy_config::{Agent, Config, ConfigSource, Limits, Loaded};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Switchboard;
use super::client::Editor;
use crate::pool::{self, Host, Pool};
use crate::recorder::{self, Recorder};
use crate::secrets::Secrets;
use crate::session::{Services, Thread};
use crate::transcript::Store;
use crate::wire::{Capacity, Peer, RpcError};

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
    /// Bytes that may still wait, of messages that no thread counts.
    room: Arc<Semaphore>,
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
                room: Arc::new(Semaphore::new(limits.queue_size)),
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

    /// Counts a message as waiting while the result is held. The last of the room takes one of
    /// any size.
    pub fn admit(&self, bytes: usize) -> Result<OwnedSemaphorePermit, RpcError> {
        let bytes = bytes.min(self.room.available_permits()).max(1);
        (self.room.clone().try_acquire_many_owned(bytes as u32))
            .map_err(|_| RpcError::internal("Too much is already waiting (`limits.queue_size`)"))
    }

    /// Held while a thread is opened, renamed, closed or deleted, so that these take turns.
    pub fn door(&self, id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut doors = self.doors.lock();
        doors.retain(|_, door| Arc::strong_count(door) > 1);
        doors.entry(id.to_owned()).or_default().clone()
    }
}

/// Some requests name no agent, and mean one only where there is no other.
pub fn only_agent(config: &Config) -> Option<&Arc<Agent>> {
    config.agents.values().next().filter(|_| config.agents.len() == 1)
}
