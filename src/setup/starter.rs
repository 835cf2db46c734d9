//! The first config: the agents that were found, and commented examples. No I/O.

use std::fmt::Write;
use std::path::Path;

use proxy_config::Config;
use toml_edit::{DocumentMut, Item, Table};

use super::config_file::{literal, write_launch};
use super::discover::Found;
use crate::secrets::Secrets;

const HEADER: &str = "\
# The config of acp-switchboard. Edits apply to new threads, with no restart.
# `acp-switchboard config check` checks this file, and `acp-switchboard doctor` each agent.
#
# Every agent is a mode in your editor's selector. New threads start in the first, or in:
# default_mode = \"NAME\"
";

pub struct Starter {
    pub text: String,
    /// For each agent that was found: why it is commented out, if it is.
    pub caveats: Vec<Option<String>>,
}

pub fn starter(agents: &[Found], path: &Path) -> Starter {
    let mut text = HEADER.to_owned();
    let mut caveats = Vec::new();
    for agent in agents {
        let (table, secrets) = table(agent);
        let caveat = if secrets.is_empty() {
            Config::parse(&table, path).err().map(|error| error.summary())
        } else {
            // Left active, it would run on another account, or an unset variable would stop all.
            Some(format!("its secrets were not copied; set {}", secrets.join(", ")))
        };
        text.push('\n');
        match &caveat {
            None => text += &table,
            Some(caveat) => {
                let note = format!("Not in use: {caveat}, then uncomment it.");
                for line in [note.as_str()].into_iter().chain(table.lines()) {
                    let _ = writeln!(text, "# {line}");
                }
            }
        }
        caveats.push(caveat);
    }
    let usable = agents.iter().zip(&caveats).filter(|(_, caveat)| caveat.is_none());
    let names: Vec<_> = usable.map(|(agent, _)| agent.name.as_str()).collect();
    let first = names.first().unwrap_or(&"claude");
    text += &examples(first, names.get(1).unwrap_or(&"local"));
    Starter { text, caveats }
}

/// The agent's table, and the variables that stand in it for secrets.
fn table(agent: &Found) -> (String, Vec<String>) {
    let secrets = Secrets::default();
    let mut server = agent.server.clone();
    secrets.learn_args(&server.args);
    server.env.iter().for_each(|(name, value)| secrets.learn_args(&[format!("{name}={value}")]));

    let mut variables = Vec::new();
    let mut protect = |value: &mut String, variable: &str| {
        *value = if secrets.redact(value) == *value {
            literal(value)
        } else {
            variables.push(variable.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
            format!("${{{}}}", variables[variables.len() - 1])
        };
    };
    for (index, arg) in server.args.iter_mut().enumerate() {
        protect(arg, &format!("{}_ARG_{}", agent.name.to_uppercase(), index + 1));
    }
    server.env.iter_mut().for_each(|(name, value)| protect(value, name));
    server.command = server.command.as_deref().map(literal);
    if let Some(folder) = &agent.needs_folder {
        let separator = if cfg!(windows) { ';' } else { ':' };
        let path = server.env.entry("PATH".to_owned()).or_insert_with(|| "${PATH}".to_owned());
        let _ = write!(path, "{separator}{}", literal(&folder.to_string_lossy()));
    }

    let mut table = Table::new();
    write_launch(&mut table, &server);
    table.decor_mut().set_suffix(format!(" # {}", agent.origin));
    let mut agents = Table::new();
    agents.set_implicit(true);
    agents.insert(&agent.name, Item::Table(table));
    let mut document = DocumentMut::new();
    document.insert("agents", Item::Table(agents));
    (document.to_string().trim_start().to_owned(), variables)
}

fn examples(first: &str, second: &str) -> String {
    format!(
        r#"
# Any program that speaks ACP on stdio is an agent. `acp-switchboard agents search` lists more.
# [agents.local]
# command = "my-agent"
# args = ["--acp"]
# env = {{ API_KEY = "${{MY_KEY}}" }}

# A mode is an agent with some of its own options pinned. `doctor --json` lists those.
# [modes.plan]
# agent = "{first}"
# options = {{ mode = "plan" }}

# When this mode's agent is out of quota or down, the thread continues in its fallback.
# [modes.code]
# agent = "{first}"
# fallback = ["{second}"]

# In these folders only the listed modes are offered.
# [[projects]]
# path = "~/clients/**"
# modes = ["plan"]
"#
    )
}
