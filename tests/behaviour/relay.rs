//! What is not repaired is not changed, in either direction.

use crate::support::*;

const HUGE: &str = "123456789012345678901234567890";

#[test]
fn a_prompt_and_its_reply_pass_with_every_field() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let params = json!({
        "prompt": [
            {"type": "text", "text": "Look: \"é\" 🦀\n\u{2028}", "future": 1},
            {"type": "image", "mimeType": "image/png", "data": "aW1hZ2U="},
            {"type": "audio", "mimeType": "audio/wav", "data": "YXVkaW8="},
            {"type": "resource", "resource": {"uri": "file:///a.rs", "text": "fn a() {}"}},
            {"type": "resource_link", "uri": "file:///b.rs", "name": "b.rs"},
        ],
        "future": [1, 2],
        "_meta": {"traceparent": "00-1"},
    });
    let turn = thread.reaches("ash", thread.request("session/prompt", params.clone()));
    assert_eq!(turn.params, merged(params, json!({"sessionId": "leg-1"})));

    turn.say("Seen");
    let result =
        json!({"stopReason": "max_tokens", "usage": {"totalTokens": 5}, "_meta": {"a": 1}});
    turn.reply(result.clone());
    assert_eq!(turn.prompt.result(), result);
}

#[test]
fn updates_pass_unchanged_and_in_order_before_the_response() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let entries = json!([{"content": "Step", "priority": "high", "status": "pending"}]);
    let updates = [
        json!({"sessionUpdate": "agent_thought_chunk", "content": text("Hm")}),
        merged(chunk("Hi"), json!({"future": true, "_meta": {"vendor": {"x": [null]}}})),
        json!({"sessionUpdate": "plan", "entries": entries}),
        json!({"sessionUpdate": "usage_update", "used": 10, "size": 100}),
        json!({"sessionUpdate": "notice", "severity": "info", "title": "Heads up"}),
        json!({"sessionUpdate": "future_update", "x": 1}),
    ];
    updates.iter().for_each(|update| turn.update(update.clone()));
    turn.end();
    let mut seen = thread.view().updates;
    seen.retain(|update| updates.iter().any(|u| u["sessionUpdate"] == update["sessionUpdate"]));
    assert_eq!(seen, updates);
}

#[test]
fn a_response_never_overtakes_a_long_stream() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Count");
    let numbers: Vec<_> = (0..3000).map(|n| format!("{n} ")).collect();
    numbers.iter().for_each(|number| turn.say(number));
    turn.end();
    assert_eq!(thread.view().text, numbers.concat());
}

#[test]
fn an_update_after_the_turn_is_delivered_and_kept() {
    let thread = Rig::binary(ONE_AGENT).thread();
    thread.chat("ash", "Hello", "Head").say(" and tail");
    thread.wait_for(|view| view.text == "Head and tail");
    thread.editor.quit();
    assert_eq!(thread.editor.rig.editor().load(&thread.id).view().text, "Head and tail");
}

#[test]
fn huge_integers_keep_their_digits() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let meta = format!(r#""_meta":{{"n":{HUGE},"f":1.10}}"#);
    let params = format!(r#"{{"sessionId":"{}","prompt":[{}],{meta}}}"#, thread.id, text("Hi"));
    let line =
        format!(r#"{{"jsonrpc":"2.0","id":{HUGE},"method":"session/prompt","params":{params}}}"#);
    let turn = thread.reaches("ash", thread.editor.send_line(&line));
    assert_has(&turn.message.line, &[&meta]);

    let call = format!(r#""sessionUpdate":"tool_call","toolCallId":"t","rawInput":{{"n":{HUGE}}}"#);
    let params = format!(r#"{{"sessionId":"leg-1","update":{{{call}}},{meta}}}"#);
    turn.peer
        .send_line(&format!(r#"{{"jsonrpc":"2.0","method":"session/update","params":{params}}}"#));
    assert_has(thread.editor.wait_for_line("rawInput"), &[&format!(r#"{{"n":{HUGE}}}"#), &meta]);
    turn.end();
    assert_has(thread.editor.wait_for_line("stopReason"), &[&format!(r#""id":{HUGE}"#)]);
}

#[test]
fn every_kind_of_id_comes_back_as_it_went() {
    let thread = Rig::binary(ONE_AGENT).thread();
    for id in [json!(70), json!("70"), json!(-1), json!(""), json!("a\"b\\ü"), json!(u64::MAX)] {
        let params = json!({"sessionId": thread.id, "prompt": [text("Hello")]});
        let prompt = json!({"id": id, "method": "session/prompt", "params": params});
        let turn = thread.reaches("ash", thread.editor.send(prompt));

        let params = json!({"sessionId": "leg-1", "path": "/a"});
        let read =
            turn.peer.send(json!({"id": id, "method": "fs/read_text_file", "params": params}));
        thread.editor.expect("fs/read_text_file").reply(json!({"content": "A"}));
        assert_eq!(read.response()["id"], id);
        turn.finish("Hi");
        assert_eq!(turn.prompt.response()["id"], id);
    }
}

#[test]
fn a_message_is_understood_in_any_order_and_spacing() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let update = r#"{ "content": {"text": "\"sessionId\":\"leg-1\"", "type": "text"}, "sessionUpdate" : "agent_message_chunk" }"#;
    let params = format!(r#"{{ "update" : {update} , "sessionId" : "leg\u002d1" }}"#);
    turn.peer.write(format!(
        "{{ \"params\": {params}, \"method\": \"session\\/update\", \"jsonrpc\": \"2.0\" }}\r\n"
    ));
    turn.end();
    assert_eq!(thread.view().text, r#""sessionId":"leg-1""#);
}

#[test]
fn files_and_terminals_are_relayed_with_only_the_session_changed() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Work");
    let terminal = json!({"terminalId": "term-1"});
    for (method, params, result) in [
        ("fs/read_text_file", json!({"path": "/a", "line": 2}), json!({"content": "A"})),
        ("fs/write_text_file", json!({"path": "/a", "content": "B"}), Value::Null),
        ("terminal/create", json!({"command": "ls", "args": ["-l"]}), terminal.clone()),
        ("terminal/output", terminal.clone(), json!({"output": "a\n", "truncated": false})),
        ("terminal/kill", terminal.clone(), json!({})),
        ("terminal/wait_for_exit", terminal.clone(), json!({"exitCode": 0})),
        ("terminal/release", terminal.clone(), json!({})),
        ("_vendor/ask", json!({"q": 1}), json!({"a": 2})),
    ] {
        let asked = turn.ask(method, params.clone());
        let request = thread.editor.expect(method);
        assert_eq!(request.params, merged(params, json!({"sessionId": thread.id})));
        request.reply(result.clone());
        assert_eq!(asked.result(), result, "{method}");
    }
    turn.finish("Done");
    assert_eq!(thread.editor.received("fs/write_text_file").len(), 1);
}

#[test]
fn a_missing_file_is_reported_in_words_that_agents_recognize() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let read = thread.turn("ash", "Create").ask("fs/read_text_file", json!({"path": "/new"}));
    let missing = json!({"code": -32002, "message": "not_found", "data": {"uri": "/new"}});
    thread.editor.expect("fs/read_text_file").refuse(missing.clone());
    let error = read.error();
    assert_eq!((&error["code"], &error["data"]), (&missing["code"], &missing["data"]));
    assert_has(&error["message"], &["Resource not found"]);
}

#[test]
fn a_vendor_request_with_no_session_or_underscore_is_relayed() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let agent = thread.turn("ash", "Plan").peer.clone();
    let params = json!({"toolCallId": "t", "plan": "Step one"});

    let accepted = agent.request("cursor/create_plan", params.clone());
    let request = thread.editor.expect("cursor/create_plan");
    assert_eq!(request.params, params);
    request.reply(json!({"accepted": true}));
    assert_eq!(accepted.result(), json!({"accepted": true}));

    let refused = agent.request("cursor/create_plan", params);
    thread.editor.expect("cursor/create_plan").refuse(error(-32601, "Method not found"));
    assert_eq!(refused.error(), error(-32601, "Method not found"));

    agent.notify("qwen/notify", json!({"n": 1}));
    assert_eq!(thread.editor.expect("qwen/notify").params, json!({"n": 1}));
}

#[test]
fn an_editors_unknown_method_goes_to_the_threads_agent() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("birch", "/use birch Hello", "Hi");
    for method in ["_session/steering", "vendor/rewind"] {
        let asked = thread.request(method, json!({"to": 3}));
        let request = rig.expect("birch", method);
        assert_eq!(request.params, json!({"sessionId": "leg-1", "to": 3}));
        request.reply(json!({"done": true}));
        assert_eq!(asked.result(), json!({"done": true}));
    }
    thread.editor.notify("_vendor/focus", json!({"sessionId": thread.id}));
    assert_eq!(rig.expect("birch", "_vendor/focus").params["sessionId"], "leg-1");
}

#[test]
fn with_one_agent_an_unknown_method_needs_no_session() {
    let rig = Rig::binary(ONE_AGENT);
    let asked = rig.editor().request("authentication/status", json!({"x": 1}));
    rig.expect("ash", "authentication/status").reply(json!({"type": "api-key"}));
    assert_eq!(asked.result(), json!({"type": "api-key"}));
}

#[test]
fn an_agents_error_keeps_its_code_and_data_but_not_its_session_id() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let data = json!({"sessionId": "leg-1", "hint": [1]});
    let error = thread.turn("ash", "Hi").fail(json!({"code": 77, "message": "Odd", "data": data}));
    assert_eq!((&error["code"], &error["data"]["hint"]), (&json!(77), &json!([1])));
    assert_has(&error["message"], &["Odd"]);
    assert_eq!(error["data"]["sessionId"], thread.id);
}

#[test]
fn two_agents_with_the_same_ids_never_cross() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    let (left, right) = (editor.thread(), editor.thread());
    let turns = [left.turn("ash", "Left"), right.turn("birch", "/use birch Right")];
    let reads = turns.each_ref().map(|turn| turn.ask("fs/read_text_file", json!({"path": "/a"})));
    let requests = [(); 2].map(|()| editor.expect("fs/read_text_file"));
    assert_ne!(requests[0].id, requests[1].id);
    for request in requests.iter().rev() {
        request.reply(json!({"content": request.params["sessionId"]}));
    }
    for ((thread, turn), read) in [left, right].iter().zip(turns).zip(reads) {
        assert_eq!(read.result()["content"], thread.id);
        turn.finish(&thread.id);
        assert_eq!(thread.view().text, thread.id);
    }
}

#[test]
fn a_second_prompt_waits_its_turn() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let first = thread.turn("ash", "First");
    let waiting = thread.prompt("Second");
    rig.settle();
    assert_eq!(rig.received("ash", "session/prompt").len(), 1);
    first.finish("One");
    let second = thread.reaches("ash", waiting);
    assert_eq!(second.texts(), ["Second"]);
    second.finish("Two");
}

#[test]
fn an_elicitation_is_relayed_and_its_completion_matches() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    let mut ids = Vec::new();
    for agent in ["ash", "birch"] {
        let thread = editor.thread();
        let turn = thread.turn(agent, &format!("/use {agent} Connect"));
        let params = json!({
            "mode": "url", "message": "Open", "url": "https://example.invalid", "elicitationId": "e",
        });
        let asked = turn.ask("elicitation/create", params);
        let request = editor.expect("elicitation/create");
        assert_eq!(request.params["sessionId"], thread.id);
        request.reply(json!({"action": "accept"}));
        assert_eq!(asked.result(), json!({"action": "accept"}));
        turn.peer.notify("elicitation/complete", json!({"elicitationId": "e"}));
        let id = &request.params["elicitationId"];
        assert_eq!(editor.expect("elicitation/complete").params["elicitationId"], *id);
        ids.push(id.clone());
    }
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_permission_request_waits_for_the_user_however_long() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Edit");
    let asked = turn.ask("session/request_permission", permission(tool("t", json!({}))));
    let request = thread.editor.expect("session/request_permission");
    assert_eq!(request.params["options"], permission(Value::Null)["options"]);
    rig.pass(Duration::from_hours(48));
    assert!(!asked.is_answered() && !turn.prompt.is_answered());
    assert_eq!(thread.view().all_notices(), "", "the agent is not silent while it asks");
    request.reply(chosen("yes"));
    assert_eq!(asked.result(), chosen("yes"));
    turn.finish("Done");
}
