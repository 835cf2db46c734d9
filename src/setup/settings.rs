//! Edits the text of an editor's settings, which are JSON with comments. No I/O.
//!
//! Adding the entry inserts one piece of text and changes no other byte, so that taking that
//! piece out again restores the file exactly.

use anyhow::{Context, Result, bail, ensure};
use jsonc_parser::ast::{self, Object};
use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{CollectOptions, ParseOptions};
use serde::{Deserialize, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::{Map, Value, json};

use super::editors::{HOME_VARIABLE, Server};
use super::files::newline;

/// Our key, which editors also show as the agent's name.
pub const KEY: &str = "Switchboard";
const SERVERS: &str = "agent_servers";

/// What editors accept. The parser's defaults would let through files that they reject.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Settings<'a> {
    text: &'a str,
    /// `None` if the file holds only comments and space.
    root: Option<Object<'a>>,
}

impl<'a> Settings<'a> {
    /// An error names the line.
    pub fn parse(text: &'a str) -> Result<Self> {
        let root =
            match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &SYNTAX)?.value {
                None => None,
                Some(ast::Value::Object(root)) => Some(root),
                Some(other) => bail!("expected {{ on line {}", line_number(text, other.start())),
            };
        if let Some(root) = &root
            && let Some(servers) = only_object(text, root, SERVERS)?
        {
            only_object(text, servers, KEY)?;
        }
        Ok(Self { text, root })
    }

    /// The agents that the editor is set up with. Those of an unknown shape are left out.
    pub fn servers(&self) -> impl Iterator<Item = (&str, Server)> {
        self.container().into_iter().flat_map(|object| &object.properties).filter_map(|member| {
            let server = Server::deserialize(Value::from(member.value.clone())).ok()?;
            Some((member.name.as_str(), server))
        })
    }

    /// What is under our key, if anything is.
    pub fn entry(&self) -> Result<Option<Server>> {
        let Some(member) = self.container().and_then(|servers| servers.get(KEY)) else {
            return Ok(None);
        };
        let server = Server::deserialize(Value::from(member.value.clone())).ok();
        server.filter(Server::is_switchboard).map(Some).with_context(|| {
            let line = line_number(self.text, member.start());
            format!("\"{KEY}\" on line {line} does not start acp-switchboard; rename or remove it")
        })
    }

    /// The settings with `entry` added, and the piece of text that was inserted.
    pub fn add(&self, entry: &Value) -> Result<(String, String)> {
        let (at, piece) = match (&self.root, self.container()) {
            (_, Some(servers)) => self.first_member(servers, KEY, entry)?,
            (Some(root), None) => self.first_member(root, SERVERS, &json!({KEY: entry}))?,
            (None, None) => {
                let last_line = self.text.rsplit(['\n', '\u{feff}']).next().unwrap_or_default();
                let gap = if last_line.is_empty() { "" } else { "\n" };
                let whole = self.pretty(&json!({SERVERS: {KEY: entry}}))?;
                (self.text.len(), format!("{gap}{whole}\n"))
            }
        };
        let piece = piece.replace('\n', newline(self.text));
        Ok(([&self.text[..at], &piece, &self.text[at..]].concat(), piece))
    }

    /// The settings without the piece that `add` inserted, if taking it out removes our entry
    /// and nothing else.
    pub fn take_out(&self, piece: &str) -> Option<String> {
        let mut expected = self.meaning();
        expected[SERVERS].as_object_mut()?.shift_remove(KEY)?;
        self.text
            .match_indices(piece)
            .map(|(at, _)| [&self.text[..at], &self.text[at + piece.len()..]].concat())
            .find(|text| Settings::parse(text).is_ok_and(|rest| rest.meaning() == expected))
    }

    /// The settings without our entry, whatever has become of it.
    pub fn remove(&self) -> Result<String> {
        self.edit(|servers| {
            servers.get(KEY)?.remove();
            Some(())
        })
    }

    /// Points our entry at `server`, and keeps whatever else the user or the editor put in it.
    pub fn repoint(&self, server: &Server) -> Result<String> {
        self.edit(|servers| {
            let entry = servers.object_value(KEY)?;
            set(&entry, "command", server.command.as_ref()?.into());
            set(&entry, "args", CstInputValue::Array(server.args.iter().map(Into::into).collect()));
            for (name, value) in &server.env {
                set(&entry.object_value_or_set("env"), name, value.into());
            }
            Some(())
        })
    }

    /// The text with every string blanked but those that we write: any other may be a secret.
    pub fn masked(&self) -> String {
        let mut strings = Vec::new();
        if let Some(root) = &self.root {
            others_strings(&ast::Value::Object(root.clone()), &[], &mut strings);
        }
        let mut text = self.text.to_owned();
        for range in strings.iter().rev() {
            text.replace_range(range.start..range.end, "\"...\"");
        }
        text
    }

    fn container(&self) -> Option<&Object<'a>> {
        self.root.as_ref()?.get_object(SERVERS)
    }

    /// The settings as data, in which no `agent_servers` is the same as an empty one.
    fn meaning(&self) -> Value {
        let root = self.root.clone().map(ast::Value::Object);
        let mut value = root.map_or_else(|| Map::new().into(), Value::from);
        if self.container().is_none() {
            value[SERVERS] = Map::new().into();
        }
        value
    }

    fn edit(&self, change: impl FnOnce(CstObject) -> Option<()>) -> Result<String> {
        let tree = CstRootNode::parse(self.text, &SYNTAX)?;
        let servers = tree.object_value().and_then(|root| root.object_value(SERVERS));
        servers.and_then(change).with_context(|| format!("there is no \"{KEY}\" entry"))?;
        Ok(tree.to_string())
    }

    /// Where and what to insert. A first member needs no comma added to another's line.
    fn first_member(&self, object: &Object, key: &str, value: &Value) -> Result<(usize, String)> {
        let inside = object.start() + 1;
        let rest_of_line = self.text[inside..].lines().next().unwrap_or_default();
        let opens_block = rest_of_line.trim().is_empty() || rest_of_line.trim().starts_with("//");
        let first = object.properties.first();
        if first.is_some() && !opens_block {
            return Ok((inside, format!("\"{key}\": {value},")));
        }
        let outer = self.indent_at(object.start());
        let indent = match first {
            Some(member) => self.indent_at(member.start()).to_owned(),
            None => format!("{outer}{}", self.indent_step()),
        };
        let comma = if first.is_some() { "," } else { "" };
        let member = format!("\n\"{key}\": {}{comma}", self.pretty(value)?)
            .replace('\n', &format!("\n{indent}"));
        Ok(if opens_block {
            (inside + rest_of_line.len(), member)
        } else {
            (inside, format!("{member}\n{outer}"))
        })
    }

    fn indent_at(&self, position: usize) -> &str {
        let line = self.text[..position].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    fn indent_step(&self) -> &str {
        let first = self.root.as_ref().and_then(|root| root.properties.first());
        first.map(|first| self.indent_at(first.start())).filter(|s| !s.is_empty()).unwrap_or("  ")
    }

    fn pretty(&self, value: &Value) -> Result<String> {
        let mut text = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent_step().as_bytes());
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))?;
        Ok(String::from_utf8(text)?)
    }
}

/// The object under `key`. Which of two an editor would read is not known, so two are an error.
fn only_object<'o, 'a>(
    text: &str,
    parent: &'o Object<'a>,
    key: &str,
) -> Result<Option<&'o Object<'a>>> {
    let mut members = parent.properties.iter().filter(|member| member.name.as_str() == key);
    let Some(member) = members.next() else { return Ok(None) };
    let line = line_number(text, member.start());
    if let Some(second) = members.next() {
        let second = line_number(text, second.start());
        bail!("\"{key}\" is on line {line} and again on line {second}; merge the two");
    }
    let object = member.value.as_object();
    ensure!(object.is_some(), "\"{key}\" on line {line} is not an object");
    Ok(object)
}

fn others_strings(value: &ast::Value, path: &[&str], found: &mut Vec<Range>) {
    if let [SERVERS, KEY, "type" | "command" | "args"] | [SERVERS, KEY, "env", HOME_VARIABLE] = path
    {
        return;
    }
    match value {
        ast::Value::StringLit(string) => found.push(string.range),
        ast::Value::Array(array) => {
            array.elements.iter().for_each(|element| others_strings(element, path, found));
        }
        ast::Value::Object(object) => {
            for member in &object.properties {
                others_strings(&member.value, &[path, &[member.name.as_str()]].concat(), found);
            }
        }
        _ => {}
    }
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(member) => member.set_value(value),
        None => drop(object.append(key, value)),
    }
}

fn line_number(text: &str, position: usize) -> usize {
    text[..position].matches('\n').count() + 1
}
