//! The editor's system prompt reaches the agents that take it, and is never dropped silently.

use crate::support::*;

fn ash_appends(config: &str) -> Rig {
    let rig = Rig::memory(config);
    rig.script("ash", |ash| ash.capabilities["sessionCapabilities"]["systemPrompt"] = json!({}));
    rig
}

fn instructed(mode: &str, content: Value) -> Value {
    json!({"systemPrompt": {"mode": mode, "content": content}})
}

fn be_brief() -> Value {
    instructed("append", json!([text("Be brief.")]))
}

#[test]
fn it_is_offered_as_the_only_agent_offers_it_and_outlives_a_crash() {
    let rig = ash_appends(ONE_AGENT);
    let editor = rig.editor();
    let offered = &editor.greeting["agentCapabilities"]["sessionCapabilities"];
    assert_eq!(offered["systemPrompt"], json!({}));
    let thread = editor.thread_with(be_brief());
    thread.chat("ash", "Hello", "Hi");
    thread.turn("ash", "More").crash();
    thread.chat("ash", "Again", "Back");
    for method in ["session/new", "session/resume"] {
        assert_eq!(rig.received("ash", method)[0]["systemPrompt"], be_brief()["systemPrompt"]);
    }
}

#[test]
fn one_that_cannot_be_applied_opens_no_thread() {
    let link = json!({"type": "resource_link", "uri": "file:///a", "name": "a"});
    for config in [ONE_AGENT, "[agents.ash]\n[modes.plan]\nagent = 'ash'"] {
        let editor = ash_appends(config).editor();
        let earlier = json!({"sessionId": editor.thread().id});
        for prompt in [
            instructed("override", json!([text("Be brief.")])),
            instructed("_unknown", json!([text("Be brief.")])),
            instructed("append", json!([link])),
            instructed("append", json!([])),
        ] {
            assert_eq!(editor.open("session/new", prompt.clone()).error()["code"], -32602);
            for method in ["session/load", "session/resume"] {
                let reopened = editor.open(method, merged(earlier.clone(), prompt.clone()));
                assert_eq!(reopened.error()["code"], -32602, "{method} with {prompt}");
            }
        }
    }
}

#[test]
fn the_agents_refusal_is_the_answer_though_the_thread_could_open_from_the_cache() {
    let rig = ash_appends(ONE_AGENT);
    let editor = rig.editor();
    editor.thread();
    rig.script("ash", |ash| ash.on("session/new", Reaction::Fail(error(-32602, "Too long"))));
    assert_has(editor.open("session/new", be_brief()).error(), &["Too long"]);
}

#[test]
fn with_several_agents_it_is_not_offered_and_the_user_hears_who_did_not_get_it() {
    let rig = ash_appends(TWO_AGENTS);
    let editor = rig.editor();
    assert!(editor.greeting["agentCapabilities"]["sessionCapabilities"]["systemPrompt"].is_null());
    let thread = editor.thread_with(be_brief());
    thread.chat("ash", "Hello", "Hi");
    assert_has(&rig.received("ash", "session/new")[0], &["Be brief."]);
    assert_eq!(thread.view().all_notices(), "");

    thread.chat("birch", "/use birch Hello", "Hi");
    assert_lacks(&rig.received("birch", "session/new")[0], &["systemPrompt"]);
    assert_has(thread.view().all_notices(), &["Birch does not take it: the system prompt"]);
}
