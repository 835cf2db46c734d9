//! A large write that runs on another thread while the relay goes on.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use bytes::Bytes;

use crate::transcript::disk::{Appender, Lock};

pub struct Overlapped {
    pub size: u64,
    bytes: Weak<Vec<Bytes>>,
    thread: JoinHandle<Option<Arc<Vec<Bytes>>>>,
}

impl Overlapped {
    /// `permit` is given up as soon as the bytes are.
    pub fn start(file: Arc<dyn Appender>, bytes: Vec<Bytes>, permit: Lock) -> Option<Self> {
        let (size, owned) = (bytes.iter().map(|part| part.len() as u64).sum(), Arc::new(bytes));
        let bytes = Arc::downgrade(&owned);
        let write = move || {
            let _permit = permit;
            owned.iter().any(|part| file.write(part).is_err()).then_some(owned)
        };
        let thread = thread::Builder::new().name("journal".into()).spawn(write).ok()?;
        Some(Self { size, bytes, thread })
    }

    /// The bytes, unless they are in the file by now.
    pub fn unwritten(&self) -> Option<Vec<u8>> {
        self.bytes.upgrade().map(|parts| parts.concat())
    }

    /// Waits, and returns the bytes if they could not all be written.
    pub fn finish(self) -> Option<Vec<u8>> {
        self.thread.join().expect("writing does not panic").map(|parts| parts.concat())
    }
}
