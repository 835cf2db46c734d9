//! The changes to one message, and the account of them under `_meta.switchboard`.

use std::borrow::Cow;

use super::peek::Json;
use crate::wire::json::{self, Object};

pub struct Repair<'m, 'a> {
    message: &'m Object<'a>,
    members: Vec<(&'static str, Option<Cow<'m, str>>)>,
    meta: Vec<(&'static str, Option<String>)>,
    filled: Vec<&'static str>,
    replaced: Vec<(&'static str, &'a str)>,
    provisional: bool,
}

impl<'m, 'a> Repair<'m, 'a> {
    pub fn of(message: &'m Object<'a>) -> Self {
        Self {
            message,
            members: vec![],
            meta: vec![],
            filled: vec![],
            replaced: vec![],
            provisional: false,
        }
    }

    /// A member as the agent sent it.
    pub fn sent(&self, key: &str) -> Option<Json<'a>> {
        self.message.get(key).map(Json)
    }

    /// Sets or removes a member, and keeps what it was.
    pub fn replace(&mut self, key: &'static str, value: Option<Cow<'m, str>>) {
        match self.message.get(key) {
            old if old == value.as_deref() => return,
            Some(old) if old != "[]" => self.replaced.push((key, old)),
            _ => self.filled.push(key),
        }
        self.members.push((key, value));
    }

    /// Sets a member to a value that holds all that it had.
    pub fn fill(&mut self, key: &'static str, value: impl Into<Cow<'m, str>>) {
        self.filled.push(key);
        self.members.push((key, Some(value.into())));
    }

    /// Sets or removes a member whose old value is of no interest.
    pub fn set(&mut self, key: &'static str, value: Option<Cow<'m, str>>) {
        if self.message.raw(key) != value.as_deref() {
            self.members.push((key, value));
        }
    }

    pub fn set_meta(&mut self, key: &'static str, value: Option<String>) {
        if value.is_some() {
            self.filled.push(key);
        }
        self.meta.push((key, value));
    }

    /// Says that the status is the switchboard's, and holds only until the agent reports one.
    pub fn mark_provisional(&mut self) {
        self.provisional = true;
    }

    /// Whether the repaired message has this member.
    pub fn has(&self, key: &str) -> bool {
        match self.members.iter().find(|(changed, _)| *changed == key) {
            Some((_, value)) => value.is_some(),
            None => self.message.get(key).is_some(),
        }
    }

    pub fn finish(self) -> Cow<'a, str> {
        if self.members.is_empty() && self.meta.is_empty() {
            return self.message.text().into();
        }
        let meta = self.account();
        let members = self.members.iter().map(|(key, value)| (*key, value.as_deref()));
        let meta = meta.as_deref().map(|meta| ("_meta", Some(meta)));
        self.message.with(&members.chain(meta).collect::<Vec<_>>()).into()
    }

    fn account(&self) -> Option<String> {
        if self.filled.is_empty() && self.replaced.is_empty() && self.meta.is_empty() {
            return None;
        }
        let meta = self.message.object("_meta").unwrap_or_default();
        let filled = (!self.filled.is_empty()).then(|| json::encode(&self.filled));
        let replaced =
            (!self.replaced.is_empty()).then(|| json::object(self.replaced.iter().copied()));
        let provisional = self.provisional.then_some("true");
        let mut ours = vec![
            ("filled", filled.as_deref()),
            ("replaced", replaced.as_deref()),
            ("provisional", provisional),
        ];
        ours.retain(|(_, value)| value.is_some());
        let ours =
            (!ours.is_empty()).then(|| meta.object("switchboard").unwrap_or_default().with(&ours));
        let changes = self.meta.iter().map(|(key, value)| (*key, value.as_deref()));
        let ours = ours.as_deref().map(|ours| ("switchboard", Some(ours)));
        Some(meta.with(&changes.chain(ours).collect::<Vec<_>>()))
    }
}
