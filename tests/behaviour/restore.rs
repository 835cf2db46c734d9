//! Bringing a leg back: resume, else load, else a new leg with a hand-over.

use crate::support::*;

/// A thread with one turn, reopened after `change` to its agent.
fn reopened(change: impl FnOnce(&mut Script)) -> (Rig, Thread) {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", change);
    let thread = rig.thread();
    thread.chat("ash", "Old question", "Old reply");
    (rig, thread.reopened())
}

fn cannot_resume(script: &mut Script) {
    script.capabilities["sessionCapabilities"] = json!({});
}

#[test]
fn a_leg_is_resumed_with_the_parameters_of_the_load() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Old question", "Old reply");
    thread.editor.kill();

    let editor = rig.editor();
    let servers = json!([{"name": "files", "command": "/bin/files", "args": [], "env": []}]);
    editor.open("session/load", json!({"sessionId": thread.id, "mcpServers": servers})).result();
    let thread = editor.thread_named(&thread.id);
    assert_eq!(thread.chat("ash", "Go on", "On").texts(), ["Go on"]);
    let resumed = json!({"sessionId": "leg-1", "cwd": rig.cwd(), "mcpServers": servers});
    assert_eq!(rig.received("ash", "session/resume"), [resumed]);
    assert_eq!(thread.view().all_notices(), "");
}

#[test]
fn an_agents_own_replay_stays_hidden_however_it_comes() {
    for method in ["session/resume", "session/load"] {
        let (rig, thread) = reopened(|ash| {
            ash.on(method, Reaction::Hold);
            if method == "session/load" {
                cannot_resume(ash);
            }
        });
        let prompt = thread.prompt("Go on");
        let restoring = rig.expect("ash", method);
        restoring.update(chunk("Old reply"));
        restoring.update(tool("old", json!({})));
        restoring.proceed();
        thread.reaches("ash", prompt).finish(", new reply");
        assert_eq!(thread.view().text, "Old reply, new reply", "{method}");
        assert_eq!(thread.reopened().view().cards.len(), 0, "{method}");
    }
}

#[test]
fn a_replay_that_follows_a_null_load_response_stays_hidden() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| {
        cannot_resume(ash);
        ash.on("session/load", Reaction::Hold);
    });
    let thread = rig.thread();
    thread.chat("ash", "Old question", "Old reply");
    let thread = thread.reopened();
    let prompt = thread.prompt("Go on");
    let loading = rig.expect("ash", "session/load");
    loading.perform();
    loading.reply(Value::Null);
    loading.update(chunk("Old reply"));
    let turn = thread.reaches("ash", prompt);
    assert_eq!(turn.texts(), ["Go on"]);
    turn.finish(", new reply");
    assert_eq!(thread.view().text, "Old reply, new reply");
}

#[test]
fn a_null_load_response_is_accepted_though_the_cache_is_gone() {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", |ash| {
        cannot_resume(ash);
        ash.on("session/load", Reaction::Hold);
    });
    let thread = rig.thread();
    thread.pick("mode", "plan");
    thread.chat("ash", "Old question", "Old reply");
    thread.editor.quit();
    std::fs::remove_dir_all(rig.folder("home/cache")).unwrap();

    let thread = rig.editor().load(&thread.id);
    let prompt = thread.prompt("Go on");
    let loading = rig.expect("ash", "session/load");
    loading.perform();
    loading.reply(Value::Null);
    assert_eq!(thread.reaches("ash", prompt).setting("mode"), "plan");
}

#[test]
fn a_failed_resume_falls_to_load() {
    let unknown = Reaction::Fail(error(-32601, "Method not found"));
    let (rig, thread) = reopened(|ash| ash.on("session/resume", unknown));
    assert_eq!(thread.turn("ash", "Go on").texts(), ["Go on"]);
    assert_eq!(rig.received("ash", "session/load").len(), 1);
}

#[test]
fn a_leg_that_the_agent_lost_is_rebuilt_from_the_thread_which_says_so() {
    for failure in [
        error(-32002, "Resource not found"),
        error(-32601, "Method not found"),
        error(-32603, "Query closed before response received"),
    ] {
        let (_, thread) = reopened(|ash| {
            ash.on("session/resume", Reaction::Fail(failure.clone()));
            ash.on("session/load", Reaction::Fail(failure.clone()));
        });
        let turn = thread.chat("ash", "Go on", "On");
        assert_has(turn.handover(), &["Old question", "Old reply"]);
        assert_has(thread.view().all_notices(), &["rebuilt"]);
        assert_eq!(thread.turn("ash", "More").texts(), ["More"]);
    }
}

#[test]
fn an_agent_is_not_asked_for_a_restore_that_it_does_not_offer() {
    let (rig, thread) = reopened(|ash| ash.capabilities = json!({}));
    let turn = thread.turn("ash", "Go on");
    assert_has(turn.handover(), &["Old reply"]);
    assert_lacks(rig.process("ash", 1).lines(), &["session/load", "session/resume"]);
}

#[test]
fn being_logged_out_does_not_cost_the_leg() {
    let (rig, thread) = reopened(|_| {});
    let methods = ["session/resume", "session/load", "session/new"];
    rig.script("ash", |ash| methods.iter().for_each(|m| ash.on(m, Reaction::Fail(logged_out()))));
    assert_eq!(thread.prompt("Go on").error()["code"], -32000);
    rig.script("ash", |ash| methods.iter().for_each(|method| ash.mend(method)));
    assert_eq!(thread.turn("ash", "Go on").params["sessionId"], "leg-1");
}

#[test]
fn the_latest_options_are_applied_again_including_the_agents_own_changes() {
    for offers in [Offers::ConfigOptions, Offers::ModesAndModels] {
        let rig = Rig::binary(TWO_AGENTS);
        rig.script("ash", |ash| ash.offers = offers);
        let thread = rig.thread();
        thread.pick("ash.model", "large");
        let turn = thread.turn("ash", "Plan it");
        turn.change("mode", "plan");
        turn.crash();

        let after_crash = thread.chat("ash", "Go on", "On");
        let after_kill = thread.reopened().chat("ash", "Go on", "On");
        for turn in [after_crash, after_kill] {
            assert_eq!([turn.setting("mode"), turn.setting("model")], ["plan", "large"]);
        }
    }
}

#[test]
fn an_agent_that_announces_its_default_mode_on_a_restore_does_not_get_to_keep_it() {
    let rig = Rig::binary(TWO_AGENTS);
    rig.script("ash", |ash| {
        ash.offers = Offers::ModesAndModels;
        ash.on("session/resume", Reaction::Hold);
    });
    let thread = rig.thread();
    thread.pick("ash.mode", "plan");
    thread.turn("ash", "Plan it").crash();

    let prompt = thread.prompt("Go on");
    let resuming = rig.expect("ash", "session/resume");
    let announcement = json!({"sessionUpdate": "current_mode_update", "currentModeId": "default"});
    resuming.update(announcement.clone());
    resuming.proceed();
    resuming.update(announcement);
    assert_eq!(thread.reaches("ash", prompt).setting("mode"), "plan");
}

#[test]
fn a_prompt_is_refused_when_a_restrictive_mode_cannot_be_restored() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    thread.pick("ash.mode", "plan");
    thread.turn("ash", "Plan it").crash();
    let refusal = Reaction::Fail(error(-32603, "Cannot switch"));
    rig.script("ash", |ash| ash.on("session/set_config_option", refusal));
    assert_has(thread.prompt("Go on").error(), &["plan"]);
    assert_eq!(rig.received("ash", "session/prompt").len(), 1);
}

#[test]
fn a_leg_is_not_restored_while_its_agent_is_still_closing_it() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| ash.on("session/close", Reaction::Hold));
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    thread.request("session/close", json!({})).result();
    let closing = rig.expect("ash", "session/close");
    let prompt = thread.editor.load(&thread.id).prompt("Go on");
    rig.pass(seconds(1));
    assert!(closing.peer.received("session/resume").is_empty(), "the close would undo it");
    closing.proceed();
    thread.reaches("ash", prompt).finish("On");
}

#[test]
fn a_restore_that_failed_after_its_prompt_was_cancelled_does_not_fail_the_next() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| ash.on("session/resume", Reaction::Hold));
    let thread = rig.thread();
    thread.turn("ash", "Hello").crash();
    let abandoned = thread.prompt("Never mind");
    let resuming = rig.expect("ash", "session/resume");
    thread.cancel();
    abandoned.result();
    resuming.peer.exit(1);
    rig.script("ash", |ash| ash.mend("session/resume"));
    rig.pass(seconds(60));
    thread.chat("ash", "Go on", "On");
}
