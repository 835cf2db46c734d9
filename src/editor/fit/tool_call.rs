//! Fits tool calls: closed values for every editor, and a command's output where it can be seen.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::card::{Card, Role, apply};
use super::shell::{Report, Shell};
use super::{Abilities, closed};
use crate::normalize::blocks::Item;
use crate::normalize::peek::Json;
use crate::normalize::vocabulary::Status;
use crate::normalize::{DigestMap, OUTPUT_DELTAS, Out, id_digest};
use crate::wire::json::{self, Object};

/// How many ended cards are kept whole, where a late update would need more than [`Cards::ended`].
const MAX_LINGERING: usize = 8;
/// A command that has sent this much is running, and no longer waits for its permission.
const MAX_DEFERRED_BYTES: usize = 2 << 20;

pub struct Cards {
    abilities: Abilities,
    cwd: PathBuf,
    open: HashMap<u64, Card>,
    lingering: VecDeque<u64>,
    /// The commands that have ended, and whether their output came in pieces. `None` for one
    /// that is open again.
    ended: DigestMap<Option<bool>>,
    /// Their terminals' ids, where those are not the calls'.
    ended_terminals: HashMap<u64, String>,
    real_terminals: HashSet<u64>,
}

impl Cards {
    pub fn new(abilities: Abilities, cwd: PathBuf) -> Self {
        let (open, lingering, ended, ended_terminals, real_terminals) = Default::default();
        Self { abilities, cwd, open, lingering, ended, ended_terminals, real_terminals }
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
        self.release_deferred(id_digest(id), out);
    }

    fn release_deferred(&mut self, key: u64, out: &mut Out) {
        let Some(card) = self.open.get_mut(&key) else { return };
        card.deferred_bytes = 0;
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
        let key = key_of(id)?;
        let mut card = self.take(key, id, role);
        let status = || message.get("status").map(Json).and_then(Status::read);
        if !card.deferred.is_empty() && status().is_some_and(Status::is_final)
            || card.deferred.len() > 1 && card.deferred_bytes > MAX_DEFERRED_BYTES
        {
            card.asking = 0;
            self.open.insert(key, card);
            self.release_deferred(key, out);
            return self.fit(message, role, out);
        }
        let mut changes = card.closed_fields(message, role, &self.cwd);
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
                role,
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
                card.with_terminal(message, &report, changes, &self.cwd, out)
            } else {
                card.with_code_block(message, &report, changes)
            }
        } else {
            let kept: SmallVec<[_; 2]> = fitted
                .filter(|(raw, item)| match item {
                    Item::Terminal(id) => self.is_real(*id),
                    Item::Text(_) => !(card.has_real_terminal && is_terminals_copy(raw)),
                    _ => true,
                })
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
        self.put(key, card, is_provisional);
        last
    }

    fn is_real(&self, terminal: Json) -> bool {
        key_of(terminal.0).is_some_and(|key| self.real_terminals.contains(&key))
    }

    fn take(&mut self, key: u64, id: &str, role: Role) -> Card {
        // A start for a known id is a replay, into an editor that has cleared its cards.
        let (open, ended) = (self.open.remove(&key), self.ended.get(key).flatten());
        if ended.is_some() {
            self.ended.insert(key, None);
        }
        match (open, ended) {
            _ if role == Role::Start => Card::default(),
            (Some(card), _) => card,
            (None, Some(streamed)) => {
                let terminal = self.ended_terminals.remove(&key).unwrap_or_else(|| id.into());
                let terminal = self.abilities.terminal_output.then_some(terminal);
                let shell = Shell::recalled(terminal, streamed);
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

    fn put(&mut self, key: u64, card: Card, is_provisional: bool) {
        if !card.status.is_final() {
            self.open.insert(key, card);
            return;
        }
        if !is_provisional && !card.shell.as_ref().is_some_and(|shell| shell.is_worth_keeping()) {
            return self.end(key, card);
        }
        self.open.insert(key, card);
        self.lingering.retain(|other| *other != key);
        self.lingering.push_back(key);
        if self.lingering.len() > MAX_LINGERING
            && let Some(oldest) = self.lingering.pop_front()
            && let Entry::Occupied(entry) = self.open.entry(oldest)
            && entry.get().status.is_final()
        {
            let card = entry.remove();
            self.end(oldest, card);
        }
    }

    fn end(&mut self, key: u64, card: Card) {
        let Some(shell) = card.shell.filter(|_| !card.has_real_terminal) else { return };
        self.ended.insert(key, Some(shell.streamed));
        match shell.terminal.filter(|terminal| key_of(terminal) != Some(key)) {
            Some(terminal) => self.ended_terminals.insert(key, terminal),
            None => self.ended_terminals.remove(&key),
        };
    }
}

/// The digest of an id that is given as JSON text.
fn key_of(id: &str) -> Option<u64> {
    Some(id_digest(&json::string(id)?))
}

/// Whether an item is the journal's copy of what a real terminal showed.
fn is_terminals_copy(item: &str) -> bool {
    item.ends_with(r#"{"switchboard":{"terminal":true}}}"#)
}
