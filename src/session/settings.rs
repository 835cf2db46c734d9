//! The user's choices of mode and options.

use std::sync::Arc;

use proxy_config::Mode;
use serde_json::Value;
use tokio::time::Instant;

use super::{State, Thread};
use crate::leg::Trouble;
use crate::route::selector::{self, Selector};
use crate::transcript::Record;
use crate::wire::RpcError;
use crate::wire::json::Object;

impl Thread {
    /// Answers `session/set_config_option`, `session/set_mode` or `session/set_model`.
    pub async fn set(
        self: &Arc<Self>,
        method: &str,
        params: &Object<'_>,
    ) -> Result<String, RpcError> {
        let key = match method {
            "session/set_mode" => "modeId",
            "session/set_model" => "modelId",
            _ => "value",
        };
        let value: Value = params
            .decode(key)
            .ok_or_else(|| RpcError::invalid_params(format!("`{key}` is missing")))?;
        let id = match key {
            "value" => params.str("configId").map(String::from),
            "modeId" if self.menu.has_selector() => Some(selector::ID.to_owned()),
            _ => self.with(|state| state.legacy_option(key)),
        };
        let id = id.ok_or_else(|| RpcError::invalid_params("There is no such option"))?;
        if !self.with(|state| state.is_replayed_choice(&id)) {
            match id == selector::ID && self.menu.has_selector() {
                true => self.choose_mode(value.as_str().unwrap_or_default())?,
                false => {
                    let bytes = params.text().len();
                    self.with(|state| state.admit(bytes))?;
                    let chosen = self.choose_option(&id, &value).await;
                    self.with(|state| state.waiting_bytes -= bytes);
                    chosen?;
                }
            }
        }
        if key == "value" {
            return Ok(self.with(State::options_result));
        }
        self.with(State::show_options);
        Ok("{}".to_owned())
    }

    /// Instant: nothing is sent anywhere until the next prompt.
    pub(super) fn choose_mode(self: &Arc<Self>, id: &str) -> Result<(), RpcError> {
        let mode = self.menu.find(id).map_err(RpcError::invalid_params)?;
        if self.with(|state| state.select(mode)) {
            drop(self.warm());
        }
        Ok(())
    }

    /// The value is the thread's at once, so that a prompt right behind it runs under it.
    pub(super) async fn choose_option(&self, id: &str, value: &Value) -> Result<(), RpcError> {
        let mode = self.selected_mode();
        let (leg, is_unknown) = self.with(|state| {
            let leg = state.leg_for(mode);
            (leg, state.legs[leg].options.offer().is_none())
        });
        let fail = |trouble| self.with(|state| state.explain(&[state.failed_from(leg, &trouble)]));
        let entered = if is_unknown { Some(self.enter(leg).await.map_err(fail)?) } else { None };
        let chosen = self.with(|state| {
            let selector = Selector { menu: &self.menu, mode, options: &state.legs[leg].options };
            let (option, value) = selector.settable(id, value)?;
            let (id, previous) = (option.id.clone(), selector.options.shown(option, mode));
            state.legs[leg].options.choose(&id, value, mode);
            state.record_options(leg);
            // A running turn finishes under the mode that it began in.
            let is_elsewhere = state.turn.as_ref().is_some_and(|turn| turn.mode != mode.id);
            let leg = &state.legs[leg];
            Ok::<_, String>(
                (leg.ready().is_some() && !is_elsewhere).then(|| (id, previous, leg.gate.clone())),
            )
        });
        let Some((id, previous, gate)) = chosen.map_err(RpcError::invalid_params)? else {
            return Ok(());
        };
        let _gate = match entered {
            Some(entered) => entered,
            None => gate.lock_owned().await,
        };
        let change = self.with(|state| {
            let options = &state.legs[leg].options;
            let option = options.offer()?.get(&id)?;
            Some((option.clone(), options.shown(option, mode)))
                .filter(|(option, value)| option.current != *value)
        });
        let Some((option, value)) = change else { return Ok(()) };
        let changed = self.change(leg, &option, &value, Some(mode)).await;
        self.with(|state| {
            let refusal = match changed {
                Ok(()) => None,
                Err(Trouble::Refused(error)) => Some(self.services.secrets.redact_error(&error)),
                // The next session gets the value.
                Err(_) if state.legs[leg].ready().is_none() => None,
                Err(trouble) => Some(state.explain(&[state.failed_from(leg, &trouble)])),
            };
            state.record_options(leg);
            let Some(refusal) = refusal else { return Ok(()) };
            let leg_state = &mut state.legs[leg];
            leg_state.options.choose(&id, previous, mode);
            leg_state.refused_choices += 1;
            state.options_changed(leg);
            Err(refusal)
        })
    }
}

impl State {
    /// Tells whether that was a change.
    #[cold]
    pub(super) fn select(&mut self, mode: &Mode) -> bool {
        if self.mode == mode.id {
            return false;
        }
        let is_other_agent = self.selected_mode().agent != mode.agent;
        self.mode.clone_from(&mode.id);
        self.sink.journal.append(Record::Mode { id: &mode.id });
        let leg = self.leg_for(mode);
        self.legs[leg].options.restore_pins();
        self.record_options(leg);
        if is_other_agent {
            self.show_commands();
        }
        true
    }

    pub(super) fn selector<T>(&mut self, read: impl FnOnce(Selector) -> T) -> T {
        let leg = self.selected_leg();
        read(Selector {
            menu: &self.menu,
            mode: self.selected_mode(),
            options: &self.legs[leg].options,
        })
    }

    /// The id of the option that stands for `modeId` or `modelId`.
    fn legacy_option(&mut self, key: &str) -> Option<String> {
        self.selector(|selector| {
            let offer = selector.options.offer()?;
            let option = if key == "modeId" { offer.permission() } else { offer.model() };
            Some(format!("{}{}", selector.prefix(), option?.id))
        })
    }

    fn is_replayed_choice(&mut self, id: &str) -> bool {
        let Some((until, replayed)) = &mut self.shown.replay else { return false };
        let is_replayed = Instant::now() < *until && !replayed.iter().any(|seen| seen == id);
        if is_replayed {
            replayed.push(id.to_owned());
            // The next one is sent only after this one's answer.
            *until = Instant::now() + self.menu.config.limits.reopen_replay;
        }
        is_replayed
    }

    pub(super) fn options_changed(&mut self, leg: usize) {
        self.record_options(leg);
        self.show_options();
    }

    fn record_options(&mut self, leg: usize) {
        let (agent, values) = (&self.legs[leg].agent.name, self.legs[leg].options.stored());
        let stored = self.sink.journal.state().legs.get(agent).map(|leg| &leg.options);
        if stored.map_or(!values.is_empty(), |stored| *stored != values) {
            self.sink.journal.append(Record::Options { agent, values: &values });
        }
        self.touch();
    }
}
