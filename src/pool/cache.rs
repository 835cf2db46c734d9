//! What each agent said last time, so that a thread can open before its agent has started.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use proxy_config::Agent;
use serde::{Deserialize, Serialize};

use super::Hello;
use crate::secrets::Secrets;
use crate::wire::json::{self, Object};
use crate::{digest, private};

/// An agent's options can differ by folder; this many folders are told apart.
const FOLDERS: usize = 8;
/// Each upgrade of an agent or an editor makes a new entry; this many are kept for an agent.
const ENTRIES: usize = 16;

/// By default it lasts as long as its clones do.
#[derive(Clone, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
    entries: Arc<Mutex<HashMap<String, Remembered>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    /// Whether anyone has waited for a new session, so that nobody waits for a broken agent twice.
    pub tried: bool,
    hello: Option<Arc<str>>,
    /// One for each folder, the latest first.
    sessions: Vec<Session>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Session {
    cwd: PathBuf,
    offer: Arc<str>,
    commands: Option<Arc<str>>,
}

impl Remembered {
    pub fn hello(&self) -> Option<Hello> {
        self.hello.as_deref().map(|text| Hello::new(text.to_owned()))
    }

    pub(super) fn set_hello(&mut self, hello: &Hello) {
        self.hello = Some(hello.for_cache().into());
    }

    /// What a new session offered in `cwd`, else wherever one was last opened.
    pub fn session(&self, cwd: &Path) -> Option<&str> {
        let here = self.sessions.iter().find(|session| session.cwd == cwd);
        here.or(self.sessions.first()).map(|session| &*session.offer)
    }

    /// The slash commands in `cwd`, as a JSON array. Other folders have their own.
    pub fn commands(&self, cwd: &Path) -> Option<&str> {
        self.sessions.iter().find(|session| session.cwd == cwd)?.commands.as_deref()
    }

    pub fn set_commands(&mut self, cwd: &Path, commands: &str) {
        if let Some(session) = self.sessions.iter_mut().find(|session| session.cwd == cwd) {
            session.commands = Some(commands.into());
        }
    }

    pub fn set_session(&mut self, cwd: &Path, offer: &str) {
        let commands = self
            .sessions
            .extract_if(.., |session| session.cwd == cwd)
            .last()
            .and_then(|old| old.commands);
        self.sessions.insert(0, Session { cwd: cwd.to_owned(), offer: offer.into(), commands });
        self.sessions.truncate(FOLDERS);
    }
}

impl Cache {
    pub fn open(folder: PathBuf) -> Self {
        Self { folder: Some(folder), entries: Arc::default() }
    }

    pub(super) fn read(&self, key: &str) -> Remembered {
        let from_disk =
            || serde_json::from_slice(&std::fs::read(self.folder.as_ref()?.join(key)).ok()?).ok();
        self.entries
            .lock()
            .entry(key.to_owned())
            .or_insert_with(|| from_disk().unwrap_or_default())
            .clone()
    }

    pub(super) fn update(
        &self,
        key: &str,
        secrets: &Secrets,
        change: impl FnOnce(&mut Remembered),
    ) {
        let old = self.read(key);
        let mut new = old.clone();
        change(&mut new);
        new.hello = new.hello.map(|hello| secrets.redact(&hello).into());
        if new == old {
            return;
        }
        if let Some(folder) = &self.folder
            && let Err(error) = write(folder, key, &new)
        {
            tracing::warn!(%error, "the cache cannot be written, so agents will be waited for");
        }
        self.entries.lock().insert(key.to_owned(), new);
    }
}

fn write(folder: &Path, key: &str, entry: &Remembered) -> io::Result<()> {
    private::create_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(entry)?)?;
    let is_new = !folder.join(key).exists();
    file.persist(folder.join(key))?;
    if is_new { remove_oldest(folder, key) } else { Ok(()) }
}

/// Removes the entries of the same agent as `newest` that are beyond [`ENTRIES`].
fn remove_oldest(folder: &Path, newest: &str) -> io::Result<()> {
    let mut older: Vec<_> = folder.read_dir()?.flatten().collect();
    older.retain(|file| {
        file.file_name()
            .to_str()
            .is_some_and(|key| key != newest && agent_of(key) == agent_of(newest))
    });
    older.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|file| file.modified()).ok()));
    for file in older.iter().skip(ENTRIES - 1) {
        // Another switchboard may have been first.
        let _ = std::fs::remove_file(file.path());
    }
    Ok(())
}

fn agent_of(key: &str) -> Option<&str> {
    key.rsplit_once('-').map(|(agent, _digest)| agent)
}

pub(super) fn key(agent: &Agent, fingerprint: &str, editor_hello: &str) -> String {
    let editor = Object::parse(editor_hello).unwrap_or_default();
    // Codex answers by the editor's name as well as by its capabilities.
    let name = editor.object("clientInfo").and_then(|info| info.get("name"));
    let source = json::encode(&(fingerprint, editor.get("clientCapabilities"), name));
    format!("{}-{}.json", agent.name, digest::short(source, 12))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn upgrades_push_out_only_the_same_agents_entries() {
        let folder = tempfile::tempdir().unwrap();
        let upgrades = (0..40).map(|upgrade| format!("ash-{upgrade}.json"));
        for key in ["ash-work-0.json".to_owned()].into_iter().chain(upgrades) {
            write(folder.path(), &key, &Remembered::default()).unwrap();
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), ENTRIES + 1);
        assert!(
            ["ash-work-0.json", "ash-39.json"].iter().all(|key| folder.path().join(key).exists())
        );
    }
}
