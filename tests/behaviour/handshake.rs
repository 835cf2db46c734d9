//! `initialize`, and requests that break the protocol.

use crate::support::*;

#[test]
fn any_offered_version_is_answered_with_1() {
    let rig = Rig::binary(ONE_AGENT);
    for params in [
        json!({"protocolVersion": 0, "clientCapabilities": {}}),
        json!({"protocolVersion": 65535, "clientCapabilities": {}}),
        json!({"protocolVersion": 2, "info": {"name": "e", "version": "1"}, "capabilities": {}}),
    ] {
        let editor = rig.start();
        assert_eq!(editor.call("initialize", params)["protocolVersion"], 1);
        editor.thread().chat("ash", "Hello", "Hi");
        editor.quit();
    }
    for params in rig.received("ash", "initialize") {
        assert_eq!(params["protocolVersion"], 1);
    }
}

#[test]
fn thread_management_is_advertised_for_an_agent_that_has_none() {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", |ash| ash.capabilities = json!({}));
    let offered = &rig.editor().greeting["agentCapabilities"];
    assert_eq!(offered["loadSession"], true);
    assert_eq!(offered["promptCapabilities"]["embeddedContext"], true);
    for capability in ["list", "resume", "close", "delete", "title"] {
        assert_eq!(offered["sessionCapabilities"][capability], json!({}), "{capability}");
    }
}

#[test]
fn what_is_not_built_is_not_advertised() {
    let rig = Rig::binary(TWO_AGENTS);
    rig.script("ash", |ash| {
        ash.capabilities["sessionCapabilities"]["fork"] = json!({});
        ash.capabilities["mcpCapabilities"]["acp"] = json!(true);
    });
    let offered = &rig.editor().greeting["agentCapabilities"];
    assert!(offered["sessionCapabilities"]["fork"].is_null());
    assert_ne!(offered["mcpCapabilities"]["acp"], true);
}

#[test]
fn agents_get_the_editors_real_capabilities_and_name() {
    let rig = Rig::binary(TWO_AGENTS);
    let editor = rig.start();
    let info = json!({"name": "zed", "version": "1.2.3"});
    let params = json!({"protocolVersion": 1, "clientCapabilities": zed(), "clientInfo": info});
    editor.call("initialize", params);
    editor.thread().chat("birch", "/use birch Hello", "Hi");
    for agent in ["ash", "birch"] {
        let params = &rig.received(agent, "initialize")[0];
        assert_eq!(params["clientCapabilities"], zed());
        assert_eq!(params["clientInfo"], info);
    }
}

#[test]
fn a_request_before_initialize_is_invalid() {
    let editor = Rig::binary(ONE_AGENT).start();
    assert_eq!(editor.open("session/new", json!({})).error()["code"], -32600);
    editor.initialized(zed()).thread().chat("ash", "Hello", "Hi");
}

#[test]
fn a_request_sent_right_behind_initialize_is_served() {
    let editor = Rig::binary(ONE_AGENT).start();
    editor.initialize(zed());
    editor.thread().chat("ash", "Hello", "Hi");
}

#[test]
fn malformed_parameters_are_refused_and_the_thread_goes_on() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let editor = &thread.editor;
    for request in [
        editor.request("session/new", json!({"mcpServers": []})),
        editor.open("session/new", json!({"cwd": "relative/folder"})),
        editor.open("session/new", json!({"cwd": 7})),
        editor.request("session/prompt", json!({"prompt": []})),
        editor.request("session/load", json!([])),
        thread.request("session/prompt", json!({})),
        thread.request("session/prompt", json!({"prompt": "not a list"})),
        thread.request("session/set_mode", json!({})),
        thread.request("session/set_config_option", json!({"configId": SELECTOR})),
    ] {
        assert_eq!(request.error()["code"], -32602, "request {}", request.id);
    }
    thread.chat("ash", "Hello", "Hi");
}

#[test]
fn an_unknown_thread_is_not_found_but_closes_and_deletes() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    for id in ["never-heard-of", "../config", ""] {
        for method in ["session/load", "session/resume"] {
            assert_eq!(editor.open(method, json!({"sessionId": id})).error()["code"], -32002);
        }
        let unknown = editor.thread_named(id);
        assert_eq!(unknown.prompt("Hello").error()["code"], -32002);
        unknown.request("session/close", json!({})).result();
        unknown.request("session/delete", json!({})).result();
    }
}

#[test]
fn stray_notifications_and_responses_get_no_reply() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let editor = &thread.editor;
    thread.cancel();
    editor.thread_named("unknown").cancel();
    editor.notify("$/cancel_request", json!({"requestId": 999}));
    editor.notify("_nobody/knows", json!({}));
    editor.send(json!({"id": 999, "result": {}}));
    thread.chat("ash", "Hello", "Hi");
    assert_lacks(editor.lines(), &["\"error\""]);
}

#[test]
fn a_request_with_no_owner_is_not_found() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    for agent in ["ash", "birch"] {
        let unknown = Reaction::Fail(error(-32601, "Method not found"));
        editor.rig.script(agent, |script| script.on("_nobody/knows", unknown));
    }
    for method in ["_nobody/knows", "proxy/initialize"] {
        assert_eq!(editor.request(method, json!({})).error()["code"], -32601, "{method}");
    }
}

#[test]
fn bad_lines_from_the_editor_get_one_error_each_and_end_nothing() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let editor = &thread.editor;
    editor.write("\n\r\n{\"jsonrpc\": \"2.0\", oops\n");
    editor.wait_for_line("-32700");
    editor.write("[{\"jsonrpc\":\"2.0\",\"id\":90,\"method\":\"session/list\",\"params\":{}}]\n");
    editor.wait_for_line("-32600");
    thread.chat("ash", "Hello", "Hi");
    assert_eq!(editor.lines().matches("\"error\"").count(), 2);
}

#[test]
fn the_end_of_input_ends_the_switchboard_and_its_agents() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    thread.editor.quit();
    turn.peer.wait_until_gone();
}

#[test]
fn a_request_with_no_id_and_a_cancel_with_one_reach_no_agent() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let turn = thread.chat("ash", "Hello", "Hi");
    let before = turn.peer.lines();
    for method in ["logout", "authenticate", "session/new"] {
        thread.editor.notify(method, json!({}));
    }
    for method in ["session/load", "session/set_model", "session/set_mode", "session/delete"] {
        thread.editor.notify(method, json!({"sessionId": thread.id}));
    }
    let cancel = thread.editor.request("$/cancel_request", json!({"requestId": 0}));
    assert_eq!(cancel.error()["code"], -32601);
    thread.editor.rig.settle();
    assert_eq!(turn.peer.lines(), before);
}

#[test]
fn an_unknown_session_method_needs_no_session_in_either_direction() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let agent = thread.chat("ash", "Hello", "Hi").request.peer;
    for (from, to) in [(&*thread.editor, &agent), (&agent, &*thread.editor)] {
        let request = from.request("session/future", json!({}));
        to.expect("session/future").reply(json!({"a": 1}));
        assert_eq!(request.result(), json!({"a": 1}));
    }
}
