//! An agent's requests to the editor: permissions, files, terminals and whatever else.

use std::path::PathBuf;

use super::State;
use super::feed::ROOT;
use super::inlet::Source;
use super::project_files::{FILE_BYTES, read_within};
use super::updates::normalizing;
use crate::leg::{Ask, AskKind, elicitation_id};
use crate::normalize::Out;
use crate::wire::json::{self, Object};
use crate::wire::{Message, Responder, RpcError};

pub const CANCELLED: &str = r#"{"outcome":{"outcome":"cancelled"}}"#;

/// What an answer means to the thread.
enum Purpose {
    /// With the options that allow the call.
    Permission {
        call: String,
        allowing: Vec<String>,
    },
    Read {
        path: PathBuf,
        whole: bool,
    },
    CreateTerminal,
    WatchTerminal {
        id: String,
    },
    Other,
}

impl State {
    pub(super) fn agent_request(
        &mut self,
        source: Source,
        method: &str,
        message: &Message,
        responder: Responder,
    ) {
        self.heard(source);
        if let Err(error) = self.services.client.serves(method, &message.params) {
            return responder.fail(&error);
        }
        let is_permission = method == "session/request_permission";
        // A subagent may outlive the turn, and then its questions are still the user's.
        let ends_with_turn = is_permission && source.feed == ROOT;
        if ends_with_turn && self.attempt(source).is_some_and(|attempt| attempt.cancel_sent) {
            return responder.ok(CANCELLED);
        }
        let (changes, purpose) = match is_permission {
            true => {
                let (params, purpose) = self.permission(source, &message.params);
                (vec![(message.params.text(), params)], purpose)
            }
            false => (
                self.editor_ids(source, &message.params),
                self.purpose(source, method, &message.params),
            ),
        };
        let changes: Vec<_> = changes.iter().map(|(old, new)| (*old, new.as_str())).collect();
        let thread = self.thread.clone();
        let ticket = self.next_number();
        let kind = match purpose {
            Purpose::Permission { .. } if ends_with_turn => AskKind::Permission,
            Purpose::Permission { .. } => AskKind::ChildPermission,
            Purpose::CreateTerminal => AskKind::Terminal,
            _ => AskKind::Other,
        };
        let sent =
            responder.relay(message, &changes, &self.services.editor, move |responder, reply| {
                let reworded = thread.upgrade().and_then(|thread| {
                    thread.with(|state| state.answered(source, ticket, purpose, reply))
                });
                match reworded {
                    Some(error) => responder.fail(&error),
                    None => responder.forward(reply),
                }
            });
        if let Some((link, id)) = self.link(source).zip(sent) {
            link.asks.push(Ask { ticket, id, kind });
        }
    }

    /// Each id in `params` that the editor knows by another, and that other, as JSON text.
    pub(super) fn editor_ids<'p>(
        &self,
        source: Source,
        params: &Object<'p>,
    ) -> Vec<(&'p str, String)> {
        let feed = &self.feeds[source.feed];
        let call =
            params.str("toolCallId").and_then(|id| feed.assembler.editor_id(source.link, &id));
        let link = self.legs[source.leg].link.as_ref();
        let ids = [
            ("sessionId", Some(feed.id_json.clone())),
            ("toolCallId", call.map(|id| json::encode(&id))),
            ("elicitationId", link.and_then(|link| elicitation_id(&link.process, params))),
        ];
        ids.into_iter().filter_map(|(key, id)| params.raw(key).zip(id)).collect()
    }

    /// The request's parameters as the editor gets them.
    fn permission(&mut self, source: Source, given: &Object) -> (String, Purpose) {
        let call = given.object("toolCall").unwrap_or_default();
        // An empty list would erase what the user is being asked to approve.
        let erases = self.legs[source.leg].agent.normalize && call.raw("content") == Some("[]");
        let mapped = match erases {
            true => Some(call.with(&[("content", None)])),
            false => self.map_tool_sessions(source, &call),
        };
        let call = mapped.as_deref().and_then(Object::parse).unwrap_or(call);
        self.observe(source, "tool_call", &call);

        let (leg, assembler) = (&self.legs[source.leg], &mut self.feeds[source.feed].assembler);
        // Only now is a read no race: the agent is waiting.
        for path in assembler.files_to_read(normalizing(leg, source), &call) {
            if let Some(text) = read_within(&self.roots, &path) {
                assembler.file_read(&path, text.as_deref());
            }
        }
        let mut first = Out::new();
        let permission = assembler.permission_request(normalizing(leg, source), &call, &mut first);
        self.publish_all(source.feed, Some(source.leg), first);

        let feed = &mut self.feeds[source.feed];
        let params = given
            .with(&[("sessionId", Some(&feed.id_json)), ("toolCall", Some(&permission.tool_call))]);
        let mut first = Out::new();
        let params = feed.view.permission(&Object::parse(&params).unwrap_or_default(), &mut first);
        self.write_fitted(source.feed, first);

        let options = given.array("options").into_iter().flatten().filter_map(Object::parse);
        let allowing = options
            .filter(|option| option.str("kind").is_some_and(|kind| kind.starts_with("allow")));
        let allowing =
            allowing.filter_map(|option| Some(option.str("optionId")?.into_owned())).collect();
        (params, Purpose::Permission { call: permission.id, allowing })
    }

    fn purpose(&mut self, source: Source, method: &str, params: &Object) -> Purpose {
        let path = params.str("path").map(|path| PathBuf::from(&*path));
        match (method, path) {
            ("fs/read_text_file", Some(path)) => {
                let whole = params.get("limit").is_none()
                    && params.get("line").is_none_or(|line| line == "1");
                return Purpose::Read { path, whole };
            }
            ("fs/write_text_file", Some(path)) => {
                if let Some(text) = params.str("content") {
                    self.feeds[source.feed].assembler.file_written(&path, &text);
                }
            }
            ("terminal/create", _) => return Purpose::CreateTerminal,
            ("terminal/output" | "terminal/wait_for_exit", _) => {
                return Purpose::WatchTerminal {
                    id: params.str("terminalId").unwrap_or_default().into_owned(),
                };
            }
            ("terminal/release", _) => {
                if let Some((link, id)) = self.link(source).zip(params.str("terminalId")) {
                    link.terminals.remove(&(source.feed, id.into_owned()));
                }
            }
            _ => {}
        }
        Purpose::Other
    }

    /// Returns the error to send instead of the editor's, if there is one.
    fn answered(
        &mut self,
        source: Source,
        ticket: u32,
        purpose: Purpose,
        reply: &Message,
    ) -> Option<RpcError> {
        if let Some(link) = self.link(source) {
            link.asks.retain(|ask| ask.ticket != ticket);
        }
        self.heard(source);
        let result = || reply.root.object("result");
        match purpose {
            Purpose::Permission { call, allowing } => {
                let chosen = result().and_then(|result| result.object("outcome")?.str("optionId"));
                self.permission_answered(
                    source,
                    &call,
                    chosen.is_some_and(|id| allowing.iter().any(|ok| *ok == id)),
                );
            }
            Purpose::Read { path, whole } => {
                let assembler = &mut self.feeds[source.feed].assembler;
                match reply.outcome() {
                    Ok(text) if whole && text.len() <= FILE_BYTES => {
                        assembler.file_read(&path, Some(&result()?.str("content")?));
                    }
                    Err(error) if error.code == RpcError::NOT_FOUND => {
                        assembler.file_read(&path, None);
                        // Gemini knows a missing file only by these words.
                        const PHRASE: &str = "Resource not found";
                        let message = format!("{PHRASE}: {error}");
                        return (!error.message.contains(PHRASE))
                            .then_some(RpcError { message, ..error });
                    }
                    _ => {}
                }
            }
            Purpose::CreateTerminal => {
                let id = result()?.str("terminalId")?.into_owned();
                self.feeds[source.feed].view.terminal_created(&id);
                match self.link(source) {
                    Some(link) => drop(link.terminals.insert((source.feed, id))),
                    None => self.release_terminal(source.feed, &id),
                }
            }
            Purpose::WatchTerminal { id } => {
                self.feeds[source.feed].assembler.terminal_answered(source.link, &id, &result()?)
            }
            Purpose::Other => {}
        }
        None
    }

    fn permission_answered(&mut self, source: Source, call: &str, allowed: bool) {
        if let Some(attempt) = self.attempt(source) {
            attempt.just_approved = allowed;
        }
        let (mut fitted, mut updates) = (Out::new(), Out::new());
        let feed = &mut self.feeds[source.feed];
        feed.view.permission_answered(call, &mut fitted);
        feed.assembler.permission_answered(call, allowed, &mut updates);
        self.write_fitted(source.feed, fitted);
        self.publish_all(source.feed, Some(source.leg), updates);
    }

    pub(super) fn release_terminal(&self, feed: usize, id: &str) {
        let params = json::object([
            ("sessionId", self.feeds[feed].id_json.as_str()),
            ("terminalId", &json::encode(id)),
        ]);
        drop(self.services.editor.call("terminal/release", &params));
    }

    /// Takes a request back from the editor, and tells the agent that it was cancelled.
    pub(super) fn withdraw(&mut self, &Ask { id, kind, .. }: &Ask) {
        let editor = self.services.editor.clone();
        self.deferred.push(Box::new(move || match kind {
            AskKind::Permission | AskKind::ChildPermission => editor.withdraw(id, Ok(CANCELLED)),
            // Its answer is still needed, to release the terminal.
            AskKind::Terminal => editor.cancel(id),
            AskKind::Other => {
                editor.withdraw(id, Err(&RpcError::new(RpcError::CANCELLED, "Request cancelled")))
            }
        }));
    }
}
