//! Rewrites one message about one card.

use std::borrow::Cow;
use std::path::Path;

use smallvec::SmallVec;

use super::closed;
use super::gaps::Gaps;
use super::shell::{Report, Shell};
use crate::normalize::peek::Json;
use crate::normalize::vocabulary::{self, START, Status, UPDATE};
use crate::normalize::{OUTPUT_DELTAS, Out, paths};
use crate::wire::json::{self, Object};

const UNTITLED: &str = r#""Tool call""#;

/// Members to set, or to remove.
type Changes<'c> = SmallVec<[(&'static str, Option<Cow<'c, str>>); 4]>;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    Start,
    #[default]
    Update,
    Request,
}

#[derive(Default)]
pub struct Card {
    /// As JSON text. Announcing the card again needs it.
    pub title: String,
    pub status: Status,
    pub is_command: bool,
    /// It shows a terminal that the editor runs itself.
    pub has_real_terminal: bool,
    pub asking: u32,
    /// Messages that need the card announced again, which would cancel the permission request.
    pub deferred: Vec<String>,
    pub deferred_bytes: usize,
    pub shell: Option<Box<Shell>>,
}

impl Card {
    pub fn closed_fields<'a>(
        &mut self,
        message: &Object<'a>,
        role: Role,
        cwd: &Path,
    ) -> Changes<'a> {
        let mut changes = Changes::new();
        for (key, value) in message.members() {
            let json = Json(value);
            match key {
                "title" if json.escaped().is_some() => value.clone_into(&mut self.title),
                "title" if role == Role::Update && value != "null" => changes.push(("title", None)),
                "kind" if value != "null" => match vocabulary::kind(json) {
                    Some(kind) => self.is_command |= kind == "execute",
                    None => changes.push(("kind", Some(r#""other""#.into()))),
                },
                "status" if value != "null" => {
                    let status = Status::read(json);
                    self.status = status.unwrap_or(self.status);
                    if status.map(Status::json) != Some(value) {
                        changes.push(("status", status.map(|status| status.json().into())));
                    }
                }
                "locations" if value != "null" => {
                    let fit = |item| paths::location(item, cwd).map(|(_, item)| item);
                    if let Cow::Owned(locations) = closed::list(Some(json), fit) {
                        changes.push(("locations", Some(locations.into())));
                    }
                }
                "name" if value != "null" && json.escaped().is_none() => {
                    changes.push(("name", None))
                }
                _ if value == "null" && role == Role::Start => {
                    let required = ["kind", "status", "content", "locations"];
                    changes.extend(
                        required.into_iter().find(|known| *known == key).map(|key| (key, None)),
                    );
                }
                _ => {}
            }
        }
        let lacks_title = message.get("title").and_then(|title| Json(title).escaped()).is_none();
        if lacks_title && (role == Role::Start || role == Role::Request && self.title.is_empty()) {
            changes.push(("title", Some(UNTITLED.into())));
        }
        changes
    }

    /// Zed makes a terminal only from a `tool_call`, and writes to it only from an update.
    pub fn with_terminal<'a>(
        &mut self,
        message: &Object<'a>,
        report: &Report,
        mut changes: Changes,
        cwd: &Path,
        out: &mut Out<'a>,
    ) -> Option<Cow<'a, str>> {
        let (id, role) = (message.get("toolCallId")?, report.role);
        let shell = self.shell.get_or_insert_default();
        let is_new = shell.terminal.is_none();
        if is_new && self.asking > 0 && role == Role::Update && !self.status.is_final() {
            self.deferred.push(message.text().into());
            self.deferred_bytes += message.text().len();
            // The user is about to approve it, so the command cannot wait.
            let title = message.get("title").filter(|title| title.starts_with('"'))?;
            return Some(
                json::object([("sessionUpdate", UPDATE), ("toolCallId", id), ("title", title)])
                    .into(),
            );
        }
        let meta = message.object("_meta").unwrap_or_default();
        let agents =
            |key| meta.get(key).and_then(|value| Json(value).get("terminal_id")).map(|id| id.0);
        // A renamed call's terminal would collide as its id did.
        let renamed =
            meta.get("switchboard").and_then(|ours| Json(ours).get("replaced")?.get("toolCallId"));
        let own = agents("terminal_info").filter(|own| renamed.is_none() && own.starts_with('"'));
        let terminal = shell.terminal.get_or_insert_with(|| own.unwrap_or(id).into()).clone();
        let is_right = |key| agents(key) == Some(&*terminal);

        let item = [r#"{"type":"terminal","terminalId":"#, &terminal, "}"].concat();
        let content =
            json::join([&*item].into_iter().chain(report.others.iter().map(|item| &**item)));
        let mut meta_changes = Changes::new();
        if is_new {
            let sent = meta.object("terminal_info").unwrap_or_default();
            let cwd = json::encode(&cwd.to_string_lossy());
            let info = sent
                .with(&[("terminal_id", Some(&terminal)), ("cwd", sent.get("cwd").or(Some(&cwd)))]);
            if role != Role::Start {
                out.push(
                    announcement(id, self.title.as_str(), self.status, &content, &info).into(),
                );
            } else if !is_right("terminal_info") {
                meta_changes.push(("terminal_info", Some(info.into())));
            }
        }
        if role != Role::Start && meta.raw("terminal_info").is_some() {
            meta_changes.push(("terminal_info", None));
        }
        if (report.has_content || is_new) && message.get("content") != Some(&content) {
            changes.retain(|(key, _)| *key != "content");
            changes.push(("content", Some(content.into())));
        }

        let (mut writes, mut gaps) = (Changes::new(), Gaps::default());
        let data = shell.terminal_data(report);
        let is_there =
            role == Role::Update && is_right("terminal_output") && report.delta == Some(&data);
        if !data.is_empty() && !is_there {
            let data = gaps.leave(data);
            let output = [r#"{"terminal_id":"#, &terminal, r#","data":""#, &data, "\"}"].concat();
            writes.push(("terminal_output", Some(output.into())));
        }
        if report.exit.is_some() || report.is_final && !shell.exited {
            shell.exited = true;
            if role != Role::Update || !is_right("terminal_exit") {
                let exit = meta
                    .object("terminal_exit")
                    .unwrap_or_default()
                    .with(&[("terminal_id", Some(&terminal))]);
                writes.push(("terminal_exit", Some(exit.into())));
            }
        }
        let stays = |key: &str| role == Role::Update && key != OUTPUT_DELTAS[1];
        let moved = [OUTPUT_DELTAS[0], OUTPUT_DELTAS[1], "terminal_exit"].into_iter();
        meta_changes.extend(
            moved.filter(|key| meta.raw(key).is_some() && !stays(key)).map(|key| (key, None)),
        );
        if role == Role::Update {
            meta_changes.extend(writes.drain(..));
        }
        if !meta_changes.is_empty() {
            changes.push(("_meta", Some(apply(&meta, &meta_changes).into_owned().into())));
        }
        let fitted = gaps.fill(apply(message, &changes));
        if writes.is_empty() {
            return Some(fitted);
        }
        let writes = apply(&Object::default(), &writes);
        let update =
            json::object([("sessionUpdate", UPDATE), ("toolCallId", id), ("_meta", &writes)]);
        let update = gaps.fill(update.into());
        let (first, last) = if role == Role::Start { (fitted, update) } else { (update, fitted) };
        out.push(first);
        Some(last)
    }

    pub fn with_code_block<'a>(
        &mut self,
        message: &Object<'a>,
        report: &Report,
        mut changes: Changes,
    ) -> Option<Cow<'a, str>> {
        let mut gaps = Gaps::default();
        let content = self.shell.get_or_insert_default().code_block(report, &mut gaps);
        if content.as_deref() != message.get("content") {
            changes.retain(|(key, _)| *key != "content");
            changes.push(("content", content.map(Cow::Owned)));
        }
        let meta = message.object("_meta").unwrap_or_default();
        let terminal = [OUTPUT_DELTAS[0], OUTPUT_DELTAS[1], "terminal_info", "terminal_exit"];
        if terminal.iter().any(|key| meta.raw(key).is_some()) {
            let rest = meta.with(&terminal.map(|key| (key, None)));
            if rest == "{}"
                && changes.is_empty()
                && message.members().count() == 3
                && message.raw("sessionUpdate") == Some(UPDATE)
            {
                return None;
            }
            changes.push(("_meta", (rest != "{}").then_some(rest.into())));
        }
        Some(gaps.fill(apply(message, &changes)))
    }
}

fn announcement(id: &str, title: &str, status: Status, content: &str, info: &str) -> String {
    json::object([
        ("sessionUpdate", START),
        ("toolCallId", id),
        ("title", if title.is_empty() { UNTITLED } else { title }),
        ("kind", r#""execute""#),
        ("status", status.json()),
        ("content", content),
        ("_meta", &json::object([("terminal_info", info)])),
    ])
}

pub fn apply<'a>(object: &Object<'a>, changes: &Changes) -> Cow<'a, str> {
    if changes.is_empty() {
        return object.text().into();
    }
    let changes: SmallVec<[_; 4]> =
        changes.iter().map(|(key, value)| (*key, value.as_deref())).collect();
    object.with(&changes).into()
}
