//! What a check must know of a recording before it begins.

use std::collections::HashMap;
use std::io;

use super::Line;
use crate::normalize::id_digest;
use crate::wire::json::Object;

#[derive(Default)]
pub struct Survey {
    /// The `agentInfo.name` that the agent gave.
    pub agent_name: Option<String>,
    /// The version that the agent agreed to.
    pub protocol_version: Option<u64>,
    /// Whether the editor draws `_meta` terminals, if it said what it can do.
    pub meta_terminals: Option<bool>,
    /// The number of the last line about each call.
    last_lines: HashMap<u64, usize>,
}

impl Survey {
    pub fn of(lines: impl Iterator<Item = io::Result<Line>>) -> io::Result<Self> {
        let mut survey = Self::default();
        for (number, line) in lines.enumerate() {
            let line = line?;
            let message = Object::parse(&line.message).unwrap_or_default();
            if let Some(result) = message.object("result") {
                let name = || result.object("agentInfo")?.decode("name");
                survey.agent_name = survey.agent_name.or_else(name);
                survey.protocol_version =
                    survey.protocol_version.or_else(|| result.decode("protocolVersion"));
            }
            let params = message.object("params").unwrap_or_default();
            if let Some(can) = params.object("clientCapabilities") {
                let draws = can.object("_meta").and_then(|meta| meta.decode("terminal_output"));
                survey.meta_terminals.get_or_insert(draws == Some(true));
            }
            survey.last_lines.extend(call(&params).map(|call| (call, number)));
        }
        Ok(survey)
    }

    /// The number of the last line about the call that these `params` are about.
    pub(super) fn last_line(&self, params: &Object) -> Option<usize> {
        self.last_lines.get(&call(params)?).copied()
    }
}

fn call(params: &Object) -> Option<u64> {
    let is_call = |update: &Object| {
        matches!(update.str("sessionUpdate").as_deref(), Some("tool_call" | "tool_call_update"))
    };
    let call = params.object("update").filter(is_call).or_else(|| params.object("toolCall"))?;
    let session = params.get("sessionId").unwrap_or_default();
    Some(id_digest(&format!("{session}{}", call.str("toolCallId").unwrap_or_default())))
}
