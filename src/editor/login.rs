//! The ways in which an agent asks for a login on a terminal.

use indexmap::IndexMap;

use crate::wire::json::Object;

/// An editor runs our own command again for a terminal login, with this as its last argument and
/// `AGENT` or `AGENT:METHOD` after it. Being last, it also works behind `-- COMMAND`.
pub const FLAG: &str = "--switchboard-login=";

#[derive(Debug, Default, PartialEq)]
pub struct TerminalLogin {
    /// A command of its own; else `args` follow the agent's command and arguments.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
}

impl TerminalLogin {
    /// Reads `type: "terminal"`, the same under `_meta`, or `_meta["terminal-auth"]`.
    pub fn of(method: &Object) -> Option<Self> {
        let meta = method.object("_meta").unwrap_or_default();
        let typed = [method, &meta].into_iter().find(|shape| is_terminal(shape)).cloned();
        let shape = typed.or_else(|| meta.object("terminal-auth"))?;
        Some(Self {
            command: shape.decode("command"),
            args: shape.decode("args").unwrap_or_default(),
            env: shape.decode("env").unwrap_or_default(),
        })
    }
}

pub fn is_terminal(shape: &Object) -> bool {
    shape.str("type").is_some_and(|kind| kind == "terminal")
}
