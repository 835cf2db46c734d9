//! Splits a byte stream into lines of bounded length.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

const READ_SIZE: usize = 64 << 10;
/// How much of each end of an overlong line is kept, to tell whose it was.
const END_SIZE: usize = 1024;

pub enum Line {
    Whole(Bytes),
    TooLong { head: Vec<u8>, tail: Vec<u8> },
}

pub struct Lines {
    buffer: BytesMut,
    /// How much of the buffer is known to hold no newline.
    searched: usize,
    /// The start of the overlong line that is being skipped.
    skipping: Option<Vec<u8>>,
    max: usize,
    /// The length of the last large line.
    last_large: usize,
}

impl Lines {
    pub fn new(max: usize) -> Self {
        Self { buffer: BytesMut::new(), searched: 0, skipping: None, max, last_large: 0 }
    }

    /// Reads once; `false` at the end of the stream, where a last line needs no newline.
    pub async fn fill(&mut self, input: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        // An empty buffer starts over, in memory that is still cached.
        if self.buffer.is_empty() || self.buffer.capacity() - self.buffer.len() < READ_SIZE / 4 {
            // Large lines come in runs, and growing to their size step by step would copy them.
            let expected = if self.buffer.len() > READ_SIZE { self.last_large } else { 0 };
            self.buffer.reserve(expected.saturating_sub(self.buffer.len()) + READ_SIZE);
        }
        let more = input.read_buf(&mut self.buffer).await? > 0;
        if !more {
            self.buffer.extend_from_slice(b"\n");
        }
        Ok(more)
    }

    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }

    /// Whether a line has ended in what has been read.
    pub fn has_line(&mut self) -> bool {
        match self.buffer.get(self.searched) {
            None => return false,
            Some(b'\n') => return true,
            Some(_) => {}
        }
        let found = memchr::memchr(b'\n', &self.buffer[self.searched..]);
        self.searched = found.map_or(self.buffer.len(), |found| self.searched + found);
        found.is_some()
    }

    pub fn next(&mut self) -> Option<Line> {
        if !self.has_line() {
            if self.skipping.is_some() || self.buffer.len() > self.max {
                self.skipping.get_or_insert_with(|| head(&self.buffer));
                self.buffer.advance(self.buffer.len().saturating_sub(END_SIZE));
            }
            self.searched = self.buffer.len();
            return None;
        }
        let line = self.buffer.split_to(std::mem::take(&mut self.searched));
        self.buffer.advance(1);
        if line.len() > READ_SIZE || self.skipping.is_some() {
            // The line takes its memory with it, so that one large message costs nothing afterwards.
            self.buffer = BytesMut::from(&self.buffer[..]);
            self.last_large = line.len();
        }
        if self.skipping.is_none() && line.len() <= self.max {
            return Some(Line::Whole(line.freeze()));
        }
        let head = self.skipping.take().unwrap_or_else(|| head(&line));
        Some(Line::TooLong { head, tail: line[line.len().saturating_sub(END_SIZE)..].to_vec() })
    }
}

fn head(line: &[u8]) -> Vec<u8> {
    line[..line.len().min(END_SIZE)].to_vec()
}
