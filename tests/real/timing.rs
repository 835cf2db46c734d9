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
    let rounds = std::env::var("ROUNDS").map_or(1, |rounds| rounds.parse().expect("ROUNDS"));
    println!("\n| Agent | Usable thread, directly | Through | First reply, directly | Through |");
    for agent in Agent::ALL {
        let switchboard = || {
            let mut command = lab.command(SWITCHBOARD);
            command.args(["--mode", agent.name()]);
            command
        };
        // The first run fills the switchboard's cache and the agent's own.
        measure(switchboard(), Duration::ZERO);
        let (mut opens, mut replies) = ([vec![], vec![]], [vec![], vec![]]);
        // Each goes first in turn.
        for way in [0, 1, 1, 0].into_iter().cycle().take(2 * rounds) {
            let command = if way == 0 { lab.agent_command(agent) } else { switchboard() };
            let (open, reply) = measure(command, TYPING);
            opens[way].push(open);
            replies[way].push(reply);
        }
        let cells: Vec<_> = opens.into_iter().chain(replies).map(median_and_range).collect();
        println!("| {} | {} |", agent.name(), cells.join(" | "));
    }
}

fn median_and_range(mut times: Vec<Duration>) -> String {
    times.sort();
    let [median, least, most] =
        [times.len() / 2, 0, times.len() - 1].map(|index| times[index].as_secs_f64() * 1e3);
    format!("{median:.1} ({least:.1}–{most:.1}) ms")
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
