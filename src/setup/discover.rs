//! Finds the agents that the user already has.

use std::path::PathBuf;

use indexmap::IndexMap;
use proxy_config::{KnownAgent, SearchPath, find_program, known_agents};

use super::editors::{Editor, Server};
use super::entry::SettingsFile;
use super::{agent_name, zed_agents};
use crate::escape::escaped;

pub struct Found {
    pub name: String,
    /// With no command for a known agent.
    pub server: Server,
    /// Where it was found: `on PATH`.
    pub origin: String,
    /// A folder that it needs on its PATH.
    pub needs_folder: Option<PathBuf>,
}

#[derive(Default)]
pub struct Discovery {
    pub agents: Vec<Found>,
    /// Registry ids that Zed is set up with, but has not downloaded.
    pub not_downloaded: Vec<String>,
}

/// Looks on PATH, in the usual folders, in Zed's downloads and in `settings`. Starts nothing.
pub fn discover(settings: &[&SettingsFile]) -> Discovery {
    let mut discovery = Discovery { agents: known(), ..Discovery::default() };
    for found in zed_agents::installed() {
        if discovery.named(&found.name).is_none() {
            discovery.agents.push(found);
        }
    }
    for file in settings {
        let Ok(parsed) = file.settings() else { continue };
        for (key, server) in parsed.servers().filter(|(_, server)| !server.is_switchboard()) {
            discovery.add_from_editor(file.editor, key, server);
        }
    }
    discovery
}

/// The known agents that are used with no config. They get no command, since version managers
/// move their folders.
pub fn known() -> Vec<Found> {
    let found = |agent: KnownAgent| {
        let origin = match program(agent.command) {
            Some(_) => "on PATH".to_owned(),
            None => {
                format!("in {}", escaped(&find_program(agent.command)?.parent()?.to_string_lossy()))
            }
        };
        Some(Found {
            name: agent.name.to_owned(),
            server: Server::default(),
            origin,
            needs_folder: None,
        })
    };
    known_agents().into_iter().filter_map(found).collect()
}

/// A program on PATH.
pub fn program(command: &str) -> Option<PathBuf> {
    SearchPath::inherited().program(command)
}

impl Discovery {
    fn named(&mut self, name: &str) -> Option<&mut Found> {
        self.agents.iter_mut().find(|found| found.name == name)
    }

    fn add_from_editor(&mut self, editor: Editor, key: &str, server: Server) {
        let base = agent_name(key);
        if server.command.is_none() {
            match self.named(&base) {
                Some(found) => found.server.env.extend(server.env),
                None if editor == Editor::Zed => {
                    self.not_downloaded.push(escaped(key).into_owned())
                }
                None => {}
            }
            return;
        }
        if self.agents.iter().any(|found| found.launch() == launch(&server)) {
            return;
        }
        let mut name = base.clone();
        for number in 2.. {
            if self.named(&name).is_none() {
                break;
            }
            name = format!("{base}-{number}");
        }
        let origin = format!("in the settings of {}, as \"{}\"", editor.label(), escaped(key));
        self.agents.push(Found { name, server, origin, needs_folder: None });
    }
}

/// What makes two agents the same one.
type Launch = (Option<PathBuf>, Vec<String>, IndexMap<String, String>);

impl Found {
    fn launch(&self) -> Launch {
        let mut server = self.server.clone();
        if server.command.is_none()
            && let Some(known) = known_agents().into_iter().find(|known| known.name == self.name)
        {
            (server.command, server.args) = (Some(known.command.to_owned()), known.args);
        }
        launch(&server)
    }
}

fn launch(server: &Server) -> Launch {
    let command =
        server.command.as_ref().map(|name| find_program(name).unwrap_or_else(|| name.into()));
    (command, server.args.clone(), server.env.clone())
}
