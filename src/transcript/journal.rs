//! One thread's append-only file, and the lease that keeps its writers apart.

use std::io::{self, Cursor, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use serde_json::json;

use super::disk::{Appender, Lock};
use super::listing::Card;
use super::overlap::Overlapped;
use super::pending::Pending;
use super::reader::{Lines, Snapshot};
use super::record::{self, Origin, Record, UPDATE_START};
use super::state::ToolIds;
use super::store::ThreadFiles;
use super::{Missed, Replay, State, StoreError, Turns};
use crate::wire::Message;
use crate::wire::json::Object;

/// Appending flushes by itself past this. A longer update is written from where it lies.
const BUFFER: usize = 16 * 1024;
/// From this length, copying an update for another thread to write is quicker than writing it.
const OVERLAPPED_UPDATE: usize = 1024 * 1024;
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

struct Held {
    file: Arc<dyn Appender>,
    _lock: Lock,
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
        let timed = matches!(record, Record::Prompt { .. });
        let at = if timed { self.files.disk.now() } else { self.state.active_at };
        self.state.apply(&record, at);
        record.write(self.pending.lines(), at);
        self.flush_if_full();
    }

    /// Records a normalized update: an agent's, or with `None` the switchboard's own.
    pub fn append_update(&mut self, agent: Option<&str>, update: &Object<'_>) {
        self.append_relayed(agent, None, update, None);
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
        if std::mem::take(&mut self.unsynced) {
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

    /// Records an update of the thread's or of its subagent `child`. A large one that lies in
    /// `envelope` is not copied.
    pub fn append_relayed(
        &mut self,
        agent: Option<&str>,
        child: Option<&str>,
        update: &Object<'_>,
        envelope: Option<&Message>,
    ) {
        let origin = Origin { agent, child };
        let text = update.text().as_bytes();
        if text.len() >= BUFFER && memchr::memchr(b'\n', text).is_none() {
            let mut end = Vec::new();
            origin.write(&mut end);
            let line = [UPDATE_START.as_bytes(), text, &end];
            let shared = || envelope.unwrap_or(&Message::default()).share(update.text());
            if text.len() >= OVERLAPPED_UPDATE && self.overlap(shared(), &end).is_some()
                || self.write(&line)
            {
                return;
            }
        }
        if self.pending.bytes().len() + text.len() > WAITING_UPDATES && self.flush_at > BUFFER {
            return self.drop_update();
        }
        self.pending.push_update(origin, update);
        self.flush_if_full();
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
        let origin = Origin { agent: None, child: None };
        self.pending.push_update(origin, &Object::parse(&notice).unwrap_or_default());
        self.report(&StoreError::Busy);
    }

    fn flush_if_full(&mut self) {
        if self.pending.bytes().len() >= self.flush_at {
            self.flush();
        }
    }

    /// Starts to write what is pending and then `more` on another thread.
    fn overlap(&mut self, update: Bytes, end: &[u8]) -> Option<()> {
        self.finish_overlapped();
        let ready = !self.failing && !self.unterminated && self.pending.bytes().len() < BUFFER;
        let file = self.held.as_ref().filter(|_| ready)?.file.clone();
        let permit = self.files.disk.try_overlap()?;
        let start = [self.pending.bytes(), UPDATE_START.as_bytes()].concat();
        let bytes = vec![start.into(), update, Bytes::copy_from_slice(end)];
        self.overlapped = Some(Overlapped::start(file, bytes, permit)?);
        self.pending.lines().clear();
        Some(())
    }

    /// What failed is pending again, and the next write reports why.
    fn finish_overlapped(&mut self) {
        let Some(overlapped) = self.overlapped.take() else { return };
        let size = overlapped.size;
        match overlapped.finish() {
            None => (self.written, self.unsynced) = (self.written + size, true),
            Some(mut bytes) => {
                bytes.append(self.pending.lines());
                *self.pending.lines() = bytes;
                self.roll_back();
            }
        }
    }

    /// Takes back part of a write. If that fails too, the next `hold` finds a torn line.
    fn roll_back(&mut self) {
        self.held.take_if(|held| held.file.truncate(self.written).is_err());
    }

    /// Writes what is pending and then `more`: all of it, or none.
    fn write(&mut self, more: &[&[u8]]) -> bool {
        self.finish_overlapped();
        let written = self.hold().and_then(|()| self.write_held(more).map_err(StoreError::Io));
        if !self.leased {
            self.held = None;
        }
        match &written {
            Ok(()) | Err(StoreError::NotFound) => {
                self.pending.lines().clear();
                self.pending.lines().shrink_to(2 * BUFFER);
                (self.flush_at, self.dropping, self.failing) = (BUFFER, false, false);
                return true;
            }
            Err(StoreError::Busy) => {}
            Err(error) => self.report(error),
        }
        self.flush_at = self.pending.bytes().len() + BUFFER + 1;
        false
    }

    fn write_held(&mut self, more: &[&[u8]]) -> io::Result<()> {
        let Some(Held { file, .. }) = &self.held else { return Ok(()) };
        let line_break: &[u8] = if self.unterminated { b"\n" } else { b"" };
        let mut size = self.written;
        for part in [line_break, self.pending.bytes()].iter().chain(more) {
            if let Err(error) = file.write(part) {
                self.roll_back();
                return Err(error);
            }
            size += part.len() as u64;
        }
        (self.written, self.unterminated, self.unsynced) = (size, false, true);
        Ok(())
    }

    /// Locks the file, and catches up with whatever happened to it meanwhile.
    fn hold(&mut self) -> Result<(), StoreError> {
        if self.held.is_some() {
            return Ok(());
        }
        if self.deleted {
            return Err(StoreError::NotFound);
        }
        let lock = self.files.lock()?;
        let file = match self.files.disk.append(&self.files.journal(), self.written == 0) {
            Err(error) if error.kind() == ErrorKind::NotFound && self.written > 0 => {
                self.deleted = true;
                self.files.remove_lock()?;
                return Err(StoreError::NotFound);
            }
            opened => opened.map_err(StoreError::Io)?,
        };
        if file.size()? != self.written {
            let known = self.written;
            self.read()?;
            self.extended |= self.written != known;
            // Whatever lies beyond is a line torn by its writer's death.
            file.truncate(self.written)?;
        }
        self.held = Some(Held { file: file.into(), _lock: lock });
        Ok(())
    }

    /// From the start, since what is pending here comes after what others have written.
    fn read(&mut self) -> Result<(), StoreError> {
        let (mut state, mut tool_ids) = (State::default(), ToolIds::default());
        let mut file = Lines::new(self.files.disk.read(&self.files.journal())?);
        state.read(&mut file, Some(&mut tool_ids))?;
        let mut pending = Lines::new(Cursor::new(self.pending.bytes().to_vec()));
        state.read(&mut pending, Some(&mut tool_ids))?;
        (self.state, self.tool_ids) = (state, tool_ids);
        (self.written, self.unterminated) = (file.intact, file.unterminated);
        Ok(())
    }

    fn report(&mut self, error: &StoreError) {
        if std::mem::replace(&mut self.failing, true) {
            return;
        }
        let cause = match error {
            StoreError::Io(error) => error.to_string(),
            other => other.to_string(),
        };
        let place = self.files.disk.place();
        self.problem = Some(format!(
            "This thread cannot be saved in {place}: {cause}. It goes on, and is saved when possible."
        ));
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
