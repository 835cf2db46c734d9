//! The built-in profiles, each parsed when first needed, and how an agent's profile is found.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use crate::Profile;
use crate::file::{ProfileTable, Recognize};

struct Builtin {
    name: &'static str,
    text: &'static str,
    table: OnceLock<ProfileTable>,
    profile: OnceLock<Arc<Profile>>,
}

macro_rules! builtin {
    ($name:literal) => {
        Builtin {
            name: $name,
            text: include_str!(concat!("../profiles/", $name, "/agent.toml")),
            table: OnceLock::new(),
            profile: OnceLock::new(),
        }
    };
}

static GENERAL: Builtin = builtin!("general");

static AGENTS: [Builtin; 8] = [
    builtin!("claude"),
    builtin!("codex"),
    builtin!("gemini"),
    builtin!("opencode"),
    builtin!("qwen"),
    builtin!("qoder"),
    builtin!("kimi"),
    builtin!("cursor"),
];

impl Builtin {
    fn table(&self) -> &ProfileTable {
        self.table.get_or_init(|| toml::from_str(self.text).expect("built-in profiles are valid"))
    }

    fn profile(&self) -> Arc<Profile> {
        self.profile.get_or_init(|| build(self.name, &IndexMap::new())).clone()
    }
}

fn builtins() -> impl Iterator<Item = &'static Builtin> {
    AGENTS.iter().chain([&GENERAL])
}

fn builtin(name: &str) -> Option<&'static Builtin> {
    builtins().find(|builtin| builtin.name == name)
}

pub(crate) fn is_builtin(name: &str) -> bool {
    builtin(name).is_some()
}

/// The general rules under the agent's, and at each level the built-in ones under the user's.
fn build(name: &str, users: &IndexMap<String, ProfileTable>) -> Arc<Profile> {
    let mut profile = Profile::bare(name);
    for level in [GENERAL.name].into_iter().chain((name != GENERAL.name).then_some(name)) {
        for table in builtin(level).map(Builtin::table).into_iter().chain(users.get(level)) {
            profile.extend(table.clone());
        }
    }
    Arc::new(profile)
}

/// Every profile that the user's tables add or change.
pub(crate) fn with_tables(
    users: &IndexMap<String, ProfileTable>,
) -> IndexMap<String, Arc<Profile>> {
    let inheriting = builtins().filter(|_| users.contains_key(GENERAL.name));
    let names = users.keys().map(String::as_str).chain(inheriting.map(|builtin| builtin.name));
    names.map(|name| (name.to_owned(), build(name, users))).collect()
}

impl Profile {
    /// The built-in profile of this name.
    pub fn builtin(name: &str) -> Option<Arc<Self>> {
        builtin(name).map(Builtin::profile)
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self::clone(&GENERAL.profile())
    }
}

/// An agent that `[agents.NAME]` alone is enough for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KnownAgent {
    pub name: &'static str,
    pub label: &'static str,
    pub command: &'static str,
    pub args: Vec<String>,
    pub registry_id: Option<&'static str>,
}

pub fn known_agents() -> Vec<KnownAgent> {
    let describe = |builtin: &'static Builtin| {
        let table = builtin.table();
        Some(KnownAgent {
            name: builtin.name,
            label: table.label.as_deref()?,
            command: table.command.as_deref()?,
            args: table.args.iter().flatten().map(|arg| arg.0.clone()).collect(),
            registry_id: table.registry_id.as_deref(),
        })
    };
    AGENTS.iter().filter_map(describe).collect()
}

/// The user's profiles in front of the built-in ones.
#[derive(Clone, Copy)]
pub struct Catalog<'a>(pub &'a IndexMap<String, Arc<Profile>>);

impl<'a> Catalog<'a> {
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        let builtin = AGENTS.iter().map(|builtin| builtin.name);
        self.0.keys().map(String::as_str).chain(builtin.filter(|name| !self.0.contains_key(*name)))
    }

    pub fn by_name(self, name: &str) -> Option<Arc<Profile>> {
        self.0.get(name).cloned().or_else(|| Profile::builtin(name))
    }

    pub fn general(self) -> Arc<Profile> {
        self.0.get(GENERAL.name).cloned().unwrap_or_else(|| GENERAL.profile())
    }

    pub(crate) fn by_command(self, command: &str, args: &[String]) -> Option<Arc<Profile>> {
        self.find(|own, signs| {
            is_program(command, own, signs)
                || args.iter().any(|arg| {
                    signs.packages.iter().any(|package| names_package(arg, package))
                        || (arg.contains("node_modules") && is_program(arg, own, signs))
                })
        })
    }

    pub fn by_info_name(self, name: &str) -> Option<Arc<Profile>> {
        self.find(|own, signs| {
            let names = signs.info_names.iter().chain(&signs.packages).map(String::as_str);
            names.chain(own).any(|known| known.eq_ignore_ascii_case(name))
        })
    }

    fn find(self, fits: impl Fn(Option<&str>, &Recognize) -> bool) -> Option<Arc<Profile>> {
        // A profile of the user's own that borrows a known command must not claim that agent.
        let builtin = AGENTS.iter().find(|builtin| {
            let table = builtin.table();
            fits(table.command.as_deref(), &table.recognize)
        });
        match builtin {
            Some(builtin) => self.by_name(builtin.name),
            None => self.0.values().find(|p| fits(p.command.as_deref(), &p.recognize)).cloned(),
        }
    }
}

/// `gemini` for `C:\npm\gemini.cmd`.
pub(crate) fn program(command: &str) -> &str {
    let file = command.rsplit(['/', '\\']).next().unwrap_or(command);
    match file.rsplit_once('.') {
        Some((stem, end)) if ["exe", "cmd", "bat"].contains(&&*end.to_lowercase()) => stem,
        _ => file,
    }
}

pub(crate) fn is_program(command: &str, own: Option<&str>, signs: &Recognize) -> bool {
    let known = signs.commands.iter().map(String::as_str).chain(own);
    known.map(program).any(|known| known == program(command))
}

/// Whether `arg` is the package, with or without a version, or a file in it.
fn names_package(arg: &str, package: &str) -> bool {
    arg.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', '=']))
        || arg.replace('\\', "/").contains(&format!("node_modules/{package}/"))
}
