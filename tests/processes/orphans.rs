//! However the switchboard or an agent ends, nothing of the agent's is left, and a daemon is.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::stage::{BINARY, Editor, Stage, eventually, succeed, without_hanging};
use crate::status::agent_pid;

const CONFIG: &str = "[limits]\nstop_grace = \"200ms\"\n";

/// The agent and its commands, which all hold one FIFO open.
struct Tree(File);

impl Tree {
    fn start(stage: &Stage, editor: &mut Editor, action: &str) -> Self {
        let fifo = stage.fifo("tree");
        editor.begin_turn(action).unwrap();
        without_hanging(move || {
            let mut fifo = File::open(fifo).unwrap();
            fifo.read_exact(&mut [0; 3]).unwrap();
            Self(fifo)
        })
    }

    fn ends(mut self) {
        assert_eq!(without_hanging(move || self.0.read(&mut [0]).unwrap()), 0);
    }
}

/// Ends the switchboard once each with an agent that leaves at EOF, hangs, or dies of SIGPIPE.
fn nothing_but_a_daemon_outlives(end: impl Fn(&mut Editor) + Sync) {
    let run = |action| {
        let stage = Stage::new(CONFIG);
        let (mut editor, ask, answer) = (stage.editor(), stage.fifo("ask"), stage.fifo("answer"));
        editor.turn("daemon").unwrap();
        let (mut ask, mut answer) =
            without_hanging(|| (File::create(ask).unwrap(), File::open(answer).unwrap()));
        let tree = Tree::start(&stage, &mut editor, action);

        end(&mut editor);

        tree.ends();
        ask.write_all(b"?").expect("the daemon was ended");
        answer.read_exact(&mut [0]).expect("the daemon was ended");
    };
    std::thread::scope(|scope| {
        for action in ["commands", "hang", "flood"] {
            std::thread::Builder::new()
                .name(action.into())
                .spawn_scoped(scope, move || run(action))
                .unwrap();
        }
    });
}

#[test]
fn after_eof() {
    nothing_but_a_daemon_outlives(|editor| editor.input = None);
}

#[test]
fn after_sigterm() {
    nothing_but_a_daemon_outlives(|editor| kill_process(editor.pid(), Signal::TERM).unwrap());
}

#[test]
fn after_sigkill() {
    nothing_but_a_daemon_outlives(|editor| kill_process(editor.pid(), Signal::KILL).unwrap());
}

#[test]
fn after_sigkill_of_the_group() {
    nothing_but_a_daemon_outlives(|editor| kill_process_group(editor.pid(), Signal::KILL).unwrap());
}

#[test]
fn a_crashed_agent_leaves_no_command_and_the_next_prompt_works() {
    let stage = Stage::new(CONFIG);
    let mut editor = stage.editor();
    let tree = Tree::start(&stage, &mut editor, "commands");
    editor.response().unwrap();

    editor.turn("crash").unwrap_err();

    tree.ends();
    editor.turn("environment").unwrap();
}

#[test]
fn a_killed_agent_leaves_no_command() {
    let stage = Stage::new(CONFIG);
    let mut editor = stage.editor();
    let tree = Tree::start(&stage, &mut editor, "hang");

    kill_process(agent_pid(&stage), Signal::KILL).unwrap();

    let error = editor.response().unwrap_err();
    assert!(error.contains("signal 9"), "{error}");
    tree.ends();
}

/// The switchboard's child that is not its agent.
fn watchdog(stage: &Stage, editor: &Editor) -> Pid {
    let table = succeed(Command::new("ps").args(["-A", "-o", "ppid=", "-o", "pid="]));
    let pids: Vec<_> =
        table.split_whitespace().map(|pid| Pid::from_raw(pid.parse().unwrap())).collect();
    let agent = Some(agent_pid(stage));
    pids.chunks(2).find(|pair| pair[0] == Some(editor.pid()) && pair[1] != agent).unwrap()[1]
        .unwrap()
}

#[test]
fn a_killed_watchdog_is_replaced_even_after_an_upgrade() {
    let stage = Stage::new(CONFIG);
    let installed = stage.path("acp-switchboard");
    fs::hard_link(BINARY, &installed).unwrap();
    let mut editor = stage.editor_of(&mut stage.command(&installed));
    editor.turn("environment").unwrap();
    fs::remove_file(&installed).unwrap();
    // Only Linux can run a program whose file is gone.
    if !cfg!(target_os = "linux") {
        fs::hard_link(BINARY, &installed).unwrap();
    }
    kill_process(watchdog(&stage, &editor), Signal::KILL).unwrap();
    eventually(|| fs::read_to_string(stage.path("stderr")).unwrap().find("the watchdog has ended"));
    editor.turn("crash").unwrap_err();
    let tree = Tree::start(&stage, &mut editor, "hang");

    kill_process_group(editor.pid(), Signal::KILL).unwrap();

    tree.ends();
}
