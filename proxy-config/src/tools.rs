//! How an agent names its tools, their inputs and their results.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::Deserialize;

const GENERAL: &str = include_str!("../profiles/general/tools.toml");
const BUILTIN: [(&str, &str); 7] = [
    ("claude", include_str!("../profiles/claude/tools.toml")),
    ("codex", include_str!("../profiles/codex/tools.toml")),
    ("gemini", include_str!("../profiles/gemini/tools.toml")),
    ("kimi", include_str!("../profiles/kimi/tools.toml")),
    ("opencode", include_str!("../profiles/opencode/tools.toml")),
    ("qoder", include_str!("../profiles/qoder/tools.toml")),
    ("qwen", include_str!("../profiles/qwen/tools.toml")),
];

/// The general rules, then a built-in profile's, then the user's. Later ones win.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "ToolRules")]
#[schemars(with = "ToolRules")]
pub struct ToolProfile {
    #[serde(skip)]
    builtin: &'static str,
    user: Vec<ToolRules>,
    /// Built on the first tool call, which keeps the parsing out of start-up.
    merged: Arc<OnceLock<Rules>>,
}

impl ToolProfile {
    /// The general rules, extended by those of the built-in profile `name` if there is one.
    pub fn builtin(name: &str) -> Self {
        let builtin = BUILTIN.iter().find(|(known, _)| *known == name).map_or("", |(_, text)| text);
        Self { builtin, ..Self::default() }
    }

    /// Adds the user's rules, which win.
    pub fn extend(&mut self, other: Self) {
        self.user.extend(other.user);
        self.merged = Arc::default();
    }

    pub fn rules(&self) -> &Rules {
        self.merged.get_or_init(|| {
            let parse = |text| toml::from_str(text).expect("the built-in profiles are tested");
            let layers = [GENERAL, self.builtin].into_iter().map(parse);
            layers.chain(self.user.iter().cloned()).fold(Rules::default(), Rules::under)
        })
    }
}

impl From<ToolRules> for ToolProfile {
    fn from(rules: ToolRules) -> Self {
        Self { user: vec![rules], ..Self::default() }
    }
}

impl PartialEq for ToolProfile {
    fn eq(&self, other: &Self) -> bool {
        (self.builtin, &self.user) == (other.builtin, &other.user)
    }
}

/// How to read an agent's tool calls.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ToolRules {
    /// Tool names by what the tool does. Case and punctuation are ignored.
    names: BTreeMap<Action, Vec<String>>,
    /// Titles to show for tools whose input names no target, by tool name.
    titles: BTreeMap<String, String>,
    /// Keys of `rawInput` by what they hold, best first.
    input: BTreeMap<Input, Vec<String>>,
    /// Dotted paths into a tool call by what they hold, best first. `*` is every member.
    fields: BTreeMap<Field, Vec<String>>,
    /// Texts with which a result begins, by what they mean.
    prefixes: BTreeMap<Meaning, Vec<String>>,
    /// Texts with which a result ends, by what they mean.
    suffixes: BTreeMap<Meaning, Vec<String>>,
    /// The call's id is the tool's name, this separator, and the rest.
    id_separator: Option<String>,
    /// Until a call ends, its content is its arguments as the model writes them.
    streams_arguments: Option<bool>,
    /// A cancel leaves its command running, and closing the session ends it.
    commands_outlive_cancel: Option<bool>,
}

/// What a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Read,
    Write,
    Edit,
    Delete,
    Move,
    List,
    Find,
    Search,
    WebSearch,
    Fetch,
    Shell,
    Think,
    Todo,
    Subagent,
    SwitchMode,
    Other,
}

/// What a key of `rawInput` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    Path,
    Destination,
    Command,
    Arguments,
    Cwd,
    Pattern,
    Url,
    Description,
    OldText,
    NewText,
    Content,
    Edits,
    Patch,
    Todos,
    Background,
    McpServer,
    McpTool,
}

/// What a field of a tool call holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    Name,
    Parent,
    Output,
    Stdout,
    Stderr,
    ExitCode,
    Error,
    Success,
    OldText,
    Existed,
    Patch,
}

/// What the beginning or the end of a result means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    Error,
    Created,
    NoOutput,
    Report,
}

/// All of a profile's layers, merged for look-up.
#[derive(Debug, Default)]
pub struct Rules {
    actions: HashMap<String, Action>,
    titles: HashMap<String, String>,
    input: HashMap<String, (Input, usize)>,
    fields: BTreeMap<Field, Vec<String>>,
    prefixes: BTreeMap<Meaning, Vec<String>>,
    suffixes: BTreeMap<Meaning, Vec<String>>,
    pub id_separator: Option<String>,
    pub streams_arguments: bool,
    pub commands_outlive_cancel: bool,
}

impl Rules {
    fn under(mut self, layer: ToolRules) -> Self {
        for (action, names) in layer.names {
            self.actions.extend(names.iter().map(|name| (fold(name), action)));
        }
        self.titles.extend(layer.titles.into_iter().map(|(name, title)| (fold(&name), title)));
        let mut weight = self.input.values().map(|(_, weight)| *weight).max().unwrap_or(0);
        for (role, keys) in layer.input {
            for key in keys.into_iter().rev() {
                weight += 1;
                self.input.insert(key, (role, weight));
            }
        }
        for (field, paths) in layer.fields {
            self.fields.entry(field).or_default().splice(..0, paths);
        }
        let ends = [(layer.prefixes, &mut self.prefixes), (layer.suffixes, &mut self.suffixes)];
        for (added, known) in ends {
            for (meaning, texts) in added {
                known.entry(meaning).or_default().extend(texts.into_iter().map(json_escaped));
            }
        }
        self.id_separator = layer.id_separator.or(self.id_separator);
        self.streams_arguments = layer.streams_arguments.unwrap_or(self.streams_arguments);
        self.commands_outlive_cancel =
            layer.commands_outlive_cancel.unwrap_or(self.commands_outlive_cancel);
        self
    }

    pub fn action(&self, name: &str) -> Option<Action> {
        self.actions.get(&fold(name)).copied()
    }

    pub fn title(&self, name: &str) -> Option<&str> {
        self.titles.get(&fold(name)).map(String::as_str)
    }

    /// What a key holds, and its weight: of two keys that hold the same, the heavier wins.
    pub fn input(&self, key: &str) -> Option<(Input, usize)> {
        self.input.get(key).copied()
    }

    pub fn paths(&self, field: Field) -> &[String] {
        self.fields.get(&field).map_or(&[], Vec::as_slice)
    }

    /// Whether a result, as it stands between its quotes in JSON, has this meaning.
    pub fn says(&self, escaped: &str, meaning: Meaning) -> bool {
        let mut prefixes = self.prefixes.get(&meaning).into_iter().flatten();
        let mut suffixes = self.suffixes.get(&meaning).into_iter().flatten();
        prefixes.any(|prefix| escaped.starts_with(prefix))
            || suffixes.any(|suffix| escaped.ends_with(suffix))
    }
}

fn json_escaped(text: String) -> String {
    let quoted = serde_json::Value::String(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// `read_file`, `ReadFile` and `Read file…` are one name. `read /file` is not.
fn fold(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    let kept = name.trim_end_matches(['.', '…']).chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    folded.extend(kept.map(|c| c.to_ascii_lowercase()));
    folded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_profile_has_the_general_rules() {
        for name in BUILTIN.iter().map(|(name, _)| *name).chain(["never-seen"]) {
            let profile = ToolProfile::builtin(name);
            assert_eq!(profile.rules().action("Read File…"), Some(Action::Read), "{name}");
        }
    }

    #[test]
    fn the_users_rules_win_even_after_first_use() {
        let mut profile = ToolProfile::builtin("gemini");
        assert_eq!(profile.rules().action("replace"), Some(Action::Edit));
        let user = "names.other = ['replace']\ninput.path = ['doc']\nfields.output = ['_meta.out']";
        profile.extend(toml::from_str(user).unwrap());
        let rules = profile.rules();
        assert_eq!(rules.action("replace"), Some(Action::Other));
        assert!(rules.input("doc") > rules.input("file_path"));
        assert_eq!(rules.paths(Field::Output)[0], "_meta.out");
        assert_eq!(rules.id_separator.as_deref(), Some("__"));
    }
}
