//! `[agents]` and `[profiles]`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{check_id, title};
use crate::catalog::{self, Catalog};
use crate::error::{self, Mistake};
use crate::expand::Surroundings;
use crate::file::{AgentTable, ProfileTable};
use crate::units::Text;
use crate::{Agent, Profile, SearchPath, known_agents};

/// Programs whose arguments name files on another machine or in a container.
const REMOTE: [&str; 5] = ["ssh", "docker", "podman", "kubectl", "wsl"];

pub(super) fn profiles(
    mut tables: IndexMap<String, ProfileTable>,
    around: Surroundings,
) -> Result<IndexMap<String, Arc<Profile>>, Mistake> {
    for (name, table) in &mut tables {
        check_id("profiles", name)?;
        check_phrases(name, table)?;
        let at = ["profiles", name];
        expand_launch(at, &mut table.command, &mut table.args, &mut table.env, around)?;
    }
    Ok(catalog::with_tables(&tables))
}

fn check_phrases(name: &str, table: &ProfileTable) -> Result<(), Mistake> {
    let is_empty = |phrase: &String| !phrase.contains(char::is_alphanumeric);
    match table.errors.iter().position(|rule| rule.text.iter().any(is_empty)) {
        Some(index) => {
            let at = ["profiles", name, "errors", &index.to_string(), "text"];
            Err(Mistake::at(&at, "a phrase has no word, and would match any error")
                .help("remove it"))
        }
        None => Ok(()),
    }
}

/// Never empty.
pub(super) fn agents(
    mut tables: IndexMap<String, AgentTable>,
    catalog: Catalog,
    around: Surroundings,
) -> Result<IndexMap<String, Arc<Agent>>, Mistake> {
    for (name, table) in &mut tables {
        check_id("agents", name)?;
        let at = ["agents", name];
        expand_launch(at, &mut table.command, &mut table.args, &mut table.env, around)?;
    }
    if tables.is_empty() {
        tables = installed(around)?;
    }
    (tables.into_iter())
        .map(|(name, table)| Ok((name.clone(), Arc::new(agent(name, table, catalog)?))))
        .collect()
}

pub(super) fn label(name: &str, profile: Option<&Profile>) -> String {
    // Two accounts on one profile must not look alike.
    let own = profile.filter(|profile| profile.name == name);
    own.and_then(|profile| profile.label.clone()).unwrap_or_else(|| title(name))
}

fn agent(name: String, table: AgentTable, catalog: Catalog) -> Result<Agent, Mistake> {
    let args: Option<Vec<_>> = table.args.map(|args| args.into_iter().map(|arg| arg.0).collect());
    let profile = match &table.profile {
        Some(wanted) => Some(catalog.by_name(wanted).ok_or_else(|| {
            Mistake::unknown("profile", wanted, catalog.names(), &["agents", &name, "profile"])
        })?),
        None => {
            let shown =
                || catalog.by_command(table.command.as_ref()?, args.as_deref().unwrap_or(&[]));
            // `[profiles.NAME]` of the user's own is meant for `[agents.NAME]`, whatever that runs.
            let named = catalog.by_name(&name);
            if named.is_some() && !catalog::is_builtin(&name) { named } else { shown().or(named) }
        }
    };
    let Some(command) = table.command.or_else(|| profile.as_ref()?.command.clone()) else {
        let help = match error::closest(&name, catalog.names()).filter(|close| *close != name) {
            Some(close) => format!("did you mean `{close}`? Else add `command = \"...\"`"),
            None => "add `command = \"...\"`, or a `profile` that has one".to_owned(),
        };
        let message = format!("the agent `{name}` has no command");
        return Err(Mistake::at_key(&["agents", &name], message).help(help));
    };
    // A wrapper script is not given the arguments of the program that it wraps.
    let own_args = (profile.as_ref())
        .filter(|p| catalog::is_program(&command, p.command.as_deref(), &p.recognize))
        .map(|profile| profile.args.clone());
    Ok(Agent {
        label: table
            .label
            .filter(|label| !label.trim().is_empty())
            .unwrap_or_else(|| label(&name, profile.as_deref())),
        name,
        command,
        args: args.or(own_args).unwrap_or_default(),
        env: table.env.into_iter().map(|(name, value)| (name, value.0)).collect(),
        profile,
        normalize: table.normalize.unwrap_or(true),
        accepts: table.accepts,
    })
}

fn expand_launch(
    [table, name]: [&str; 2],
    command: &mut Option<String>,
    args: &mut Option<Vec<Text>>,
    env: &mut IndexMap<String, Text>,
    around: Surroundings,
) -> Result<(), Mistake> {
    if let Some(command) = command {
        let at = [table, name, "command"];
        check_command(command, &at)?;
        *command = around.command(command.trim(), &at)?;
        if command.is_empty() {
            return Err(Mistake::at(&at, "the command is empty").help("name the agent's program"));
        }
    }
    let remote = command.as_deref().is_some_and(|c| REMOTE.contains(&catalog::program(c)));
    let expand = if remote { Surroundings::expand } else { Surroundings::argument };
    for (index, Text(arg)) in args.iter_mut().flatten().enumerate() {
        *arg = expand(&around, arg, &[table, name, "args", &index.to_string()])?;
    }
    for (variable, Text(value)) in env {
        let at = [table, name, "env", variable];
        if variable.is_empty() || variable.contains(['=', '\0']) {
            return Err(Mistake::at(&at, "this is not a variable's name")
                .help("write `env = { NAME = \"value\" }`"));
        }
        *value = around.value(value, &at)?;
    }
    Ok(())
}

fn check_command(command: &str, at: &[&str]) -> Result<(), Mistake> {
    if command.contains(char::is_control) {
        return Err(Mistake::at(at, "the command holds a control character")
            .help(r"put a Windows path in single quotes: 'C:\tools\agent.exe'"));
    }
    // A path may hold spaces, but a bare name or an option after one is a whole command line.
    let is_line = command.trim().split_once(' ').is_some_and(|(first, rest)| {
        !first.contains(['/', '\\', '$']) || rest.split(' ').any(|word| word.starts_with("--"))
    });
    if is_line {
        return Err(Mistake::at(at, "`command` is one program, and no shell reads it")
            .help("put the rest in `args = [\"...\"]`"));
    }
    Ok(())
}

fn installed(around: Surroundings) -> Result<IndexMap<String, AgentTable>, Mistake> {
    let mut path = SearchPath::new((around.variable)("PATH").unwrap_or_default().as_ref());
    // An editor that was started from an icon has little on its PATH.
    path.extend(&SearchPath::usual_with(around.variable));
    let known = known_agents();
    let found: IndexMap<_, _> = (known.iter())
        .filter_map(|agent| {
            let program = path.program(agent.command)?;
            let command = Some(program.to_string_lossy().into_owned());
            Some((agent.name.to_owned(), AgentTable { command, ..AgentTable::default() }))
        })
        .collect();
    if found.is_empty() {
        let commands: Vec<_> = known.iter().map(|agent| agent.command).collect();
        let message = format!(
            "no agent is configured, and none of {} is on PATH or in the usual folders",
            commands.join(", ")
        );
        return Err(Mistake::at(&[], message).help(
            "run `acp-switchboard agents add claude-acp` (`agents search` lists others), or add \
             `[agents.NAME]` with a `command` to the file that `acp-switchboard config path` shows",
        ));
    }
    Ok(found)
}
