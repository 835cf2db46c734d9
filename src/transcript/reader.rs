//! Reads a journal one line at a time.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::sync::Arc;

use super::disk::Disk;
use crate::wire::json::Object;

/// A journal as it was at one moment, including what had not been written yet.
pub struct Snapshot {
    pub disk: Arc<dyn Disk>,
    pub name: String,
    pub written: u64,
    pub pending: Vec<u8>,
}

impl Snapshot {
    pub fn lines(self) -> Lines {
        let file = match self.written {
            0 => Box::new(io::empty()),
            _ => self.disk.read(&self.name).unwrap_or_else(|error| Box::new(Failing(Some(error)))),
        };
        Lines::new(file.take(self.written).chain(&b"\n"[..]).chain(Cursor::new(self.pending)))
    }
}

/// Lets an iterator report that its file would not open.
struct Failing(Option<io::Error>);

impl Read for Failing {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

pub struct Lines {
    source: BufReader<Box<dyn Read + Send>>,
    line: Vec<u8>,
    /// The bytes read so far, without a torn last line.
    pub intact: u64,
    /// The last line is whole, but lacks its line break.
    pub unterminated: bool,
}

impl Lines {
    pub fn new(source: impl Read + Send + 'static) -> Self {
        let source = BufReader::with_capacity(32 * 1024, Box::new(source) as Box<_>);
        Self { source, line: Vec::new(), intact: 0, unterminated: false }
    }

    /// Once they have ended: whether a last line was left out because it is not whole.
    pub fn is_torn(&self) -> bool {
        !self.line.is_empty()
    }

    /// The next line, which is empty if it is not text.
    pub fn next(&mut self) -> io::Result<Option<&str>> {
        self.line.clear();
        let length = self.source.read_until(b'\n', &mut self.line)?;
        let line = str::from_utf8(&self.line).unwrap_or_default().trim_start_matches('\u{feff}');
        if !self.line.ends_with(b"\n") {
            if Object::parse(line).is_none() {
                return Ok(None);
            }
            self.unterminated = true;
        }
        self.intact += length as u64;
        Ok(Some(line))
    }
}
