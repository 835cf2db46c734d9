//! Stop always works.

use crate::support::*;

#[test]
fn a_cancel_is_forwarded_and_the_last_updates_precede_the_end() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    turn.update(tool("t", json!({})));
    thread.cancel();
    assert_eq!(rig.expect("ash", "session/cancel").params["sessionId"], "leg-1");
    turn.say("Stopping");
    turn.stop("cancelled");
    assert_eq!(turn.prompt.stop_reason(), "cancelled");
    let view = thread.view();
    assert_eq!((view.text.as_str(), &view.cards["t"]["status"]), ("Stopping", &json!("failed")));
    assert_eq!(view.all_notices(), "");
}

#[test]
fn a_cancelled_turn_ends_as_cancelled_whatever_the_agent_does() {
    let rig =
        Rig::binary("[agents.ash]\n[agents.birch]\n[modes.m]\nagent='ash'\nfallback=['birch']");
    let thread = rig.thread();
    let endings: [fn(&Turn); 4] = [
        |turn| turn.stop("end_turn"),
        |turn| turn.refuse(error(-32603, "AbortError")),
        |turn| turn.refuse(out_of_quota()),
        |turn| turn.peer.exit(1),
    ];
    for (index, ending) in endings.into_iter().enumerate() {
        let turn = thread.turn("ash", "Work");
        thread.cancel();
        rig.expect("ash", "session/cancel");
        ending(&turn);
        assert_eq!(turn.prompt.stop_reason(), "cancelled", "ending {index}");
    }
    assert!(rig.processes("birch").is_empty(), "a cancel never fails over");
}

#[test]
fn an_agent_that_ignores_a_cancel_is_cut_off_after_the_grace_period() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    let asked = turn.ask("session/request_permission", permission(tool("t", json!({}))));
    thread.editor.expect("session/request_permission");
    thread.cancel();
    for _ in 0..4 {
        turn.say("On and on. ");
        rig.pass(seconds(1));
        assert!(!turn.prompt.is_answered());
    }
    rig.pass(seconds(2));
    assert!(turn.prompt.is_answered());
    assert_eq!(turn.prompt.stop_reason(), "cancelled");
    assert_eq!(thread.view().cards["t"]["status"], "failed");
    assert!(asked.is_answered() || !turn.peer.is_running());

    // It may still be editing, and nobody else needs it.
    turn.peer.wait_until_gone();
    thread.chat("ash", "Again", "Fine");
}

#[test]
fn a_deaf_agent_that_others_share_is_kept_and_its_late_reply_is_discarded() {
    let rig = Rig::memory(ONE_AGENT);
    let editor = rig.editor();
    let (stuck, other) = (editor.thread(), editor.thread());
    let (deaf, healthy) = (stuck.turn("ash", "Work"), other.turn("ash", "Work"));
    stuck.cancel();
    assert_eq!(deaf.prompt.stop_reason(), "cancelled");
    assert_eq!(stuck.view().notices.len(), 1, "the user is warned that it may still be at work");

    deaf.say("Too late");
    deaf.stop("end_turn");
    healthy.finish("Fine");
    stuck.chat("ash", "Again", "Back");
    assert_eq!(stuck.view().text, "Back");
}

#[test]
fn a_prompt_that_waits_for_its_agent_is_cancelled_and_never_sent() {
    let rig = Rig::memory(TWO_AGENTS);
    rig.script("birch", |birch| birch.on("initialize", Reaction::Hold));
    let thread = rig.thread();
    let prompt = thread.prompt("/use birch Never mind");
    let starting = rig.expect("birch", "initialize");
    thread.cancel();
    assert_eq!(prompt.stop_reason(), "cancelled");
    starting.proceed();
    rig.pass(seconds(5));
    assert!(rig.received("birch", "session/prompt").is_empty());
    thread.chat("birch", "Now", "Here");
}

#[test]
fn a_cancel_covers_the_prompts_that_wait_their_turn() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "First");
    let waiting = thread.prompt("Second");
    thread.cancel();
    let after = thread.prompt("Third");
    rig.expect("ash", "session/cancel");
    turn.stop("cancelled");
    assert_eq!(waiting.stop_reason(), "cancelled");
    let third = thread.reaches("ash", after);
    assert_eq!(third.texts().last(), Some(&"Third"));
    third.finish("Three");
}

#[test]
fn a_cancel_goes_to_the_agent_that_runs_the_turn_not_the_chosen_one() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    thread.choose("birch");
    thread.cancel();
    rig.expect("ash", "session/cancel");
    turn.stop("cancelled");
    thread.chat("birch", "Next", "Hi");
    assert!(rig.received("birch", "session/cancel").is_empty());
}

#[test]
fn cancelling_a_prompt_by_its_request_id_gives_one_reply() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    thread.editor.notify("$/cancel_request", json!({"requestId": turn.prompt.id}));
    rig.settle();
    assert_has(turn.peer.lines(), &["cancel"]);
    turn.refuse(error(-32800, "Request cancelled"));
    let response = turn.prompt.response();
    assert!(response["result"]["stopReason"] == "cancelled" || response["error"]["code"] == -32800);
    thread.chat("ash", "Again", "Fine");
}

#[test]
fn request_ids_in_cancellations_are_translated_both_ways() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let (editor, turn) = (&thread.editor, thread.turn("ash", "Work"));
    let slow = |id, session| json!({"id": id, "method": "_slow", "params": {"sessionId": session}});
    for (from, to, message) in [
        (&**editor, &turn.peer, slow("mine", thread.id.as_str())),
        (&turn.peer, &**editor, slow("yours", "leg-1")),
    ] {
        let asked = from.send(message);
        let request = to.expect("_slow");
        from.notify("$/cancel_request", json!({"requestId": "unknown"}));
        from.notify("$/cancel_request", json!({"requestId": asked.id}));
        assert_eq!(to.expect("$/cancel_request").params["requestId"], request.id);
        request.refuse(error(-32800, "Request cancelled"));
        assert_eq!(asked.error()["code"], -32800);
    }
}

#[test]
fn closing_a_thread_cancels_its_turn_and_closes_its_leg() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    let closing = thread.request("session/close", json!({}));
    rig.expect("ash", "session/cancel");
    turn.stop("cancelled");
    closing.result();
    assert!(turn.prompt.is_answered());
    assert_eq!(turn.prompt.stop_reason(), "cancelled");
    rig.settle();
    assert_eq!(rig.received("ash", "session/close"), [json!({"sessionId": "leg-1"})]);
}

#[test]
fn a_cancel_sent_as_a_request_is_answered_and_reaches_the_agent_as_a_notification() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    assert_eq!(thread.request("session/cancel", json!({})).result(), json!({}));
    assert!(turn.peer.expect("session/cancel").id.is_null());
    turn.stop("end_turn");
    assert_eq!(turn.prompt.stop_reason(), "cancelled");
}

#[test]
fn stop_between_turns_reaches_an_agent_that_is_no_longer_selected() {
    let thread = Rig::memory(TWO_AGENTS).thread();
    let turn = thread.chat("ash", "Hello", "Hi");
    thread.choose("birch");
    thread.cancel();
    assert_eq!(turn.peer.expect("session/cancel").params["sessionId"], "leg-1");
}

#[test]
fn stop_closes_the_session_of_an_agent_that_would_leave_its_command_running() {
    for (agent, closes) in [("codex", 1), ("claude", 0)] {
        let rig = Rig::memory(&format!("[agents.{agent}]"));
        let thread = rig.thread();
        let turn = thread.turn(agent, "Work");
        turn.update(tool("t", json!({"kind": "execute", "rawInput": {"command": "make"}})));
        thread.cancel();
        rig.expect(agent, "session/cancel");
        turn.stop("cancelled");
        assert_eq!(turn.prompt.stop_reason(), "cancelled");
        rig.settle();
        assert_eq!(rig.received(agent, "session/close").len(), closes);

        let next = thread.chat(agent, "Again", "Fine");
        assert_eq!(rig.received(agent, "session/resume").len(), closes);
        assert_eq!((text_of(&next.params["sessionId"]), next.texts()), ("leg-1", vec!["Again"]));
    }
}
