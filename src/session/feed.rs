//! The one path of every update: normalize, record, fit to the editor, write.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::children::Child;
use super::{Services, State, View};
use crate::normalize::{Assembler, Out, protect_names};
use crate::transcript::{Journal, Origin, text};
use crate::wire::json::{self, Object};
use crate::wire::{Buffer, Message, Peer, splice};

pub const ROOT: usize = 0;
const ROW_BYTES: usize = 80;

/// One session as the editor sees it: the thread's own, or a subagent's.
pub struct Feed {
    pub id: String,
    pub id_json: String,
    pub assembler: Assembler,
    pub view: Box<dyn View>,
    pub child: Option<Child>,
}

impl Feed {
    pub fn new(id: &str, cwd: &Path, services: &Services, limits: &proxy_config::Limits) -> Self {
        Self {
            id: id.to_owned(),
            id_json: json::encode(id),
            assembler: Assembler::new(cwd.to_owned(), limits.snapshot_interval),
            view: services.client.view(cwd),
            child: None,
        }
    }
}

/// What an update came in. The switchboard's own have the default.
#[derive(Clone, Copy, Default)]
pub struct Carrier<'m> {
    pub envelope: Option<&'m Message<'m>>,
    /// Where the update lies.
    pub buffer: Buffer<'m>,
}

impl<'m> Carrier<'m> {
    pub fn of(message: &'m Message<'m>) -> Self {
        Self { envelope: Some(message), buffer: message.buffer }
    }

    /// Shows `take` an update that was made from this one's, or is the same.
    pub fn carry(self, update: Cow<str>, take: impl FnOnce(&str, Carrier)) {
        self.buffer.lend(update, |update, buffer| take(update, Carrier { buffer, ..self }));
    }
}

/// Where updates end.
pub struct Sink {
    pub journal: Journal,
    pub editor: Arc<Peer>,
    /// Lines that wait for the response that names the session.
    pub held: Option<Vec<String>>,
}

impl Sink {
    pub fn send(&mut self, pieces: &[&str]) {
        self.send_from(Buffer::default(), pieces);
    }

    pub fn send_from(&mut self, buffer: Buffer, pieces: &[&str]) {
        match &mut self.held {
            Some(held) => held.push(pieces.concat()),
            None => self.editor.send_from(buffer, pieces),
        }
    }

    /// Writes a fitted update, in the envelope that it came in if there is one.
    fn write(&mut self, session: &str, update: &str, Carrier { envelope, buffer }: Carrier) {
        match envelope.and_then(|message| Some((message, message.params.raw("sessionId")?))) {
            Some((message, old)) => {
                let pieces =
                    splice(message.text(), [(old, session), (message.update.text(), update)]);
                self.send_from(buffer, &pieces);
            }
            None => self.send_from(
                buffer,
                &[
                    r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"#,
                    session,
                    r#","update":"#,
                    update,
                    "}}",
                ],
            ),
        }
    }
}

impl State {
    /// Records and shows a normalized update of a leg's, or with no leg of our own.
    pub(super) fn publish(
        &mut self,
        feed: usize,
        leg: Option<usize>,
        update: &Object,
        carrier: Carrier,
    ) {
        let agent = leg.map(|leg| self.legs[leg].agent.name.as_str());
        let child = (feed != ROOT).then(|| self.feeds[feed].id.as_str());

        self.sink.journal.append_update(Origin { agent, child }, update, carrier.buffer);
        self.show(feed, update, carrier);
        self.touch();
    }

    pub(super) fn publish_all(&mut self, feed: usize, leg: Option<usize>, updates: Out) {
        for update in updates {
            Carrier::default().carry(update, |update, carrier| {
                if let Some(update) = Object::parse(update) {
                    self.publish(feed, leg, &update, carrier);
                }
            });
        }
    }

    /// Shows an update that is not part of the conversation, or is already recorded.
    pub(super) fn show(&mut self, feed: usize, update: &Object, carrier: Carrier) {
        let Feed { id_json, view, .. } = &mut self.feeds[feed];
        let mut fitted = Out::new();
        view.update(update, &mut fitted);
        for update in fitted {
            carrier.carry(update, |update, carrier| self.sink.write(id_json, update, carrier));
        }
    }

    pub(super) fn show_text(&mut self, update: &str) {
        self.show(ROOT, &Object::parse(update).unwrap_or_default(), Carrier::default());
    }

    /// Writes what the view has made by itself.
    pub(super) fn write_fitted(&mut self, feed: usize, fitted: Out) {
        for update in fitted {
            self.sink.write(&self.feeds[feed].id_json, &update, Carrier::default());
        }
    }

    /// One line from the switchboard in the thread.
    #[cold]
    pub(super) fn notice(&mut self, line: &str) {
        self.notice_of_kind("other", line);
    }

    /// A tool call, because message text runs into the agent's own.
    #[cold]
    pub(super) fn notice_of_kind(&mut self, kind: &str, line: &str) {
        let line = text::one_line(&self.services.secrets.redact(line));
        let line = protect_names(&line);
        let mut notice = json!({
            "sessionUpdate": "tool_call",
            "toolCallId": format!("switchboard-{}", uuid::Uuid::new_v4().simple()),
            "title": line,
            "kind": kind,
            "status": "completed",
            "_meta": {"switchboard": {"notice": true}},
        });
        // An editor cuts a long row off, so the rest is there when the card is opened.
        if line.len() > ROW_BYTES {
            notice["content"] =
                json!([{"type": "content", "content": {"type": "text", "text": line}}]);
        }
        self.publish_all(ROOT, None, vec![Cow::Owned(notice.to_string())]);
    }

    /// Answers a command of ours, as an agent would.
    pub(super) fn say(&mut self, markdown: &str) {
        let chunk = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": markdown}});
        self.publish_all(ROOT, None, vec![Cow::Owned(chunk.to_string())]);
    }

    /// Hands the journal to the kernel, and says so if that fails.
    pub(super) fn save(&mut self) {
        self.sink.journal.flush();
        if let Some(problem) = self.sink.journal.take_problem() {
            self.notice(&problem);
        }
    }
}
