//! Whether the user is logged in, as one answer for all agents.

use crate::support::*;

fn reporting(config: &str) -> Rig {
    let rig = Rig::memory(config);
    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.capabilities["auth"]["status"] = json!({}));
    }
    rig
}

fn signed_in() -> Value {
    json!({"state": "authenticated", "accounts": [{"label": "Pro plan", "active": true}]})
}

fn status(editor: &Editor) -> Value {
    editor.call("auth/status", json!({}))
}

#[test]
fn the_only_agents_status_passes_and_is_never_an_error_or_a_hang() {
    let rig = reporting(&format!("{ONE_AGENT}[limits]\nstartup_timeout = '10s'"));
    let editor = rig.editor();
    assert_eq!(editor.greeting["agentCapabilities"]["auth"]["status"], json!({}));
    for (reaction, expected) in [
        (Reaction::Answer(signed_in()), signed_in()),
        (Reaction::Fail(logged_out()), json!({"state": "unauthenticated"})),
        (Reaction::Fail(error(-32603, "Oops")), json!({"state": "unknown"})),
        (Reaction::Answer(Value::Null), json!({"state": "unknown"})),
        (Reaction::Hold, json!({"state": "unknown"})),
    ] {
        rig.script("ash", |ash| ash.on("auth/status", reaction));
        assert_eq!(status(&editor), expected);
    }
}

#[test]
fn an_agent_that_reports_no_status_is_not_asked() {
    let editor = Rig::memory(ONE_AGENT).editor();
    assert!(editor.greeting["agentCapabilities"]["auth"]["status"].is_null());
    assert_eq!(status(&editor)["state"], "unknown");
    assert!(editor.rig.received("ash", "auth/status").is_empty());
}

#[test]
fn several_agents_are_logged_out_only_if_all_are_and_none_is_started_to_ask() {
    let rig = reporting(TWO_AGENTS);
    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.on("auth/status", Reaction::Fail(logged_out())));
    }
    let thread = rig.thread();
    assert_eq!(status(&thread.editor)["state"], "unknown");
    assert!(rig.processes("birch").is_empty());

    thread.chat("birch", "/use birch Hello", "Hi");
    assert_eq!(status(&thread.editor)["state"], "unauthenticated");

    rig.script("birch", |birch| birch.on("auth/status", Reaction::Answer(signed_in())));
    let accounts = json!([{"label": "Birch: Pro plan", "active": true}]);
    assert_eq!(status(&thread.editor), json!({"state": "authenticated", "accounts": accounts}));
}

#[test]
fn one_agents_sign_out_does_not_overwrite_the_others_status() {
    let editor = reporting(TWO_AGENTS).editor();
    let ash = editor.thread().turn("ash", "Hello");
    let birch = editor.thread().turn("birch", "/use birch Hello");
    ash.peer.notify("auth/status_update", json!({"state": "authenticated"}));
    ash.finish("Hi");
    birch.peer.notify("auth/status_update", json!({"state": "unauthenticated"}));
    birch.finish("Hi");
    let updates = editor.received("auth/status_update");
    assert_eq!(updates, [json!({"state": "authenticated", "accounts": []})]);
}
