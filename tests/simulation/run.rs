//! One run: random steps, then an orderly end after which nothing may be left.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::agents::{Asked, Attempt};
use crate::ledger::{Kind, Ledger, Leg, LegId, Mark, shown};
use crate::support::*;

pub const AGENTS: [&str; 3] = ["ash", "birch", "cedar"];

/// Each mode, with its agent and its fallback.
pub const MODES: [(&str, &str, Option<&str>); 5] = [
    ("plan", "ash", None),
    ("work", "birch", Some("ash")),
    ("ash", "ash", None),
    ("birch", "birch", None),
    ("cedar", "cedar", None),
];

const CONFIG: &str = r#"
    [agents.ash]
    [agents.birch]
    [agents.cedar]
    [modes.plan]
    agent = "ash"
    options = { mode = "plan" }
    [modes.work]
    agent = "birch"
    fallback = ["ash"]
    [limits]
    queue_size = "2KiB"
"#;

pub struct Run {
    pub random: Rng,
    pub rig: Rig,
    pub editor: Editor,
    pub ledgers: Vec<Ledger>,
    /// The prompts that agents have received and not answered.
    pub attempts: Vec<Attempt>,
    /// The requests that a slow agent has yet to answer.
    pub held: Vec<Incoming>,
    /// The permission requests that the user has yet to answer.
    pub questions: Vec<Incoming>,
    /// The permission requests that agents wait on.
    pub asked: Vec<Asked>,
    pub legs: BTreeMap<LegId, Leg>,
    /// The processes that have at some time stopped reading.
    pub slow_readers: BTreeSet<usize>,
    pub editor_reads: bool,
    /// Whether an agent has at some time been told to fail at setting options.
    pub setters_failed: bool,
    marks: usize,
    /// Where prompts went and how they ended, to compare runs.
    pub trail: Vec<String>,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let rig = Rig::memory(CONFIG);
        rig.script("birch", |birch| {
            birch.capabilities = json!({"loadSession": true});
            birch.offers = Offers::ModesAndModels;
        });
        rig.script("cedar", |cedar| cedar.capabilities = json!({}));
        let mut run = Self {
            random: Rng::with_seed(seed),
            editor: rig.editor(),
            rig,
            ledgers: Vec::new(),
            attempts: Vec::new(),
            held: Vec::new(),
            questions: Vec::new(),
            asked: Vec::new(),
            legs: BTreeMap::new(),
            slow_readers: BTreeSet::new(),
            editor_reads: true,
            setters_failed: false,
            marks: 0,
            trail: Vec::new(),
        };
        (0..run.random.usize(1..=3)).for_each(|_| run.open_thread());
        run
    }

    pub fn play(mut self) -> Vec<String> {
        for _ in 0..self.random.usize(20..120) {
            self.step();
            // Steps that are not settled between race each other.
            if self.random.usize(..3) > 0 {
                self.settle();
            }
        }
        self.wind_down();
        self.check_replay();
        self.check_nothing_is_left();
        self.trail
    }

    fn step(&mut self) {
        match self.random.usize(..100) {
            0..18 => self.prompt(),
            18..23 => self.cancel(),
            23..30 => self.choose_mode(),
            30..32 => self.set_option(),
            32..38 => self.answer_question(),
            38..40 => self.set_editor_reading(!self.editor_reads),
            40 => self.restart(),
            41 => self.close_and_load(),
            42..56 => self.speak(),
            56..64 => self.use_tool(),
            64..76 => self.finish_attempt(),
            76..80 => self.fail_attempt(),
            80..83 => self.crash(),
            83 => self.make_noise(),
            84 => self.stop_reading(),
            85..89 => self.change_temper(),
            89..94 => self.answer_held(),
            _ => {
                let time = self.pick(&[100, 1_000, 6_000, 130_000, 2_400_000]).unwrap();
                self.settle();
                self.rig.pass(Duration::from_millis(time));
                self.settle();
            }
        }
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.random.choice(choices).cloned()
    }

    pub fn mark(&mut self, thread: usize, kind: Kind) -> Mark {
        self.marks += 1;
        Mark { thread, kind, number: self.marks }
    }

    /// Lets everything happen that can, and checks what did.
    pub fn settle(&mut self) {
        self.rig.settle();
        self.collect_for_agents();
        self.collect_for_editor();
    }

    /// Everyone behaves, until no request is unanswered.
    pub fn wind_down(&mut self) {
        self.set_editor_reading(true);
        self.calm_agents();
        for round in 0.. {
            self.settle();
            let idle =
                self.attempts.is_empty() && self.held.is_empty() && self.questions.is_empty();
            if idle && self.editor.unanswered().is_empty() {
                break;
            }
            assert!(round < 500, "never answered: {:?}", self.editor.unanswered());
            if idle {
                self.rig.pass(seconds(10));
            }
            self.answer_question();
            self.answer_held();
            self.finish_attempt();
        }
        self.settle();
        for ledger in &mut self.ledgers {
            ledger.asked_about.clear();
            ledger.check_view();
        }
        for process in AGENTS.iter().flat_map(|agent| self.rig.processes(agent)) {
            let unanswered = process.unanswered();
            assert!(
                !process.is_running() || unanswered.is_empty(),
                "never answered: {unanswered:?}"
            );
        }
    }

    /// Every thread still works, and a new switchboard shows it as this one did.
    fn check_replay(&mut self) {
        // A prompt shares the fate of a restore that is still under way.
        self.rig.pass(seconds(5));
        let before: Vec<_> = self.ledgers.iter().map(|ledger| ledger.finished.len()).collect();
        (0..self.ledgers.len()).for_each(|thread| self.prompt_in(thread, None));
        self.wind_down();
        for (ledger, before) in self.ledgers.iter().zip(before) {
            assert!(ledger.finished.len() > before, "thread {} no longer works", ledger.index);
        }

        let seen: Vec<_> = self.ledgers.iter().map(|ledger| ledger.thread.look(shown)).collect();
        if self.random.bool() {
            self.editor.quit();
            self.rig.pass(seconds(5));
            self.assert_no_agent_runs();
            assert_eq!(self.rig.tasks(), 0, "tasks outlive the switchboard");
        }
        self.restart();
        for (ledger, seen) in self.ledgers.iter().zip(seen) {
            assert_eq!(ledger.thread.look(shown), seen, "the replay of thread {}", ledger.index);
        }
    }

    fn check_nothing_is_left(&mut self) {
        for ledger in &self.ledgers {
            ledger.thread.request("session/close", json!({})).result();
        }
        self.rig.pass(Duration::from_hours(1));
        self.assert_no_agent_runs();
    }

    fn assert_no_agent_runs(&self) {
        for agent in AGENTS {
            assert!(!self.rig.processes(agent).iter().any(Peer::is_running), "{agent} is left");
        }
    }
}
