//! Removes old threads in which the user never said anything.
//!
//! An editor opens one with each new panel. They are not listed, so nobody can delete them.

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;

use super::StoreError;
use super::disk::{Disk, FileInfo};
use super::reader::Lines;
use super::record::{self, Entry, Record, VERSION};
use super::store::ThreadFiles;

/// Holds the time of the last sweep.
const STAMP: &str = "swept";
const INTERVAL: SignedDuration = SignedDuration::from_hours(24);
/// After any absence, an editor reopens the threads that it had open last.
const SPARED: usize = 100;
/// A larger journal is not even read.
const MOST_BYTES: u64 = 64 << 10;

pub fn sweep(disk: &Arc<dyn Disk>, age: Duration) -> Result<(), StoreError> {
    let now = disk.now();
    let age_of = |file: &FileInfo| now.duration_since(file.modified);
    let last = disk.read(STAMP).and_then(io::read_to_string).ok().and_then(|at| at.parse().ok());
    if last.is_some_and(|last| now.duration_since(last).abs() < INTERVAL) {
        return Ok(());
    }
    let mut old = disk.files(&|name| ThreadFiles::id_of(name).is_some())?;
    if old.len() <= SPARED {
        return Ok(());
    }
    old.retain(|file| {
        file.size <= MOST_BYTES && Duration::try_from(age_of(file)).is_ok_and(|its| its > age)
    });
    old.sort_unstable_by_key(|file| Reverse(file.modified));
    let threads = old.iter().filter_map(|file| ThreadFiles::of_journal(disk, &file.name));
    for files in threads.filter(is_empty).skip(SPARED) {
        // Its first prompt may have come since.
        if let Ok(_lock) = files.lock()
            && is_empty(&files)
        {
            files.remove()?;
        }
    }
    let stamp = disk.append(STAMP, true)?;
    stamp.truncate(0)?;
    Ok(stamp.write(now.to_string().as_bytes())?)
}

/// A line that cannot be read may have been the user's.
fn is_empty(files: &ThreadFiles) -> bool {
    let Ok(mut lines) = files.disk.read(&files.journal()).map(Lines::new) else { return false };
    loop {
        match lines.next() {
            Ok(Some(line)) if record::decode(line, is_dispensable) == Some(true) => {}
            Ok(None) => return !lines.is_torn(),
            _ => return false,
        }
    }
}

fn is_dispensable(entry: Entry<'_, '_>) -> bool {
    match entry {
        Entry::Header { version, .. } => version <= VERSION,
        Entry::Update { .. } => true,
        Entry::Record { record, .. } => matches!(
            record,
            Record::Mode { .. }
                | Record::Folder { .. }
                | Record::Options { .. }
                | Record::Cost { .. }
                | Record::Title { by_user: false, .. }
        ),
    }
}
