//! Sessions that an agent starts within a thread.

use crate::support::*;

/// Announces the agent's session `child`, and returns it as the editor knows it.
fn spawn_child(thread: &Thread, turn: &Turn) -> Thread {
    let before = thread.view().updates_of("subagent_update").len();
    turn.update(json!({
        "sessionUpdate": "subagent_update", "sessionId": "child", "title": "Explore",
        "capabilities": {"cancel": {}}, "state": {"state": "running"},
    }));
    let view = thread.wait_for(|view| view.updates_of("subagent_update").len() > before);
    thread.editor.thread_named(text_of(&view.updates_of("subagent_update")[before]["sessionId"]))
}

fn as_child(turn: &Turn, update: Value) {
    turn.peer.notify("session/update", json!({"sessionId": "child", "update": update}));
}

#[test]
fn a_childs_updates_and_requests_arrive_under_its_announced_id() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    as_child(&turn, chunk("Found it"));
    let read = turn.ask("fs/read_text_file", json!({"sessionId": "child", "path": "/a"}));
    let request = thread.editor.expect("fs/read_text_file");
    assert_eq!(request.params["sessionId"], child.id);
    request.reply(json!({"content": "A"}));
    read.result();
    turn.finish("Done");
    assert_eq!((child.view().text, thread.view().text), ("Found it".into(), "Done".into()));
    assert_eq!(thread.editor.list(), [thread.id]);
}

#[test]
fn ids_inside_messages_and_cards_are_mapped_too() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    turn.update(tool("t", json!({"content": [{"type": "session", "sessionId": "child"}]})));
    turn.update(json!({
        "sessionUpdate": "session_message", "messageId": "m", "content": [text("Go")],
        "senderSessionId": "leg-1", "recipientSessionId": "child",
    }));
    turn.finish("Done");
    let view = thread.view();
    assert_eq!(view.cards["t"]["content"][0]["sessionId"], child.id);
    let message = view.updates_of("session_message")[0];
    assert_eq!(message["senderSessionId"], thread.id);
    assert_eq!(message["recipientSessionId"], child.id);
}

#[test]
fn children_of_two_agents_stay_apart() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    let (left, right) = (editor.thread(), editor.thread());
    let first = spawn_child(&left, &left.turn("ash", "Explore"));
    let second = spawn_child(&right, &right.turn("birch", "/use birch Explore"));
    assert_ne!(first.id, second.id);
}

#[test]
fn cancelling_a_child_spares_its_parent_and_nothing_else_may_name_it() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    assert_eq!(child.prompt("Hello").error()["code"], -32602);
    child.cancel();
    assert_eq!(rig.expect("ash", "session/cancel").params["sessionId"], "child");
    rig.pass(seconds(30));
    turn.finish("Done");
}

#[test]
fn after_a_crash_a_childs_state_is_unknown_and_its_cards_are_left_alone() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    as_child(&turn, tool("t", json!({})));
    turn.crash();
    let view = thread.view();
    assert_eq!(view.updates_of("subagent_update").last().unwrap()["state"]["state"], "unknown");
    assert_eq!(child.view().open_cards().len(), 1);
}

#[test]
fn a_child_is_announced_again_on_load() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    as_child(&turn, chunk("Found it"));
    turn.finish("Done");
    let thread = thread.reopened();
    assert_eq!(thread.view().text, "Done");
    assert_eq!(thread.view().updates_of("subagent_update")[0]["sessionId"], child.id);
}
