//! How an agent names its tools and their inputs.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolProfile {}

impl ToolProfile {
    /// The general rules, extended by those of the built-in profile `name` if there is one.
    pub fn builtin(_name: &str) -> Self {
        Self::default()
    }

    /// Adds the user's rules, which win.
    pub fn extend(&mut self, _other: Self) {}
}
