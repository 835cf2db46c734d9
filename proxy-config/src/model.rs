//! A config after it has been checked: every name resolves and every `${VAR}` is expanded.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalog::Catalog;
use crate::{ConfigError, Limits, Profile, Project, error, project};

#[derive(Clone, Debug)]
pub struct Config {
    /// The id of a mode.
    pub default_mode: String,
    pub agents: IndexMap<String, Arc<Agent>>,
    /// By id: the named modes, then one for each agent, in file order.
    pub modes: IndexMap<String, Mode>,
    pub projects: Vec<Project>,
    /// The profiles that the file adds or extends.
    pub profiles: IndexMap<String, Arc<Profile>>,
    pub limits: Limits,
}

#[derive(Clone, PartialEq)]
pub struct Agent {
    pub name: String,
    /// How the editor and errors name it: `Claude`.
    pub label: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
    /// The profile that the config names, or that the agent's name or command shows.
    pub profile: Option<Arc<Profile>>,
    pub normalize: bool,
    /// What the agent takes although it does not say so.
    pub accepts: Vec<Feature>,
}

impl Agent {
    /// What is set on top of the inherited variables: the profile's, then its own, which win.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.profile.iter().flat_map(|profile| &profile.env).chain(&self.env);
        all.map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl fmt::Debug for Agent {
    /// Leaves out arguments and the values of variables, which may be secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Agent")
            .field("name", &self.name)
            .field("command", &self.command)
            .field("env", &self.env.keys())
            .field("profile", &self.profile.as_ref().map(|profile| &profile.name))
            .finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    Image,
    Audio,
    EmbeddedContext,
    McpHttp,
    McpSse,
    AdditionalDirectories,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub id: String,
    /// `Plan`; for an agent's own mode, the agent's label.
    pub name: String,
    pub description: Option<String>,
    pub agent: String,
    /// Whether it comes from `[modes.*]`, and is not an agent's own.
    pub named: bool,
    /// Pinned options by the agent's own ids: strings or booleans.
    pub options: IndexMap<String, serde_json::Value>,
    pub fallback: Vec<String>,
    /// Fail over when the agent has sent no output for this long.
    pub fallback_after: Option<Duration>,
}

impl Config {
    /// The first project that covers `directory`.
    pub fn project(&self, directory: &Path) -> Option<&Project> {
        project::first_covering(&self.projects, directory)
    }

    /// The agent's profile, else the one that its `agentInfo.name` shows, else the general one.
    pub fn profile_for(&self, agent: &Agent, info_name: Option<&str>) -> Arc<Profile> {
        let catalog = Catalog(&self.profiles);
        let shown = || catalog.by_info_name(info_name?);
        agent.profile.clone().or_else(shown).unwrap_or_else(|| catalog.general())
    }

    /// This config with `mode` as the default, also in every project that allows it.
    pub fn with_default_mode(mut self, mode: &str) -> Result<Self, ConfigError> {
        if !self.modes.contains_key(mode) {
            let help = error::suggest(mode, self.modes.keys());
            return Err(ConfigError::new(&format!("`--mode {mode}` names no mode"), &help));
        }
        self.default_mode = mode.to_owned();
        for project in self.projects.iter_mut().filter(|project| project.allows(mode)) {
            project.default_mode = Some(mode.to_owned());
        }
        Ok(self)
    }
}
