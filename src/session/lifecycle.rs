//! Opening, reopening, naming and closing a thread.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use super::feed::{Carrier, Feed, ROOT, Sink};
use super::timers::Timers;
use super::{Services, Setup, State, Thread};
use crate::leg::{Leg, Link};
use crate::normalize::id_digest;
use crate::timer::timeout;
use crate::transcript::{Journal, Record, Replayed, text};
use crate::wire::json::{self, Object};
use crate::wire::{Responder, RpcError};

const TITLE_CHARS: usize = 200;
/// A replay lets the writer go first after this many updates.
const REPLAY_BATCH: usize = 64;
/// Kinds of update that are no part of a session's history.
const LIVE_ONLY: [&str; 2] = ["notice", "prompt_suggestions_update"];

impl Thread {
    /// The editor hears nothing of it until [`Self::start`] or [`Self::reopen`].
    pub fn new(
        id: &str,
        mut journal: Journal,
        setup: Setup,
        services: &Arc<Services>,
    ) -> Arc<Self> {
        let menu = Arc::new(setup.menu);
        let mut feed = Feed::new(id, &setup.roots[0], services, &menu.config.limits);
        journal
            .take_tool_ids(id_digest)
            .into_iter()
            .for_each(|digest| feed.assembler.reserve(digest));
        let stored = journal.state().mode.clone();
        let mode =
            stored.as_ref().and_then(|id| menu.get(id)).unwrap_or(menu.default_mode()).id.clone();
        if stored.as_ref() != Some(&mode) {
            journal.append(Record::Mode { id: &mode });
        }
        for root in &setup.roots {
            if !journal.state().folders().contains(root) {
                journal.append(Record::Folder { path: &root.to_string_lossy() });
            }
        }
        let thread = Arc::new_cyclic(|thread| Self {
            id: id.to_owned(),
            services: services.clone(),
            menu: menu.clone(),
            turns_ended: tokio::sync::Notify::new(),
            state: Mutex::new(State {
                thread: thread.clone(),
                services: services.clone(),
                menu: menu.clone(),
                setup: setup.params,
                roots: setup.roots,
                mode: mode.clone(),
                last_mode: None,
                last_was_aside: false,
                legs: Default::default(),
                numbers_given: 0,
                feeds: vec![feed],
                turns_seen: journal.state().turns,
                sink: Sink { journal, editor: services.editor.clone(), held: Some(Vec::new()) },
                shown: Default::default(),
                queue: Default::default(),
                prompted: Default::default(),
                turn: None,
                waiting_bytes: 0,
                last_turn_was_empty: false,
                closed: false,
                timers: Timers::start(thread.clone()),
                deferred: Vec::new(),
            }),
        });
        if let Some(gone) = stored.filter(|stored| *stored != mode) {
            let now = menu.label(menu.default_mode());
            thread.notice(&format!(
                "The mode `{gone}` is not offered here, so your next prompt goes to {now}."
            ));
        }
        thread
    }

    pub fn notice(&self, line: &str) {
        self.with(|state| state.notice(line));
    }

    /// Starts the default agent. With `patience` that is waited for, but with a selector a
    /// failure is no error: the user can choose another agent.
    pub async fn wait_for_agent(
        self: &Arc<Self>,
        patience: Option<Duration>,
    ) -> Result<(), RpcError> {
        let warming = self.warm();
        let Some(patience) = patience else { return Ok(()) };
        match timeout(patience, warming).await {
            Ok(Err(trouble)) if !self.menu.has_selector() => self.with(|state| {
                let leg = state.selected_leg();
                Err(state.explain(&[state.failed_from(leg, &trouble)]))
            }),
            _ => Ok(()),
        }
    }

    /// Answers `session/new`.
    pub fn start(self: &Arc<Self>, responder: Responder) {
        self.introduce(responder, Some(&json::encode(&self.id)));
    }

    /// Answers `session/load`, or without `replay` `session/resume`. Waits for no agent.
    pub async fn reopen(self: &Arc<Self>, replay: bool, responder: Responder) {
        let (history, held, is_live) = self.with(|state| {
            // What is held is in the journal too.
            let held = state.sink.held.take().map(|held| if replay { Vec::new() } else { held });
            (replay.then(|| state.sink.journal.replay()), held, state.turn.is_some())
        });
        for (index, replayed) in history.into_iter().flatten().enumerate() {
            match replayed {
                Ok(replayed) => self.with(|state| state.replay(&replayed)),
                Err(error) => {
                    self.notice(&format!("The rest of this thread could not be read: {error}"));
                    break;
                }
            }
            // The updates of a turn that is running must not slip into the history.
            if !is_live && (index % REPLAY_BATCH == 0 || !self.services.editor.has_room()) {
                tokio::task::yield_now().await;
                self.services.editor.room().await;
            }
        }
        self.with(|state| state.sink.held = held);
        self.introduce(responder, None);
        drop(self.warm());
        self.with(|state| {
            if let Some(title) = state.sink.journal.state().title.clone() {
                state.show_title(&title);
            }
            state.show_children();
            if self.services.client.replays_choices() {
                let until = Instant::now() + self.limits().reopen_replay;
                state.shown.replay = Some((until, Vec::new()));
            }
        });
    }

    fn introduce(self: &Arc<Self>, responder: Responder, session_id: Option<&str>) {
        self.with(|state| {
            state.save();
            responder.ok(&state.introduction(session_id));
            if let Some(held) = state.sink.held.take() {
                held.iter().for_each(|line| state.sink.send(&[line]));
                // Prompts have waited for the response that opens the thread.
                self.start_turns(state.prompted.0.clone());
            }
            state.show_commands();
            state.plan_command_repeats();
            state.touch();
        });
    }

    /// Whether the thread can stay as it is for an editor that opens it again with `setup`.
    /// If so, its cards are forgotten, as the editor's are.
    pub fn try_reuse(&self, setup: &Setup) -> Result<bool, RpcError> {
        self.with(|state| {
            let is_same = setup.is_same(&state.setup);
            if state.turn.is_some() && !is_same {
                return Err(RpcError::internal(
                    "This thread is running a turn; stop it before opening it with other folders \
                     or servers",
                ));
            }
            let is_reusable =
                is_same && (state.turn.is_some() || state.is_up_to_date() || state.is_unsaved());
            if is_reusable {
                state
                    .feeds
                    .iter_mut()
                    .for_each(|feed| feed.view = self.services.client.view(&state.roots[0]));
            }
            Ok(is_reusable)
        })
    }

    pub fn set_title(&self, title: &str) {
        self.with(|state| {
            state.sink.journal.append(Record::Title { text: title, by_user: true });
            state.save();
            state.show_title(title);
            state.touch();
        });
    }

    /// Ends its turns as cancelled, frees its legs and gives up the journal.
    pub async fn close(&self) {
        self.cancel(&self.id, None);
        loop {
            let ended = self.turns_ended.notified();
            if self.with(|state| state.turn.is_none() && state.queue.is_empty()) {
                break;
            }
            ended.await;
        }
        self.with(|state| {
            state.legs.values().filter_map(Leg::ready).for_each(Link::stop_unclosable_work);
        });
        self.abort();
    }

    /// Takes back [`Self::close`] if the disk lacks some of the conversation, which would be lost.
    pub fn keep_if_unsaved(&self) -> bool {
        self.with(|state| {
            state.closed = !state.is_unsaved();
            !state.closed
        })
    }

    /// Closes it without waiting for its turn.
    pub fn abort(&self) {
        self.with(|state| {
            state.closed = true;
            (0..state.legs.len()).for_each(|leg| state.release(leg));
            state.sink.journal.settle();
        });
    }

    /// The agent of the selected mode, and the folder that it runs in.
    pub fn place(&self) -> (Arc<proxy_config::Agent>, PathBuf) {
        let agent = self.menu.config.agents[&self.selected_mode().agent].clone();
        (agent, self.with(|state| state.roots[0].clone()))
    }
}

impl State {
    fn replay(&mut self, Replayed { child, update }: &Replayed) {
        let update = Object::parse(update).unwrap_or_default();
        let kind = update.str("sessionUpdate").unwrap_or_default();
        // An editor that is not told of a subagent has nowhere to put its updates.
        let is_unannounced =
            child.is_some() && self.services.client.serves("subagent_update", &update).is_err();
        if is_unannounced || LIVE_ONLY.contains(&&*kind) {
            return;
        }
        if child.is_none() {
            self.shown.note_plan(&kind, &update);
        }
        let feed = child.as_ref().map_or(ROOT, |child| self.feed_named(child));
        self.show(feed, &update, Carrier::default());
    }

    /// Whether no other switchboard has added turns.
    fn is_up_to_date(&mut self) -> bool {
        let is_unchanged =
            matches!(self.sink.journal.lease(), Ok(crate::transcript::Lease::Unchanged));
        self.sink.journal.settle();
        is_unchanged
    }

    /// Whether a journal that has just been flushed still holds part of a conversation.
    fn is_unsaved(&self) -> bool {
        self.sink.journal.is_dirty() && self.sink.journal.state().turns > 0
    }

    fn show_title(&mut self, title: &str) {
        self.show_text(
            &json!({"sessionUpdate": "session_info_update", "title": title}).to_string(),
        );
    }
}

/// One line of bounded length: some agents take a whole prompt for a title.
pub fn clean_title(title: &str) -> String {
    text::headline(title, TITLE_CHARS)
}
