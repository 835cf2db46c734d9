//! What the editor said that it can do.

use std::path::Path;

use super::fit::{self, Abilities, Fitter};
use crate::normalize::Out;
use crate::session::{Client, View};
use crate::wire::RpcError;
use crate::wire::json::{self, Object};

#[derive(Clone)]
pub struct Editor {
    pub name: String,
    /// As JSON text.
    capabilities: String,
    abilities: Abilities,
}

impl Editor {
    pub fn new(initialize: &Object) -> Self {
        let info = initialize.object("clientInfo").or_else(|| initialize.object("info"));
        Self {
            name: info.and_then(|info| info.str("name")).unwrap_or_default().into_owned(),
            capabilities: initialize.get("clientCapabilities").unwrap_or("{}").to_owned(),
            abilities: Abilities::from_initialize(initialize),
        }
    }

    /// Whether it has the capability at a dotted path.
    pub fn can(&self, path: &str) -> bool {
        json::flag(&self.capabilities, path).is_some()
    }

    /// Zed shows a subagent by loading its session.
    pub fn loads_children(&self) -> bool {
        self.is_zed() && !self.can("subagents")
    }

    fn is_zed(&self) -> bool {
        self.name.eq_ignore_ascii_case("zed")
    }
}

impl Client for Editor {
    fn view(&self, cwd: &Path) -> Box<dyn View> {
        Box::new(Fitter::new(self.abilities.clone(), cwd.to_owned()))
    }

    fn serves(&self, method: &str, params: &Object) -> Result<(), RpcError> {
        let needed = match method {
            "fs/read_text_file" => "fs.readTextFile",
            "fs/write_text_file" => "fs.writeTextFile",
            "terminal/create"
            | "terminal/output"
            | "terminal/wait_for_exit"
            | "terminal/kill"
            | "terminal/release" => "terminal",
            "elicitation/create" => "elicitation",
            "elicitation/complete" => "elicitation.url",
            "subagent_update" => "subagents",
            _ => return Ok(()),
        };
        if !self.can(needed) {
            return Err(RpcError::method_not_found(method));
        }
        // A mode that we do not know is the editor's to judge.
        let mode = params.str("mode").filter(|_| method == "elicitation/create");
        match mode.as_deref() {
            Some(mode @ ("form" | "url")) if !self.can(&format!("elicitation.{mode}")) => {
                Err(RpcError::invalid_params(format!("The editor has no `{mode}` elicitation")))
            }
            _ => Ok(()),
        }
    }

    fn stop_reason(&self, reason: &str) -> &'static str {
        fit::stop_reason(reason)
    }

    fn takes_boolean_options(&self) -> bool {
        self.can("session.configOptions.boolean")
    }

    fn prints_error_data(&self) -> bool {
        self.is_zed()
    }

    fn replays_choices(&self) -> bool {
        self.is_zed()
    }
}

impl View for Fitter {
    fn update<'a>(&mut self, update: &Object<'a>, out: &mut Out<'a>) {
        self.update(update, out);
    }

    fn permission(&mut self, params: &Object, out: &mut Out) -> String {
        self.permission(params, out)
    }

    fn permission_answered(&mut self, id: &str, out: &mut Out) {
        self.permission_answered(id, out);
    }

    fn terminal_created(&mut self, id: &str) {
        self.terminal_created(id);
    }
}
