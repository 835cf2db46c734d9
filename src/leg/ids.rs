//! Keeps the ids of messages, plans and compactions unique in a thread.

use crate::pool::Process;
use crate::wire::json::{self, Object};

const KEYS: [&str; 5] =
    ["messageId", "senderMessageId", "recipientMessageId", "planId", "compactionId"];

/// A prefix for one link's ids. A thread's first link has none, so its updates pass unchanged.
#[derive(Default)]
pub struct Tag(Option<String>);

impl Tag {
    #[cold]
    pub fn new(agent: &str, turn: usize) -> Self {
        let quoted = json::encode(&format!("{agent}-{turn}:"));
        Self(Some(quoted[..quoted.len() - 1].to_owned()))
    }

    /// `update` with its ids prefixed, if it has any.
    pub fn apply(&self, update: &Object) -> Option<String> {
        let prefix = self.0.as_ref()?;
        let tagged = |id: &str| Some(format!("{prefix}{}", id.strip_prefix('"')?));
        match update.object("plan").and_then(|plan| rewrite(&plan, tagged)) {
            Some(plan) => Some(update.with(&[("plan", Some(&plan))])),
            None => rewrite(update, tagged),
        }
    }

    /// The editor's `params` with the agent's own ids, if they name any of this link's.
    pub fn remove(&self, params: &Object) -> Option<String> {
        let prefix = self.0.as_ref()?;
        rewrite(params, |id| Some(format!("\"{}", id.strip_prefix(prefix)?)))
    }
}

/// An `elicitationId` as JSON text that is unique among all agents.
pub fn elicitation_id(process: &Process, params: &Object) -> Option<String> {
    Some(json::encode(&format!("{}:{}", process.serial, params.str("elicitationId")?)))
}

fn rewrite(object: &Object, map: impl Fn(&str) -> Option<String>) -> Option<String> {
    let ids = object.members().filter(|(key, _)| KEYS.contains(key));
    let mapped: Vec<_> = ids.filter_map(|(key, id)| Some((key, map(id)?))).collect();
    let changes: Vec<_> = mapped.iter().map(|(key, id)| (*key, Some(id.as_str()))).collect();
    (!changes.is_empty()).then(|| object.with(&changes))
}
