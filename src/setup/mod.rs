//! Getting from nothing to a working editor: its settings, a first config, agents, a check-up.

pub mod config_file;
pub mod discover;
pub mod doctor;
pub mod editors;
pub mod entry;
pub mod files;
pub mod registry;
pub mod settings;
pub mod starter;
mod zed_agents;

/// What a config calls the agent with this id in the registry or key in an editor's settings.
pub fn agent_name(id: &str) -> String {
    let known = proxy_config::known_agents();
    if let Some(agent) = known.iter().find(|agent| agent.registry_id == Some(id)) {
        return agent.name.to_owned();
    }
    let id = id.to_lowercase();
    let words = id.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|w| !w.is_empty());
    match words.collect::<Vec<_>>().join("-") {
        name if name.is_empty() || name == "switchboard" => "agent".to_owned(),
        name => name,
    }
}
