//! A large write that runs on another thread while the relay goes on.

use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use super::disk::{Appender, Lock};

pub struct Overlapped {
    pub size: u64,
    bytes: Weak<Vec<u8>>,
    thread: JoinHandle<Option<Arc<Vec<u8>>>>,
}

impl Overlapped {
    /// `permit` is given up as soon as the bytes are.
    pub fn start(file: Arc<dyn Appender>, bytes: Vec<u8>, permit: Lock) -> Option<Self> {
        let (size, owned) = (bytes.len() as u64, Arc::new(bytes));
        let bytes = Arc::downgrade(&owned);
        let write = move || {
            let _permit = permit;
            file.write(&owned).is_err().then_some(owned)
        };
        let thread = thread::Builder::new().name("journal".into()).spawn(write).ok()?;
        Some(Self { size, bytes, thread })
    }

    /// The bytes, unless they are in the file by now.
    pub fn unwritten(&self) -> Option<Arc<Vec<u8>>> {
        self.bytes.upgrade()
    }

    /// Waits, and returns the bytes if they could not all be written.
    pub fn finish(self) -> Option<Vec<u8>> {
        self.thread.join().expect("writing does not panic").map(Arc::unwrap_or_clone)
    }
}
