//! Each side gets only what it can take, and the user hears what was left out.

use crate::support::*;

fn plain_agent(config: &str) -> Rig {
    let rig = Rig::binary(config);
    rig.script("ash", |ash| ash.capabilities = json!({}));
    rig
}

fn servers() -> Value {
    json!([
        {"name": "files", "command": "/bin/files", "args": [], "env": []},
        {"type": "http", "name": "tickets", "url": "http://mock.invalid/mcp", "headers": []},
        {"type": "sse", "name": "events", "url": "http://mock.invalid/sse", "headers": []},
    ])
}

#[test]
fn every_leg_gets_the_threads_parameters_with_unknown_fields() {
    let rig = Rig::binary(TWO_AGENTS);
    let params = json!({
        "cwd": rig.cwd(), "mcpServers": servers(), "additionalDirectories": [rig.folder("extra")],
        "future": {"x": 1}, "_meta": {"claudeCode": {"options": {}}},
    });
    let thread = rig.editor().thread_with(params.clone());
    thread.chat("ash", "Hello", "Hi");
    thread.chat("birch", "/use birch Hello", "Hi");
    assert_eq!(rig.received("ash", "session/new"), [params]);
    assert_eq!(rig.received("birch", "session/new"), rig.received("ash", "session/new"));
}

#[test]
fn servers_and_directories_an_agent_cannot_take_are_left_out_and_named() {
    let rig = plain_agent(TWO_AGENTS);
    let params = json!({"mcpServers": servers(), "additionalDirectories": [rig.folder("extra")]});
    let thread = rig.editor().thread_with(params);
    thread.chat("ash", "Hello", "Hi");
    let opened = &rig.received("ash", "session/new")[0];
    assert_eq!(each(&opened["mcpServers"], "name"), ["files"]);
    assert_eq!(items(&opened["additionalDirectories"]).count(), 0);
    assert_has(thread.view().all_notices(), &["tickets", "events", "director"]);
}

#[test]
fn the_config_can_say_what_an_agent_takes_without_advertising_it() {
    let rig = plain_agent("[agents.ash]\naccepts = ['mcp_http']");
    rig.editor().thread_with(json!({"mcpServers": servers()})).chat("ash", "Hello", "Hi");
    let opened = &rig.received("ash", "session/new")[0];
    assert_eq!(each(&opened["mcpServers"], "name"), ["files", "tickets"]);
}

#[test]
fn media_is_left_out_and_embedded_text_is_flattened_for_a_plain_agent() {
    let thread = plain_agent(TWO_AGENTS).thread();
    let prompt = thread.prompt_with(json!([
        text("Look"),
        {"type": "image", "mimeType": "image/png", "data": "aW1hZ2U="},
        {"type": "audio", "mimeType": "audio/wav", "data": "YXVkaW8="},
        {"type": "resource", "resource": {"uri": "file:///a.rs", "text": "fn a() {}"}},
        {"type": "resource_link", "uri": "file:///b.rs", "name": "b.rs"},
    ]));
    let turn = thread.reaches("ash", prompt);
    let mut types = each(&turn.params["prompt"], "type");
    types.dedup();
    assert_eq!(types, ["text", "resource_link"]);
    assert_has(turn.texts().concat(), &["Look", "a.rs", "fn a() {}"]);
    turn.finish("Seen");
    assert_has(thread.view().all_notices(), &["image", "audio"]);
}

/// The rig fails a test whenever the editor gets what it did not advertise.
#[test]
fn a_plain_editor_gets_no_optional_updates_live_or_replayed() {
    let rig = Rig::binary(ONE_AGENT);
    let talk = |thread: &Thread| {
        let turn = thread.turn("ash", "Hello");
        let plan = json!({"type": "items", "planId": "p", "entries": []});
        for update in [
            json!({"sessionUpdate": "notice", "severity": "info", "title": "Heads up"}),
            json!({"sessionUpdate": "compaction_update", "compactionId": "c", "status": "completed"}),
            json!({"sessionUpdate": "plan_update", "plan": plan}),
            json!({"sessionUpdate": "subagent_update", "sessionId": "child"}),
        ] {
            turn.update(update);
        }
        turn.finish("Hi");
    };
    let thread = rig.thread();
    talk(&thread);
    thread.editor.quit();

    let plain = rig.start().initialized(json!({})).load(&thread.id);
    talk(&plain);
    assert_eq!(plain.view().text, "HiHi");
}

#[test]
fn a_request_the_editor_did_not_advertise_is_refused_for_it() {
    let thread = Rig::binary(ONE_AGENT).start().initialized(json!({})).thread();
    let turn = thread.turn("ash", "Hello");
    for method in ["fs/read_text_file", "fs/write_text_file", "terminal/create"] {
        let params = json!({"path": "/a", "content": "A", "command": "ls"});
        assert_eq!(turn.ask(method, params).error()["code"], -32601, "{method}");
    }
    turn.finish("Hi");
}

#[test]
fn a_boolean_option_is_shown_only_to_an_editor_that_knows_them() {
    let rig = Rig::binary(ONE_AGENT);
    let fast = json!({"id": "fast", "name": "Fast", "type": "boolean", "currentValue": false});
    rig.script("ash", |ash| ash.options.push(fast));

    let thread = rig.thread();
    thread.offering("fast");
    let on = json!({"configId": "fast", "type": "boolean", "value": true});
    thread.request("session/set_config_option", on).result();
    assert_eq!(thread.chat("ash", "Hello", "Hi").setting("fast"), true);
    thread.editor.quit();

    let plain = rig.start().initialized(json!({}));
    plain.load(&thread.id).chat("ash", "Hello", "Hi");
    plain.thread().chat("ash", "Hello", "Hi");
    assert_lacks(plain.lines(), &["\"boolean\""]);
}

#[test]
fn an_elicitation_reaches_the_editor_only_in_a_mode_that_it_advertised() {
    for (modes, refused) in
        [(json!({}), "form"), (json!({"url": {}}), "form"), (json!({"form": {}}), "url")]
    {
        let editor = Rig::memory(ONE_AGENT).start().initialized(json!({"elicitation": modes}));
        let turn = editor.thread().turn("ash", "Hello");
        let asked = turn.ask("elicitation/create", json!({"mode": refused, "message": "Well?"}));
        assert_eq!(asked.error()["code"], -32602, "{refused} for {modes}");

        turn.ask("elicitation/create", json!({"mode": "_future", "message": "Well?"}));
        assert_eq!(editor.expect("elicitation/create").params["mode"], "_future");
    }
}

#[test]
fn an_agents_notice_keeps_its_file_names_as_a_row() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.start().initialized(json!({})).thread();
    let turn = thread.turn("ash", "Hello");
    turn.update(
        json!({"sessionUpdate": "notice", "severity": "info", "title": "Skipped __init__.py"}),
    );
    turn.finish("Done");
    assert_has(thread.view().all_notices(), &["Skipped `__init__.py`"]);
}
