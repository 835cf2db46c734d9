//! Typed configuration and agent profiles for acp-switchboard.
//!
//! A file is read as written (`file`), checked (`resolve`) and handed out as a [`Config`].

mod catalog;
mod error;
mod expand;
mod file;
mod limits;
mod model;
mod paths;
mod profile;
mod project;
mod resolve;
mod search;
mod source;
pub mod tools;
mod units;
mod wildcard;

pub use catalog::{Catalog, KnownAgent, known_agents};
pub use error::ConfigError;
pub use file::{Recognize, schema};
pub use limits::Limits;
pub use model::{Agent, Config, Feature, Mode};
pub use paths::Paths;
pub use profile::{ErrorRule, FailureClass, Profile, Rank};
pub use project::Project;
pub use search::{SearchPath, find_program};
pub use source::{ConfigSource, Loaded};
pub use tools::ToolProfile;
