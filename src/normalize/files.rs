//! What the thread has seen of files, so that an overwrite can show what it replaced.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::text::Text;
use super::{blocks, id_digest};

const MAX_FILE_BYTES: usize = 1 << 20;
/// For all texts but the newest, which is the one that a permission request is waiting for.
const MAX_OLDER_BYTES: usize = 64 << 10;
const MAX_FILES: usize = 64;
const MAX_KNOWN_PATHS: usize = 2048;

/// A file before a call changed it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Before<'a> {
    #[default]
    Unknown,
    Missing,
    /// It was there, with text that nobody saw.
    Present,
    /// Escaped.
    Text(Text<'a>),
}

impl<'a> Before<'a> {
    pub fn map<'b>(self, change: impl FnOnce(Text<'a>) -> Text<'b>) -> Before<'b> {
        match self {
            Self::Unknown => Before::Unknown,
            Self::Missing => Before::Missing,
            Self::Present => Before::Present,
            Self::Text(text) => Before::Text(change(text)),
        }
    }

    pub fn bytes(&self) -> usize {
        if let Self::Text(text) = self { text.len() } else { 0 }
    }
}

struct File {
    path: PathBuf,
    now: Before<'static>,
    /// What the latest write replaced.
    replaced: Option<Before<'static>>,
}

#[derive(Default)]
pub struct Files {
    texts: VecDeque<File>,
    present: HashSet<u64>,
}

impl Files {
    pub fn read(&mut self, path: &Path, text: Option<&str>) {
        let now = text.map_or(Before::Missing, kept);
        let replaced =
            self.take(path).filter(|file| file.now == now).and_then(|file| file.replaced);
        self.push(File { path: path.into(), now, replaced });
    }

    pub fn written(&mut self, path: &Path, text: &str) {
        let replaced = Some(self.take(path).map(|file| file.now).unwrap_or_default());
        self.push(File { path: path.into(), now: kept(text), replaced });
    }

    /// The file before `new` was written to it, which may have happened already.
    pub fn before(&self, path: &str, new: &str) -> Before<'static> {
        let seen = self.find(path).map(|file| match &file.now {
            Before::Text(now) if **now == *new => file.replaced.clone().unwrap_or_default(),
            Before::Present => file.replaced.clone().unwrap_or(Before::Present),
            now => now.clone(),
        });
        match seen.unwrap_or_default() {
            Before::Unknown if self.present.contains(&id_digest(path)) => Before::Present,
            seen => seen,
        }
    }

    /// What the latest write through the editor replaced, and with what.
    pub fn last_write(&self, path: &str) -> Option<(Before<'static>, Text<'static>)> {
        match self.find(path)? {
            File { now: Before::Text(now), replaced: Some(replaced), .. } => {
                Some((replaced.clone(), now.clone()))
            }
            _ => None,
        }
    }

    /// A call on this file succeeded.
    pub fn set_present(&mut self, path: &str, present: bool) {
        if self.present.len() >= MAX_KNOWN_PATHS {
            self.present.clear();
        }
        if present {
            self.present.insert(id_digest(path));
        } else {
            self.present.remove(&id_digest(path));
        }
    }

    pub fn forget_text(&mut self, path: &str) {
        self.take(Path::new(path));
    }

    /// Any file may have changed: a command ran, or the user had a turn.
    pub fn forget_texts(&mut self) {
        self.texts.clear();
    }

    fn find(&self, path: &str) -> Option<&File> {
        self.texts.iter().find(|file| file.path == Path::new(path))
    }

    fn take(&mut self, path: &Path) -> Option<File> {
        let index = self.texts.iter().position(|file| file.path == path)?;
        self.texts.remove(index)
    }

    fn push(&mut self, file: File) {
        let mut total = 0;
        self.texts.truncate(MAX_FILES);
        self.texts.retain(|file| {
            let size = file.now.bytes() + file.replaced.as_ref().map_or(0, Before::bytes);
            let fits = total + size <= MAX_OLDER_BYTES;
            total += if fits { size } else { 0 };
            fits
        });
        self.texts.push_front(file);
    }
}

fn kept(text: &str) -> Before<'static> {
    if text.len() > MAX_FILE_BYTES {
        Before::Present
    } else {
        Before::Text(blocks::escape(text).into())
    }
}
