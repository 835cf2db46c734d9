//! One thread's append-only file, and the lease that keeps its writers apart.

mod overlap;
mod pending;
mod writing;

use std::io::ErrorKind;
use std::path::Path;

use serde_json::json;

use self::overlap::Overlapped;
use self::pending::Pending;
use self::writing::Held;
use super::listing::Card;
use super::reader::Snapshot;
use super::record::{self, Origin, PROMPT_START, Record, UPDATE_START};
use super::state::ToolIds;
use super::store::ThreadFiles;
use super::{Missed, Replay, State, StoreError, Turns};
use crate::wire::Buffer;
use crate::wire::json::Object;

/// Appending flushes by itself past this. A longer value is written from where it lies.
const BUFFER: usize = 16 * 1024;
/// While the file cannot be written, updates wait in memory up to this.
const WAITING_UPDATES: usize = 4 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    Unchanged,
    /// Another process has added to the thread, and the state now includes that.
    Extended,
}

pub struct Journal {
    files: ThreadFiles,
    state: State,
    tool_ids: ToolIds,
    pending: Pending,
    /// Comes after `written` and before `pending`.
    overlapped: Option<Overlapped>,
    flush_at: usize,
    /// The bytes of the file that `state` covers.
    written: u64,
    unterminated: bool,
    held: Option<Held>,
    /// The caller asked for the lease, so it is kept until `settle`.
    leased: bool,
    extended: bool,
    unsynced: bool,
    deleted: bool,
    /// A notice already stands in for the updates that are being dropped.
    dropping: bool,
    failing: bool,
    problem: Option<String>,
}

impl Journal {
    fn new(files: ThreadFiles, state: State) -> Self {
        Self {
            files,
            state,
            tool_ids: ToolIds::default(),
            pending: Pending::default(),
            overlapped: None,
            flush_at: BUFFER,
            written: 0,
            unterminated: false,
            held: None,
            leased: false,
            extended: false,
            unsynced: false,
            deleted: false,
            dropping: false,
            failing: false,
            problem: None,
        }
    }

    pub(super) fn create(files: ThreadFiles, cwd: &Path) -> Self {
        let now = files.disk.now();
        let mut journal = Self::new(files, State::new(cwd.into(), now));
        record::write_header(journal.pending.lines(), cwd, now);
        journal
    }

    pub(super) fn load(files: ThreadFiles) -> Result<Self, StoreError> {
        let mut journal = Self::new(files, State::default());
        journal.read()?;
        if journal.written == 0 { Err(StoreError::NotFound) } else { Ok(journal) }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// Digests of the tool call ids found by the load, or by a lease that was `Extended`.
    pub fn take_tool_ids(&mut self, digest: impl Fn(&str) -> u64) -> Vec<u64> {
        std::mem::take(&mut self.tool_ids).iter().map(digest).collect()
    }

    /// Why the thread is not being saved, once for each spell of trouble.
    pub fn take_problem(&mut self) -> Option<String> {
        self.problem.take()
    }

    /// Takes the right to run a turn, without waiting, and keeps it until `settle`.
    ///
    /// Fails with `Busy`, or with `NotFound` if the thread was deleted. A store that cannot be
    /// written does not stop the turn: see `take_problem`.
    pub fn lease(&mut self) -> Result<Lease, StoreError> {
        match self.hold() {
            Err(error @ StoreError::Io(_)) => self.report(&error),
            held => held?,
        }
        self.leased = true;
        Ok(if std::mem::take(&mut self.extended) { Lease::Extended } else { Lease::Unchanged })
    }

    pub fn append(&mut self, record: Record<'_>) {
        self.append_from(record, Buffer::default());
    }

    /// Like [`Self::append`], but a large prompt that lies in `buffer` is not copied.
    pub fn append_from(&mut self, record: Record<'_>, buffer: Buffer) {
        let (mut at, mut is_written) = (self.state.active_at, false);
        if let Record::Prompt { blocks } = record {
            at = self.files.disk.now();
            is_written =
                self.write_long(PROMPT_START, blocks, |end| record::end_prompt(end, at), buffer);
        }
        self.state.apply(&record, at);
        if !is_written {
            record.write(self.pending.lines(), at);
            self.flush_if_full();
        }
    }

    /// Records a normalized update. A large one that lies in `buffer` is not copied.
    pub fn append_update(&mut self, origin: Origin, update: &Object<'_>, buffer: Buffer) {
        let text = update.text();
        if self.write_long(UPDATE_START, text, |end| origin.write(end), buffer) {
            return;
        }
        if self.pending.bytes().len() + text.len() > WAITING_UPDATES && self.flush_at > BUFFER {
            return self.drop_update();
        }
        self.pending.push_update(origin, update);
        self.flush_if_full();
    }

    /// Something waits for `flush`.
    pub fn is_dirty(&self) -> bool {
        !self.pending.bytes().is_empty() || self.overlapped.is_some()
    }

    /// Hands everything to the kernel. What cannot be written now waits for the next call.
    pub fn flush(&mut self) {
        if self.is_dirty() {
            self.write(&[]);
        }
    }

    /// Flushes and gives up the lease. Syncing and the listing follow on another thread.
    pub fn settle(&mut self) {
        self.flush();
        (self.held, self.leased) = (None, false);
        if self.is_dirty() {
            return;
        }
        self.pending = Pending::default();
        // Before the first prompt there is nothing to list, and nothing of the user's to keep.
        if self.state.turns > 0 && std::mem::take(&mut self.unsynced) {
            let (files, card) = (self.files.clone(), Card::new(&self.state, self.written));
            self.files.disk.later(Box::new(move || {
                card.save(&files);
                match files.disk.sync(&files.journal()) {
                    Err(error) if error.kind() != ErrorKind::NotFound => {
                        tracing::warn!("cannot sync thread {}: {error}", files.id);
                    }
                    _ => {}
                }
            }));
        }
    }

    /// The thread so far, as session updates.
    pub fn replay(&self) -> Replay {
        Replay::new(self.snapshot().lines(), self.leased && self.state.in_attempt())
    }

    /// The thread so far, in the neutral model.
    pub fn turns(&self) -> Turns {
        Turns::new(self.snapshot().lines())
    }

    /// What `agent`'s leg has not seen. Ask after the turn's `Prompt` and before the `Attempt`.
    pub fn missed(&self, agent: &str) -> Option<Missed> {
        self.state.has_missed(agent).then(|| Missed::new(self.snapshot(), &self.state, agent))
    }

    #[cold]
    fn snapshot(&self) -> Snapshot {
        let (mut written, mut pending) = (self.written, Vec::new());
        if let Some(overlapped) = &self.overlapped {
            match overlapped.unwritten() {
                Some(bytes) => pending = bytes,
                None => written += overlapped.size,
            }
        }
        pending.extend_from_slice(self.pending.bytes());
        Snapshot { disk: self.files.disk.clone(), name: self.files.journal(), written, pending }
    }

    fn drop_update(&mut self) {
        if std::mem::replace(&mut self.dropping, true) {
            return;
        }
        let notice = json!({
            "sessionUpdate": "tool_call",
            "toolCallId": format!("switchboard-gap-{}", self.files.disk.now().as_microsecond()),
            "title": "Some output from here on could not be saved",
            "status": "completed",
            "_meta": { "switchboard": { "notice": true } },
        });
        let notice = notice.to_string();
        self.pending.push_update(Origin::default(), &Object::parse(&notice).unwrap_or_default());
        // Any other cause of the wait has been reported by the write that met it.
        self.report(&StoreError::Busy);
    }

    fn flush_if_full(&mut self) {
        if self.pending.bytes().len() >= self.flush_at {
            self.flush();
        }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // A thread that never reached the disk may have been deleted since.
        if self.written > 0 || self.overlapped.is_some() {
            self.settle();
        }
    }
}
