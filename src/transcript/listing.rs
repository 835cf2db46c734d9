//! Lists threads without reading their journals.
//!
//! Each journal has a small card, which is only a cache: one that is missing, torn or behind its
//! journal is made again. A card's name holds a digest of the thread's folder, so listing one
//! folder opens no other folder's files.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::{Disk, FileInfo};
use super::reader::Lines;
use super::store::ThreadFiles;
use super::{State, StoreError};
use crate::wire::json;

const PAGE: usize = 100;
const CARDS: &str = "listing";

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: String,
    pub cwd: PathBuf,
    pub title: Option<String>,
    pub updated_at: Timestamp,
    pub turns: usize,
    /// The agent that spoke last.
    pub agent: Option<String>,
    /// Orders threads within one tick of the file system's coarse clock.
    #[serde(skip)]
    active_at: Timestamp,
}

#[derive(Debug)]
pub struct Page {
    pub threads: Vec<Summary>,
    pub next: Option<String>,
}

type Position = (Timestamp, Timestamp, String);

impl Summary {
    fn position(&self) -> Position {
        (self.updated_at, self.active_at, self.id.clone())
    }
}

pub fn page(
    disk: &Arc<dyn Disk>,
    cwd: Option<&Path>,
    cursor: Option<&str>,
) -> Result<Page, StoreError> {
    let after = cursor.map(serde_json::from_str).transpose().map_err(|_| StoreError::BadCursor)?;
    let mut rest = threads(disk, cwd, after)?;
    let threads: Vec<_> = rest.by_ref().take(PAGE).collect();
    let next = rest.next().and(threads.last()).map(|last| json::encode(&last.position()));
    Ok(Page { threads, next })
}

pub fn threads(
    disk: &Arc<dyn Disk>,
    cwd: Option<&Path>,
    after: Option<Position>,
) -> Result<impl Iterator<Item = Summary>, StoreError> {
    let folders: HashMap<String, String> = disk
        .names(CARDS)?
        .into_iter()
        .filter_map(|name| name.split_once('.').map(|(id, folder)| (id.into(), folder.into())))
        .collect();
    let wanted = cwd.map(folder_digest);
    let mut journals = disk.files(&|name| {
        ThreadFiles::id_of(name).is_some_and(|id| {
            wanted.as_ref().is_none_or(|wanted| folders.get(id).is_none_or(|its| its == wanted))
        })
    })?;
    journals.retain(|file| after.as_ref().is_none_or(|(modified, ..)| file.modified <= *modified));
    journals.sort_unstable_by_key(|file| file.modified);
    let ticks = std::iter::from_fn(move || {
        let newest = journals.last()?.modified;
        let tick = journals.split_off(journals.partition_point(|file| file.modified < newest));
        let mut threads: Vec<_> =
            tick.iter().filter_map(|file| summarize(disk, file, &folders)).collect();
        threads.sort_by_cached_key(|thread| Reverse(thread.position()));
        Some(threads)
    });
    Ok(ticks.flatten().filter(move |thread| {
        thread.turns > 0
            && cwd.is_none_or(|cwd| thread.cwd == cwd)
            && after.as_ref().is_none_or(|after| thread.position() < *after)
    }))
}

fn summarize(
    disk: &Arc<dyn Disk>,
    journal: &FileInfo,
    folders: &HashMap<String, String>,
) -> Option<Summary> {
    let files = ThreadFiles::of_journal(disk, &journal.name)?;
    let saved = folders.get(&files.id).and_then(|folder| Card::read(&files, folder));
    let card = match saved.filter(|card| card.journal_bytes == journal.size) {
        Some(card) => card,
        None => Card::rebuild(&files, journal.size)
            .inspect_err(|error| tracing::warn!("thread {} is not listed: {error}", files.id))
            .ok()?,
    };
    let Card { cwd, title, turns, agent, active_at, .. } = card;
    let (id, updated_at) = (files.id, journal.modified);
    Some(Summary { id, cwd: cwd.into(), title, updated_at, turns, agent, active_at })
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    journal_bytes: u64,
    cwd: String,
    title: Option<String>,
    turns: usize,
    agent: Option<String>,
    active_at: Timestamp,
}

impl Card {
    pub fn new(state: &State, journal_bytes: u64) -> Self {
        Self {
            journal_bytes,
            cwd: state.cwd.to_string_lossy().into(),
            title: state.display_title().map(Into::into),
            turns: state.turns,
            agent: state.last_agent.clone(),
            active_at: state.active_at,
        }
    }

    fn read(files: &ThreadFiles, folder: &str) -> Option<Self> {
        let file = files.disk.read(&card_name(&files.id, folder)).ok()?;
        serde_json::from_reader(BufReader::new(file)).ok()
    }

    fn rebuild(files: &ThreadFiles, size: u64) -> Result<Self, StoreError> {
        let mut state = State::default();
        let journal = io::Read::take(files.disk.read(&files.journal())?, size);
        state.read(&mut Lines::new(journal), None)?;
        let card = Self::new(&state, size);
        // Without its first line the journal has no folder yet, which the card's name would fix.
        if !card.cwd.is_empty() {
            card.save(files);
        }
        Ok(card)
    }

    pub fn save(&self, files: &ThreadFiles) {
        if !files.disk.exists(&files.journal()) {
            return;
        }
        let name = card_name(&files.id, &folder_digest(self.cwd.as_ref()));
        let saved = files.disk.append(&name, true).and_then(|file| {
            file.truncate(0)?;
            file.write(json::encode(self).as_bytes())
        });
        // A card holds the user's words, so it must not outlive a delete that it raced with.
        if saved.is_err() || !files.disk.exists(&files.journal()) {
            let _ = files.disk.remove(&name);
        }
    }
}

pub fn forget(files: &ThreadFiles) -> io::Result<()> {
    let names = files.disk.names(CARDS)?;
    let cards = names.iter().filter_map(|name| name.split_once('.'));
    cards
        .filter(|(id, _)| *id == files.id)
        .try_for_each(|(id, folder)| files.disk.remove(&card_name(id, folder)))
}

fn card_name(id: &str, folder: &str) -> String {
    format!("{CARDS}/{id}.{folder}")
}

fn folder_digest(cwd: &Path) -> String {
    let plain: PathBuf = cwd.components().collect();
    crate::digest::short(plain.to_string_lossy().as_bytes(), 4)
}
