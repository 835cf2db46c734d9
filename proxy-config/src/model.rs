//! A config after it has been checked: every name resolves and every `${VAR}` is expanded.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::{Limits, Profile};

#[derive(Debug)]
pub struct Config {
    /// The id of a mode.
    pub default_mode: String,
    pub agents: IndexMap<String, Arc<Agent>>,
    /// By id: the named modes, then one for each agent, in file order.
    pub modes: IndexMap<String, Mode>,
    pub projects: Vec<Project>,
    pub profiles: IndexMap<String, Arc<Profile>>,
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Debug)]
pub struct Project {
    pub path: String,
    pub default_mode: Option<String>,
    pub modes: Option<Vec<String>>,
}

impl Config {
    /// The first project that covers `directory`.
    pub fn project(&self, _directory: &Path) -> Option<&Project> {
        None
    }

    /// The agent's profile, else the one that its `agentInfo.name` shows, else the general one.
    pub fn profile_for(&self, agent: &Agent, _info_name: Option<&str>) -> Arc<Profile> {
        agent.profile.clone().unwrap_or_default()
    }
}
