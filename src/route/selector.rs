//! The selector and the active agent's options, as the editor sees them.

use proxy_config::Mode;
use serde_json::{Value, json};

use super::Menu;
use crate::leg::{AgentOption, Options, plain};
use crate::normalize::protect_names;
use crate::wire::json::{self, Object};

pub const ID: &str = "switchboard.mode";

/// A thread's selected mode, and the options of that mode's agent.
#[derive(Clone, Copy)]
pub struct Selector<'a> {
    pub menu: &'a Menu,
    pub mode: &'a Mode,
    pub options: &'a Options,
}

impl<'a> Selector<'a> {
    /// The whole `configOptions` list.
    pub fn config_options(self, booleans: bool) -> String {
        let selector = self.menu.has_selector().then(|| self.own_option());
        let offered = self.options.all().iter().filter(|option| {
            !self.options.is_pinned(&option.id, self.mode)
                && (booleans || !option.current.is_boolean())
        });
        let offered = offered.filter_map(|option| {
            let id = json::encode(&format!("{}{}", self.prefix(), option.id));
            let value = self.options.shown(option, self.mode).to_string();
            let own = Object::parse(&option.text)?;
            let renamed = named_switch(option, &own).filter(|_| self.menu.has_selector());
            let choices = renamed.as_deref().or(own.raw("options"));
            Some(own.with(&[
                ("id", Some(&id)),
                ("currentValue", Some(&value)),
                ("options", choices),
            ]))
        });
        json::join(selector.into_iter().chain(offered))
    }

    fn own_option(self) -> String {
        let choices = self.choices("value");
        let mut option = json!({
            "id": ID,
            "name": "Agent",
            "description": "Who takes your next prompt. The conversation goes along.",
            "type": "select",
            "currentValue": self.mode.id,
            "options": choices,
        });
        // Editors cycle this category with one key, which must not change vendor by surprise.
        if self.menu.config.modes.values().any(|mode| mode.named) {
            option["category"] = "mode".into();
        }
        option.to_string()
    }

    fn choices(self, id_key: &str) -> Vec<Value> {
        let choices = self.menu.modes().map(|mode| {
            let mut choice = json!({id_key: mode.id, "name": self.menu.label(mode)});
            if let Some(description) = &mode.description {
                choice["description"] = description.as_str().into();
            }
            choice
        });
        choices.collect()
    }

    /// The `modes` state: the selector's, or the agent's own where there is no selector.
    pub fn modes(self) -> Option<String> {
        let current = json::encode(&self.current_mode()?);
        let offer = self.options.offer().filter(|offer| !self.pins(offer.permission()));
        let available = match offer.and_then(|offer| offer.modes.as_deref()) {
            _ if self.menu.has_selector() => json::encode(&self.choices("id")),
            Some(own) => {
                return Some(Object::parse(own)?.with(&[("currentModeId", Some(&current))]));
            }
            None => {
                let choices = offer?.permission()?.choices.iter();
                json::join(choices.map(|(id, name)| json!({"id": id, "name": name}).to_string()))
            }
        };
        Some(json::object([("currentModeId", current.as_str()), ("availableModes", &available)]))
    }

    pub fn current_mode(self) -> Option<String> {
        if self.menu.has_selector() {
            return Some(self.mode.id.clone());
        }
        self.options
            .shown(self.options.offer()?.permission()?, self.mode)
            .as_str()
            .map(str::to_owned)
    }

    /// The agent's legacy `models`, where there is no selector to make them another agent's.
    pub fn models(self) -> Option<String> {
        let offer = self.options.offer().filter(|offer| !self.pins(offer.model()));
        let offer = offer.filter(|_| !self.menu.has_selector())?;
        let models = Object::parse(offer.models.as_deref()?)?;
        let ids = listed(&models, "availableModels", "modelId");
        let shown = offer.model().map(|model| self.options.shown(model, self.mode));
        let shown = shown.filter(|shown| ids.iter().any(|id| shown == id)).map(|id| id.to_string());
        Some(models.with(&[("currentModelId", shown.as_deref().or(models.get("currentModelId")))]))
    }

    fn pins(self, option: Option<&AgentOption>) -> bool {
        option.is_some_and(|option| self.options.is_pinned(&option.id, self.mode))
    }

    /// The option that the editor calls `id`, and `value` as it takes it, if the user may set it.
    pub fn settable(self, id: &str, value: &Value) -> Result<(&'a AgentOption, Value), String> {
        let own_id = id.strip_prefix(&self.prefix());
        let Some(option) =
            self.options.all().iter().find(|option| Some(option.id.as_str()) == own_id)
        else {
            return Err(format!("`{id}` is not an option of {}", self.menu.label(self.mode)));
        };
        if self.options.is_pinned(&option.id, self.mode) {
            return Err(format!(
                "`{id}` is pinned by the mode `{}`. Choose another mode to change it",
                self.mode.id
            ));
        }
        let accepted = option.accept(value);
        let accepted = accepted.ok_or_else(|| {
            format!("`{id}` cannot be {value}. It takes: {}", option.values().join(", "))
        })?;
        Ok((option, accepted))
    }

    /// What the agent's option ids begin with, so that saved choices stay with their agent.
    pub fn prefix(self) -> String {
        if self.menu.has_selector() { format!("{}.", self.mode.agent) } else { String::new() }
    }

    /// Markdown: the value that holds, in bold and with its name, and then the others.
    fn values_of(self, option: &AgentOption) -> String {
        let shown = self.options.shown(option, self.mode);
        let (value, name) = (plain(&shown), option.name_of(&shown));
        let mut text = format!("**{}**", protect_names(&value));
        if !name.eq_ignore_ascii_case(&value) {
            text += &format!(" ({})", protect_names(&name));
        }
        if self.options.is_pinned(&option.id, self.mode) {
            return text + ", pinned by the mode";
        }
        for other in option.values().into_iter().filter(|other| *other != value) {
            text += &format!(", {}", protect_names(other));
        }
        text
    }

    /// Markdown for `/switchboard`.
    pub fn describe(self) -> String {
        let (label, agent) = (self.menu.label(self.mode), &self.mode.agent);
        let mut text = format!("**{label}** (mode `{}`, agent `{agent}`)\n\n", self.mode.id);
        for option in self.options.all() {
            text += &format!("- `{}`: {}\n", option.id, self.values_of(option));
        }
        if !self.options.all().is_empty() {
            text += "\nSet one with `/switchboard OPTION VALUE`.";
        }
        if self.menu.has_selector() {
            let modes: Vec<_> = self.menu.modes().map(|mode| format!("`{}`", mode.id)).collect();
            text += &format!(" Move with `/use MODE`: {}.", modes.join(", "));
        }
        text + "\n"
    }
}

/// The id, under `key`, of each entry in the `list` of a `modes` or `models` state.
pub fn listed(state: &Object, list: &str, key: &str) -> Vec<String> {
    let entries = state.array(list).into_iter().flatten().filter_map(Object::parse);
    entries.filter_map(|entry| entry.decode(key)).collect()
}

/// A closed dropdown shows only its value's name, so a bare `On` or `Off` gets the option's.
fn named_switch(option: &AgentOption, own: &Object) -> Option<String> {
    let subject = option.name.strip_suffix(" mode").unwrap_or(&option.name);
    let renamed = own.array("options")?.into_iter().map(|choice| {
        let choice = Object::parse(choice)?;
        let position = choice.str("name")?.to_lowercase();
        let name = json::encode(&format!("{subject} {position}"));
        matches!(&*position, "on" | "off").then(|| choice.with(&[("name", Some(&name))]))
    });
    Some(json::join(renamed.collect::<Option<Vec<_>>>()?))
}
