//! Fits updates to one editor: it gets only what it advertised, and only what its parser accepts.

mod card;
mod closed;
mod gaps;
mod shell;
mod tool_call;
mod unadvertised;

use std::path::PathBuf;

use crate::normalize::Out;
use crate::normalize::peek::Json;
use crate::wire::json::{self, Object};

pub use closed::stop_reason;

/// What an editor advertised.
#[derive(Clone, Debug, Default)]
pub struct Abilities {
    /// It draws a terminal from `_meta`, as Zed does.
    terminal_output: bool,
    plans: bool,
    notices: bool,
    compaction: bool,
    subagents: bool,
    suggestions: bool,
    cursors: bool,
    booleans: bool,
}

impl Abilities {
    pub fn from_initialize(params: &Object) -> Self {
        let capabilities = params.get("clientCapabilities").unwrap_or_default();
        let has = |path| json::flag(capabilities, path).is_some();
        Self {
            terminal_output: has("_meta.terminal_output"),
            plans: has("plan"),
            notices: has("session.notices"),
            compaction: has("session.compaction"),
            subagents: has("subagents"),
            suggestions: has("session.promptSuggestions"),
            cursors: has("session.cursors"),
            booleans: has("session.configOptions.boolean"),
        }
    }
}

/// Fits one thread's updates, live or replayed.
pub struct Fitter {
    abilities: Abilities,
    cards: tool_call::Cards,
    stand_ins: unadvertised::StandIns,
}

impl Fitter {
    pub fn new(abilities: Abilities, cwd: PathBuf) -> Self {
        let cards = tool_call::Cards::new(abilities.clone(), cwd);
        Self { abilities, cards, stand_ins: unadvertised::StandIns::default() }
    }

    pub fn update<'a>(&mut self, update: &Object<'a>, out: &mut Out<'a>) {
        let can = &self.abilities;
        let variant = update.raw("sessionUpdate").and_then(|variant| Json(variant).escaped());
        let fitted = match variant.unwrap_or_default() {
            "agent_message_chunk" | "agent_thought_chunk" | "user_message_chunk" => {
                closed::chunk(update)
            }
            "tool_call" => return self.cards.update(update, true, out),
            "tool_call_update" => return self.cards.update(update, false, out),
            "plan" => Some(closed::plan(update)),
            "available_commands_update" => Some(closed::commands(update)),
            "config_option_update" if !can.booleans => Some(closed::without_booleans(update)),
            "plan_update" if !can.plans => self.stand_ins.plan(update),
            "plan_removed" if !can.plans => self.stand_ins.plan_removed(update),
            "notice" if !can.notices => unadvertised::notice(update),
            "compaction_update" if !can.compaction => unadvertised::compaction(update),
            "compaction_summary_chunk" if !can.compaction => None,
            "subagent_update" | "session_message" | "session_message_chunk" if !can.subagents => {
                None
            }
            "prompt_suggestions_update" if !can.suggestions => None,
            "cursor_update" if !can.cursors => None,
            _ => Some(update.text().into()),
        };
        out.extend(fitted);
    }

    /// Fits the params of `session/request_permission`. What `out` gains is to be sent first.
    pub fn permission(&mut self, params: &Object, out: &mut Out) -> String {
        let tool_call = self.cards.permission(&params.object("toolCall").unwrap_or_default(), out);
        let options = closed::permission_options(params.get("options").map(Json));
        params.with(&[("toolCall", Some(&tool_call)), ("options", Some(&options))])
    }

    pub fn permission_answered(&mut self, id: &str, out: &mut Out) {
        self.cards.permission_answered(id, out);
    }

    /// The editor has made this terminal itself, so it can show it.
    pub fn terminal_created(&mut self, id: &str) {
        self.cards.terminal_created(id);
    }
}
