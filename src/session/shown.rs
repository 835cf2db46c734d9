//! Keeps the editor's selectors and slash commands up to date.

use serde_json::json;
use tokio::time::Instant;

use super::State;
use super::feed::ROOT;
use crate::normalize::Out;
use crate::route::{command, selector};
use crate::wire::json::{self, Object};

/// Past this much of open plans' ids, the oldest is forgotten.
const PLAN_ID_BYTES: usize = 16 << 10;

/// What the editor was last told.
#[derive(Default)]
pub struct Shown {
    options: String,
    mode: Option<String>,
    /// The ids of the `modes` that it was given, which no update can change.
    modes: Vec<String>,
    has_plan: bool,
    /// The plans that have ids, each as JSON text.
    plans: Vec<String>,
    /// The default agent's answer to `session/new`, if it came before ours.
    pub agent_result: Option<String>,
    /// Until then, choices are the editor's saved ones; each of these has been replayed.
    pub replay: Option<(Instant, Vec<String>)>,
}

impl Shown {
    /// Takes any update of the thread's own session.
    pub fn note_plan(&mut self, kind: &str, update: &Object) {
        match kind {
            "plan" => self.has_plan = true,
            "plan_update" => {
                let Some(id) = update.at("plan.planId") else { return };
                self.plans.retain(|open| open != id);
                self.plans.push(id.to_owned());
                while self.plans.iter().map(String::len).sum::<usize>() > PLAN_ID_BYTES {
                    self.plans.remove(0);
                }
            }
            "plan_removed" => self.plans.retain(|open| update.get("planId") != Some(open)),
            _ => {}
        }
    }
}

impl State {
    pub(super) fn clear_plans(&mut self) {
        let removal =
            |id: String| json::object([("sessionUpdate", "\"plan_removed\""), ("planId", &id)]);
        let mut updates: Out = self.shown.plans.drain(..).map(|id| removal(id).into()).collect();
        if std::mem::take(&mut self.shown.has_plan) {
            updates.push(r#"{"sessionUpdate":"plan","entries":[]}"#.into());
        }
        self.publish_all(ROOT, None, updates);
    }

    fn render_options(&mut self) -> String {
        let booleans = self.services.client.takes_boolean_options();
        self.selector(|selector| selector.config_options(booleans))
    }

    /// Brings both forms of the selector up to date.
    #[cold]
    pub(super) fn show_options(&mut self) {
        if self.sink.held.is_some() {
            return;
        }
        let options = self.render_options();
        if options != self.shown.options {
            self.show_text(&json::object([
                ("sessionUpdate", "\"config_option_update\""),
                ("configOptions", &options),
            ]));
            self.shown.options = options;
        }
        self.show_mode();
    }

    /// The result of `session/set_config_option`, which takes the place of an update.
    pub(super) fn options_result(&mut self) -> String {
        self.shown.options = self.render_options();
        self.show_mode();
        json::object([("configOptions", self.shown.options.as_str())])
    }

    fn show_mode(&mut self) {
        let mode = self.selector(|selector| selector.current_mode());
        let is_listed = mode.as_ref().is_some_and(|mode| self.shown.modes.contains(mode));
        if is_listed && mode != self.shown.mode {
            self.show_text(
                &json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}).to_string(),
            );
            self.shown.mode = mode;
        }
    }

    #[cold]
    pub(super) fn show_commands(&mut self) {
        if self.sink.held.is_some() {
            return;
        }
        let leg = self.selected_leg();
        let theirs = self.legs[leg].commands.as_deref().and_then(Object::parse).unwrap_or_default();
        let commands = command::list(&self.menu, theirs.get("availableCommands"));
        let kind = ("sessionUpdate", Some("\"available_commands_update\""));
        let update = theirs.with(&[kind, ("availableCommands", Some(&commands))]);
        self.show_text(&update);
    }

    /// The result that opens the thread in the editor.
    pub(super) fn introduction(&mut self, session_id: Option<&str>) -> String {
        let (modes, models, mode) = self
            .selector(|selector| (selector.modes(), selector.models(), selector.current_mode()));
        (self.shown.options, self.shown.mode) = (self.render_options(), mode);
        let state = modes.as_deref().and_then(Object::parse).unwrap_or_default();
        self.shown.modes = selector::listed(&state, "availableModes", "id");
        let agent_result = self.shown.agent_result.take().unwrap_or_default();
        Object::parse(&agent_result).unwrap_or_default().with(&[
            ("sessionId", session_id),
            ("modes", modes.as_deref()),
            ("models", models.as_deref()),
            ("configOptions", Some(&self.shown.options)),
        ])
    }
}
