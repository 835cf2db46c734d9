//! Tries a prompt on its mode, and then on that mode's fallbacks.

use std::sync::Arc;

use jiff::Timestamp;
use proxy_config::Mode;

use super::attempt::{Ended, Failover, Request};
use super::errors::Failed;
use super::turn::Answer;
use super::{State, Thread};
use crate::route::failure::{Class, Failure};
use crate::transcript::{Outcome, Record};
use crate::wire::RpcError;

impl Thread {
    pub(super) async fn try_modes(
        self: &Arc<Self>,
        request: &Request<'_>,
        first: &Mode,
        is_aside: bool,
    ) -> Result<Answer, RpcError> {
        let fallbacks = || first.fallback.iter().filter_map(|id| self.menu.get(id));
        let paused = |mode: &Mode| self.services.pool.paused_until(&mode.agent);
        let mut failures: Vec<Failed> = Vec::new();
        for mode in [first].into_iter().chain(fallbacks()) {
            let may_pass_over = match failures.is_empty() {
                true => fallbacks().any(|fallback| paused(fallback).is_none()),
                // Another model of the same agent may have quota of its own.
                false => mode.agent != first.agent,
            };
            if let Some(reset) = may_pass_over.then(|| paused(mode)).flatten() {
                failures.push(self.with(|state| state.passed_over(mode, reset)));
                continue;
            }
            let failover =
                failures.first().map(|cause| Failover { failed_mode: first, cause, is_aside });
            match self.attempt(request, mode, failover).await {
                Ended::Answered(answer) => return Ok(answer),
                Ended::Failed(failed) => {
                    let is_final =
                        !failed.may_fail_over() && (failures.is_empty() || failed.attempted);
                    failures.push(*failed);
                    if is_final {
                        break;
                    }
                }
            }
        }
        Err(self.with(|state| state.give_up(&failures)))
    }
}

impl State {
    #[cold]
    fn passed_over(&mut self, mode: &Mode, reset: Timestamp) -> Failed {
        let (leg, reason) = (self.leg_for(mode), "it said so earlier".into());
        self.failed(leg, Failure { class: Class::Quota, reason, resets_at: Some(reset) })
    }

    #[cold]
    fn give_up(&mut self, failures: &[Failed]) -> RpcError {
        let error = self.explain(failures);
        if !failures.iter().any(|failed| failed.attempted) {
            self.sink
                .journal
                .append(Record::End { outcome: Outcome::Failed(&error.message), heard: false });
        }
        // Zed's banner can keep an earlier error's text, and a reopened thread has no banner.
        let line = |line: String, failed: &Failed| failed.without_echo(&line);
        self.notice(&failures.iter().fold(error.message.clone(), line));
        error
    }
}
