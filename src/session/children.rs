//! Subagents: sessions that an agent makes within its own.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::State;
use super::feed::{Carrier, Feed, ROOT};
use super::inlet::{Inlet, Source};
use crate::leg::patched;
use crate::normalize::id_digest;
use crate::pool::Process;
use crate::wire::json::{self, Object};

pub struct Child {
    /// Where its messages come from.
    pub source: Source,
    /// The agent's id for it.
    pub session: String,
    pub can_cancel: bool,
    pub is_working: bool,
    parent: usize,
    /// All that the agent has announced of it, as one `subagent_update`.
    announced: Option<String>,
    /// Where its relative paths start.
    cwd: PathBuf,
}

/// The thread that a session belongs to: a child's id is its thread's, a dot and a digest.
pub fn thread_of(session: &str) -> &str {
    &session[..memchr::memchr(b'.', session.as_bytes()).unwrap_or(session.len())]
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
                let update = update.with(&[("sessionId", Some(&self.feeds[feed].id_json))]);
                self.note_announcement(feed, &Object::parse(&update)?);
                Some(update)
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

    fn note_announcement(&mut self, feed: usize, update: &Object) {
        let Some(mut child) = self.feeds[feed].child.take() else { return };
        let earlier = child.announced.take().unwrap_or_default();
        let all = patched(&Object::parse(&earlier).unwrap_or_default(), update);
        let known = Object::parse(&all).unwrap_or_default();
        child.can_cancel = known.at("capabilities.cancel").is_some();
        if let Some(state) = known.at("state.state").and_then(json::string) {
            child.is_working = state == "running" || state == "requires_action";
            if !child.is_working {
                // It has no turns, so this is when the texts of its files are forgotten.
                self.feeds[feed].assembler.begin_turn();
            }
        }
        let parent = self.feeds[child.parent].child.as_ref();
        let inherited = parent.map_or(&self.roots[0], |parent| &parent.cwd);
        let cwd = known.decode("cwd").filter(|cwd: &PathBuf| cwd.has_root());
        let cwd = cwd.unwrap_or_else(|| inherited.clone());
        if cwd != child.cwd {
            let limits = &self.menu.config.limits;
            self.feeds[feed] = Feed::new(&self.feeds[feed].id, &cwd, &self.services, limits);
        }
        self.feeds[feed].child = Some(Child { announced: Some(all), cwd, ..child });
    }

    /// An editor that loads or resumes a thread forgets its children's state and capabilities.
    pub(super) fn show_children(&mut self) {
        let children = self.feeds.iter().filter_map(|feed| feed.child.as_ref());
        let announced: Vec<_> =
            children.filter_map(|child| Some((child.parent, child.announced.clone()?))).collect();
        for (parent, update) in announced {
            self.show(parent, &Object::parse(&update).unwrap_or_default(), Carrier::default());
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
            announced: None,
            cwd: self.roots[0].clone(),
        };
        self.feeds[feed].child = Some(child);
        let inlet = Arc::new(Inlet { thread: self.thread.clone(), source });
        self.deferred.push(Box::new(move || process.bind(&session, inlet)));
        Some(feed)
    }

    /// A leg's children can no longer be seen. What became of them is unknown, and stays so.
    pub(super) fn lose_children(&mut self, leg: usize, process: &Process) {
        for feed in 0..self.feeds.len() {
            let Some(child) = self.feeds[feed].child.take_if(|child| child.source.leg == leg)
            else {
                continue;
            };
            process.unbind(&child.session);
            self.feeds[feed].assembler.begin_turn();
            let mut update =
                json!({"sessionUpdate": "subagent_update", "sessionId": self.feeds[feed].id});
            if child.is_working {
                update["state"] = json!({"state": "unknown"});
            }
            if child.can_cancel {
                update["capabilities"] = json!({});
            }
            if child.is_working || child.can_cancel {
                self.publish_all(child.parent, Some(leg), vec![update.to_string().into()]);
            }
        }
    }
}
