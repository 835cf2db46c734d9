//! However the switchboard ends, no agent and no command of theirs is left.

use std::time::{Duration, Instant};

use rustix::process::{Signal, kill_process, kill_process_group};

use crate::editor::{Editor, Persona};
use crate::lab::Lab;
use crate::processes;
use crate::stage::agents::Agent;
use crate::stage::model::script::WAIT;

#[test]
fn nothing_is_left_after_eof() {
    nothing_is_left("eof", Editor::close_stdin);
}

#[test]
fn nothing_is_left_after_sigterm() {
    nothing_is_left("sigterm", |editor| kill_process(editor.pid(), Signal::TERM).unwrap());
}

#[test]
fn nothing_is_left_after_sigkill_of_the_group() {
    nothing_is_left("sigkill", |editor| kill_process_group(editor.pid(), Signal::KILL).unwrap());
}

/// Ends one switchboard while all five agents run a command.
fn nothing_is_left(name: &str, end: impl Fn(&mut Editor)) {
    let lab = Lab::new(name);
    let mut editor = lab.editor(Persona::Zed, &[]);
    let commands = || {
        processes::running()
            .iter()
            .filter(|process| process.command.starts_with("sleep 600"))
            .count()
    };
    for (earlier, agent) in Agent::ALL.into_iter().enumerate() {
        editor.new_thread();
        editor.choose_mode(agent.name());
        editor.start_turn(WAIT.cue);
        editor.wait_for(&format!("{agent:?}'s command"), |_| commands() > earlier);
    }
    let (count, start) = (processes::running().len(), Instant::now());

    end(&mut editor);

    let left = processes::left_after(Duration::from_secs(5));
    assert!(left.is_empty(), "{left:#?}");
    print!("{count} processes gone in {:.1?} ", start.elapsed());
}
