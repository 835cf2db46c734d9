//! Gets a journal's lines into its file: all of a write or none, and only under the lock.

use std::io::{self, Cursor, ErrorKind};
use std::sync::Arc;

use bytes::Bytes;

use super::overlap::Overlapped;
use super::{BUFFER, Journal};
use crate::transcript::disk::{Appender, Lock};
use crate::transcript::reader::Lines;
use crate::transcript::state::ToolIds;
use crate::transcript::{State, StoreError};
use crate::wire::Buffer;

/// From this length, starting another thread to write a value is quicker than writing it.
const OVERLAPPED: usize = 1 << 20;

pub struct Held {
    file: Arc<dyn Appender>,
    _lock: Lock,
}

impl Journal {
    /// Writes a line with a long `value` from where that lies. `false` if the value is short, or
    /// has to wait in memory after all.
    #[inline]
    pub(super) fn write_long(
        &mut self,
        start: &str,
        value: &str,
        write_end: impl FnOnce(&mut Vec<u8>),
        buffer: Buffer,
    ) -> bool {
        if value.len() < BUFFER || memchr::memchr(b'\n', value.as_bytes()).is_some() {
            return false;
        }
        let mut end = Vec::new();
        write_end(&mut end);
        let shared = buffer.share(value).filter(|value| value.len() >= OVERLAPPED);
        match shared.and_then(|value| self.overlap(start, value, &end)) {
            Some(()) => true,
            None => self.write(&[start.as_bytes(), value.as_bytes(), &end]),
        }
    }

    /// Starts to write what is pending and then one more line on another thread.
    fn overlap(&mut self, start: &str, value: Bytes, end: &[u8]) -> Option<()> {
        self.finish_overlapped();
        let ready = !self.failing && !self.unterminated && self.pending.bytes().len() < BUFFER;
        let file = self.held.as_ref().filter(|_| ready)?.file.clone();
        let permit = self.files.disk.try_overlap()?;
        let start = [self.pending.bytes(), start.as_bytes()].concat();
        let bytes = vec![start.into(), value, Bytes::copy_from_slice(end)];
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
    pub(super) fn write(&mut self, more: &[&[u8]]) -> bool {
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
    pub(super) fn hold(&mut self) -> Result<(), StoreError> {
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
    #[cold]
    pub(super) fn read(&mut self) -> Result<(), StoreError> {
        let (mut state, mut tool_ids) = (State::default(), ToolIds::default());
        let mut file = Lines::new(self.files.disk.read(&self.files.journal())?);
        state.read(&mut file, Some(&mut tool_ids))?;
        let mut pending = Lines::new(Cursor::new(self.pending.bytes().to_vec()));
        state.read(&mut pending, Some(&mut tool_ids))?;
        (self.state, self.tool_ids) = (state, tool_ids);
        (self.written, self.unterminated) = (file.intact, file.unterminated);
        Ok(())
    }

    #[cold]
    pub(super) fn report(&mut self, error: &StoreError) {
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
