use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::{Appender, Disk, FileInfo, Job, Lock};

/// A disk with no threads, and with a clock that ticks once per use.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    files: BTreeMap<String, (Vec<u8>, Timestamp)>,
    locks: BTreeSet<String>,
    clock: Timestamp,
    free: Option<usize>,
    /// Large writes do use a thread, to test that path on a full disk.
    overlaps: bool,
}

impl Memory {
    #[cfg(test)]
    pub fn allow_overlap(&self) {
        self.0.lock().overlaps = true;
    }

    pub fn set_free_space(&self, bytes: Option<usize>) {
        self.0.lock().free = bytes;
    }
}

impl Disk for Memory {
    fn read(&self, name: &str) -> io::Result<Box<dyn Read + Send>> {
        let contents = self.0.lock();
        let (bytes, _) = contents.files.get(name).ok_or(ErrorKind::NotFound)?;
        Ok(Box::new(Cursor::new(bytes.clone())))
    }

    fn append(&self, name: &str, create: bool) -> io::Result<Box<dyn Appender>> {
        if !create && !self.exists(name) {
            return Err(ErrorKind::NotFound.into());
        }
        self.0.lock().files.entry(name.into()).or_default();
        Ok(Box::new(Opened { disk: self.clone(), name: name.into() }))
    }

    fn try_lock(&self, name: &str) -> io::Result<Option<Lock>> {
        let free = self.0.lock().locks.insert(name.into());
        Ok(free.then(|| Box::new(Locked { disk: self.clone(), name: name.into() }) as Lock))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.0.lock().files.remove(name);
        Ok(())
    }

    fn exists(&self, name: &str) -> bool {
        self.0.lock().files.contains_key(name)
    }

    fn sync(&self, _: &str) -> io::Result<()> {
        Ok(())
    }

    fn names(&self, subfolder: &str) -> io::Result<Vec<String>> {
        let inside = |path: &String| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            (folder == subfolder).then(|| name.into())
        };
        Ok(self.0.lock().files.keys().filter_map(inside).collect())
    }

    fn files(&self, wanted: &dyn Fn(&str) -> bool) -> io::Result<Vec<FileInfo>> {
        let contents = self.0.lock();
        let files = contents.files.iter().filter(|(name, _)| !name.contains('/') && wanted(name));
        let infos = files.map(|(name, (bytes, modified))| FileInfo {
            name: name.clone(),
            size: bytes.len() as u64,
            modified: *modified,
        });
        Ok(infos.collect())
    }

    fn now(&self) -> Timestamp {
        let mut contents = self.0.lock();
        contents.clock += SignedDuration::from_millis(1);
        contents.clock
    }

    fn later(&self, job: Job) {
        job();
    }

    fn try_overlap(&self) -> Option<Lock> {
        self.0.lock().overlaps.then(|| Box::new(()) as Lock)
    }

    fn place(&self) -> String {
        "memory".into()
    }
}

struct Opened {
    disk: Memory,
    name: String,
}

impl Appender for Opened {
    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let now = self.disk.now();
        let Contents { files, free, .. } = &mut *self.disk.0.lock();
        let (file, modified) = files.get_mut(&self.name).ok_or(ErrorKind::NotFound)?;
        let fitting = bytes.len().min(free.unwrap_or(usize::MAX));
        file.extend(&bytes[..fitting]);
        *modified = now;
        *free = free.map(|free| free - fitting);
        if fitting < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.disk.0.lock().files.get(&self.name).map_or(0, |(file, _)| file.len() as u64))
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        if let Some((file, _)) = self.disk.0.lock().files.get_mut(&self.name) {
            file.truncate(size as usize);
        }
        Ok(())
    }
}

struct Locked {
    disk: Memory,
    name: String,
}

impl Drop for Locked {
    fn drop(&mut self) {
        self.disk.0.lock().locks.remove(&self.name);
    }
}
