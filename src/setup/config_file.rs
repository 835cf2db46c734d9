//! Changes the agents in a config file, and keeps its comments, layout and line endings.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use proxy_config::{Config, ConfigError};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use super::editors::Server;
use super::files;
use super::registry::Defaults;
use super::registry::store::Installed;

pub struct ConfigFile {
    path: PathBuf,
    original: String,
    document: DocumentMut,
}

impl ConfigFile {
    pub fn parse(path: &Path, text: String) -> Result<Self> {
        // The config's own errors mask secrets in the lines that they quote. This parser's do not.
        let document = text.trim_start_matches('\u{feff}').parse().map_err(|_| {
            check(&text, path).err().map_or_else(|| anyhow!("the config is not TOML"), Into::into)
        })?;
        Ok(Self { path: path.to_owned(), original: text, document })
    }

    /// A missing file is an empty one.
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(path, files::read(path)?.unwrap_or_default())
    }

    pub fn names(&self) -> Vec<String> {
        let agents = self.document.get("agents").and_then(Item::as_table_like);
        agents.into_iter().flat_map(TableLike::iter).map(|(name, _)| name.to_owned()).collect()
    }

    /// The agent's command as it is written, if it is.
    pub fn command(&self, name: &str) -> Option<&str> {
        self.document.get("agents")?.get(name)?.get("command")?.as_str()
    }

    /// The agent's table, which is added if it is missing.
    pub fn agent(&mut self, name: &str) -> Result<&mut dyn TableLike> {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let first = self.document.is_empty();
        // In a file of comments alone, they all count as its end. The first table goes after them.
        let header = first.then(|| self.document.trailing().as_str().unwrap_or("").to_owned());
        let mut table = Table::new();
        if let Some(header) = header.filter(|header| !header.trim().is_empty()) {
            table.decor_mut().set_prefix(format!("{}\n\n", header.trim_end()));
            self.document.set_trailing("");
        }
        let agents = self.document.entry("agents").or_insert(Item::Table(implicit));
        let new = match agents.as_table() {
            Some(agents) if !agents.is_dotted() => Item::Table(table),
            _ => toml_edit::value(InlineTable::new()),
        };
        let agents = agents.as_table_like_mut().context("`agents` is not a table")?;
        let agent = agents.entry(name).or_insert(new).as_table_like_mut();
        agent.with_context(|| format!("`agents.{name}` is not a table"))
    }

    /// Points the agent at `new`. Arguments and variables follow the registry where they are
    /// still what it said for `old`, and stay where the user has changed them.
    pub fn point_at(&mut self, name: &str, new: &Installed, old: Option<&Installed>) -> Result<()> {
        let (before, after) = (old.map(|old| escaped(&old.defaults)), escaped(&new.defaults));
        let agent = self.agent(name)?;
        set(agent, "command", literal(&files::to_text(&new.command)?).into());

        let written = agent.get("args").and_then(Item::as_array).map(|args| {
            args.iter().map(|arg| arg.as_str().map(str::to_owned)).collect::<Option<Vec<_>>>()
        });
        let added = match (&written, &before) {
            (None, _) => Some(&[][..]),
            (Some(Some(args)), Some(before)) if before.args != after.args => {
                args.strip_prefix(before.args.as_slice())
            }
            _ => None,
        };
        if let Some(added) = added {
            set(agent, "args", Array::from_iter(after.args.iter().chain(added)).into());
        }

        if !after.env.is_empty() {
            agent.entry("env").or_insert(toml_edit::value(InlineTable::new()));
        }
        let Some(env) = agent.get_mut("env").and_then(Item::as_table_like_mut) else {
            return Ok(());
        };
        let before = before.unwrap_or_default();
        for variable in after.env.keys().chain(before.env.keys()) {
            let written = env.get(variable).map(|value| value.as_str().unwrap_or_default());
            if written == before.env.get(variable).map(String::as_str) {
                match after.env.get(variable) {
                    Some(value) => set(env, variable, value.into()),
                    None => drop(env.remove(variable)),
                }
            }
        }
        Ok(())
    }

    /// Removes the agent's table. The comments above it stay: they may be about anything.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        let agents = self.document.get_mut("agents").and_then(Item::as_table_like_mut);
        let Some(removed) = agents.and_then(|agents| agents.remove(name)) else {
            bail!("{} has no agent `{name}`", self.path.display());
        };
        let Some(table) = removed.as_table() else { return Ok(()) };
        let comments = raw(table.decor().prefix()).trim_end();
        if comments.is_empty() {
            return Ok(());
        }
        let mut later = positions(self.document.as_table());
        later.retain(|position| Some(*position) > table.position());
        match later.into_iter().min().and_then(|next| table_at(&mut self.document, next)) {
            Some(next) => {
                let prefix = format!("{comments}\n{}", raw(next.decor().prefix()));
                next.decor_mut().set_prefix(prefix);
            }
            None => {
                let trailing = format!("{comments}\n{}", raw(Some(self.document.trailing())));
                self.document.set_trailing(trailing);
            }
        }
        Ok(())
    }

    /// Writes the file, unless that would break a config that works.
    pub fn save(&self) -> Result<()> {
        let mark = if self.original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let text = format!("{mark}{}", self.document).replace("\r\n", "\n");
        let text = text.replace('\n', files::newline(&self.original));
        // With no agents and nothing that names one, a config means whatever is installed.
        let names_agents = !self.names().is_empty()
            || ["default_mode", "modes", "projects"].iter().any(|k| self.document.contains_key(k));
        if names_agents && check(&self.original, &self.path).is_ok() {
            check(&text, &self.path).context("that would break the config, so it is unchanged")?;
        }
        files::write(&self.path, &text)
    }
}

/// A variable that only the editor has set is no fault of the file.
fn check(text: &str, path: &Path) -> Result<Config, ConfigError> {
    Config::parse_with(text, path, &|name| env::var(name).ok().or_else(|| Some("/unset".into())))
}

/// `text` as a config value in which nothing is expanded.
pub(super) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

fn escaped(defaults: &Defaults) -> Defaults {
    Defaults {
        args: defaults.args.iter().map(|arg| literal(arg)).collect(),
        env: defaults.env.iter().map(|(name, value)| (name.clone(), literal(value))).collect(),
    }
}

pub(super) fn write_launch(table: &mut Table, server: &Server) {
    if let Some(command) = &server.command {
        set(table, "command", command.into());
    }
    // Left out, they are the profile's: Zed adds those itself to its built-in agents' commands.
    if !server.args.is_empty() {
        set(table, "args", Array::from_iter(&server.args).into());
    }
    if !server.env.is_empty() {
        set(table, "env", InlineTable::from_iter(&server.env).into());
    }
}

/// Sets a value, and keeps the comments around the one that it replaces.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// The places in the file of all the `[headers]` below `table`.
fn positions(table: &Table) -> Vec<isize> {
    let below = table.iter().flat_map(|(_, item)| {
        item.as_table().into_iter().chain(item.as_array_of_tables().into_iter().flatten())
    });
    let own = table.position().filter(|_| !table.is_implicit() && !table.is_dotted());
    own.into_iter().chain(below.flat_map(positions)).collect()
}

fn table_at(table: &mut Table, position: isize) -> Option<&mut Table> {
    if table.position() == Some(position) && !table.is_implicit() && !table.is_dotted() {
        return Some(table);
    }
    table.iter_mut().find_map(|(_, item)| match item {
        Item::Table(table) => table_at(table, position),
        Item::ArrayOfTables(tables) => tables.iter_mut().find_map(|t| table_at(t, position)),
        _ => None,
    })
}
