//! Words a failure for the user: who, why and what to do next.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::State;
use super::feed::ROOT;
use crate::leg::Trouble;
use crate::normalize::protect_names;
use crate::route::failure::{Class, Failure, classify};
use crate::transcript::{StoreError, text};
use crate::wire::RpcError;
use crate::wire::json::{self, Object};

/// One agent's failure to take a turn.
pub struct Failed {
    pub leg: usize,
    pub failure: Failure,
    /// A whole sentence that names the agent.
    pub what: String,
    /// The agent's own error, if it sent one.
    pub error: Option<RpcError>,
    /// Whether the prompt reached the agent.
    pub attempted: bool,
    /// Whether the agent has just given the reason in the thread.
    pub is_said: bool,
}

impl Failed {
    /// Agents have no common code for a session that they have dropped.
    pub fn is_about_a_lost_session(&self) -> bool {
        let reason = self.failure.reason.to_lowercase();
        self.error.as_ref().is_some_and(|error| error.code == RpcError::NOT_FOUND)
            || reason.contains("session")
                && ["not found", "unknown", "invalid session"]
                    .iter()
                    .any(|words| reason.contains(words))
    }

    /// `line` as a notice, which need not repeat what stands right above it.
    pub fn without_echo(&self, line: &str) -> String {
        let echoes = usize::from(self.is_said && self.failure.class != Class::Other);
        line.replacen(&format!(": {}", sentence(&self.failure.reason)), ".", echoes)
    }

    pub fn may_fail_over(&self) -> bool {
        matches!(self.failure.class, Class::Quota | Class::Overload | Class::Crash)
    }
}

impl State {
    #[cold]
    pub(super) fn failed_from(&self, leg: usize, trouble: &Trouble) -> Failed {
        let failure =
            |class, reason: &String| Failure { class, reason: reason.clone(), resets_at: None };
        match trouble {
            Trouble::Process(line) => {
                Failed { what: sentence(line), ..self.failed(leg, failure(Class::Crash, line)) }
            }
            Trouble::Options(why) => Failed {
                what: format!("{} was not sent the prompt: {why}.", self.legs[leg].agent.label),
                ..self.failed(leg, failure(Class::Other, why))
            },
            Trouble::Refused(error) => {
                let error = self.services.secrets.redact_error(error);
                let text = error.to_json();
                let object = Object::parse(&text).unwrap_or_default();
                let failure = classify(&self.legs[leg].profile, &object, Timestamp::now());
                Failed { error: Some(error), ..self.failed(leg, failure) }
            }
        }
    }

    #[cold]
    pub(super) fn failed(&self, leg: usize, failure: Failure) -> Failed {
        let (label, reason) = (&self.legs[leg].agent.label, sentence(&failure.reason));
        let mut what = match failure.class {
            Class::Login => format!("{label} needs you to log in: {reason}"),
            Class::Quota => format!("{label} is out of quota or rate-limited: {reason}"),
            Class::Overload => format!("{label}'s service is failing: {reason}"),
            Class::Crash => format!("{label} crashed: {reason}"),
            Class::Other => format!("{label}: {reason}"),
        };
        if let Some(reset) = failure.resets_at {
            what += &format!(
                " It is back at {}.",
                reset.to_zoned_datetime(TimeZone::system()).strftime("%H:%M %Z on %b %-d")
            );
        }
        Failed { leg, failure, what, error: None, attempted: false, is_said: false }
    }

    /// The error for a turn that every one of these failed, the chosen mode's first.
    #[cold]
    pub(super) fn explain(&self, failures: &[Failed]) -> RpcError {
        let Some(first) = failures.first() else {
            return RpcError::internal("No agent took the turn");
        };
        let (agent, class) = (&self.legs[first.leg].agent.name, first.failure.class);
        let mut parts: Vec<_> = failures.iter().map(|failed| failed.what.clone()).collect();
        parts.extend(match class {
            Class::Login => Some(format!("Log in here, or run `acp-switchboard login {agent}`.")),
            Class::Crash if first.attempted => Some("Your next prompt restarts it.".to_owned()),
            Class::Crash => Some("Run `acp-switchboard doctor` for the fix.".to_owned()),
            Class::Quota | Class::Overload | Class::Other => None,
        });
        // After an `/ask`, the next prompt goes to another agent anyway.
        let selected = &self.selected_mode().agent;
        let is_stuck = failures.iter().any(|failed| self.legs[failed.leg].agent.name == *selected);
        if class != Class::Other && is_stuck && self.menu.modes().any(|mode| mode.agent != *agent) {
            parts.push("To go on with another agent, type `/use MODE`.".to_owned());
        }
        let code = match class {
            Class::Login => RpcError::AUTH_REQUIRED,
            _ => first.error.as_ref().map_or(RpcError::INTERNAL, |error| error.code),
        };
        let data = first.error.as_ref().and_then(|error| error.data.as_deref());
        let data = data.map(|data| {
            match Object::parse(data).filter(|data| data.get("sessionId").is_some()) {
                Some(data) => data.with(&[("sessionId", Some(&self.feeds[ROOT].id_json))]),
                None => data.to_owned(),
            }
        });
        // For a failure that we know, the message already says what the data does.
        let hides = class != Class::Other && self.services.client.prints_error_data();
        let (data, hidden) = if hides { (None, data) } else { (data, None) };
        let ours =
            json!({"agent": agent, "class": format!("{class:?}").to_lowercase()}).to_string();
        let ours = Object::parse(&ours).unwrap_or_default().with(&[("data", hidden.as_deref())]);
        let message = text::one_line(&self.services.secrets.redact(&parts.join(" ")));
        // Zed reads it as Markdown.
        let message = protect_names(&message).into_owned();
        RpcError { code, message, data, meta: Some(json::object([("switchboard", ours.as_str())])) }
    }
}

fn sentence(text: &str) -> String {
    let text = text.trim_end();
    if text.ends_with(['.', '!', '?', '…']) { text.to_owned() } else { format!("{text}.") }
}

#[cold]
pub fn store_error(error: StoreError) -> RpcError {
    let code = match error {
        StoreError::NotFound => RpcError::NOT_FOUND,
        StoreError::BadCursor => RpcError::INVALID_PARAMS,
        _ => RpcError::INTERNAL,
    };
    let mut message = error.to_string();
    message[..1].make_ascii_uppercase();
    RpcError::new(code, message)
}

/// `1 turn`, `2 turns`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
