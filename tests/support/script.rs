//! What an agent does by itself: the handshake, its sessions and its options.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::shapes::{error, items, select, text_of};

/// How an agent treats a request, in place of its routine answer.
#[derive(Clone)]
pub enum Reaction {
    /// Leaves it to the test.
    Hold,
    Answer(Value),
    Fail(Value),
    /// Writes to stderr and exits with this status.
    Exit(u32, &'static str),
}

/// The form in which an agent offers its mode and model.
#[derive(Clone, Copy, PartialEq)]
pub enum Offers {
    ConfigOptions,
    ModesAndModels,
}

/// One agent, across all its processes. As real agents do, it forgets options on a restore.
pub struct Script {
    pub capabilities: Value,
    pub auth_methods: Value,
    pub options: Vec<Value>,
    pub offers: Offers,
    reactions: BTreeMap<String, Reaction>,
    sessions: usize,
}

/// The values of a session's options, by id.
pub type Settings = BTreeMap<String, Value>;

impl Default for Script {
    fn default() -> Self {
        Self {
            capabilities: json!({
                "loadSession": true,
                "promptCapabilities": {"image": true, "audio": true, "embeddedContext": true},
                "mcpCapabilities": {"http": true, "sse": true},
                "sessionCapabilities": {
                    "resume": {}, "close": {}, "delete": {}, "additionalDirectories": {},
                },
                "auth": {"logout": {}},
            }),
            auth_methods: json!([]),
            options: vec![
                select("mode", &["default", "plan", "auto"]),
                select("model", &["small", "large"]),
            ],
            offers: Offers::ConfigOptions,
            reactions: BTreeMap::new(),
            sessions: 0,
        }
    }
}

impl Script {
    pub fn on(&mut self, method: &str, reaction: Reaction) {
        self.reactions.insert(method.to_owned(), reaction);
    }

    /// Goes back to the routine answer.
    pub fn mend(&mut self, method: &str) {
        self.reactions.remove(method);
    }

    pub(super) fn react(
        &mut self,
        request: &Value,
        open: &mut BTreeMap<String, Settings>,
    ) -> Reaction {
        let scripted = self.reactions.get(text_of(&request["method"])).cloned();
        scripted.unwrap_or_else(|| self.routine(request, open))
    }

    pub(super) fn routine(
        &mut self,
        request: &Value,
        open: &mut BTreeMap<String, Settings>,
    ) -> Reaction {
        let params = &request["params"];
        let session = text_of(&params["sessionId"]);
        let (option, value) = match text_of(&request["method"]) {
            "initialize" => {
                return Reaction::Answer(json!({
                    "protocolVersion": 1,
                    "agentCapabilities": self.capabilities,
                    "authMethods": self.auth_methods,
                }));
            }
            "session/new" => {
                // Every agent counts from the same start, so their ids collide.
                self.sessions += 1;
                let session = format!("leg-{}", self.sessions);
                let mut result = self.open(&session, open);
                result["sessionId"] = session.into();
                return Reaction::Answer(result);
            }
            "session/resume" | "session/load" => return Reaction::Answer(self.open(session, open)),
            "session/close" | "session/delete" => {
                open.remove(session);
                return Reaction::Answer(json!({}));
            }
            "session/set_title" => return Reaction::Answer(json!({"title": params["title"]})),
            "session/set_config_option" if self.offers == Offers::ModesAndModels => {
                return Reaction::Fail(error(-32601, "Method not found"));
            }
            "session/set_config_option" => (text_of(&params["configId"]), &params["value"]),
            "session/set_mode" => ("mode", &params["modeId"]),
            "session/set_model" => ("model", &params["modelId"]),
            _ => return Reaction::Hold,
        };
        let Some(settings) = open.get_mut(session) else {
            return Reaction::Fail(error(-32002, "Session not found"));
        };
        let offered = |candidate: &Value| {
            let listed = items(&candidate["options"]).any(|choice| choice["value"] == *value);
            candidate["id"] == option && (listed || value.is_boolean())
        };
        if !self.options.iter().any(offered) {
            return Reaction::Fail(error(-32602, "No such option"));
        }
        settings.insert(option.to_owned(), value.clone());
        let lists_options = request["method"] == "session/set_config_option";
        Reaction::Answer(if lists_options { self.describe(settings) } else { json!({}) })
    }

    fn open(&self, session: &str, open: &mut BTreeMap<String, Settings>) -> Value {
        let defaults = self.options.iter();
        let settings = defaults.map(|o| (text_of(&o["id"]).to_owned(), o["currentValue"].clone()));
        open.insert(session.to_owned(), settings.collect());
        self.describe(&open[session])
    }

    pub(super) fn describe(&self, settings: &Settings) -> Value {
        let mut options = self.options.clone();
        for option in &mut options {
            if let Some(value) = settings.get(text_of(&option["id"])) {
                option["currentValue"] = value.clone();
            }
        }
        if self.offers == Offers::ConfigOptions {
            return json!({"configOptions": options});
        }
        let list = |index: usize, key: &str| -> Vec<Value> {
            let choices = items(&options[index]["options"]);
            choices.map(|choice| json!({key: choice["value"], "name": choice["name"]})).collect()
        };
        json!({
            "modes": {"currentModeId": settings["mode"], "availableModes": list(0, "id")},
            "models": {"currentModelId": settings["model"], "availableModels": list(1, "modelId")},
        })
    }
}
