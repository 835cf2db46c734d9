//! The modes that a thread may use.

use std::path::Path;
use std::sync::Arc;

use proxy_config::{Config, Mode};

#[derive(Clone)]
pub struct Menu {
    pub config: Arc<Config>,
    /// Positions in the config's modes.
    offered: Vec<usize>,
    default: usize,
}

impl Menu {
    /// What every project that covers one of `directories` allows. The first is the thread's cwd.
    pub fn new<'a>(
        config: &Arc<Config>,
        directories: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Self, String> {
        let projects: Vec<_> =
            directories.into_iter().filter_map(|folder| config.project(folder)).collect();
        let allowed =
            |index: &usize| projects.iter().all(|project| project.allows(&config.modes[*index].id));
        let offered: Vec<_> = (0..config.modes.len()).filter(allowed).collect();
        let defaults = projects.iter().filter_map(|project| project.default_mode.as_ref());
        let mut defaults =
            defaults.chain([&config.default_mode]).filter_map(|id| config.modes.get_index_of(id));
        let Some(default) = defaults.find(allowed).or(offered.first().copied()) else {
            let paths: Vec<_> = projects.iter().map(|project| project.path.as_str()).collect();
            return Err(format!(
                "No mode is allowed in all of these projects: {}",
                paths.join(", ")
            ));
        };
        Ok(Self { config: config.clone(), offered, default })
    }

    pub fn default_mode(&self) -> &Mode {
        &self.config.modes[self.default]
    }

    pub fn modes(&self) -> impl Iterator<Item = &Mode> {
        self.offered.iter().map(|index| &self.config.modes[*index])
    }

    pub fn get(&self, id: &str) -> Option<&Mode> {
        self.modes().find(|mode| mode.id == id)
    }

    /// The error is a line for the user.
    pub fn find(&self, id: &str) -> Result<&Mode, String> {
        self.get(id).ok_or_else(|| {
            let ids: Vec<_> = self.modes().map(|mode| mode.id.as_str()).collect();
            format!("`{id}` is not a mode of this thread. Its modes are: {}", ids.join(", "))
        })
    }

    pub fn allows_agent(&self, agent: &str) -> bool {
        self.modes().any(|mode| mode.agent == agent)
    }

    /// Only a config with one mode has none. A project with one still shows where prompts go.
    pub fn has_selector(&self) -> bool {
        self.config.modes.len() > 1
    }

    /// `Plan · Claude`.
    pub fn label(&self, mode: &Mode) -> String {
        let agent = &self.config.agents[&mode.agent].label;
        if mode.name == *agent { agent.clone() } else { format!("{} · {agent}", mode.name) }
    }
}
