//! Fits tool calls: closed values for every editor, and a command's output where it can be seen.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use smallvec::SmallVec;

use super::shell::{Report, Shell};
use super::{Abilities, closed};
use crate::normalize::blocks::Item;
use crate::normalize::peek::Json;
use crate::normalize::vocabulary::{self, START, Status, UPDATE};
use crate::normalize::{OUTPUT_DELTAS, Out, id_digest, paths};
use crate::wire::json::{self, Object};

const UNTITLED: &str = r#""Tool call""#;
/// How many cards that the switchboard closed are kept whole, for the agent's late word.
const MAX_PROVISIONAL: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Start,
    Update,
    Request,
}

#[derive(Default)]
struct Card {
    /// As JSON text. Announcing the card again needs it.
    title: String,
    status: Status,
    is_command: bool,
    /// It shows a terminal that the editor runs itself.
    has_real_terminal: bool,
    asking: u32,
    /// Messages that need the card announced again, which would cancel the permission request.
    deferred: Vec<String>,
    shell: Option<Box<Shell>>,
}

/// What a late update needs to know of a command that has ended.
struct Ended {
    streamed: bool,
    /// Its terminal's id, where that is not the call's.
    terminal: Option<Box<str>>,
}

type Changes<'c> = SmallVec<[(&'static str, Option<Cow<'c, str>>); 4]>;

pub struct Cards {
    abilities: Abilities,
    cwd: PathBuf,
    open: HashMap<u64, Card>,
    provisional: VecDeque<u64>,
    ended: HashMap<u64, Ended>,
    real_terminals: HashSet<u64>,
}

impl Cards {
    pub fn new(abilities: Abilities, cwd: PathBuf) -> Self {
        let (open, provisional, ended, real_terminals) = Default::default();
        Self { abilities, cwd, open, provisional, ended, real_terminals }
    }

    pub fn terminal_created(&mut self, id: &str) {
        self.real_terminals.insert(id_digest(id));
    }

    pub fn update<'a>(&mut self, update: &Object<'a>, is_start: bool, out: &mut Out<'a>) {
        let fitted = self.fit(update, if is_start { Role::Start } else { Role::Update }, out);
        out.extend(fitted);
    }

    pub fn permission(&mut self, tool_call: &Object, out: &mut Out) -> String {
        let mut first = Vec::new();
        let fitted = self.fit(tool_call, Role::Request, &mut first);
        out.extend(first.into_iter().map(|update| Cow::Owned(update.into_owned())));
        fitted.unwrap_or(tool_call.text().into()).into_owned()
    }

    pub fn permission_answered(&mut self, id: &str, out: &mut Out) {
        let Some(card) = self.open.get_mut(&id_digest(id)) else { return };
        card.asking = card.asking.saturating_sub(1);
        for text in std::mem::take(&mut card.deferred) {
            let mut fitted = Vec::new();
            self.update(&Object::parse(&text).unwrap_or_default(), false, &mut fitted);
            out.extend(fitted.into_iter().map(|update| Cow::Owned(update.into_owned())));
        }
    }

    /// The last message to send for `message`. Any before it go to `out`.
    fn fit<'a>(
        &mut self,
        message: &Object<'a>,
        role: Role,
        out: &mut Out<'a>,
    ) -> Option<Cow<'a, str>> {
        let id = message.get("toolCallId")?;
        let key = id_digest(&json::string(id)?);
        let mut card = self.take(key, id, role);
        let mut changes = self.closed_fields(message, role, &mut card);
        let meta = Json(message.get("_meta").unwrap_or("{}"));
        let [output, delta, exit, info, ours] = meta.pick([
            OUTPUT_DELTAS[0],
            OUTPUT_DELTAS[1],
            "terminal_exit",
            "terminal_info",
            "switchboard",
        ]);
        let is_provisional = ours.is_some_and(|ours| ours.get("provisional").is_some());
        let is_last = card.status.is_final() && !is_provisional;

        let content = message.get("content").map(Json);
        let items: SmallVec<[_; 2]> =
            content.into_iter().flat_map(Json::items).map(|raw| (raw, Item::read(raw))).collect();
        let terminal = items
            .iter()
            .find_map(|(_, item)| if let Item::Terminal(id) = item { Some(*id) } else { None });
        card.has_real_terminal |= terminal.is_some_and(|id| self.is_real(id));
        card.is_command |= [terminal, output, delta, info].iter().any(Option::is_some);
        let fitted = items.iter().filter_map(|(raw, item)| {
            Some((closed::item(*raw, *item, self.abilities.subagents)?, *item))
        });

        let last = if card.is_command && !card.has_real_terminal {
            let describes = role != Role::Update
                || card.status == Status::Pending && message.get("rawInput").is_some();
            let mut report = Report {
                has_content: content.is_some(),
                delta: output.or(delta).and_then(|piece| piece.get("data")?.escaped()),
                exit,
                is_preamble: describes && !card.status.is_final(),
                is_final: card.status.is_final(),
                is_last,
                ..Report::default()
            };
            fitted.for_each(|(raw, item)| report.take(raw, item));
            if self.abilities.terminal_output {
                self.with_terminal(message, role, &mut card, &report, changes, out)
            } else {
                with_code_block(message, &mut card, &report, changes)
            }
        } else {
            let kept: SmallVec<[_; 2]> = fitted
                .filter(|(_, item)| !matches!(item, Item::Terminal(id) if !self.is_real(*id)))
                .map(|(raw, _)| raw)
                .collect();
            let is_same =
                kept.len() == items.len() && kept.iter().all(|raw| matches!(raw, Cow::Borrowed(_)));
            if content.is_some_and(|content| !content.is_array() || !is_same) {
                changes.push(("content", Some(json::join(kept).into())));
            }
            Some(apply(message, &changes))
        };
        card.asking += u32::from(role == Role::Request);
        self.put(key, id, card, is_last, is_provisional);
        last
    }

    fn is_real(&self, terminal: Json) -> bool {
        terminal.str().is_some_and(|id| self.real_terminals.contains(&id_digest(&id)))
    }

    fn take(&mut self, key: u64, id: &str, role: Role) -> Card {
        // A start for a known id is a replay, into an editor that has cleared its cards.
        let (open, ended) = (self.open.remove(&key), self.ended.remove(&key));
        match (open, ended) {
            _ if role == Role::Start => Card::default(),
            (Some(card), _) => card,
            (None, Some(Ended { streamed, terminal })) => {
                let shell =
                    Shell::recalled(Some(terminal.map_or(id.into(), String::from)), streamed);
                Card {
                    status: Status::Completed,
                    is_command: true,
                    shell: Some(Box::new(shell)),
                    ..Card::default()
                }
            }
            // Most likely it has ended. If not, its next status will say so.
            (None, None) if role == Role::Update => {
                Card { status: Status::Completed, ..Card::default() }
            }
            (None, None) => Card::default(),
        }
    }

    fn put(&mut self, key: u64, id: &str, card: Card, is_last: bool, is_provisional: bool) {
        if is_last && card.deferred.is_empty() {
            return self.end(key, id, card);
        }
        self.open.insert(key, card);
        if is_provisional {
            self.provisional.push_back(key);
        }
        if self.provisional.len() > MAX_PROVISIONAL
            && let Some(oldest) = self.provisional.pop_front()
            && let Some(card) = self.open.remove(&oldest)
        {
            self.end(oldest, "", card);
        }
    }

    fn end(&mut self, key: u64, id: &str, card: Card) {
        if let Some(shell) = card.shell.filter(|_| !card.has_real_terminal) {
            let terminal = shell.terminal.filter(|terminal| terminal != id).map(Into::into);
            self.ended.insert(key, Ended { streamed: shell.streamed, terminal });
        }
    }

    fn closed_fields<'a>(&self, message: &Object<'a>, role: Role, card: &mut Card) -> Changes<'a> {
        let mut changes = Changes::new();
        for (key, value) in message.members() {
            let json = Json(value);
            match key {
                "title" if json.escaped().is_some() => value.clone_into(&mut card.title),
                "title" if role == Role::Update && value != "null" => changes.push(("title", None)),
                "kind" if value != "null" => match vocabulary::kind(json) {
                    Some(kind) => card.is_command |= kind == "execute",
                    None => changes.push(("kind", Some(r#""other""#.into()))),
                },
                "status" if value != "null" => {
                    let status = Status::read(json);
                    card.status = status.unwrap_or(card.status);
                    if status.map(Status::json) != Some(value) {
                        changes.push(("status", status.map(|status| status.json().into())));
                    }
                }
                "locations" if value != "null" => {
                    let fit = |item| paths::location(item, &self.cwd).map(|(_, item)| item);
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
        if lacks_title && (role == Role::Start || role == Role::Request && card.title.is_empty()) {
            changes.push(("title", Some(UNTITLED.into())));
        }
        changes
    }

    /// Zed makes a terminal only from a `tool_call`, and writes to it only from an update.
    fn with_terminal<'a>(
        &self,
        message: &Object<'a>,
        role: Role,
        card: &mut Card,
        report: &Report,
        mut changes: Changes,
        out: &mut Out<'a>,
    ) -> Option<Cow<'a, str>> {
        let id = message.get("toolCallId")?;
        let shell = card.shell.get_or_insert_default();
        let is_new = shell.terminal.is_none();
        if is_new && card.asking > 0 && role == Role::Update && !card.status.is_final() {
            card.deferred.push(message.text().into());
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
            let cwd = json::encode(&self.cwd.to_string_lossy());
            let info = sent
                .with(&[("terminal_id", Some(&terminal)), ("cwd", sent.get("cwd").or(Some(&cwd)))]);
            if role != Role::Start {
                out.push(
                    announcement(id, card.title.as_str(), card.status, &content, &info).into(),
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

        let mut writes = Changes::new();
        let data = shell.terminal_data(report);
        let is_there =
            role == Role::Update && is_right("terminal_output") && report.delta == Some(&data);
        if !data.is_empty() && !is_there {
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
        let fitted = apply(message, &changes);
        if writes.is_empty() {
            return Some(fitted);
        }
        let writes = apply(&Object::default(), &writes);
        let update =
            json::object([("sessionUpdate", UPDATE), ("toolCallId", id), ("_meta", &writes)])
                .into();
        let (first, last) = if role == Role::Start { (fitted, update) } else { (update, fitted) };
        out.push(first);
        Some(last)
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

fn with_code_block<'a>(
    message: &Object<'a>,
    card: &mut Card,
    report: &Report,
    mut changes: Changes,
) -> Option<Cow<'a, str>> {
    let content = card.shell.get_or_insert_default().code_block(report);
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
    Some(apply(message, &changes))
}

fn apply<'a>(object: &Object<'a>, changes: &Changes) -> Cow<'a, str> {
    if changes.is_empty() {
        return object.text().into();
    }
    let changes: SmallVec<[_; 4]> =
        changes.iter().map(|(key, value)| (*key, value.as_deref())).collect();
    object.with(&changes).into()
}
