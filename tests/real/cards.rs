//! The same task gives the same cards, whichever agent does it.

use crate::editor::{Card, Persona};
use crate::lab::Lab;
use crate::processes;
use crate::stage::agents::Agent;
use crate::stage::model::script::{CHAT, TIDY, WAIT};

struct Expected {
    kind: &'static str,
    /// The file or the command, which the title must name.
    target: &'static str,
    diff: &'static [&'static str],
    output: &'static str,
    status: &'static str,
}

const CARDS: [Expected; 5] = [
    Expected {
        kind: "read",
        target: "greeting.txt",
        diff: &[],
        output: "Helo, world!",
        status: "completed",
    },
    Expected {
        kind: "edit",
        target: "greeting.txt",
        diff: &["-Helo, world!", "+Hello, world!"],
        output: "",
        status: "completed",
    },
    Expected {
        kind: "edit",
        target: "notes.txt",
        diff: &["+Fixed a typo."],
        output: "",
        status: "completed",
    },
    Expected {
        kind: "execute",
        target: "sh check.sh",
        diff: &[],
        output: "checked 1 greeting",
        status: "completed",
    },
    Expected {
        kind: "execute",
        target: "sh lint.sh",
        diff: &[],
        output: "no signature",
        status: "failed",
    },
];

#[test]
fn five_agents_give_the_same_cards() {
    let lab = Lab::new("cards");
    let mut editor = lab.editor(Persona::Zed, &[]);
    let mut differences = Vec::new();
    for agent in Agent::ALL {
        editor.new_thread();
        editor.choose_mode(agent.name());
        editor.turn(TIDY.cue);
        lab.assert_fixed_by(agent);

        let cards = editor.view.cards();
        assert_eq!(cards.len(), CARDS.len(), "{agent:?}: {cards:#?}");
        for (card, expected) in cards.iter().zip(CARDS) {
            let wrong = expected.without_gaps_of(agent).wrong_fields(card, &lab);
            differences.extend(wrong.map(|field| format!("{agent:?}, {field}: {card:?}")));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn stop_ends_the_command_and_fails_its_card() {
    let lab = Lab::new("stop");
    let mut editor = lab.editor(Persona::Zed, &[]);
    let job_runs = || processes::running().iter().any(|job| job.command.starts_with("sleep 600"));
    for agent in Agent::ALL {
        editor.new_thread();
        editor.choose_mode(agent.name());
        let turn = editor.start_turn(WAIT.cue);
        editor.wait_for(&format!("{agent:?}'s command"), |editor| {
            job_runs() && !editor.view.cards().is_empty()
        });
        assert_eq!(editor.cancel_turn(turn).unwrap()["stopReason"], "cancelled");
        editor.wait_for(&format!("the end of {agent:?}'s command"), |_| !job_runs());
        assert_eq!(editor.view.cards()[0].status, "failed", "{agent:?}");

        editor.turn(CHAT.cue);
        assert!(lab.model.first_heard(agent, CHAT.cue).unwrap().body.contains(WAIT.cue));
    }
}

impl Expected {
    /// The switchboard invents nothing, so what an agent never sends stays missing.
    fn without_gaps_of(self, agent: Agent) -> Self {
        match (agent, self.kind) {
            (Agent::Gemini, "read") => Self { output: "", ..self },
            // Gemini sends no exit code.
            (Agent::Gemini, "execute") => Self { status: "completed", ..self },
            _ => self,
        }
    }

    fn wrong_fields(&self, card: &Card, lab: &Lab) -> impl Iterator<Item = &'static str> + use<> {
        let (title, paths) = match self.kind {
            "execute" => (card.title == self.target, true),
            _ => (
                card.title.contains(self.target),
                card.paths == [lab.project.join(self.target).to_str().unwrap()],
            ),
        };
        let fields = [
            ("kind", card.kind == self.kind),
            ("title", title),
            ("locations", paths),
            ("diff", card.diff == self.diff),
            ("output", card.output.contains(self.output)),
            ("status", card.status == self.status),
        ];
        fields.into_iter().filter(|(_, right)| !right).map(|(field, _)| field)
    }
}
