//! The few file operations that the store needs, on a real folder or in memory.

mod folder;
mod memory;

use std::io::{self, Read};

use jiff::Timestamp;

pub use folder::Folder;
pub use memory::Memory;

/// Names are relative to the store, with `/` after a subfolder. Subfolders are made on demand.
pub trait Disk: Send + Sync {
    fn read(&self, name: &str) -> io::Result<Box<dyn Read + Send>>;
    fn append(&self, name: &str, create: bool) -> io::Result<Box<dyn Appender>>;
    /// `None` if someone else holds the lock.
    fn try_lock(&self, name: &str) -> io::Result<Option<Lock>>;
    /// Succeeds if there is no such file.
    fn remove(&self, name: &str) -> io::Result<()>;
    fn exists(&self, name: &str) -> bool;
    fn sync(&self, name: &str) -> io::Result<()>;
    fn names(&self, subfolder: &str) -> io::Result<Vec<String>>;
    /// The wanted files at the top of the store.
    fn files(&self, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<FileInfo>>;
    fn now(&self) -> Timestamp;
    /// Does work that nobody waits for, and that may be skipped.
    fn later(&self, job: Job);
    /// Leave to write on another thread. One at a time is given, which bounds the copies in memory.
    fn try_overlap(&self) -> Option<Lock>;
    /// Where the store is, for messages.
    fn place(&self) -> String;
}

pub trait Appender: Send + Sync {
    fn write(&self, bytes: &[u8]) -> io::Result<()>;
    fn size(&self) -> io::Result<u64>;
    fn truncate(&self, size: u64) -> io::Result<()>;
}

/// Held until dropped, or until the process dies.
pub type Lock = Box<dyn Send + Sync>;
pub type Job = Box<dyn FnOnce() + Send>;

pub struct FileInfo {
    pub name: String,
    pub size: u64,
    pub modified: Timestamp,
}
