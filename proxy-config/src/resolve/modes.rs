//! `[modes]` and `[[projects]]`.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::{check_id, known, title};
use crate::error::{self, Mistake};
use crate::expand::Surroundings;
use crate::file::{ModeTable, ProjectTable};
use crate::project::Pattern;
use crate::units::TIME;
use crate::{Agent, Mode, Project, known_agents};

type Agents = IndexMap<String, Arc<Agent>>;
type Modes = IndexMap<String, Mode>;

pub(super) fn modes(
    tables: IndexMap<String, ModeTable>,
    agents: &Agents,
) -> Result<Modes, Mistake> {
    let mut modes = Modes::new();
    for (id, table) in tables {
        modes.insert(id.clone(), named_mode(id, table, agents)?);
    }
    for agent in agents.values() {
        modes.entry(agent.name.clone()).or_insert_with(|| own_mode(agent));
    }
    for Mode { id, fallback, .. } in modes.values() {
        for (index, next) in fallback.iter().enumerate() {
            let at = ["modes", id, "fallback", &index.to_string()];
            known("mode", next, &modes, &at)?;
            if next == id {
                return Err(Mistake::at(&at, format!("the mode `{id}` falls back to itself"))
                    .help("list only other modes"));
            }
        }
    }
    Ok(modes)
}

pub(super) fn own_mode(agent: &Agent) -> Mode {
    Mode {
        id: agent.name.clone(),
        name: agent.label.clone(),
        description: None,
        agent: agent.name.clone(),
        named: false,
        options: IndexMap::new(),
        fallback: Vec::new(),
        fallback_after: None,
    }
}

fn named_mode(id: String, table: ModeTable, agents: &Agents) -> Result<Mode, Mistake> {
    check_id("modes", &id)?;
    let agent = agent_of(&id, table.agent, agents)?;
    for (option, value) in &table.options {
        let help = match value {
            Value::String(_) | Value::Bool(_) => continue,
            Value::Object(_) => "put an id that holds a dot in quotes",
            _ => "put the value in quotes",
        };
        let message = format!("the option `{option}` must be a string, true or false");
        return Err(Mistake::at(&["modes", &id, "options", option], message).help(help));
    }
    let at = ["modes", &id, "fallback_after"];
    let fallback_after = (table.fallback_after.map(|text| TIME.read(&text, "1ms", "1d")))
        .transpose()
        .map_err(|expected| Mistake::at(&at, format!("`fallback_after` must be {expected}")))?;
    if fallback_after.is_some() && table.fallback.is_empty() {
        return Err(Mistake::at(&at, "there is no mode to fall back to")
            .help("add `fallback = [\"MODE\"]`"));
    }
    let default_name = || agents.get(&id).map_or_else(|| title(&id), |agent| agent.label.clone());
    Ok(Mode {
        name: table.name.filter(|name| !name.trim().is_empty()).unwrap_or_else(default_name),
        id,
        description: table.description,
        agent,
        named: true,
        options: table.options,
        fallback: table.fallback,
        fallback_after,
    })
}

fn agent_of(id: &str, written: Option<String>, agents: &Agents) -> Result<String, Mistake> {
    let at = ["modes", id, "agent"];
    match written {
        None if agents.contains_key(id) => Ok(id.to_owned()),
        None => Err(Mistake::at_key(&at[..2], format!("the mode `{id}` has no agent"))
            .help(format!("add `agent = \"{}\"`", agents[0].name))),
        Some(agent) if !agents.contains_key(&agent) => {
            let mistake = Mistake::unknown("agent", &agent, agents.keys(), &at);
            let is_known = known_agents().iter().any(|known| known.name == agent);
            Err(if is_known { mistake.help(format!("add `[agents.{agent}]`")) } else { mistake })
        }
        Some(agent) if agents.contains_key(id) && agent != id => {
            let message = format!("the mode `{id}` has one agent's name but runs on `{agent}`");
            Err(Mistake::at_key(&at[..2], message).help("give the mode another name"))
        }
        Some(agent) => Ok(agent),
    }
}

pub(super) fn project(
    index: usize,
    table: ProjectTable,
    modes: &Modes,
    config_default: &str,
    around: Surroundings,
) -> Result<Project, Mistake> {
    let index = index.to_string();
    let at = |key| ["projects", &index, key];
    let pattern = Pattern::parse(&table.path, around, &at("path"))?;
    let ProjectTable { path, default_mode, modes: allowed } = table;
    let mut project = Project { path, default_mode, modes: allowed, pattern };
    if project.modes.as_ref().is_some_and(Vec::is_empty) {
        return Err(Mistake::at(&at("modes"), "this project allows no mode")
            .help("list at least one, or remove `modes` to allow all"));
    }
    let listed = project.modes.as_deref().unwrap_or_default();
    for (position, mode) in listed.iter().enumerate() {
        known("mode", mode, modes, &["projects", &index, "modes", &position.to_string()])?;
    }
    if let Some(mode) = &project.default_mode {
        known("mode", mode, modes, &at("default_mode"))?;
        if !project.allows(mode) {
            let message = format!("`{mode}` is not among this project's `modes`");
            let help = format!("add it there, or use one of {}", error::list(listed));
            return Err(Mistake::at(&at("default_mode"), message).help(help));
        }
    } else if !project.allows(config_default) {
        project.default_mode = listed.first().cloned();
    }
    Ok(project)
}
