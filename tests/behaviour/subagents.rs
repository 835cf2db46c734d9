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

#[test]
fn a_childs_history_is_not_replayed_to_an_editor_that_knows_no_children() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    as_child(&turn, chunk("Found it"));
    turn.finish("Done");
    thread.editor.quit();
    let plain = rig.start().initialized(json!({})).load(&thread.id);
    assert_eq!(plain.view().text, "Done");
    assert_lacks(plain.editor.lines(), &[&child.id]);
}

#[test]
fn a_live_childs_state_follows_the_response_that_reopens_its_thread() {
    for method in ["session/load", "session/resume"] {
        let rig = Rig::memory(ONE_AGENT);
        let thread = rig.thread();
        let turn = thread.turn("ash", "Explore");
        let child = spawn_child(&thread, &turn);
        turn.update(
            json!({"sessionUpdate": "subagent_update", "sessionId": "child", "title": "Dig"}),
        );
        turn.finish("Started");

        thread.editor.open(method, json!({"sessionId": thread.id})).result();
        let before = thread.view().updates.len();
        rig.settle();
        let current = json!({
            "sessionUpdate": "subagent_update", "sessionId": child.id, "title": "Dig",
            "capabilities": {"cancel": {}}, "state": {"state": "running"},
        });
        assert!(thread.view().updates[before..].contains(&current), "{method}");
    }
}

#[test]
fn the_state_in_an_agents_replay_is_not_taken_for_a_childs_present() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| {
        ash.capabilities["sessionCapabilities"] = json!({});
        ash.on("session/load", Reaction::Hold);
    });
    let thread = rig.thread();
    thread.chat("ash", "Explore", "Done");
    let thread = thread.reopened();
    let prompt = thread.prompt("Go on");
    let loading = rig.expect("ash", "session/load");
    let running = |id| json!({"sessionUpdate": "subagent_update", "sessionId": id, "state": {"state": "running"}});
    for id in ["then", "now"] {
        loading.update(merged(running(id), json!({"title": id, "capabilities": {"cancel": {}}})));
    }
    loading.proceed();
    loading.update(running("now"));
    thread.reaches("ash", prompt).finish("On");

    let view = thread.view();
    let [then, now] = view.updates_of("subagent_update")[..] else { panic!("{:?}", view.updates) };
    assert!(then["state"].is_null() && then["capabilities"].is_null(), "{then}");
    assert_eq!((&now["title"], &now["state"]["state"]), (&json!("now"), &json!("running")));
}

#[test]
fn a_childs_relative_paths_start_in_its_own_folder() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Explore");
    let child = spawn_child(&thread, &turn);
    let worktree = rig.folder("worktree");
    turn.update(json!({"sessionUpdate": "subagent_update", "sessionId": "child", "cwd": worktree}));
    as_child(&turn, tool("t", json!({"kind": "read", "locations": [{"path": "a.rs"}]})));
    turn.finish("Done");
    assert_eq!(child.view().cards["t"]["locations"][0]["path"], json!(worktree.join("a.rs")));
}

#[test]
fn a_lost_child_can_no_longer_be_cancelled() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    spawn_child(&thread, &turn);
    turn.crash();
    let view = thread.view();
    assert_eq!(view.updates_of("subagent_update").last().unwrap()["capabilities"], json!({}));
}

#[test]
fn stopping_the_parent_leaves_a_childs_questions_to_the_user() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Explore");
    spawn_child(&thread, &turn);
    let ask = |id| {
        let params = merged(permission(tool(id, json!({}))), json!({"sessionId": "child"}));
        (
            turn.ask("session/request_permission", params),
            thread.editor.expect("session/request_permission"),
        )
    };
    let before = ask("a");
    thread.cancel();
    turn.peer.expect("session/cancel");
    let during = ask("b");
    turn.stop("cancelled");
    turn.prompt.result();
    for (asked, request) in [before, during] {
        request.reply(chosen("yes"));
        assert_eq!(asked.result(), chosen("yes"));
    }
}
