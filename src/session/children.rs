//! Subagents: sessions that an agent makes within its own.

use std::sync::Arc;

use serde_json::json;

use super::State;
use super::feed::{Feed, ROOT};
use super::inlet::{Inlet, Source};
use crate::normalize::id_digest;
use crate::wire::json::{self, Object};

pub struct Child {
    /// Where its messages come from.
    pub source: Source,
    /// The agent's id for it.
    pub session: String,
    pub can_cancel: bool,
    pub is_working: bool,
    parent: usize,
}

/// The thread that a session belongs to: a child's id is its thread's, a dot and a digest.
pub fn thread_of(session: &str) -> &str {
    session.split_once('.').map_or(session, |(thread, _)| thread)
}

impl State {
    pub(super) fn feed_named(&mut self, id: &str) -> usize {
        self.feeds.iter().position(|feed| feed.id == id).unwrap_or_else(|| {
            self.feeds.push(Feed::new(
                id,
                &self.roots[0],
                &self.services,
                &self.menu.config.limits,
            ));
            self.feeds.len() - 1
        })
    }

    /// `update` with the editor's ids for the sessions that it names, if it names any.
    pub(super) fn map_sessions(
        &mut self,
        source: Source,
        kind: &str,
        update: &Object,
    ) -> Option<String> {
        match kind {
            "subagent_update" => {
                let feed = self.adopt(source, &update.str("sessionId")?)?;
                let child = self.feeds[feed].child.as_mut()?;
                if update.raw("capabilities").is_some() {
                    child.can_cancel = update
                        .object("capabilities")
                        .is_some_and(|can| can.get("cancel").is_some());
                }
                if let Some(state) = update.object("state").and_then(|state| state.str("state")) {
                    child.is_working = state == "running" || state == "requires_action";
                }
                Some(update.with(&[("sessionId", Some(&self.feeds[feed].id_json))]))
            }
            "session_message" => {
                let keys = ["senderSessionId", "recipientSessionId"];
                let [sender, recipient] =
                    keys.map(|key| self.editor_session(source, &update.str(key)?));
                Some(update.with(&[(keys[0], sender.as_deref()), (keys[1], recipient.as_deref())]))
            }
            "tool_call" | "tool_call_update" => self.map_tool_sessions(source, update),
            _ => None,
        }
    }

    pub(super) fn map_tool_sessions(&mut self, source: Source, call: &Object) -> Option<String> {
        // Most threads have no children, and their calls need no second look.
        let content = call.get("content").filter(|_| self.feeds.len() > 1).and_then(json::array);
        let mut any = false;
        let content = content.map(|items| {
            json::join(items.into_iter().map(|item| {
                let mapped = Object::parse(item).and_then(|item| {
                    let id = self.editor_session(source, &item.str("sessionId")?)?;
                    Some(item.with(&[("sessionId", Some(&id))]))
                });
                any |= mapped.is_some();
                mapped.unwrap_or_else(|| item.to_owned())
            }))
        });
        // Zed loads the session that this names.
        const INFO: &str = "subagent_session_info";
        let meta = call.get("_meta").filter(|meta| meta.contains(INFO)).and_then(|meta| {
            let meta = Object::parse(meta)?;
            let info = meta.object(INFO)?;
            let feed = self.adopt(source, &info.str("session_id")?)?;
            Some(meta.with(&[(
                INFO,
                Some(&info.with(&[("session_id", Some(&self.feeds[feed].id_json))])),
            )]))
        });
        (any || meta.is_some()).then(|| {
            let (content, meta) =
                (content.as_deref().or(call.raw("content")), meta.as_deref().or(call.raw("_meta")));
            call.with(&[("content", content), ("_meta", meta)])
        })
    }

    /// The editor's id for one of the agent's sessions, as JSON text.
    fn editor_session(&mut self, source: Source, session: &str) -> Option<String> {
        Some(json::encode(&self.editor_id(source, session)?))
    }

    fn editor_id(&self, source: Source, session: &str) -> Option<String> {
        let leg = &self.legs[source.leg];
        let (thread, own) = (&self.feeds[ROOT].id, &leg.link.as_ref()?.session);
        let digest = id_digest(&format!("{}\n{own}\n{session}", leg.agent.name));
        Some(if session == own { thread.clone() } else { format!("{thread}.{digest:016x}") })
    }

    /// Routes a child's messages to a feed of its own.
    fn adopt(&mut self, parent: Source, session: &str) -> Option<usize> {
        let id = self.editor_id(parent, session)?;
        let feed = self.feed_named(&id);
        let source = Source { feed, ..parent };
        if feed == ROOT
            || self.feeds[feed].child.as_ref().is_some_and(|child| child.source == source)
        {
            return Some(feed);
        }
        let process = Arc::clone(&self.link(parent)?.process);
        if process.is_bound(session) {
            return None;
        }
        let session = session.to_owned();
        let child = Child {
            source,
            session: session.clone(),
            can_cancel: false,
            is_working: false,
            parent: parent.feed,
        };
        self.feeds[feed].child = Some(child);
        let inlet = Arc::new(Inlet { thread: self.thread.clone(), source });
        self.deferred.push(Box::new(move || process.bind(&session, inlet)));
        Some(feed)
    }

    /// A leg's children can no longer be seen. What became of them is unknown, and stays so.
    pub(super) fn lose_children(&mut self, leg: usize, process: &crate::pool::Process) {
        for feed in 0..self.feeds.len() {
            let Some(child) = self.feeds[feed].child.take_if(|child| child.source.leg == leg)
            else {
                continue;
            };
            process.unbind(&child.session);
            if child.is_working {
                let id = &self.feeds[feed].id;
                let update = json!({"sessionUpdate": "subagent_update", "sessionId": id, "state": {"state": "unknown"}});
                self.publish_all(child.parent, Some(leg), vec![update.to_string().into()]);
            }
        }
    }
}
