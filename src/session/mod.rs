//! A thread: puts its turns in order, and joins what its legs, its journal and the editor do.

mod attempt;
mod cancel;
mod children;
mod commands;
mod conclusion;
mod errors;
mod failover;
mod feed;
mod inlet;
mod legs;
mod lifecycle;
mod passing;
mod prepare;
mod project_files;
mod requests;
mod sending;
mod settings;
mod setup;
mod shown;
mod timers;
mod turn;
mod updates;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use indexmap::IndexMap;
use parking_lot::{Mutex, MutexGuard};
use proxy_config::{Limits, Mode};
use tokio::sync::Notify;

pub use self::children::thread_of;
pub use self::errors::store_error;
use self::feed::{Feed, Sink};
pub use self::lifecycle::clean_title;
pub use self::setup::Setup;
use self::shown::Shown;
use self::timers::{Alarm, Timers};
use self::turn::{Prompt, Running};
use crate::leg::Leg;
use crate::normalize::Out;
use crate::pool::Pool;
use crate::route::Menu;
use crate::secrets::Secrets;
use crate::wire::json::Object;
use crate::wire::{Peer, RpcError};

/// What a thread needs to know about the editor.
pub trait Client: Send + Sync {
    fn view(&self, cwd: &Path) -> Box<dyn View>;

    /// Fails, as the editor would, for a method or kind of update that it did not advertise.
    fn serves(&self, method: &str, params: &Object) -> Result<(), RpcError>;

    /// The nearest stop reason that the editor can parse.
    fn stop_reason(&self, reason: &str) -> &'static str;

    fn takes_boolean_options(&self) -> bool;

    /// Whether it sets its saved choices on a thread that it has just reopened.
    fn replays_choices(&self) -> bool;

    /// Whether it shows the user an error's `data` as raw JSON.
    fn prints_error_data(&self) -> bool;
}

/// Fits one session's output to the editor.
pub trait View: Send {
    fn update<'a>(&mut self, update: &Object<'a>, out: &mut Out<'a>);
    fn permission(&mut self, params: &Object, out: &mut Out) -> String;
    fn permission_answered(&mut self, id: &str, out: &mut Out);
    fn terminal_created(&mut self, id: &str);
}

/// What all threads of one connection share.
pub struct Services {
    pub editor: Arc<Peer>,
    pub client: Box<dyn Client>,
    pub pool: Arc<Pool>,
    pub secrets: Secrets,
}

/// The procedures that wait are its methods; the steps between the waits are [`State`]'s.
pub struct Thread {
    pub id: String,
    services: Arc<Services>,
    menu: Arc<Menu>,
    state: Mutex<State>,
    turns_ended: Notify,
}

struct State {
    thread: Weak<Thread>,
    services: Arc<Services>,
    menu: Arc<Menu>,
    /// The editor's parameters for the session. They hold secrets, so they stay in memory.
    setup: String,
    /// The cwd, then the additional directories.
    roots: Vec<PathBuf>,
    /// The id of the selected mode.
    mode: String,
    /// The mode of the latest attempt.
    last_mode: Option<String>,
    /// That mode was only asked, and not the selected one.
    last_was_aside: bool,
    legs: IndexMap<String, Leg>,
    numbers_given: u32,
    /// The thread's own session, then those of its subagents.
    feeds: Vec<Feed>,
    sink: Sink,
    shown: Shown,
    queue: VecDeque<Prompt>,
    prompted: Alarm,
    turn: Option<Running>,
    /// The bytes of the editor's messages that wait for a turn or for an agent.
    waiting_bytes: usize,
    /// The turns that this editor has been shown.
    turns_seen: usize,
    last_turn_was_empty: bool,
    closed: bool,
    timers: Timers,
    /// Work that may call back into the thread, and so must wait for the lock's release.
    deferred: Vec<Box<dyn FnOnce() + Send>>,
}

impl Thread {
    fn with<T>(&self, step: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = step(&mut state);
        if !state.deferred.is_empty() {
            Self::run_deferred(state);
        }
        result
    }

    #[cold]
    fn run_deferred(mut state: MutexGuard<State>) {
        let deferred = std::mem::take(&mut state.deferred);
        drop(state);
        deferred.into_iter().for_each(|work| work());
    }

    fn limits(&self) -> &Limits {
        &self.menu.config.limits
    }

    fn mode(&self, id: &str) -> &Mode {
        &self.menu.config.modes[id]
    }

    fn selected_mode(&self) -> &Mode {
        self.with(|state| self.mode(&state.mode))
    }
}
