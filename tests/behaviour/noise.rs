//! What an agent prints that is not a clean message.

use crate::support::*;

#[test]
fn banners_are_logged_and_a_response_behind_an_escape_code_is_saved() {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", |ash| ash.on("initialize", Reaction::Hold));
    let editor = rig.start();
    let greeting = editor.initialize(zed());
    let request = rig.expect("ash", "initialize");
    let (agent, id) = (&request.peer, &request.id);
    agent.write(format!("Migrating database...\n{{\"level\":\"info\",\"id\":{id}}}\n\x1b[1 q"));
    request.proceed();
    greeting.result();
    rig.script("ash", |ash| ash.mend("initialize"));
    editor.thread().chat("ash", "Hello", "Hi");
    editor.quit();

    assert_lacks(editor.lines(), &["Migrating", "level"]);
    assert_lacks(agent.lines(), &["\"error\""]);
    assert_has(rig.written(), &["Migrating database..."]);
}

#[test]
fn a_pretty_printed_message_is_read() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    turn.say("Hi");
    let response = json!({"jsonrpc": "2.0", "id": turn.id, "result": {"stopReason": "end_turn"}});
    turn.peer.write(format!("{response:#}\n"));
    assert_eq!(turn.prompt.stop_reason(), "end_turn");
}

#[test]
fn an_unclosed_brace_in_a_log_line_costs_no_message() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    turn.peer.write("{\n  loaded: [\n");
    turn.finish("Hi");
    assert_eq!(thread.view().text, "Hi");
}

#[test]
fn bytes_that_are_not_utf8_cost_only_themselves() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let params = json!({"sessionId": "leg-1", "update": chunk("caf# au lait")});
    let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
    let latin1 = format!("{line}\n").bytes().map(|b| if b == b'#' { 0xe9 } else { b }).collect();
    turn.peer.write([b"\xff\xfe\0\n".to_vec(), latin1].concat());
    turn.end();
    assert_eq!(thread.view().text, "caf\u{fffd} au lait");
}

#[test]
fn a_message_split_across_writes_is_joined() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let params = json!({"sessionId": "leg-1", "update": chunk("🦀é")});
    let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params});
    format!("{line}\n").bytes().for_each(|byte| turn.peer.write([byte]));
    turn.end();
    assert_eq!(thread.view().text, "🦀é");
}

#[test]
fn broken_json_inside_an_update_does_not_reach_the_editor() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let head = r#"{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"leg-1","update":{"sessionUpdate":"agent_message_chunk","content":"#;
    for tail in [r#"{"type":"text","text":"cut"#, r#"{"type":"text","text":oops}}}}"#, "{,}}}}"] {
        turn.peer.write(format!("{head}{tail}\n"));
    }
    turn.finish("Hi");
    assert_eq!(thread.view().text, "Hi");
}

#[test]
fn duplicate_and_unasked_responses_are_dropped() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.chat("ash", "Hello", "One");
    turn.stop("end_turn");
    turn.peer.send(json!({"id": 4242, "result": {}}));
    turn.peer.notify("session/update", json!({"sessionId": "nobody", "update": chunk("Stray")}));
    thread.chat("ash", "Again", "Two");
    assert_eq!(thread.view().text, "OneTwo");
}

#[test]
fn a_malformed_answer_to_a_prompt_becomes_a_valid_one() {
    let thread = Rig::binary(ONE_AGENT).thread();
    for answer in [
        json!({"error": "It broke"}),
        json!({"error": {"code": "E_BROKE"}}),
        json!({"result": null}),
        json!({"result": {"stopReason": "tool_use"}}),
    ] {
        let turn = thread.turn("ash", "Hello");
        turn.say("Hi");
        turn.peer.send(merged(json!({"id": turn.id}), answer.clone()));
        let failed = turn.prompt.response().get("error").is_some();
        assert_eq!(failed, answer.get("error").is_some(), "{answer}");
    }
}

#[test]
fn a_request_about_an_unknown_session_is_refused_not_ignored() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    turn.ask("fs/read_text_file", json!({"sessionId": "nobody", "path": "/a"})).error();
    turn.finish("Hi");
}
