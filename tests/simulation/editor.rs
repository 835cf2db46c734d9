//! What the user and the editor do.

use std::collections::BTreeSet;

use crate::ledger::{Kind, Ledger, Mark, Prompt, shown};
use crate::run::{AGENTS, MODES, Run};
use crate::support::*;

/// A mode, and the mode that it may fail over to.
fn with_fallback(mode: &str) -> BTreeSet<&'static str> {
    let (mode, _, fallback) = MODES.into_iter().find(|(id, ..)| *id == mode).unwrap();
    [mode].into_iter().chain(fallback).collect()
}

impl Run {
    fn any_thread(&mut self) -> usize {
        self.random.usize(..self.ledgers.len())
    }

    fn any_mode(&mut self) -> &'static str {
        self.pick(&MODES).unwrap().0
    }

    pub fn open_thread(&mut self) {
        self.ledgers.push(Ledger {
            index: self.ledgers.len(),
            thread: self.editor.thread(),
            prompts: Vec::new(),
            modes: with_fallback(MODES[0].0),
            durable: Vec::new(),
            finished: Vec::new(),
            asked_about: BTreeSet::new(),
        });
    }

    pub fn prompt(&mut self) {
        let thread = self.any_thread();
        let asked = (self.random.usize(..6) == 0).then(|| self.any_mode());
        if self.ledgers[thread].prompts.len() < 3 {
            self.prompt_in(thread, asked);
        }
    }

    pub fn prompt_in(&mut self, thread: usize, asked: Option<&'static str>) {
        let mark = self.mark(thread, Kind::Prompt);
        let ledger = &mut self.ledgers[thread];
        let (words, modes) = match asked {
            Some(mode) => (format!("/ask {mode} {}", mark.text()), with_fallback(mode)),
            None => (mark.text(), ledger.modes.clone()),
        };
        ledger.prompts.push(Prompt {
            mark,
            response: ledger.thread.prompt(&words),
            modes,
            reached: BTreeSet::new(),
            must_be_cancelled: false,
            may_be_cancelled: false,
            owed: Vec::new(),
        });
    }

    pub fn cancel(&mut self) {
        let thread = self.any_thread();
        let races = self.random.bool() || !self.editor_reads;
        if !races {
            self.settle();
        }
        self.ledgers[thread].thread.cancel();
        for prompt in &mut self.ledgers[thread].prompts {
            prompt.may_be_cancelled = true;
            prompt.must_be_cancelled |= !races;
        }
        if !races {
            self.settle();
        }
    }

    pub fn choose_mode(&mut self) {
        let (thread, mode) = (self.any_thread(), self.any_mode());
        let ledger = &mut self.ledgers[thread];
        if self.random.bool() {
            ledger.thread.set(SELECTOR, mode);
        } else {
            ledger.thread.request("session/set_mode", json!({"modeId": mode}));
        }
        ledger.modes = with_fallback(mode);
        // A prompt that has not begun may go by the new choice.
        for prompt in ledger.prompts.iter_mut().filter(|prompt| prompt.reached.is_empty()) {
            prompt.modes.extend(&ledger.modes);
        }
    }

    pub fn set_option(&mut self) {
        let (thread, agent) = (self.any_thread(), self.pick(&AGENTS).unwrap());
        let value = self.pick(&["small", "large"]).unwrap();
        self.ledgers[thread].thread.set(&format!("{agent}.model"), value);
    }

    pub fn answer_question(&mut self) {
        if !self.questions.is_empty() {
            let question = self.questions.remove(self.random.usize(..self.questions.len()));
            question.reply(chosen(text_of(&question.params["options"][0]["optionId"])));
        }
    }

    pub fn set_editor_reading(&mut self, reading: bool) {
        self.editor_reads = reading;
        self.editor.set_reading(reading);
    }

    /// SIGKILL, a new switchboard, and every thread loaded again.
    pub fn restart(&mut self) {
        self.editor.kill();
        self.collect_for_editor();
        self.rig.settle();
        self.attempts.clear();
        self.held.clear();
        self.questions.clear();
        self.asked.clear();
        self.calm_agents();
        (self.editor, self.editor_reads) = (self.rig.editor(), true);
        (0..self.ledgers.len()).for_each(|thread| self.load(thread));
    }

    pub fn close_and_load(&mut self) {
        self.wind_down();
        let thread = self.any_thread();
        self.ledgers[thread].thread.request("session/close", json!({})).result();
        let seen = self.ledgers[thread].thread.look(shown);
        self.load(thread);
        assert_eq!(self.ledgers[thread].thread.look(shown), seen, "the replay of thread {thread}");
    }

    fn load(&mut self, thread: usize) {
        let ledger = &mut self.ledgers[thread];
        ledger.prompts.clear();
        ledger.asked_about.clear();
        ledger.thread = self.editor.load(&ledger.thread.id);
        ledger.check_survival();
        ledger.modes = ledger.thread.look(|view| with_fallback(&view.mode));
        // Until then a choice counts as the editor's saved default.
        self.rig.pass(seconds(2));
    }

    pub fn collect_for_editor(&mut self) {
        for request in self.editor.drain() {
            if request.method() == "session/request_permission" {
                let mark = Mark::all_in(&request.message.line)[0];
                let owner = &self.ledgers[mark.thread].thread.id;
                assert_eq!(request.params["sessionId"], *owner, "{mark:?} crossed threads");
                let card = text_of(&request.params["toolCall"]["toolCallId"]);
                self.ledgers[mark.thread].asked_about.insert(card.to_owned());
                self.questions.push(request);
            }
        }
        for ledger in &mut self.ledgers {
            ledger.settle_answers();
            self.trail.push(format!("{:?} {:?}", ledger.durable.last(), ledger.finished.last()));
        }
    }
}
