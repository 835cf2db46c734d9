//! What the model does. The last cue in the user's text picks a script, and the number of tool
//! results since then picks the step, so the model keeps no state.

use super::Request;

pub struct Script {
    pub cue: &'static str,
    steps: &'static [Step],
    pub answer: &'static str,
}

#[derive(Clone, Copy)]
pub enum Step {
    Read { file: &'static str },
    Create { file: &'static str, line: &'static str },
    Edit { file: &'static str, old: &'static str, new: &'static str },
    Run { command: &'static str },
    WritePlan,
    ProposePlan,
    Say(&'static str),
}

const READ: Step = Step::Read { file: "greeting.txt" };
const EDIT: Step = Step::Edit { file: "greeting.txt", old: "Helo, world!", new: "Hello, world!" };
const CHECK: Step = Step::Run { command: "sh check.sh" };

pub const CHAT: Script =
    Script { cue: "Are you with me?", steps: &[], answer: "Yes, I am following." };

pub const FIX: Script = Script {
    cue: "Fix the greeting and check it.",
    steps: &[READ, EDIT, CHECK],
    answer: "The greeting is fixed.",
};

pub const TIDY: Script = Script {
    cue: "Fix the typo, note it down, then check and lint.",
    steps: &[
        READ,
        EDIT,
        Step::Create { file: "notes.txt", line: "Fixed a typo." },
        CHECK,
        Step::Run { command: "sh lint.sh" },
    ],
    answer: "The typo is fixed. The linter still wants a signature.",
};

/// Names that Markdown would change, and an overwrite.
pub const ODD: Script = Script {
    cue: "Work on the oddly named files.",
    steps: &[
        Step::Create { file: "__init__.py", line: "pass" },
        Step::Read { file: "__init__.py" },
        Step::Create { file: "a*b*c.txt", line: "stars" },
        Step::Create { file: "`ticks`.md", line: "ticks" },
        Step::Create { file: "lint.sh", line: "exit 0" },
    ],
    answer: "The odd files are written.",
};

pub const WAIT: Script = Script {
    cue: "Start the long job.",
    // Qwen refuses a command that begins with `sleep`.
    steps: &[Step::Run { command: "echo started; sleep 600" }],
    answer: "The job is running.",
};

pub(super) const PROPOSAL: &str = "# Fix the greeting\n\n1. Correct `Helo`.\n2. Run the check.";

/// For Claude in its plan mode.
pub const PLAN: Script = Script {
    cue: "Plan how to fix the greeting.",
    steps: &[READ, Step::WritePlan, Step::ProposePlan],
    answer: "That is the plan.",
};

pub(super) fn next(request: &Request) -> Step {
    let cued = request.said.iter().rev().find_map(|said| {
        let cues = [CHAT, FIX, TIDY, ODD, WAIT, PLAN]
            .into_iter()
            .filter_map(|script| Some((said.text.rfind(script.cue)?, script)));
        cues.max_by_key(|(position, _)| *position).map(|(_, script)| (script, said.results))
    });
    match cued {
        Some((script, done)) => script.steps.get(done).copied().unwrap_or(Step::Say(script.answer)),
        None => Step::Say("I have no script for that."),
    }
}
