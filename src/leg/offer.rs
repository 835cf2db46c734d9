//! The options that an agent offers, whichever of ACP's three ways it uses for them.

use serde_json::{Value, json};

use crate::wire::json::{self, Object};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub options: Vec<AgentOption>,
    /// The agent's own `modes` and legacy `models`, as JSON text.
    pub modes: Option<String>,
    pub models: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentOption {
    pub id: String,
    pub name: String,
    pub current: Value,
    /// Values and their names; empty for a boolean.
    pub choices: Vec<(String, String)>,
    /// As a config option, in JSON text.
    pub text: String,
    category: Option<String>,
    setter: Setter,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setter {
    ConfigOption,
    Mode,
    Model,
}

impl Offer {
    /// From the result of `session/new`, `session/load` or `session/resume`.
    pub fn from_setup(result: &Object) -> Self {
        let [modes, models] = ["modes", "models"].map(|key| result.get(key).map(str::to_owned));
        let mut offer = Self { options: Vec::new(), modes, models };
        let mode = result.object("modes").and_then(|modes| {
            converted(
                ("mode", "Mode", Setter::Mode),
                modes.get("currentModeId")?,
                modes.get("availableModes")?,
                "id",
            )
        });
        let model = result.object("models").and_then(|models| {
            let (current, all) = (models.get("currentModelId")?, models.get("availableModels")?);
            converted(("model", "Model", Setter::Model), current, all, "modelId")
        });
        offer.options.extend(mode.into_iter().chain(model));
        offer.replace(result.get("configOptions").unwrap_or("[]"));
        offer
    }

    /// What [`Self::from_setup`] reads back, without the parts that `keep` refuses.
    pub fn to_setup(&self, keep: impl Fn(&str) -> bool) -> String {
        let own = self.options.iter().filter(|option| option.setter == Setter::ConfigOption);
        let options = json::join(own.map(|option| &option.text).filter(|text| keep(text)));
        let [modes, models] =
            [&self.modes, &self.models].map(|part| part.as_deref().filter(|text| keep(text)));
        Object::default().with(&[
            ("configOptions", Some(&options)),
            ("modes", modes),
            ("models", models),
        ])
    }

    /// Takes a new list of config options. They win over modes and models that say the same.
    pub fn replace(&mut self, config_options: &str) {
        let listed = json::array(config_options).unwrap_or_default();
        let mut options: Vec<_> = listed
            .into_iter()
            .filter_map(|text| AgentOption::parse(text, Setter::ConfigOption))
            .collect();
        for old in self.options.drain(..).filter(|old| old.setter != Setter::ConfigOption) {
            if !options.iter().any(|option| option.is(&old.id)) {
                options.push(old);
            }
        }
        self.options = options;
    }

    pub fn get(&self, id: &str) -> Option<&AgentOption> {
        self.options.iter().find(|option| option.id == id)
    }

    pub fn set_current(&mut self, id: &str, value: &Value) {
        if let Some(option) = self.options.iter_mut().find(|option| option.id == id) {
            option.current = value.clone();
        }
    }

    /// The option that says how much the agent may do unasked.
    pub fn permission(&self) -> Option<&AgentOption> {
        self.options.iter().find(|option| option.is("mode"))
    }

    pub fn model(&self) -> Option<&AgentOption> {
        self.options.iter().find(|option| option.is("model"))
    }
}

impl AgentOption {
    fn parse(text: &str, setter: Setter) -> Option<Self> {
        let option = Object::parse(text)?;
        let id = option.str("id")?.into_owned();
        let mut choices = Vec::new();
        let (kind, current) = (option.str("type")?, option.decode("currentValue")?);
        match (&*kind, &current) {
            ("select", Value::String(_)) => {
                collect_choices(option.get("options")?, true, &mut choices)
            }
            ("boolean", Value::Bool(_)) => {}
            // JetBrains refuses a whole list for one option that it cannot read.
            _ => return None,
        }
        let name = option.str("name").map_or_else(|| id.clone(), Into::into);
        let text = option.with(&[("name", Some(&json::encode(&name)))]);
        Some(Self {
            id,
            name,
            current,
            choices,
            text,
            category: option.str("category").map(Into::into),
            setter,
        })
    }

    pub fn is(&self, category: &str) -> bool {
        self.id == category || self.category.as_deref() == Some(category)
    }

    /// `value` in the form that this option takes, if it offers it. A switch is a boolean in
    /// some editors and a choice of `on` or `off` in others.
    pub fn accept(&self, value: &Value) -> Option<Value> {
        let offered = |wanted: &str| self.choices.iter().any(|(choice, _)| choice == wanted);
        let switch = match value {
            Value::String(text) if offered(text) || *value == self.current => {
                return Some(value.clone());
            }
            Value::String(text) if text == "on" || text == "true" => true,
            Value::String(text) if text == "off" || text == "false" => false,
            other => other.as_bool()?,
        };
        if self.current.is_boolean() {
            return Some(switch.into());
        }
        let spellings = if switch { ["on", "true"] } else { ["off", "false"] };
        spellings.into_iter().find(|spelling| offered(spelling)).map(Value::from)
    }

    pub fn name_of(&self, value: &Value) -> String {
        let named = self.choices.iter().find(|(choice, _)| value == choice);
        named.map_or_else(|| plain(value), |(_, name)| name.clone())
    }

    /// Every value, as a person would type it.
    pub fn values(&self) -> Vec<&str> {
        match self.current {
            Value::Bool(_) => vec!["true", "false"],
            _ => self.choices.iter().map(|(value, _)| value.as_str()).collect(),
        }
    }

    /// The method and parameters that set it.
    pub fn setter(&self, session: &str, value: &Value) -> (&'static str, String) {
        let (method, mut params) = match self.setter {
            Setter::Mode => ("session/set_mode", json!({"sessionId": session, "modeId": value})),
            Setter::Model => ("session/set_model", json!({"sessionId": session, "modelId": value})),
            Setter::ConfigOption => (
                "session/set_config_option",
                json!({"sessionId": session, "configId": self.id, "value": value}),
            ),
        };
        if value.is_boolean() {
            params["type"] = "boolean".into();
        }
        (method, params.to_string())
    }
}

/// A value as a person would type it.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn collect_choices(list: &str, with_groups: bool, choices: &mut Vec<(String, String)>) {
    for choice in json::array(list).into_iter().flatten().filter_map(Object::parse) {
        match (choice.str("value"), choice.get("options")) {
            (Some(value), _) => {
                choices.push((value.to_string(), choice.str("name").unwrap_or(value).into_owned()))
            }
            (None, Some(group)) if with_groups => collect_choices(group, false, choices),
            (None, _) => {}
        }
    }
}

/// A list of modes or models as a config option.
fn converted(
    (id, name, setter): (&str, &str, Setter),
    current: &str,
    list: &str,
    key: &str,
) -> Option<AgentOption> {
    let choices = json::array(list)?.into_iter().filter_map(Object::parse).filter_map(|choice| {
        let value = choice.get(key)?;
        let name = choice.get("name").unwrap_or(value);
        let members = [
            ("value", Some(value)),
            ("name", Some(name)),
            ("description", choice.get("description")),
        ];
        Some(Object::default().with(&members))
    });
    let (id, name, choices) = (json::encode(id), json::encode(name), json::join(choices));
    let members = [
        ("id", id.as_str()),
        ("name", &name),
        ("category", &id),
        ("type", "\"select\""),
        ("currentValue", current),
        ("options", &choices),
    ];
    AgentOption::parse(&json::object(members), setter)
}
