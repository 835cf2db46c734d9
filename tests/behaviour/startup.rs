//! Threads open at once, and a slow or broken agent blocks nobody else.

use crate::support::*;

/// Runs the switchboard once, so that it knows its default agent.
fn seen_before(rig: &Rig) {
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    thread.editor.kill();
}

#[test]
fn a_thread_opens_from_the_cache_while_its_agent_starts_and_corrections_follow() {
    let rig = Rig::binary(ONE_AGENT);
    seen_before(&rig);
    rig.script("ash", |ash| {
        ash.on("initialize", Reaction::Hold);
        ash.options[1] = select("model", &["small", "large", "new"]);
    });
    let thread = rig.thread();
    assert_eq!(thread.view().option_ids(), ["mode", "model"]);
    thread.set("mode", "plan");

    rig.expect("ash", "initialize").proceed();
    thread.wait_for(|view| each(&view.option("model")["options"], "value").contains(&"new"));
    assert_eq!(thread.turn("ash", "Hello").setting("mode"), "plan");
}

#[test]
fn a_prompt_runs_under_the_cached_options_shown_though_the_agents_default_changed() {
    let rig = Rig::memory(ONE_AGENT);
    seen_before(&rig);
    rig.script("ash", |ash| {
        ash.on("initialize", Reaction::Hold);
        ash.options[0] = select("mode", &["auto", "default", "plan"]);
    });
    let thread = rig.thread();
    let prompt = thread.prompt("Hello");
    rig.settle();
    assert_eq!(thread.view().value("mode"), "default");
    rig.expect("ash", "initialize").proceed();
    assert_eq!(thread.reaches("ash", prompt).setting("mode"), "default");
}

#[test]
fn what_one_editor_learned_is_not_used_for_an_editor_with_other_capabilities() {
    let rig = Rig::binary(ONE_AGENT);
    seen_before(&rig);
    rig.script("ash", |ash| ash.options = vec![select("effort", &["low"])]);
    assert_eq!(rig.start().initialized(json!({})).thread().view().option_ids(), ["effort"]);
}

#[test]
fn a_changed_environment_is_a_first_run_again() {
    let rig = Rig::binary(ONE_AGENT);
    seen_before(&rig);
    rig.configure("[agents.ash]\nenv = { TEST_ACCOUNT = 'other' }");
    rig.script("ash", |ash| ash.options = vec![select("effort", &["low"])]);
    assert_eq!(rig.thread().view().option_ids(), ["effort"]);
}

#[test]
fn a_damaged_cache_is_only_a_first_run() {
    let rig = Rig::binary(ONE_AGENT);
    seen_before(&rig);
    for file in rig.files().iter().filter(|file| file.starts_with(rig.folder("home/cache"))) {
        std::fs::write(file, "{\"cut").unwrap();
    }
    assert_eq!(rig.thread().view().option_ids(), ["mode", "model"]);
}

#[test]
fn threads_in_one_folder_share_a_process_that_started_there() {
    let rig = Rig::binary(TWO_AGENTS);
    let editor = rig.editor();
    let threads =
        ["work", "work", "other"].map(|f| editor.thread_with(json!({"cwd": rig.folder(f)})));
    let prompts = threads.each_ref().map(|thread| thread.prompt("/use birch Hello"));
    let mut folders = prompts.map(|_| rig.expect("birch", "session/prompt").peer.launch().cwd);
    folders.sort();
    assert_eq!(folders, ["other", "work", "work"].map(|folder| rig.folder(folder)));
    assert_eq!(rig.processes("birch").len(), 2);
}

#[test]
fn other_agents_start_only_when_chosen() {
    let rig = Rig::memory(TWO_AGENTS);
    rig.thread().chat("ash", "Hello", "Hi");
    rig.pass(seconds(60));
    assert!(rig.processes("birch").is_empty());
}

#[test]
fn a_slow_agent_succeeds_while_a_mute_one_fails_at_the_deadline() {
    let rig = Rig::memory(TWO_AGENTS);
    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.on("initialize", Reaction::Hold));
    }
    let started = rig.now();
    let editor = rig.editor();
    let (stuck, slow) = (editor.thread(), editor.thread());
    assert!(rig.now() - started < seconds(20), "the editor waited for a broken agent");
    let (doomed, patient) = (stuck.prompt("Hello"), slow.prompt("/use birch Hello"));
    rig.settle();
    rig.processes("ash").iter().for_each(|ash| ash.log("Waiting for a lock"));

    rig.pass(seconds(35));
    rig.expect("birch", "initialize").proceed();
    slow.reaches("birch", patient).finish("Hi");
    assert!(!doomed.is_answered());
    rig.pass(seconds(90));
    assert_has(doomed.error().to_string().to_lowercase(), &["ash", "waiting for a lock"]);
    rig.process("ash", 0).wait_until_gone();
}

#[test]
fn a_session_that_never_opens_fails_at_the_deadline() {
    let rig = Rig::memory(&format!("{TWO_AGENTS}[limits]\nstartup_timeout = '10s'"));
    rig.script("birch", |birch| birch.on("session/new", Reaction::Hold));
    let thread = rig.thread();
    assert_eq!(thread.prompt("/use birch Hello").error()["_meta"]["switchboard"]["agent"], "birch");
    rig.script("birch", |birch| birch.mend("session/new"));
    thread.chat("birch", "Again", "Hi");
}

#[test]
fn with_several_modes_a_thread_opens_though_its_agent_is_missing() {
    let thread = Rig::binary("[agents.gone]\ncommand = 'no-such-agent'\n[agents.ash]").thread();
    assert_eq!(thread.view().value(SELECTOR), "gone");
    assert_has(thread.prompt("Hello").error(), &["gone", "no-such-agent", "/use"]);
    thread.chat("ash", "/use ash Hello", "Hi");
}

#[test]
fn an_agent_that_dies_at_its_start_is_reported_with_command_status_and_stderr() {
    let rig = Rig::binary(TWO_AGENTS);
    let no_node = "env: node: No such file or directory";
    rig.script("ash", |ash| ash.on("initialize", Reaction::Exit(127, no_node)));
    let thread = rig.thread();
    assert_has(thread.prompt("Hello").error(), &["ash", "bridge", "127", no_node]);
    thread.chat("birch", "/use birch Hello", "Hi");
}

#[test]
fn with_one_mode_a_missing_agent_is_reported_where_editors_show_it() {
    let editor = Rig::binary("[agents.gone]\ncommand = 'no-such-agent'").editor();
    assert_has(editor.open("session/new", json!({})).error(), &["no-such-agent"]);
}

#[test]
fn an_agent_that_speaks_only_another_version_is_refused_clearly() {
    let rig = Rig::binary(TWO_AGENTS);
    let newer = Reaction::Answer(json!({"protocolVersion": 2, "capabilities": {}}));
    rig.script("birch", |birch| birch.on("initialize", newer));
    assert_has(rig.thread().prompt("/use birch Hello").error(), &["version"]);
}
