//! Whether an editor's entries would start a switchboard that works.

use std::path::{Path, PathBuf};

use proxy_config::{Paths, find_program};
use serde::Serialize;

use super::Problem;
use crate::setup::editors::{Editor, Server, is_this_program};
use crate::setup::entry::SettingsFile;

#[derive(Serialize)]
pub struct EditorReport {
    pub name: &'static str,
    pub settings: Option<PathBuf>,
    /// The keys of the entries that start a switchboard.
    pub entries: Vec<String>,
    /// What is not wrong, but may surprise.
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

/// An editor with no entry has no problem: the user may not use it. `config` is the one in use.
pub fn check_editor(editor: Editor, paths: &Paths, config: &Path) -> EditorReport {
    let mut report = EditorReport {
        name: editor.id(),
        settings: editor.settings_file().ok(),
        entries: Vec::new(),
        notes: Vec::new(),
        problems: Vec::new(),
    };
    let checked = SettingsFile::open(editor, None, paths).and_then(|file| {
        for (key, server) in file.settings()?.servers().filter(|(_, s)| s.is_switchboard()) {
            report.entries.push(key.to_owned());
            report.check_entry(key, &server, config);
        }
        Ok(())
    });
    if let Err(error) = checked {
        report.problems.push(Problem::new(format!("{error:#}"), "correct the file"));
    }
    report
}

impl EditorReport {
    fn check_entry(&mut self, key: &str, server: &Server, config: &Path) {
        let Some(command) = server.program() else { return };
        let reinstall = format!("run `acp-switchboard install {}`", self.name);
        let shown = command.display();
        match find_program(&command.to_string_lossy()) {
            None => {
                let problem = format!("\"{key}\" starts {shown}, which is not there");
                self.problems.push(Problem::new(problem, &reinstall));
            }
            Some(found) if !is_this_program(&found) => {
                self.notes.push(format!("\"{key}\" starts another copy, {shown}"));
            }
            Some(_) => {}
        }
        let Some(named) = server.config_file() else { return };
        let shown = named.display();
        if server.config().is_some() && !named.is_file() {
            let problem = format!("\"{key}\" names the config {shown}, which is not there");
            self.problems.push(Problem::new(problem, format!("{reinstall} with `--config FILE`")));
        } else if named != config {
            self.notes.push(format!("\"{key}\" uses {shown}; check that one with `--config`"));
        }
    }
}
