//! Brings a leg to the options that the editor shows.

use std::sync::Arc;

use proxy_config::{Mode, Rank};
use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::Thread;
use crate::leg::{self, AgentOption, Trouble, plain};
use crate::pool::Work;
use crate::route::permission_within;
use crate::wire::RpcError;
use crate::wire::json::Object;

/// Setting one option can reset another, so each may have to be set more than once.
const ROUNDS: usize = 3;

impl Thread {
    /// Makes the mode's leg ready for a prompt, with no more permissions than `ceiling`. It stays
    /// so while the result is held.
    pub(super) async fn prepare(
        self: &Arc<Self>,
        mode: &Mode,
        ceiling: Option<Rank>,
    ) -> Result<OwnedMutexGuard<()>, Trouble> {
        let (leg, settled) = self.with(|state| {
            let index = state.leg_for(mode);
            let leg = &state.legs[index];
            let is_settled =
                ceiling.is_none() && leg.ready().is_some() && leg.options.is_settled(mode);
            (index, is_settled.then(|| leg.gate.clone().try_lock_owned().ok()).flatten())
        });
        match settled {
            Some(gate) => Ok(gate),
            None => Box::pin(self.settle(leg, mode, ceiling)).await,
        }
    }

    #[cold]
    async fn settle(
        self: &Arc<Self>,
        leg: usize,
        mode: &Mode,
        ceiling: Option<Rank>,
    ) -> Result<OwnedMutexGuard<()>, Trouble> {
        let (thread, mode) = (self.clone(), mode.id.clone());
        // In a task of its own, so that a cancelled turn leaves no step half done.
        let task = tokio::spawn(async move {
            let refused = thread.with(|state| state.legs[leg].refused_choices);
            let gate = thread.enter(leg).await?;
            let _work = thread.with(|state| {
                if state.legs[leg].refused_choices > refused {
                    return Err(Trouble::Options(
                        "it refused the option that was set just before".to_owned(),
                    ));
                }
                Ok(state.legs[leg].link.as_ref().map(|link| Work::new(&link.process)))
            })?;
            let applied = thread.apply_options(leg, thread.mode(&mode), ceiling).await;
            thread.with(|state| state.options_changed(leg));
            applied.map(|()| gate)
        });
        task.await.unwrap_or_else(|error| Err(Trouble::Process(error.to_string())))
    }

    async fn apply_options(
        &self,
        leg: usize,
        mode: &Mode,
        ceiling: Option<Rank>,
    ) -> Result<(), Trouble> {
        let before = self.with(|state| {
            let leg = &mut state.legs[leg];
            leg.options.apply(mode);
            if let Some(ceiling) = ceiling
                && let Some((id, value)) =
                    permission_within(ceiling, mode, &leg.options, &leg.profile)?
            {
                leg.options.choose(&id, value, mode);
            }
            Ok(leg.options.offer().cloned().unwrap_or_default())
        });
        let before = before.map_err(Trouble::Options)?;
        let mut rounds = 0..ROUNDS * before.options.len();
        while let Some((option, value)) =
            self.with(|state| state.legs[leg].options.next_change(mode))
        {
            let why = match rounds.next() {
                None => "the value does not hold".to_owned(),
                Some(_) => match self.change(leg, &option, &value, None).await {
                    Ok(()) => continue,
                    Err(Trouble::Refused(error)) if error.code != RpcError::AUTH_REQUIRED => {
                        error.message
                    }
                    Err(trouble) => return Err(trouble),
                },
            };
            self.with(|state| state.legs[leg].options.give_up(&option, mode));
            return Err(Trouble::Options(format!(
                "it would not set {} to `{}` ({why})",
                option.name,
                plain(&value)
            )));
        }
        let verified = self.with(|state| {
            let leg = &mut state.legs[leg];
            leg.options.verify(mode, &before, &leg.profile)
        });
        verified.map_err(Trouble::Options)
    }

    /// Sets one option in the agent. What changes with it is the user's choice if `chosen_in`
    /// names a mode. The caller holds the leg's gate.
    pub(super) async fn change(
        &self,
        leg: usize,
        option: &AgentOption,
        value: &Value,
        chosen_in: Option<&Mode>,
    ) -> Result<(), Trouble> {
        let (process, (method, params)) = self.with(|state| {
            let lost = state.lost(leg);
            let link = state.legs[leg].link.as_mut().ok_or(lost)?;
            link.setting = chosen_in.is_none();
            Ok((Arc::clone(&link.process), option.setter(&link.session, value)))
        })?;
        let result = leg::ask(&process, method, &params).await;
        self.with(|state| {
            let leg = &mut state.legs[leg];
            if let Some(link) = &mut leg.link {
                link.setting = false;
            }
            if let Err(Trouble::Process(_)) = result {
                // It may yet take the value.
                leg.options.doubt(|other| other.id == option.id);
            }
            let result = result?;
            leg.options.edit(chosen_in, |offer| {
                offer.set_current(&option.id, value);
                if let Some(options) =
                    Object::parse(&result).and_then(|result| result.get("configOptions"))
                {
                    offer.replace(options);
                }
            });
            Ok(())
        })
    }
}
