//! One recorded session's cards, as recorded and through the switchboard.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::cards::{Card, Cards, Fault};
use super::report::Whole;
use super::{Detail, Judged, Report};
use crate::editor::fit::{Abilities, Fitter};
use crate::normalize::{Assembler, Out, Source};
use crate::wire::json::Object;

pub struct Thread {
    pub assembler: Assembler,
    fitter: Fitter,
    direct: Cards,
    repaired: Cards,
    pub cancelled: bool,
    detail: Detail,
    /// The number of the last line about any call so far.
    last_line: usize,
    report: Report,
}

impl Thread {
    pub fn new(cwd: &Path, meta_terminals: bool, detail: Detail) -> Self {
        let hello = format!(
            r#"{{"clientCapabilities":{{"_meta":{{"terminal_output":{meta_terminals}}}}}}}"#
        );
        let abilities = Abilities::from_initialize(&Object::parse(&hello).unwrap_or_default());
        Self {
            assembler: Assembler::new(cwd.into(), Duration::ZERO),
            fitter: Fitter::new(abilities, cwd.into()),
            direct: Cards::new(meta_terminals),
            repaired: Cards::new(meta_terminals),
            cancelled: false,
            detail,
            last_line: 0,
            report: Report::default(),
        }
    }

    pub fn begin_turn(&mut self) {
        self.assembler.begin_turn();
        self.cancelled = false;
    }

    pub fn update(&mut self, source: Source, params: &Object) {
        let update = params.object("update").unwrap_or_default();
        if matches!(
            update.str("sessionUpdate").as_deref(),
            Some("tool_call" | "tool_call_update" | "plan")
        ) {
            self.direct.update(&value(update.text()));
            self.show(|assembler, out| assembler.update(source, &update, Instant::now(), out));
        }
    }

    pub fn permission(&mut self, source: Source, params: &Object) -> String {
        let tool_call = params.object("toolCall").unwrap_or_default();
        self.direct.permission(&value(tool_call.text()));
        let asked =
            self.show(|assembler, out| assembler.permission_request(source, &tool_call, out));
        let params = params.with(&[("toolCall", Some(&asked.tool_call))]);
        let fitted = self
            .fit(|fitter, out| fitter.permission(&Object::parse(&params).unwrap_or_default(), out));
        self.repaired.permission(&value(&fitted)["toolCall"]);
        asked.id
    }

    pub fn permission_answered(&mut self, params: &Object, id: &str, allowed: bool) {
        let agent_id = params.object("toolCall").and_then(|call| call.str("toolCallId"));
        self.direct.permission_answered(&agent_id.unwrap_or_default());
        self.repaired.permission_answered(id);
        self.fit(|fitter, out| fitter.permission_answered(id, out));
        self.show(|assembler, out| assembler.permission_answered(id, allowed, out));
    }

    pub fn terminal_created(&mut self, id: &str) {
        self.fitter.terminal_created(id);
        self.direct.terminal_created(id);
        self.repaired.terminal_created(id);
    }

    /// Follows a line about a call. Cards that nothing can change any more need not be kept.
    pub fn judge_if_settled(&mut self, line: usize, calls_last_line: usize) {
        self.last_line = self.last_line.max(calls_last_line);
        if line >= self.last_line && self.repaired.all.iter().all(Card::is_settled) {
            self.judge();
        }
    }

    pub fn finish(mut self) -> Report {
        self.judge();
        // A plan counts even if it came after the card was judged.
        let Report { direct, repaired } = &mut self.report;
        for (cards, judged) in [(&self.direct, direct), (&self.repaired, repaired)] {
            if cards.plan.is_some() {
                judged.iter_mut().for_each(|card| _ = card.faults.remove(&Fault::NoPlan));
            }
        }
        self.report
    }

    fn judge(&mut self) {
        let Report { direct, repaired } = &mut self.report;
        for (cards, judged) in [(&mut self.direct, direct), (&mut self.repaired, repaired)] {
            for (card, faults) in cards.take() {
                let (id, title) = (card.id.clone(), card.title.clone());
                let whole = matches!(self.detail, Detail::Whole)
                    .then(|| Box::new(Whole { output: cards.visible_output(&card), card }));
                judged.push(Judged { id, title, whole, faults });
            }
        }
    }

    /// Runs a step of the assembler, and takes what it emits all the way to the editor.
    pub fn show<'a, T>(&mut self, step: impl FnOnce(&mut Assembler, &mut Out<'a>) -> T) -> T {
        let mut out = Out::new();
        let result = step(&mut self.assembler, &mut out);
        for update in out.iter().filter_map(|update| Object::parse(update)) {
            self.fit(|fitter, out| fitter.update(&update, out));
        }
        result
    }

    fn fit<'a, T>(&mut self, step: impl FnOnce(&mut Fitter, &mut Out<'a>) -> T) -> T {
        let mut out = Out::new();
        let result = step(&mut self.fitter, &mut out);
        out.iter().for_each(|update| self.repaired.update(&value(update)));
        result
    }
}

fn value(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}
