use std::fs::{self, DirEntry, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::thread;

use jiff::Timestamp;
use tokio::sync::Semaphore;

use super::{Appender, Disk, FileInfo, Job, Lock};
use crate::private;

const QUEUED_JOBS: usize = 1024;

pub struct Folder {
    root: PathBuf,
    jobs: OnceLock<mpsc::SyncSender<Job>>,
    overlap: Arc<Semaphore>,
}

impl Folder {
    pub fn new(root: PathBuf) -> Self {
        Self { root, jobs: OnceLock::new(), overlap: Semaphore::new(1).into() }
    }

    /// Not in append mode, in which Windows refuses to truncate. The lease keeps writers apart.
    fn open_private(&self, name: &str, create: bool) -> io::Result<File> {
        let path = self.root.join(name);
        let mut file = private::file();
        file.write(true).create(create).truncate(false);
        match file.open(&path) {
            Err(error) if create && error.kind() == ErrorKind::NotFound => {
                private::create_folder(path.parent().unwrap_or(&self.root))?;
                file.open(&path)
            }
            opened => opened,
        }
    }

    fn scan<T>(
        &self,
        subfolder: &str,
        pick: impl Fn(String, &DirEntry) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let entries = match fs::read_dir(self.root.join(subfolder)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let picked = |entry: DirEntry| pick(entry.file_name().into_string().ok()?, &entry);
        entries.filter_map(|entry| entry.map(picked).transpose()).collect()
    }
}

impl Disk for Folder {
    fn read(&self, name: &str) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(File::open(self.root.join(name))?))
    }

    fn append(&self, name: &str, create: bool) -> io::Result<Box<dyn Appender>> {
        let mut file = self.open_private(name, create)?;
        file.seek(SeekFrom::End(0))?;
        Ok(Box::new(file))
    }

    fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let file = self.open_private(name, true)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Box::new(Locked(file)))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.root.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    fn exists(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn sync(&self, name: &str) -> io::Result<()> {
        self.open_private(name, false)?.sync_data()?;
        #[cfg(unix)]
        File::open(&self.root)?.sync_all()?;
        Ok(())
    }

    fn names(&self, subfolder: &str) -> io::Result<Vec<String>> {
        self.scan(subfolder, |name, _| Some(name))
    }

    fn files(&self, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<FileInfo>> {
        self.scan("", |name, entry| {
            // A file may be deleted between the two calls.
            let metadata = wanted(&name).then(|| entry.metadata())?.ok()?;
            let modified = metadata.modified().ok()?.try_into().ok()?;
            Some(FileInfo { name, size: metadata.len(), modified })
        })
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn later(&self, job: Job) {
        let jobs = self.jobs.get_or_init(|| {
            let (sender, jobs) = mpsc::sync_channel::<Job>(QUEUED_JOBS);
            let work = move || jobs.into_iter().for_each(|job| job());
            if let Err(error) = thread::Builder::new().name("store".into()).spawn(work) {
                tracing::warn!("threads will not be synced to disk: {error}");
            }
            sender
        });
        let _ = jobs.try_send(job);
    }

    fn try_overlap(&self) -> Option<Lock> {
        Some(Box::new(self.overlap.clone().try_acquire_owned().ok()?))
    }

    fn place(&self) -> String {
        self.root.display().to_string()
    }
}

impl Appender for File {
    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = self;
        file.write_all(bytes)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut file = self;
        file.seek(SeekFrom::Start(size))?;
        file.set_len(size)
    }
}

struct Locked(File);

impl Drop for Locked {
    /// Closing is not enough: a child that is being spawned shares the descriptor until its exec.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
