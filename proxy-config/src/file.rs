//! The config as it is written. These comments are the descriptions in its JSON Schema.

use indexmap::IndexMap;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;

use crate::limits::LimitsTable;
use crate::units::Text;
use crate::{ErrorRule, Feature, Rank, ToolProfile};

/// The config file's JSON Schema, for editors that check and complete TOML.
pub fn schema() -> String {
    let schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<File>();
    format!("{:#}\n", schema.as_value())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "acp-switchboard config")]
pub(crate) struct File {
    /// The mode that new threads start in. Default: the first.
    pub default_mode: Option<String>,
    /// Programs that speak ACP on stdio. Default: the known agents that are installed.
    #[serde(default)]
    pub agents: IndexMap<String, AgentTable>,
    /// What the editor's selector offers, before each agent's own mode.
    #[serde(default)]
    pub modes: IndexMap<String, ModeTable>,
    /// Defaults and restrictions by folder. The first match wins.
    #[serde(default)]
    pub projects: Vec<ProjectTable>,
    /// New profiles, and additions to the built-in ones.
    #[serde(default)]
    pub profiles: IndexMap<String, ProfileTable>,
    /// Time limits and size limits.
    #[serde(default)]
    pub limits: LimitsTable,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct AgentTable {
    /// How the editor and errors name the agent.
    pub label: Option<String>,
    /// A program on PATH, or a path. A known agent needs none.
    pub command: Option<String>,
    /// The command's arguments, in place of the profile's.
    pub args: Option<Vec<Text>>,
    /// Variables to set for the agent. `${VAR}` reads one of the switchboard's own.
    #[serde(default)]
    pub env: IndexMap<String, Text>,
    /// Default: found from the command, the agent's name or its `agentInfo`.
    pub profile: Option<String>,
    /// Whether to repair the agent's tool calls. Default: true.
    pub normalize: Option<bool>,
    /// What the agent takes although it does not say so.
    #[serde(default)]
    pub accepts: Vec<Feature>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct ModeTable {
    /// The label in the selector.
    pub name: Option<String>,
    /// Shown beside the label.
    pub description: Option<String>,
    /// The agent that does the work. A mode named after an agent needs none.
    pub agent: Option<String>,
    /// Options to pin, by the agent's own ids: strings or booleans.
    #[serde(default)]
    pub options: IndexMap<String, serde_json::Value>,
    /// Modes to continue in when this one cannot.
    #[serde(default)]
    pub fallback: Vec<String>,
    /// Fail over when the agent has sent no output for this long, such as "45s".
    pub fallback_after: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct ProjectTable {
    /// A folder or a glob. It covers everything below it too.
    pub path: String,
    /// The mode that new threads start in here.
    pub default_mode: Option<String>,
    /// Nothing else is offered, or fallen back to, here.
    pub modes: Option<Vec<String>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct ProfileTable {
    /// The label of an agent that has the profile's name.
    pub label: Option<String>,
    /// The command of an agent that gives none.
    pub command: Option<String>,
    /// That command's arguments.
    pub args: Option<Vec<Text>>,
    /// The agent's id in the ACP registry.
    #[schemars(skip)]
    pub registry_id: Option<String>,
    /// Arguments that make the command log in on a terminal.
    pub login_args: Option<Vec<String>>,
    /// Variables to set for the agent. The agent's own `env` wins.
    #[serde(default)]
    pub env: IndexMap<String, Text>,
    /// Members to add to `clientCapabilities._meta`.
    #[serde(default)]
    pub client_meta: IndexMap<String, serde_json::Value>,
    /// The rank of each of the agent's permission modes, by id.
    #[serde(default)]
    pub permissions: IndexMap<String, Rank>,
    /// How to tell why a request failed.
    #[serde(default)]
    pub errors: Vec<ErrorRule>,
    /// Dotted paths in an update, each with the value that marks the turn as failed.
    #[serde(default)]
    pub failed_turn: IndexMap<String, String>,
    /// Phrases that mark a `quota` failure as a brief rate limit, which later turns do not avoid.
    #[serde(default)]
    pub brief_limits: Vec<String>,
    /// How message text begins in which the agent reports its new permission mode.
    pub mode_announcement: Option<String>,
    #[serde(default)]
    pub recognize: Recognize,
    /// How the agent names its tools and their inputs.
    pub tools: Option<ToolProfile>,
}

/// What shows that an agent has this profile, besides the profile's name and command.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Recognize {
    /// Other names of its program.
    pub commands: Vec<String>,
    /// Its npm or PyPI packages, as an argument or as `agentInfo.name`.
    pub packages: Vec<String>,
    /// Other values of `agentInfo.name`.
    pub info_names: Vec<String>,
}
