//! Typed configuration and agent profiles for acp-switchboard.

mod limits;
mod model;
mod paths;
mod profile;
pub mod tools;

pub use limits::Limits;
pub use model::{Agent, Config, Feature, Mode, Project};
pub use paths::Paths;
pub use profile::{Profile, Rank};
pub use tools::ToolProfile;
