//! What differs between agents, as data.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::ToolProfile;
use crate::file::{ProfileTable, Recognize};

/// The default is the general profile, whose rules every other one includes.
#[derive(Clone, PartialEq)]
pub struct Profile {
    pub name: String,
    pub label: Option<String>,
    /// What starts the agent, where the config does not say.
    pub command: Option<String>,
    pub args: Vec<String>,
    /// Variables that an editor would have set for this agent. The config's `env` wins.
    pub env: IndexMap<String, String>,
    /// Members that an editor would have added to `clientCapabilities._meta` for this agent.
    pub client_meta: IndexMap<String, serde_json::Value>,
    /// The rank of each of the agent's own permission modes, by id.
    pub permissions: IndexMap<String, Rank>,
    /// Arguments that make the agent's command log in on a terminal, where it advertises none.
    /// They take the place of `args`.
    pub login_args: Option<Vec<String>>,
    /// The most specific first.
    pub errors: Vec<ErrorRule>,
    /// Dotted paths in an update, each with the value that marks the turn as failed.
    pub failed_turn: IndexMap<String, String>,
    /// Phrases that mark a `quota` failure as a brief rate limit, which later turns do not avoid.
    pub brief_limits: Vec<String>,
    /// How message text begins in which the agent reports its new permission mode.
    pub mode_announcement: Option<String>,
    pub tools: ToolProfile,
    pub recognize: Recognize,
}

/// How much a permission mode lets an agent do unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rank {
    ReadOnly,
    Asks,
    Automatic,
}

/// Why a request to an agent failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureClass {
    /// The user must log in, or the key is wrong.
    Login,
    /// A usage limit, a rate limit or no credit.
    Quota,
    /// The vendor's servers are failing.
    Overload,
    /// The agent, or the process behind its adapter, died.
    Crash,
    Other,
}

/// Signs of one class of failure. Any one of them is enough.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ErrorRule {
    pub class: FailureClass,
    /// Dotted paths in the error's `data`, each with the values that match.
    #[serde(default)]
    pub data: IndexMap<String, Vec<String>>,
    /// JSON-RPC error codes and HTTP statuses.
    #[serde(default)]
    pub codes: Vec<i64>,
    /// Phrases in the error, matched as whole words in any case.
    #[serde(default)]
    pub text: Vec<String>,
}

impl Profile {
    /// A profile with no rules but those for tools.
    pub(crate) fn bare(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            label: None,
            command: None,
            args: Vec::new(),
            env: IndexMap::new(),
            client_meta: IndexMap::new(),
            permissions: IndexMap::new(),
            login_args: None,
            errors: Vec::new(),
            failed_turn: IndexMap::new(),
            brief_limits: Vec::new(),
            mode_announcement: None,
            tools: ToolProfile::builtin(name),
            recognize: Recognize::default(),
        }
    }

    /// Adds the table's settings, which win.
    pub(crate) fn extend(&mut self, table: ProfileTable) {
        self.label = table.label.or(self.label.take());
        self.command = table.command.or(self.command.take());
        self.login_args = table.login_args.or(self.login_args.take());
        if let Some(args) = table.args {
            self.args = args.into_iter().map(|arg| arg.0).collect();
        }
        self.env.extend(table.env.into_iter().map(|(name, value)| (name, value.0)));
        self.client_meta.extend(table.client_meta);
        self.permissions.extend(table.permissions);
        self.errors.splice(..0, table.errors);
        self.failed_turn.extend(table.failed_turn);
        self.brief_limits.extend(table.brief_limits);
        self.mode_announcement = table.mode_announcement.or(self.mode_announcement.take());
        self.recognize.commands.extend(table.recognize.commands);
        self.recognize.packages.extend(table.recognize.packages);
        self.recognize.info_names.extend(table.recognize.info_names);
        if let Some(tools) = table.tools {
            self.tools.extend(tools);
        }
    }
}

impl fmt::Debug for Profile {
    /// Leaves out the values of variables, which may be secrets.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Profile")
            .field("name", &self.name)
            .field("env", &self.env.keys())
            .finish_non_exhaustive()
    }
}
