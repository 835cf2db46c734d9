//! The folder of threads, which any number of processes share.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::disk::{Disk, Folder, Lock, Memory};
use super::record::VERSION;
use super::{Journal, Page, Summary, listing, sweep};

const JOURNAL_SUFFIX: &str = ".jsonl";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no such thread; it may have been deleted")]
    NotFound,
    #[error(
        "a newer acp-switchboard wrote this thread (journal version {found}, and this one reads \
         up to {VERSION}); update to open it"
    )]
    NewerVersion { found: u64 },
    #[error("this thread is running a turn in another window or editor; try again when it ends")]
    Busy,
    #[error("the cursor is not one that a listing returned")]
    BadCursor,
    #[error("cannot use the thread store: {0}")]
    Io(io::Error),
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::NotFound } else { Self::Io(error) }
    }
}

#[derive(Clone)]
pub struct Store {
    disk: Arc<dyn Disk>,
    pub(super) memory: Option<Memory>,
}

impl Store {
    /// Touches nothing until a thread is read or written.
    pub fn open(dir: PathBuf) -> Self {
        Self { disk: Arc::new(Folder::new(dir)), memory: None }
    }

    /// A store on a simulated disk, which its clones share.
    pub fn in_memory() -> Self {
        let memory = Memory::default();
        Self { disk: Arc::new(memory.clone()), memory: Some(memory) }
    }

    /// Lets a simulated disk take only this many more bytes, or with `None` any number.
    pub fn set_free_space(&self, bytes: Option<usize>) {
        self.memory.as_ref().expect("only for a store in memory").set_free_space(bytes);
    }

    /// A new thread, which its first flush writes. The id is letters, digits, `-` and `_`.
    pub fn create(&self, id: &str, cwd: &Path) -> Journal {
        Journal::create(self.files(id).expect("minted ids are plain names"), cwd)
    }

    pub fn load(&self, id: &str) -> Result<Journal, StoreError> {
        Journal::load(self.files(id).ok_or(StoreError::NotFound)?)
    }

    /// One page of the threads that have a prompt, newest first.
    pub fn list(&self, cwd: Option<&Path>, cursor: Option<&str>) -> Result<Page, StoreError> {
        listing::page(&self.disk, cwd, cursor)
    }

    /// Every thread that has a prompt, newest first, each read when it is reached.
    pub fn threads(&self, cwd: Option<&Path>) -> Result<impl Iterator<Item = Summary>, StoreError> {
        listing::threads(&self.disk, cwd, None)
    }

    /// The ids that start with `prefix`, sorted, including those of threads that are not listed.
    pub fn ids(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let names = self.disk.names("")?;
        let ids = names.iter().filter_map(|name| ThreadFiles::id_of(name));
        let mut ids: Vec<_> = ids.filter(|id| id.starts_with(prefix)).map(String::from).collect();
        ids.sort_unstable();
        Ok(ids)
    }

    /// `Busy` while anyone holds the thread's lease, a `Journal` of this process included.
    pub fn delete(&self, id: &str) -> Result<(), StoreError> {
        let Some(files) = self.files(id).filter(|files| self.disk.exists(&files.journal())) else {
            return Ok(());
        };
        let _lock = files.lock()?;
        Ok(files.remove()?)
    }

    /// At most once a day, removes threads older than `age` in which the user said nothing.
    pub fn sweep(&self, age: Duration) -> Result<(), StoreError> {
        sweep::sweep(&self.disk, age)
    }

    fn files(&self, id: &str) -> Option<ThreadFiles> {
        is_plain(id).then(|| ThreadFiles { disk: self.disk.clone(), id: id.into() })
    }
}

/// Ids come from outside and become file names.
fn is_plain(id: &str) -> bool {
    (1..=128).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

#[derive(Clone)]
pub(super) struct ThreadFiles {
    pub disk: Arc<dyn Disk>,
    pub id: String,
}

impl ThreadFiles {
    pub fn id_of(journal: &str) -> Option<&str> {
        journal.strip_suffix(JOURNAL_SUFFIX).filter(|id| is_plain(id))
    }

    pub fn of_journal(disk: &Arc<dyn Disk>, journal: &str) -> Option<Self> {
        Some(Self { disk: disk.clone(), id: Self::id_of(journal)?.into() })
    }

    pub fn journal(&self) -> String {
        format!("{}{JOURNAL_SUFFIX}", self.id)
    }

    /// Locks a file of its own, because on Windows a lock on the journal would stop its readers.
    pub fn lock(&self) -> Result<Lock, StoreError> {
        self.disk.try_lock(&self.lock_name()).map_err(StoreError::Io)?.ok_or(StoreError::Busy)
    }

    /// The caller holds the lock.
    pub fn remove(&self) -> io::Result<()> {
        self.disk.remove(&self.journal())?;
        listing::forget(self)?;
        self.remove_lock()
    }

    pub fn remove_lock(&self) -> io::Result<()> {
        self.disk.remove(&self.lock_name())
    }

    fn lock_name(&self) -> String {
        format!("locks/{}", self.id)
    }
}
