//! The ways to start serving, and the demo.

use std::fs;

use crate::support::*;

#[test]
fn mode_picks_where_threads_start() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.spawn(rig.command().args(["--mode", "birch"])).initialized(zed()).thread();
    assert_eq!(thread.view().value(SELECTOR), "birch");
    thread.chat("birch", "Hello", "Hi");
    assert!(rig.processes("ash").is_empty());
}

#[test]
fn an_unknown_mode_is_reported_in_the_editor() {
    let rig = Rig::binary(TWO_AGENTS);
    let editor = rig.spawn(rig.command().args(["--mode", "brich"])).initialized(zed());
    assert_has(editor.open("session/new", json!({})).error(), &["brich", "birch"]);
}

#[test]
fn config_names_another_file() {
    let rig = Rig::binary(ONE_AGENT);
    let elsewhere = rig.root().join("elsewhere.toml");
    fs::rename(rig.folder("home").join("config.toml"), &elsewhere).unwrap();
    rig.configure("[agents.birch]");
    let editor = rig.spawn(rig.command().arg("--config").arg(elsewhere)).initialized(zed());
    editor.thread().chat("ash", "Hello", "Hi");
}

#[test]
fn a_command_after_two_dashes_is_served_alone_with_its_arguments() {
    let rig = Rig::binary(TWO_AGENTS);
    let mut command = rig.command();
    command.arg("--").args(rig.agent_command("solo")).args(["--mode", "two words", "${HOME}"]);
    let thread = rig.spawn(&mut command).initialized(zed()).thread();
    assert_eq!(thread.view().option_ids(), ["mode", "model"]);
    assert_eq!(
        thread.chat("solo", "Hello", "Hi").peer.launch().args,
        ["--mode", "two words", "${HOME}"]
    );
}

#[test]
fn a_recording_replays_as_the_agent_it_recorded() {
    let rig = Rig::binary(ONE_AGENT);
    let recording = rig.root().join("recording.jsonl");
    let recorded =
        rig.spawn(rig.command().arg("--record").arg(&recording)).initialized(zed()).thread();
    let turn = recorded.turn("ash", "Edit");
    let asked = turn.ask("session/request_permission", permission(tool("t", json!({}))));
    recorded.editor.expect("session/request_permission").reply(chosen("yes"));
    asked.result();
    turn.update(tool_update("t", json!({"status": "completed", "content": output("Edited")})));
    turn.finish("Done");
    recorded.editor.kill();

    let mut command = rig.command();
    command.args(["--", env!("CARGO_BIN_EXE_acp-switchboard"), "trace", "replay"]).arg(&recording);
    let replayed = rig.spawn(&mut command).initialized(zed()).thread();
    let prompt = replayed.prompt("Edit");
    replayed.editor.expect("session/request_permission").reply(chosen("yes"));
    assert_eq!(prompt.stop_reason(), "end_turn");
    assert_eq!(replayed.view().text, "Done");
    assert_eq!(replayed.view().cards, recorded.view().cards);
}

#[test]
fn the_demo_needs_nothing_leaves_nothing_and_fits_80_columns() {
    let rig = Rig::binary("a broken config, which it must not read");
    let demo = rig.command().arg("demo").output().unwrap();
    assert!(demo.status.success(), "{}", String::from_utf8_lossy(&demo.stderr));
    let shown = String::from_utf8(demo.stdout).unwrap();
    assert_has(&shown, &["before Friday", "quota", "cargo test", "+ const"]);
    assert_lacks(&shown, &["\x1b"]);
    assert!(shown.lines().all(|line| line.chars().count() <= 80), "{shown}");
    assert_eq!(rig.files().len(), 0);
}
