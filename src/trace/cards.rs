//! A model of the tool cards that an editor ends up showing.
//!
//! It draws as Zed does and parses as strictly as JetBrains does. It judges the normalizer, so it
//! shares no code with it.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;
use serde_json::Value;

pub use super::faults::Fault;
use super::faults::{self, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Card {
    pub id: String,
    pub title: String,
    pub kind: String,
    pub status: String,
    pub locations: Vec<Value>,
    pub content: Vec<Value>,
    pub raw_input: Value,
    pub raw_output: Value,
    /// What its `_meta` terminal shows.
    pub terminal: Option<String>,
    pub exit_code: Option<i64>,
    /// What went wrong on the way. [`Cards::faults`] adds what is wrong at the end.
    #[serde(skip)]
    mishaps: BTreeSet<Fault>,
    #[serde(skip)]
    terminal_id: Value,
    #[serde(skip)]
    pub(super) got_output: bool,
    #[serde(skip)]
    asking: bool,
    #[serde(skip)]
    provisional: bool,
}

impl Card {
    pub fn diffs(&self) -> impl Iterator<Item = &Value> {
        self.content.iter().filter(|item| item["type"] == "diff")
    }

    /// The text items of its content.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|item| item["content"]["text"].as_str());
        texts.collect::<Vec<_>>().join("\n")
    }

    pub fn is_final(&self) -> bool {
        matches!(&*self.status, "completed" | "failed")
    }

    pub(super) fn is_settled(&self) -> bool {
        self.is_final() && !self.asking
    }

    fn shown_terminal(&self) -> Option<&str> {
        let is_its_own =
            |item: &Value| item["type"] == "terminal" && item["terminalId"] == self.terminal_id;
        self.terminal.as_deref().filter(|_| self.content.iter().any(is_its_own))
    }

    fn merge(&mut self, message: &Value) {
        for (key, field) in
            [("title", &mut self.title), ("kind", &mut self.kind), ("status", &mut self.status)]
        {
            if let Some(value) = message[key].as_str() {
                *field = value.into();
            }
        }
        for (key, field) in [("content", &mut self.content), ("locations", &mut self.locations)] {
            if let Some(items) = message[key].as_array() {
                field.clone_from(items);
            }
        }
        for (key, field) in [("rawInput", &mut self.raw_input), ("rawOutput", &mut self.raw_output)]
        {
            if !message[key].is_null() {
                field.clone_from(&message[key]);
            }
        }
        if !faults::is_well_formed(message) {
            self.mishaps.insert(Fault::Rejected);
        }
    }
}

/// One thread's cards.
#[derive(Default)]
pub struct Cards {
    /// In order of appearance, with any that a reused id has overwritten.
    pub all: Vec<Card>,
    pub plan: Option<Value>,
    meta_terminals: bool,
    by_id: HashMap<String, usize>,
    real_terminals: HashSet<String>,
    /// The files that cards no longer in `all` have read.
    read: HashSet<String>,
}

impl Cards {
    /// `meta_terminals` is whether the editor advertises `_meta.terminal_output`.
    pub fn new(meta_terminals: bool) -> Self {
        Self { meta_terminals, ..Self::default() }
    }

    pub fn get(&self, id: &str) -> Option<&Card> {
        self.by_id.get(id).map(|index| &self.all[*index])
    }

    /// Takes the `update` of a `session/update`.
    pub fn update(&mut self, update: &Value) {
        let is_start = match text(&update["sessionUpdate"]) {
            "tool_call" => true,
            "tool_call_update" => false,
            "plan" => return self.plan = Some(update["entries"].clone()),
            _ => return,
        };
        let (meta, meta_terminals) = (&update["_meta"], self.meta_terminals);
        if meta["switchboard"]["notice"] != Value::Null {
            return;
        }
        let id = text(&update["toolCallId"]);
        // A command is announced again when it is recognized late, to give it a terminal.
        let is_again = |card: &Card| {
            meta["terminal_info"].is_object() && card.terminal.is_none() && card.kind != "execute"
        };
        if is_start && self.get(id).is_some_and(|card| card.is_final() && !is_again(card)) {
            self.card(id, true).mishaps.insert(Fault::Overwritten);
            self.by_id.remove(id);
        }
        let card = self.card(id, is_start);
        let rank = |status: &str| {
            ["pending", "in_progress"].iter().position(|s| *s == status).unwrap_or(2)
        };
        if let Some(status) = update["status"].as_str() {
            let went_back = rank(status) < rank(&card.status) && !card.provisional;
            card.mishaps.extend(went_back.then_some(Fault::WentBackwards));
            card.provisional = meta["switchboard"]["provisional"] == true;
        }
        card.merge(update);
        if std::mem::take(&mut card.asking) {
            card.asking = !is_start && update["status"].is_null();
            card.mishaps
                .extend((!card.asking && !card.is_final()).then_some(Fault::PermissionLost));
        }
        if is_start && meta_terminals && meta["terminal_info"].is_object() {
            (card.terminal, card.terminal_id) =
                (Some(String::new()), meta["terminal_info"]["terminal_id"].clone());
        }
        let output = &meta["terminal_output"];
        card.got_output |= !text(&output["data"]).is_empty()
            || !text(&meta["terminal_output_delta"]["data"]).is_empty();
        if let Some(screen) = card
            .terminal
            .as_mut()
            .filter(|_| !is_start && output["terminal_id"] == card.terminal_id)
        {
            match text(&output["data"]).rsplit_once("\x1b[3J") {
                Some((_, after_clearing)) => *screen = after_clearing.into(),
                None => screen.push_str(text(&output["data"])),
            }
        }
        card.exit_code = meta["terminal_exit"]["exit_code"].as_i64().or(card.exit_code);
    }

    /// Takes the `toolCall` of a permission request.
    pub fn permission(&mut self, tool_call: &Value) {
        let card = self.card(text(&tool_call["toolCallId"]), tool_call["title"].is_string());
        let status = card.status.clone();
        card.merge(tool_call);
        (card.status, card.asking) = (status, true);
        if faults::lacks_diff(card)
            && card.raw_input.as_object().is_some_and(|input| input.len() > 1)
        {
            card.mishaps.insert(Fault::ApprovedUnseen);
        }
    }

    pub fn permission_answered(&mut self, id: &str) {
        if let Some(index) = self.by_id.get(id) {
            self.all[*index].asking = false;
        }
    }

    pub fn terminal_created(&mut self, id: &str) {
        self.real_terminals.insert(id.into());
    }

    /// What the user can read on a card, diffs aside.
    pub fn visible_output(&self, card: &Card) -> String {
        match card.shown_terminal() {
            Some(screen) => screen.into(),
            None if self.meta_terminals && card.kind == "execute" => String::new(),
            None => card.text(),
        }
    }

    /// What is wrong with each card of [`Self::all`], once the last turn has ended.
    pub fn faults(&self) -> Vec<BTreeSet<Fault>> {
        self.judge_all(&mut self.read.clone())
    }

    /// Takes out every card, with its faults.
    pub(super) fn take(&mut self) -> Vec<(Card, BTreeSet<Fault>)> {
        let mut read = std::mem::take(&mut self.read);
        let faults = self.judge_all(&mut read);
        self.read = read;
        self.by_id.clear();
        self.all.drain(..).zip(faults).collect()
    }

    fn judge_all(&self, existing: &mut HashSet<String>) -> Vec<BTreeSet<Fault>> {
        self.all.iter().map(|card| self.judge(card, existing)).collect()
    }

    fn judge(&self, card: &Card, existing: &mut HashSet<String>) -> BTreeSet<Fault> {
        let terminals = || card.content.iter().filter(|item| item["type"] == "terminal");
        let is_real = |item: &Value| self.real_terminals.contains(text(&item["terminalId"]));
        let shows_more = card.diffs().next().is_some()
            || terminals().any(is_real)
            || card
                .content
                .iter()
                .any(|item| item["content"]["type"].as_str().is_some_and(|kind| kind != "text"));
        let is_new =
            |diff: &Value| diff["oldText"].is_null() && existing.contains(text(&diff["path"]));
        let found = [
            (Fault::DeadTerminal, card.shown_terminal().is_none() && !terminals().all(is_real)),
            (
                Fault::HiddenOutput,
                !shows_more && self.visible_output(card).is_empty() && faults::has_output(card),
            ),
            (Fault::OverwriteAsNew, card.diffs().any(is_new)),
            (Fault::NoPlan, card.raw_input["todos"].is_array() && self.plan.is_none()),
        ];
        if card.status == "completed" && card.kind == "read" {
            existing.extend(card.locations.iter().map(|location| text(&location["path"]).into()));
        }
        let found = found.into_iter().chain(faults::of_fields(card)).filter(|(_, is_so)| *is_so);
        found.map(|(fault, _)| fault).chain(card.mishaps.iter().copied()).collect()
    }

    fn card(&mut self, id: &str, may_be_new: bool) -> &mut Card {
        let index = *self.by_id.entry(id.into()).or_insert(self.all.len());
        if index == self.all.len() {
            let mishaps = (!may_be_new).then_some(Fault::NoStart).into_iter().collect();
            self.all.push(Card {
                id: id.into(),
                status: "pending".into(),
                mishaps,
                ..Card::default()
            });
        }
        &mut self.all[index]
    }
}
