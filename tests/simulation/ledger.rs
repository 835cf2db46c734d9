//! What the simulation knows to be true of one thread, and the checks that follow from it.
//!
//! Every prompt, word and tool call carries a mark, `[thread kind number]`, so that wherever it
//! turns up it is known whose it is.

use std::collections::BTreeSet;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub thread: usize,
    pub kind: Kind,
    pub number: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Prompt,
    Word,
    Tool,
}

impl Mark {
    pub fn text(self) -> String {
        format!("[{} {} {}]", self.thread, self.kind as usize, self.number)
    }

    pub fn all_in(text: &str) -> Vec<Self> {
        let parse = |rest: &str| {
            let mut numbers = rest.split_once(']')?.0.split(' ').map(|n| n.parse::<usize>().ok());
            let thread = numbers.next()??;
            let kind = *[Kind::Prompt, Kind::Word, Kind::Tool].get(numbers.next()??)?;
            Some(Self { thread, kind, number: numbers.next()?? })
        };
        text.split('[').filter_map(parse).collect()
    }
}

/// A prompt that the editor has sent and not yet seen answered.
pub struct Prompt {
    pub mark: Mark,
    pub response: Pending,
    /// The modes that the user's choices allow it to run in.
    pub modes: BTreeSet<&'static str>,
    /// The agents that it has reached.
    pub reached: BTreeSet<&'static str>,
    /// Whether it was cancelled before anything could have ended it.
    pub must_be_cancelled: bool,
    /// Whether the user asked to cancel it at all.
    pub may_be_cancelled: bool,
    /// What agents have said for it that the editor must show by its end.
    pub owed: Vec<Mark>,
}

/// An agent's name, and its own id for a session.
pub type LegId = (&'static str, String);

/// What one session of an agent has been told.
pub struct Leg {
    pub thread: usize,
    pub told: BTreeSet<Mark>,
    /// The prompts that it answered in full.
    pub answered: BTreeSet<Mark>,
    /// A hand-over said that it left out some of what came before this.
    pub summarized_before: Option<Mark>,
}

impl Leg {
    /// A leg is told of every finished turn, and never again of its own.
    pub fn check_told(&mut self, text: &str, finished: &[Mark]) {
        for mark in Mark::all_in(text) {
            assert_eq!(mark.thread, self.thread, "{mark:?} crossed threads");
            let is_own = self.answered.contains(&mark) && finished.contains(&mark);
            assert!(!is_own, "{mark:?} was handed back to the leg that answered it");
            self.told.insert(mark);
        }
        if text.contains("[Left out") {
            self.summarized_before =
                Mark::all_in(text).into_iter().rfind(|mark| mark.kind == Kind::Prompt);
        }
        for mark in finished.iter().filter(|mark| Some(**mark) > self.summarized_before) {
            assert!(self.told.contains(mark), "{mark:?} was never handed over");
        }
    }
}

pub struct Ledger {
    pub index: usize,
    pub thread: Thread,
    pub prompts: Vec<Prompt>,
    /// The modes that the thread may be in: the one chosen, and where it may have failed over to.
    pub modes: BTreeSet<&'static str>,
    /// The words shown when the last turn was answered, which no kill may lose.
    pub durable: Vec<Mark>,
    /// The prompts that an agent finished.
    pub finished: Vec<Mark>,
    /// The cards that may outlive their turn, because the user's answer may.
    pub asked_about: BTreeSet<String>,
}

impl Ledger {
    pub fn prompt(&mut self, mark: Mark) -> Option<&mut Prompt> {
        self.prompts.iter_mut().find(|prompt| prompt.mark == mark)
    }

    pub fn words(&self) -> Vec<Mark> {
        self.thread.look(|view| Mark::all_in(&view.text))
    }

    /// Checks and forgets the prompts that have been answered.
    pub fn settle_answers(&mut self) {
        let answered: Vec<_> = self.prompts.extract_if(.., |p| p.response.is_answered()).collect();
        for prompt in &answered {
            let (mark, response) = (prompt.mark, prompt.response.response());
            let reason = text_of(&response["result"]["stopReason"]);
            if reason == "cancelled" {
                assert!(prompt.may_be_cancelled, "nobody cancelled {mark:?}");
            } else {
                assert!(!prompt.must_be_cancelled, "{mark:?} was cancelled, but got {response}");
            }
            if reason == "end_turn" {
                assert!(!prompt.reached.is_empty(), "{mark:?} ended without reaching an agent");
                self.finished.push(mark);
            }
            let before = self.thread.look(|view| Mark::all_in(&view.text[..view.text_answered]));
            for word in prompt.owed.iter().filter(|_| reason != "cancelled") {
                assert!(before.contains(word), "{word:?} did not precede its response");
            }
            if reason == "end_turn" {
                self.durable = before;
            }
        }
        if !answered.is_empty() {
            self.check_view();
        }
    }

    /// Nothing is another thread's, nothing is doubled, and no card outlives its turn.
    pub fn check_view(&self) {
        self.thread.look(|view| {
            let words = Mark::all_in(&view.text);
            assert_eq!(words.iter().collect::<BTreeSet<_>>().len(), words.len(), "a word doubled");
            let tools = view.cards.values().flat_map(|card| Mark::all_in(text_of(&card["title"])));
            for mark in words.into_iter().chain(tools).chain(Mark::all_in(&view.user_text)) {
                assert_eq!(mark.thread, self.index, "{mark:?} crossed threads");
            }
            for card in view.open_cards().into_iter().filter(|_| self.prompts.is_empty()) {
                let asked = self.asked_about.contains(text_of(&card["toolCallId"]));
                assert!(asked, "a card is open with no turn: {card}");
            }
        });
    }

    /// After a kill, what was answered is there, in order.
    pub fn check_survival(&self) {
        let words = self.words();
        assert!(words.starts_with(&self.durable), "lost some of {:?}: {words:?}", self.durable);
        let asked = self.thread.look(|view| Mark::all_in(&view.user_text));
        for prompt in &self.finished {
            assert_eq!(asked.iter().filter(|mark| *mark == prompt).count(), 1, "{prompt:?}");
        }
        self.check_view();
    }
}

/// What a replay must show exactly as it was seen.
pub fn shown(view: &View) -> (String, Vec<String>, Vec<Value>) {
    let card = |card: &Value| json!([card["toolCallId"], card["title"], card["status"]]);
    (view.text.clone(), view.notices.clone(), view.cards.values().map(card).collect())
}
