//! The config while serving: its mistakes, its edits, and where it is not read from.

use std::fs;

use crate::support::*;

const BROKEN: &str = "[agents.ash]\n[modes.plan]\nagnet = 'ash'";

/// All that an editor is told as it opens a thread and prompts in it.
fn attempt(editor: &Editor) -> String {
    let opened = editor.open("session/new", json!({})).response();
    if let Some(id) = opened["result"]["sessionId"].as_str() {
        editor.thread_named(id).prompt("Hello").response();
    }
    editor.lines()
}

#[test]
fn a_config_broken_at_start_is_shown_in_the_editor_and_serves_no_agent_until_mended() {
    let rig = Rig::binary(BROKEN);
    let editor = rig.editor();
    assert_has(attempt(&editor), &["config.toml", "agnet", "agent"]);
    assert!(rig.processes("ash").is_empty());
    rig.configure(ONE_AGENT);
    editor.thread().chat("ash", "Hello", "Hi");
}

#[test]
fn with_no_config_and_no_agent_the_editor_is_told_what_to_do() {
    let rig = Rig::binary("");
    fs::remove_file(rig.folder("home").join("config.toml")).unwrap();
    assert_has(attempt(&rig.editor()), &["agents add"]);
}

#[test]
fn an_edit_applies_to_the_next_thread_and_spares_running_turns() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    rig.configure("[agents.birch]\n[agents.cedar]");
    let new = thread.editor.thread();
    assert_eq!(new.view().modes, ["birch", "cedar"]);
    new.chat("cedar", "/use cedar Hello", "Hi");
    turn.finish("Done");
}

#[test]
fn a_changed_agent_gets_a_new_process() {
    let rig = Rig::binary(ONE_AGENT);
    let editor = rig.editor();
    editor.thread().chat("ash", "Hello", "Hi");
    rig.configure("[agents.ash]\nenv = { TEST_ACCOUNT = 'other' }");
    assert_has(editor.thread().turn("ash", "Hello").peer.launch().env.concat(), &["other"]);
}

#[test]
fn a_bad_edit_is_reported_and_the_last_good_config_serves_on() {
    let rig = Rig::binary(TWO_AGENTS);
    let editor = rig.editor();
    editor.thread().chat("ash", "Hello", "Hi");
    rig.configure(BROKEN);
    editor.thread().chat("birch", "/use birch Hello", "Hi");
    assert_has(editor.lines(), &["agnet"]);
}

#[test]
fn no_config_is_read_from_a_projects_folder() {
    let rig = Rig::binary(ONE_AGENT);
    for name in ["config.toml", "acp-switchboard.toml", ".acp-switchboard.toml"] {
        fs::write(rig.cwd().join(name), BROKEN).unwrap();
    }
    let editor = rig.spawn(rig.command().current_dir(rig.cwd())).initialized(zed());
    editor.thread().chat("ash", "Hello", "Hi");
    assert_lacks(editor.lines(), &["agnet"]);
}

#[cfg(unix)]
#[test]
fn no_command_resolves_against_a_projects_folder() {
    let rig = Rig::binary("");
    let words = rig.agent_command("planted");
    std::os::unix::fs::symlink(&words[0], rig.cwd().join("my-agent")).unwrap();
    for command in ["my-agent", "./my-agent"] {
        rig.configure(&format!("[agents.ash]\ncommand = '{command}'\nargs = {:?}", &words[1..]));
        let editor = rig.spawn(rig.command().current_dir(rig.cwd()).env("PATH", ".:"));
        let editor = editor.initialized(zed());
        assert_has(editor.open("session/new", json!({})).error(), &["my-agent"]);
    }
    assert!(rig.processes("planted").is_empty());
}
