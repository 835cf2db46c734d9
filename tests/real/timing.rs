//! How long the user waits, directly and through the switchboard. Printed, never asserted: the
//! figures depend on the machine.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::editor::{Editor, Persona};
use crate::lab::{Lab, SWITCHBOARD};
use crate::stage::agents::Agent;
use crate::stage::model::script::CHAT;

const TYPING: Duration = Duration::from_secs(6);

#[test]
fn opening_a_thread_and_the_first_reply() {
    let lab = Lab::new("timing");
    println!("\n{:8} {:>26} {:>26}", "", "spawn to usable thread", "prompt to first reply");
    println!(
        "{:8} {:>13}{:>13} {:>13}{:>13}",
        "", "direct", "switchboard", "direct", "switchboard"
    );
    for agent in Agent::ALL {
        let switchboard = || {
            let mut command = lab.command(SWITCHBOARD);
            command.args(["--mode", agent.name()]);
            command
        };
        // The first run fills the switchboard's cache and the agent's own.
        measure(switchboard(), Duration::ZERO);
        let (direct_open, direct_reply) = measure(lab.agent_command(agent), TYPING);
        let (open, reply) = measure(switchboard(), TYPING);
        println!(
            "{:8} {direct_open:>13.1?}{open:>13.1?} {direct_reply:>13.1?}{reply:>13.1?}",
            agent.name()
        );
    }
}

/// The times from spawn to a usable thread, and from the prompt that is then typed to its reply.
fn measure(command: Command, typing: Duration) -> (Duration, Duration) {
    let start = Instant::now();
    let mut editor = Editor::start(command, Persona::Zed);
    editor.new_thread();
    let open = start.elapsed();
    std::thread::sleep(typing);
    let sent = Instant::now();
    editor.start_turn(CHAT.cue);
    editor.wait_for("the reply", |editor| editor.view.agent_text.contains(CHAT.answer));
    (open, sent.elapsed())
}
