//! What an attempt came to, and what follows for the thread and the process.

use jiff::Timestamp;

use super::State;
use super::attempt::Ended;
use super::errors::Failed;
use super::feed::ROOT;
use super::inlet::Source;
use super::turn::Answer;
use super::updates::normalizing;
use crate::leg::{AskKind, Trouble};
use crate::normalize::Ending;
use crate::pool::Process;
use crate::route::failure::{Class, Failure};
use crate::transcript::{Outcome, Record};
use crate::wire::Reply;
use crate::wire::json::{self, Object};

impl State {
    /// `reply` is `None` if the agent let the grace period pass. An attempt that
    /// `was_interrupted`, but not by a cancel, was silent for too long.
    pub(super) fn conclude(&mut self, reply: Option<Reply>, was_interrupted: bool) -> Ended {
        let turn = self.turn.as_mut().expect("an attempt is part of a turn");
        let mut attempt = turn.attempt.take().expect("it was sent");
        let is_cancelled = turn.cancel.is_cancelled();
        let patience = was_interrupted.then(|| self.menu.config.modes[&turn.mode].fallback_after);
        let (Source { leg, link, .. }, process) = (attempt.source, attempt.process.clone());
        let answer = reply.as_ref().map_or(Ok("null"), Reply::outcome);
        let result =
            answer.as_ref().ok().and_then(|result| Object::parse(result)).unwrap_or_default();
        let given = result.str("stopReason").unwrap_or_default();

        let outcome = match answer {
            _ if is_cancelled => Ok("cancelled"),
            _ if was_interrupted => {
                let limit = patience.flatten().unwrap_or_default();
                let reason = format!("it sent nothing for {limit:?}");
                Err(self.failed(leg, Failure { class: Class::Overload, reason, resets_at: None }))
            }
            Err(error) => Err(self.failed_from(
                leg,
                &process.ended().map_or(Trouble::Refused(error), Trouble::Process),
            )),
            Ok(_) => match attempt.signs.failure(process.profile(), &result, Timestamp::now) {
                Some(failure) => Err(self.failed(leg, failure)),
                None => Ok(self.services.client.stop_reason(&given)),
            },
        };
        let ending = match outcome {
            Ok("cancelled") => Ending::Cancelled,
            Ok(_) => Ending::Finished,
            Err(_) => Ending::Failed,
        };
        if ending != Ending::Finished {
            self.withdraw_permissions(attempt.source);
        }
        let source = normalizing(&self.legs[leg], attempt.source);
        let leaves_command = ending == Ending::Cancelled
            && self.feeds[ROOT].assembler.has_unstoppable_command(source);
        self.close_cards(leg, link, ending);
        self.heard(attempt.source);
        // If in doubt a hand-over is sent again: twice does less harm than never.
        let heard = attempt.ran_tools
            || !attempt.carried_handover
            || ending == Ending::Finished
            || (outcome.is_ok() && attempt.has_output);
        let is_empty = !std::mem::take(&mut attempt.has_output) && !attempt.is_command;
        let signs = std::mem::take(&mut attempt.signs);
        drop(attempt);
        if reply.is_none() {
            self.abandon(leg, &process);
        } else if leaves_command {
            self.release(leg);
        }

        match outcome {
            Ok(reason) => {
                self.note_empty_turn(leg, is_empty && reason == "end_turn");
                self.sink.journal.append(Record::End { outcome: Outcome::Stopped(reason), heard });
                if ending == Ending::Finished {
                    process.proved_healthy();
                }
                let amended = (given != reason).then(|| {
                    Answer::Own(result.with(&[("stopReason", Some(&json::encode(reason)))]))
                });
                Ended::Answered(amended.or(reply.map(Answer::Agent)).expect("it gave a reason"))
            }
            Err(failed) => {
                let is_said = signs.ended_with(&failed.failure.reason);
                let failed = self.noted(Failed { attempted: true, is_said, ..failed });
                let what = self.services.secrets.redact(&failed.what);
                self.sink.journal.append(Record::End { outcome: Outcome::Failed(&what), heard });
                process.set_last_error(&what);
                match failed.failure.class {
                    Class::Login => process.set_logged_out(true),
                    // The adapter lives, but what it adapts does not.
                    Class::Crash if process.ended().is_none() => {
                        process.retire(&what);
                        self.release(leg);
                    }
                    _ if failed.is_about_a_lost_session() => self.release(leg),
                    _ => {}
                }
                Ended::Failed(Box::new(failed))
            }
        }
    }

    /// Remembers a spent quota for later turns.
    #[cold]
    pub(super) fn noted(&self, failed: Failed) -> Failed {
        if failed.failure.is_lasting_limit(&self.legs[failed.leg].profile) {
            let pause = self.menu.config.limits.quota_pause;
            self.services.pool.pause(&self.legs[failed.leg].agent, failed.failure.resets_at, pause);
        }
        failed
    }

    #[cold]
    pub(super) fn withdraw_permissions(&mut self, source: Source) {
        let Some(link) = self.link(source) else { return };
        let asks: Vec<_> =
            link.asks.extract_if(.., |ask| ask.kind == AskKind::Permission).collect();
        asks.iter().for_each(|ask| self.withdraw(ask));
    }

    /// The agent has ignored a cancel, and may still be editing.
    #[cold]
    fn abandon(&mut self, leg: usize, process: &Process) {
        self.release(leg);
        let label = &process.agent.label;
        self.notice(&match process.retire(&format!("{label} ignored a cancel.")) {
            true => format!("{label} did not stop, so it is being restarted."),
            false => format!("{label} did not stop, and may still be working. Other threads are using it; it is restarted after them."),
        });
    }

    fn note_empty_turn(&mut self, leg: usize, is_empty: bool) {
        if is_empty && !self.last_turn_was_empty {
            self.notice(&format!(
                "{} ended the turn and returned nothing.",
                self.legs[leg].agent.label
            ));
        }
        self.last_turn_was_empty = is_empty;
    }
}
