//! What each running switchboard is doing, for `status` to read even if that one hangs.
//!
//! A switchboard keeps `NAME.json` up to date and holds a lock on `NAME.lock`. The lock ends with
//! the process, however that ends.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::private;

/// The least time between two writes. Every turn changes the state twice.
const WRITE_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentStatus {
    pub agent: String,
    #[serde(serialize_with = "lossy")]
    pub cwd: PathBuf,
    pub pid: Option<u32>,
    pub state: State,
    pub threads: usize,
    pub restarts: u32,
    pub last_error: Option<String>,
    pub quota_reset: Option<Timestamp>,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Starting,
    Ready,
    Busy,
    BackingOff,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub pid: u32,
    pub version: String,
    pub started: Timestamp,
    pub editor: Option<String>,
    pub agents: Vec<AgentStatus>,
}

/// Publishes this switchboard's status until the last clone is dropped. The default does not.
#[derive(Clone, Default)]
pub struct Board(Option<Arc<Publisher>>);

struct Publisher {
    snapshot: Arc<Mutex<Snapshot>>,
    changed: mpsc::SyncSender<()>,
    entry: Arc<Mutex<Option<Entry>>>,
}

impl Board {
    pub fn open(dir: PathBuf) -> Self {
        let snapshot = Arc::new(Mutex::new(Snapshot {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            started: Timestamp::now(),
            editor: None,
            agents: Vec::new(),
        }));
        let (changed, changes) = mpsc::sync_channel(1);
        let publisher = Publisher { snapshot: snapshot.clone(), changed, entry: Arc::default() };
        let entry = publisher.entry.clone();
        let keep_up = move || -> io::Result<()> {
            *entry.lock() = Some(Entry::create(&dir)?);
            // Editors kill us, so files are left behind as a rule.
            running(&dir)?;
            loop {
                let snapshot = snapshot.lock().clone();
                if let Some(Err(error)) = entry.lock().as_ref().map(|entry| entry.write(&snapshot))
                {
                    tracing::debug!("the status was not written: {error}");
                }
                std::thread::sleep(WRITE_PAUSE);
                if changes.recv().is_err() {
                    return Ok(());
                }
            }
        };
        let warn = |error| tracing::warn!("`status` will not list this switchboard: {error}");
        let thread = std::thread::Builder::new().name("status".into());
        let _ = thread.spawn(move || keep_up().map_err(warn)).map_err(warn);
        Self(Some(Arc::new(publisher)))
    }

    pub fn set_editor(&self, editor: &str) {
        self.set(|snapshot| &mut snapshot.editor, Some(editor.to_owned()));
    }

    /// Cheap: another thread writes, and only what has changed.
    pub fn publish(&self, agents: Vec<AgentStatus>) {
        self.set(|snapshot| &mut snapshot.agents, agents);
    }

    fn set<T: PartialEq>(&self, field: impl Fn(&mut Snapshot) -> &mut T, value: T) {
        let Some(publisher) = &self.0 else { return };
        let mut snapshot = publisher.snapshot.lock();
        if *field(&mut snapshot) != value {
            *field(&mut snapshot) = value;
            let _ = publisher.changed.try_send(());
        }
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        if let Some(entry) = self.entry.try_lock_for(WRITE_PAUSE).and_then(|mut entry| entry.take())
        {
            remove(&entry.path);
        }
    }
}

struct Entry {
    path: PathBuf,
    _lock: File,
}

impl Entry {
    fn create(dir: &Path) -> io::Result<Self> {
        private::create_folder(dir)?;
        let path = dir.join(format!("{}.lock", uuid::Uuid::new_v4()));
        // It gets its name only once it is locked, or a reader would take it for a dead one.
        let lock = tempfile::NamedTempFile::new_in(dir)?;
        lock.as_file().lock()?;
        Ok(Self { _lock: lock.persist(&path)?, path })
    }

    fn write(&self, snapshot: &Snapshot) -> io::Result<()> {
        let draft = self.path.with_extension("new");
        let mut file = private::file().create(true).write(true).truncate(true).open(&draft)?;
        file.write_all(&serde_json::to_vec(snapshot)?)?;
        fs::rename(draft, self.path.with_extension("json"))
    }
}

fn remove(lock: &Path) {
    for extension in ["json", "new", "lock"] {
        let _ = fs::remove_file(lock.with_extension(extension));
    }
}

/// Every running switchboard, the oldest first. Clears away the files of the others.
pub fn running(dir: &Path) -> io::Result<Vec<Snapshot>> {
    let files = match dir.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        files => files?,
    };
    let mut running: Vec<Snapshot> = Vec::new();
    for path in files.flatten().map(|file| file.path()) {
        if path.extension().is_none_or(|extension| extension != "lock") {
            continue;
        }
        if File::open(&path).is_ok_and(|lock| lock.try_lock_shared().is_ok()) {
            remove(&path);
        } else if let Ok(text) = fs::read(path.with_extension("json")) {
            running.extend(serde_json::from_slice::<Snapshot>(&text).ok());
        }
    }
    running.sort_by_key(|snapshot| snapshot.started);
    Ok(running)
}
