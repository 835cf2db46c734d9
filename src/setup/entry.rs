//! Puts the switchboard's entry into an editor's settings file, and takes it out again.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proxy_config::Paths;
use serde::{Deserialize, Serialize};

use super::editors::{Editor, Server};
use super::files;
use super::settings::Settings;
use crate::diff;
use crate::digest;
use crate::escape::escaped;

pub struct SettingsFile {
    pub editor: Editor,
    pub path: PathBuf,
    /// `None` if there is no such file.
    text: Option<String>,
    /// The start of the names of its backup and its receipt.
    records: PathBuf,
}

/// What an install did, so that an uninstall can undo exactly that.
#[derive(Serialize, Deserialize)]
struct Receipt {
    created_file: bool,
    inserted: String,
}

/// An edit that has not been made yet.
pub struct Change<'a> {
    file: &'a SettingsFile,
    /// `None` deletes the file.
    text: Option<String>,
    receipt: Option<Receipt>,
}

impl SettingsFile {
    /// Reads `path`, or else the editor's usual file.
    pub fn open(editor: Editor, path: Option<&Path>, paths: &Paths) -> Result<Self> {
        let path = path.map_or_else(|| editor.settings_file(), files::absolute)?;
        let name =
            format!("{}-{}", editor.id(), digest::short(path.as_os_str().as_encoded_bytes(), 6));
        let records = paths.backups.join(name);
        Ok(Self { editor, text: files::read(&path)?, path, records })
    }

    pub fn settings(&self) -> Result<Settings<'_>> {
        Settings::parse(self.text.as_deref().unwrap_or_default())
            .with_context(|| format!("cannot parse {}", self.path.display()))
    }

    /// The change that makes the editor start `wanted`; `None` if it already does.
    pub fn install(&self, wanted: &Server) -> Result<Option<Change<'_>>> {
        let settings = self.settings()?;
        let Some(current) = self.entry(&settings)? else {
            return self.adding(self.text.as_deref(), wanted).map(Some);
        };
        let mut merged = current.clone();
        merged.merge(wanted);
        // An entry that the user has put behind a wrapper is theirs to keep up.
        if merged == current || current.program().is_none() {
            return Ok(None);
        }
        Ok(Some(match self.before_install(&settings) {
            Some(original) => self.adding(original.as_deref(), &merged)?,
            None => Change { file: self, text: Some(settings.repoint(&merged)?), receipt: None },
        }))
    }

    /// The change that removes our entry; `None` if there is none.
    pub fn uninstall(&self) -> Result<Option<Change<'_>>> {
        let settings = self.settings()?;
        if self.entry(&settings)?.is_none() {
            return Ok(None);
        }
        let text = match self.before_install(&settings) {
            Some(original) => original,
            None => Some(settings.remove()?),
        };
        Ok(Some(Change { file: self, text, receipt: None }))
    }

    fn entry(&self, settings: &Settings) -> Result<Option<Server>> {
        settings.entry().with_context(|| format!("cannot change {}", self.path.display()))
    }

    fn adding(&self, text: Option<&str>, server: &Server) -> Result<Change<'_>> {
        let created_file = text.is_none();
        let (text, inserted) =
            Settings::parse(text.unwrap_or_default())?.add(&self.editor.entry(server))?;
        Ok(Change {
            file: self,
            text: Some(text),
            receipt: Some(Receipt { created_file, inserted }),
        })
    }

    /// The file as it would be had we never installed (`Some(None)`: no file), provided that
    /// the entry is still as we wrote it.
    fn before_install(&self, settings: &Settings) -> Option<Option<String>> {
        let receipt: Receipt = serde_json::from_str(&files::read(&self.receipt()).ok()??).ok()?;
        let text = settings.take_out(&receipt.inserted)?;
        Some((!(receipt.created_file && text.is_empty())).then_some(text))
    }

    fn receipt(&self) -> PathBuf {
        self.records.with_extension("receipt")
    }
}

impl Change<'_> {
    /// A unified diff, without the context lines and strings that could show a secret.
    pub fn diff(&self) -> Result<String> {
        let masked = |text: &Option<String>| {
            Settings::parse(text.as_deref().unwrap_or_default()).map(|settings| settings.masked())
        };
        let (before, after) = (masked(&self.file.text)?, masked(&self.text)?);
        let hunks = diff::hunks(&before, &after, 0);
        let hunks: Vec<_> = hunks.lines().map(escaped).collect();
        Ok(format!("--- {0}\n+++ {0}\n{1}\n", self.file.path.display(), hunks.join("\n")))
    }

    /// Makes the edit. Returns the backup of the file as it was, if there was one.
    pub fn apply(self) -> Result<Option<PathBuf>> {
        let Self { file, text, receipt } = self;
        let backup = file.records.with_extension("json");
        if let Some(before) = &file.text {
            files::write(&backup, before)?;
        }
        if let Some(receipt) = receipt {
            files::write(&file.receipt(), &serde_json::to_string(&receipt)?)?;
        }
        match text {
            Some(text) => files::write(&file.path, &text)?,
            None => files::delete(&file.path)?,
        }
        Ok(file.text.is_some().then_some(backup))
    }
}
