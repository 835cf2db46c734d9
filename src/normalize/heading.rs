//! The top of a card: what the call does, its title, and the files that it touches.

use std::borrow::Cow;
use std::path::Path;

use proxy_config::tools::{Action, Field, Input, Rules};

use super::changes::Change;
use super::mapper::Facts;
use super::paths;
use super::peek::Json;
use super::repair::Repair;
use super::title::{self, Quality, Subject, Target};
use super::vocabulary::{self, Kind};
use crate::wire::json;

#[derive(Clone, Default)]
pub struct Heading {
    pub target: Target,
    /// The paths of `locations`.
    pub files: Vec<String>,
    name: Option<String>,
    /// What the name says that the tool does.
    named: Option<Action>,
    /// What the input says that it does.
    implied: Option<Action>,
    agents_kind: Option<Kind>,
    agents_title: String,
    agents_locations: bool,
    title: String,
    locations: String,
    /// The editor has a title that is no longer remembered, and only a good one may replace it.
    title_forgotten: bool,
}

/// The heading as the editor has it.
#[derive(Default)]
pub struct Shown {
    pub kind: Option<Kind>,
    pub title: String,
    locations: String,
}

impl Heading {
    pub fn recalled(kind: Option<Kind>) -> Self {
        Self { agents_kind: kind, title_forgotten: true, ..Self::default() }
    }

    /// Learns what the call does and to what.
    pub fn identify(&mut self, facts: &Facts, agent_id: &str, cwd: &Path) {
        match facts.kind.and_then(vocabulary::kind) {
            Some("other") if self.agents_kind.is_some() => {}
            kind => self.agents_kind = kind.or(self.agents_kind),
        }
        if !facts.input.is_empty() {
            self.target.absorb(&facts.input, cwd);
            self.implied = self.implied_by(facts).or(self.implied);
        }
        if self.named.is_none_or(|named| named == Action::Other) && self.target.mcp.is_none() {
            self.learn_name(facts, agent_id);
        }
    }

    fn learn_name(&mut self, facts: &Facts, agent_id: &str) {
        let rules = facts.rules;
        let in_id = || Some(agent_id.split_once(rules.id_separator.as_deref()?)?.0.into());
        // If the message has been through a switchboard already, its title no longer names the tool.
        let [filled, replaced] =
            facts.meta("switchboard").map_or([None; 2], |ours| ours.pick(["filled", "replaced"]));
        let is_ours = filled.is_some_and(|filled| filled.0.contains(r#""title""#));
        let original = replaced.and_then(|replaced| replaced.get("title"));
        let title = original.or(facts.title.filter(|_| !is_ours)).and_then(Json::str);
        let given =
            facts.field(Field::Name, Json::str).or_else(in_id).filter(|name| !name.is_empty());
        self.target.mcp = given.iter().chain(&title).find_map(|name| title::mcp_tool(name));
        if let Some(name) = given {
            self.named = rules.action(&name);
            self.name = Some(name.into());
        } else if let Some(title) = title.filter(|title| title.len() <= 64) {
            let listed = rules.action(&title);
            let is_command = self.agents_kind == Some("execute") && listed != Some(Action::Shell);
            let is_target = listed.is_none() && self.target.pattern.as_deref() == Some(&title);
            let is_name = match (&self.name, self.named) {
                (None, _) => listed.is_some() || title::is_identifier(&title),
                // `Tool` and the like only stand in for a name.
                (Some(_), named) => {
                    named.is_some()
                        && (listed.is_some() || title.contains('_') && title::is_identifier(&title))
                }
            };
            if is_name && !is_command && !is_target {
                (self.named, self.name) = (listed, Some(title.into()));
            }
        }
    }

    fn implied_by(&self, facts: &Facts) -> Option<Action> {
        let has = |role| facts.input.get(role).is_some();
        let has_path = self.target.path.is_some();
        let is_patch = |text: &str| {
            ["*** Begin Patch", "@@ -"].iter().any(|first| text.starts_with(first))
                || text.contains("\\n@@ -")
        };
        if has_path && (has(Input::OldText) && has(Input::NewText) || has(Input::Edits))
            || facts.input.escaped(Input::Patch).is_some_and(is_patch)
        {
            Some(Action::Edit)
        } else if has_path && facts.input.escaped(Input::Content).is_some() {
            Some(Action::Write)
        } else if !has_path && self.target.command.is_some() {
            Some(Action::Shell)
        } else {
            facts.input.get(Input::Todos).is_some_and(Json::is_array).then_some(Action::Todo)
        }
    }

    /// What the call does, going by the agent's kind, then the tool's name, then its input.
    pub fn action(&self) -> Action {
        let named = self.named.filter(|named| *named != Action::Other && self.target.mcp.is_none());
        match self.agents_kind {
            Some(kind) if kind != "other" => {
                let agrees = |action: &Action| {
                    vocabulary::kind_of(*action).is_none_or(|own| own == kind)
                        || (*action, kind) == (Action::WebSearch, "search")
                        || (*action, kind) == (Action::List, "read")
                };
                let implied =
                    self.implied.filter(|action| *action != Action::Todo || kind == "think");
                named
                    .filter(agrees)
                    .or(implied.filter(agrees))
                    .unwrap_or(vocabulary::action_of(kind))
            }
            // A tool that we cannot place may well take a `command` or a `path` for something else.
            _ if self.target.mcp.is_some() => Action::Other,
            Some(_) if self.name.is_some() && self.named.is_none() => Action::Other,
            _ => named.or(self.implied).unwrap_or(Action::Other),
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        let agents = self.agents_kind.filter(|kind| *kind != "other");
        agents.or_else(|| vocabulary::kind_of(self.action())).or(self.agents_kind)
    }

    /// A diff makes it an edit, whatever else is unknown.
    pub fn saw_diff(&mut self) {
        self.implied = self.implied.or(Some(Action::Edit));
    }

    /// The one file that the call is about.
    pub fn path(&self) -> Option<&str> {
        let only = if let [only] = &self.files[..] { Some(only) } else { None };
        self.target.path.as_ref().or(only).map(String::as_str)
    }

    pub fn take_locations(&mut self, sent: Json, cwd: &Path) {
        let is_shell = self.action() == Action::Shell;
        let listed = sent.items().chain((!sent.is_array()).then_some(sent));
        let mut whole = sent.is_array();
        let (files, items): (Vec<_>, Vec<_>) = listed
            .filter_map(|item| {
                // An editor opens each location as a file, and a command's folder is not one.
                let is_folder = |path: &String| {
                    Path::new(path) == cwd || self.target.cwd.as_ref() == Some(path)
                };
                let location =
                    paths::location(item, cwd).filter(|(path, _)| !(is_shell && is_folder(path)));
                whole &= matches!(location, Some((_, Cow::Borrowed(_))));
                location
            })
            .unzip();
        if !files.is_empty() {
            self.locations = if whole { sent.0.into() } else { json::join(items) };
            (self.files, self.agents_locations) = (files, true);
            self.files.dedup();
        }
    }

    /// Settles the locations and the title, once the changes are known.
    pub fn settle(&mut self, title: Option<Json>, changes: &[Change], cwd: &Path, rules: &Rules) {
        let mut action = self.action();
        if !self.agents_locations && !self.title_forgotten {
            self.derive_locations(action, changes);
        }
        if action == Action::Edit && self.named != Some(Action::Write) {
            let by_input = self.implied == Some(Action::Edit) && self.target.path.is_some();
            if !by_input
                && matches!(changes, [only] if only.is_whole_file() && !only.new.is_empty())
            {
                action = Action::Write;
            }
        }
        let subject = Subject {
            action,
            name: self.name.as_deref(),
            target: &self.target,
            files: &self.files,
            cwd,
            rules,
        };
        if let Some(title) = title.and_then(Json::str).filter(|title| *title != self.agents_title) {
            let to_beat = if self.title_forgotten {
                Quality::Good
            } else {
                subject.judge(&self.agents_title)
            };
            if to_beat == Quality::Empty || subject.judge(&title) >= to_beat {
                // A late title for a command is its description more often than the command.
                self.title_forgotten &= action == Action::Shell;
                self.agents_title = title.into();
            }
        }
        if !self.title_forgotten {
            self.title = match (subject.title(&self.agents_title), title) {
                (settled, Some(sent)) if sent.str().as_ref() == Some(&settled) => sent.0.into(),
                (settled, _) if Json(&self.title).str().as_ref() == Some(&settled) => return,
                (settled, _) => json::encode(&settled),
            };
        }
    }

    fn derive_locations(&mut self, action: Action, changes: &[Change]) {
        let is_about_files = matches!(
            action,
            Action::Read | Action::Write | Action::Edit | Action::Delete | Action::Move
        );
        let named = self.target.path.iter().chain(&self.target.destination);
        let named = named.filter(|path| is_about_files && !paths::is_url(path));
        let paths: indexmap::IndexSet<_> =
            changes.iter().map(|change| &change.path).chain(named).collect();
        self.files = paths.into_iter().cloned().collect();
        if !self.files.is_empty() {
            let item = |path| json::object([("path", &*json::encode(path))]);
            self.locations = json::join(self.files.iter().map(item));
        }
    }

    /// Makes a message agree with the heading. True if the editor learns something from it.
    pub fn repair(&self, shown: &mut Shown, repair: &mut Repair) -> bool {
        let mut news = false;
        let kind = self.kind().or(repair.sent("kind").map(|_| "other"));
        if kind != shown.kind || repair.sent("kind").is_some_and(|sent| sent.escaped() != kind) {
            repair.replace("kind", kind.map(|kind| format!("\"{kind}\"").into()));
            news |= std::mem::replace(&mut shown.kind, kind) != kind;
        }
        let fields = [
            ("title", &self.title, &mut shown.title),
            ("locations", &self.locations, &mut shown.locations),
        ];
        for (key, wanted, shown) in fields {
            let is_stale = wanted != shown;
            let is_wrong = |sent: Json| sent.0 != wanted && !(wanted.is_empty() && sent.0 == "[]");
            if repair.sent(key).map_or(is_stale, is_wrong) {
                repair.replace(key, (!wanted.is_empty()).then(|| wanted.clone().into()));
            }
            if is_stale {
                shown.clone_from(wanted);
                news = true;
            }
        }
        news
    }
}
