//! What differs between agents, as data.

use indexmap::IndexMap;

use crate::ToolProfile;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// Variables that an editor would have set for this agent. The config's `env` wins.
    pub env: IndexMap<String, String>,
    /// Members that an editor would have added to `clientCapabilities._meta` for this agent.
    pub client_meta: IndexMap<String, serde_json::Value>,
    /// The rank of each of the agent's own permission modes, by id.
    pub permissions: IndexMap<String, Rank>,
    /// Arguments that make the agent's command log in on a terminal, where it advertises none.
    pub login_args: Option<Vec<String>>,
    pub tools: ToolProfile,
}

/// How much a permission mode lets an agent do unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    ReadOnly,
    Asks,
    Automatic,
}
