//! Checks a file and makes a [`Config`] of it.

mod agents;
mod modes;

use std::env;
use std::path::{self, Path};
use std::sync::Arc;

use indexmap::IndexMap;

use crate::catalog::{self, Catalog};
use crate::error::Mistake;
use crate::expand::{Surroundings, anchor_command, process_variable};
use crate::file::File;
use crate::{Agent, Config, ConfigError, Limits};

impl Config {
    /// Reads the text of the config file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        Self::parse_with(text, path, &process_variable)
    }

    /// As [`Config::parse`], with `variable` in place of the process's environment.
    pub fn parse_with(
        text: &str,
        path: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let file = toml::from_str(text).map_err(|e| ConfigError::from_toml(&e, text, path))?;
        let absolute = path::absolute(path).map_err(|e| ConfigError::unreadable(path, &e))?;
        let folder = absolute.parent().unwrap_or(&absolute);
        resolve(file, Surroundings { folder, variable }).map_err(|m| m.locate(text, path))
    }

    /// The config of someone who has no file: the known agents that are installed.
    pub(crate) fn discover() -> Result<Self, ConfigError> {
        let around = Surroundings { folder: Path::new(""), variable: &process_variable };
        resolve(File::default(), around).map_err(Mistake::without_file)
    }

    /// The config for `-- COMMAND`: one agent, named after its profile or its command.
    pub fn single(command: String, args: Vec<String>) -> Self {
        let profiles = IndexMap::new();
        let mut profile = Catalog(&profiles).by_command(&command, &args);
        // The command worked as it is, and there is no config in which to undo a profile's `env`.
        if let Some(profile) = &mut profile {
            Arc::make_mut(profile).env.clear();
        }
        let name = match &profile {
            Some(profile) => profile.name.clone(),
            None => id_from(catalog::program(&command)),
        };
        let agent = Agent {
            label: agents::label(&name, profile.as_deref()),
            name: name.clone(),
            command: anchor_command(command, &env::current_dir().unwrap_or_default()),
            args,
            env: IndexMap::new(),
            profile,
            normalize: true,
            accepts: Vec::new(),
        };
        Self {
            default_mode: name.clone(),
            modes: IndexMap::from([(name.clone(), modes::own_mode(&agent))]),
            agents: IndexMap::from([(name, Arc::new(agent))]),
            projects: Vec::new(),
            profiles,
            limits: Limits::default(),
        }
    }
}

fn resolve(file: File, around: Surroundings) -> Result<Config, Mistake> {
    let limits = file.limits.resolve()?;
    let profiles = agents::profiles(file.profiles, around)?;
    let agents = agents::agents(file.agents, Catalog(&profiles), around)?;
    let modes = modes::modes(file.modes, &agents)?;
    let default_mode = match file.default_mode {
        Some(mode) => known("mode", &mode, &modes, &["default_mode"]).map(|()| mode)?,
        None => modes[0].id.clone(),
    };
    let projects = (file.projects.into_iter().enumerate())
        .map(|(index, table)| modes::project(index, table, &modes, &default_mode, around))
        .collect::<Result<_, _>>()?;
    Ok(Config { default_mode, agents, modes, projects, profiles, limits })
}

fn known<T>(kind: &str, id: &str, all: &IndexMap<String, T>, at: &[&str]) -> Result<(), Mistake> {
    if all.contains_key(id) {
        return Ok(());
    }
    Err(Mistake::unknown(kind, id, all.keys(), at))
}

/// Ids go into `<agent>.<option>`, `<agent>:<method>`, `/use MODE` and file names.
fn check_id(table: &str, id: &str) -> Result<(), Mistake> {
    let help = match id_from(id) {
        // The selector is `switchboard.mode`.
        _ if id == "switchboard" && table == "agents" => "that name is reserved".to_owned(),
        safe if safe == id => return Ok(()),
        safe => format!("use only letters, digits, `-` and `_`, as in `[{table}.{safe}]`"),
    };
    Err(Mistake::at_key(&[table, id], format!("`{id}` cannot be a name")).help(help))
}

fn id_from(text: &str) -> String {
    let safe = text.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    match safe.trim_start_matches('-') {
        "" => "agent".to_owned(),
        id => id.to_owned(),
    }
}

/// `Plan` for `plan`. Anything but a plain word stays as it was written.
fn title(id: &str) -> String {
    let mut letters = id.chars();
    match letters.next() {
        Some(first) if id.chars().all(char::is_lowercase) => {
            first.to_uppercase().chain(letters).collect()
        }
        _ => id.to_owned(),
    }
}
