//! An agent's failure costs the turn that was running and nothing more.

use crate::support::*;

#[test]
fn a_crash_fails_the_turn_with_its_cause_and_the_next_prompt_works() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    let turn = thread.turn("ash", "Interrupted");
    turn.update(tool("t", json!({})));
    turn.say(", last words");
    turn.peer.log("Out of memory");
    turn.peer.write(r#"{"jsonrpc":"2.0","method":"session/upd"#);
    let error = turn.crash();
    assert_has(&error, &["bridge", "status 3", "Out of memory"]);
    assert_eq!(error["_meta"]["switchboard"], json!({"agent": "ash", "class": "crash"}));
    let view = thread.view();
    assert_eq!(
        (view.text.as_str(), &view.cards["t"]["status"]),
        ("Hi, last words", &json!("failed"))
    );

    let next = thread.chat("ash", "Next", "Back");
    assert_eq!(next.params["sessionId"], "leg-1");
    assert_eq!(next.peer.received("session/prompt").len(), 1, "the lost prompt is not sent again");
}

#[test]
fn a_crash_withdraws_the_agents_requests_and_releases_its_terminals() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let (editor, turn) = (&thread.editor, thread.turn("ash", "Work"));
    let created = turn.ask("terminal/create", json!({"command": "make"}));
    editor.expect("terminal/create").reply(json!({"terminalId": "term-1"}));
    created.result();
    turn.ask("session/request_permission", permission(tool("t", json!({}))));
    let question = editor.expect("session/request_permission");
    let relayed = thread.request("_vendor/slow", json!({}));
    rig.expect("ash", "_vendor/slow");

    turn.crash();
    relayed.error();
    assert_eq!(editor.expect("$/cancel_request").params["requestId"], question.id);
    let release = editor.expect("terminal/release");
    assert_eq!(release.params, json!({"sessionId": thread.id, "terminalId": "term-1"}));
    release.reply(json!({}));

    // The new process counts its requests from 0 again, and must not get the old answer.
    let next = thread.turn("ash", "Next");
    let asked = ["a", "b"]
        .map(|id| next.ask("session/request_permission", permission(tool(id, json!({})))));
    let questions = [(); 2].map(|()| editor.expect("session/request_permission"));
    question.reply(chosen("yes"));
    questions.iter().for_each(|question| question.reply(chosen("no")));
    assert_eq!(asked.map(|asked| asked.result()), [chosen("no"), chosen("no")]);
}

#[test]
fn a_terminal_created_as_its_agent_dies_is_released() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Work");
    turn.ask("terminal/create", json!({"command": "make"}));
    let creating = thread.editor.expect("terminal/create");
    turn.crash();
    creating.reply(json!({"terminalId": "term-1"}));
    assert_eq!(thread.editor.expect("terminal/release").params["terminalId"], "term-1");
}

#[test]
fn a_crash_between_turns_goes_unnoticed() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi").peer.exit(1);
    rig.settle();
    assert_eq!(thread.chat("ash", "Again", "Hi").texts(), ["Again"]);
    assert_eq!(thread.view().all_notices(), "");
}

#[test]
fn an_adapter_whose_inner_process_died_counts_as_crashed() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Work");
    turn.update(tool("t", json!({})));
    let data = json!({"details": "Claude Code process exited with code 143"});
    let error = turn.fail(json!({"code": -32603, "message": "Internal error", "data": data}));
    assert_eq!(error["_meta"]["switchboard"]["class"], "crash");
    assert_eq!(thread.view().cards["t"]["status"], "failed");
    assert_has(thread.chat("ash", "Next", "Back").peer.lines(), &["session/resume"]);
}

#[test]
fn a_hundred_crashes_leave_no_open_card_and_disturb_no_other_agent() {
    let editor = Rig::binary(&format!("{TWO_AGENTS}[limits]\nrestart_backoff = '0s'")).editor();
    let (thread, bystander) = (editor.thread(), editor.thread());
    let long_turn = bystander.turn("birch", "/use birch Keep going");
    for n in 0..100 {
        let turn = thread.turn("ash", "Work");
        turn.update(tool("t", json!({})));
        long_turn.say(".");
        turn.crash();
        let view = thread.view();
        assert_eq!((view.cards.len(), view.open_cards().len()), (n + 1, 0));
        thread.chat("ash", "Still there?", "Yes");
    }
    long_turn.end();
    assert_eq!(bystander.view().text, ".".repeat(100));
}

#[test]
fn restarts_back_off_until_a_turn_succeeds() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let timed_turn = || {
        let before = rig.now();
        (thread.turn("ash", "Work"), rig.now() - before)
    };
    let crash_after_wait = || {
        let (turn, waited) = timed_turn();
        turn.crash();
        waited
    };
    let waits: Vec<_> = (0..12).map(|_| crash_after_wait()).collect();
    assert!(waits.is_sorted() && waits[1] < seconds(1), "{waits:?}");
    assert!((seconds(5)..=seconds(31)).contains(&waits[11]), "{waits:?}");

    timed_turn().0.finish("Healthy");
    crash_after_wait();
    assert_eq!(crash_after_wait(), waits[1]);
}

#[test]
fn a_silent_turn_gets_a_notice_and_is_not_killed() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    for _ in 0..3 {
        turn.say(".");
        rig.pass(seconds(80));
    }
    assert_eq!(thread.view().all_notices(), "");
    rig.pass(Duration::from_hours(5));
    assert_eq!(thread.view().notices.len(), 1);
    turn.finish("At last");
}

#[test]
fn an_empty_turn_gets_a_notice_once_in_a_row_and_is_not_retried() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let notices_after_empty = |words| {
        thread.turn("ash", words).end();
        thread.view().notices.len()
    };
    assert_eq!(notices_after_empty("/compact"), 0, "a slash command may be silent");
    assert_eq!([notices_after_empty("One"), notices_after_empty("Two")], [1, 1]);
    thread.chat("ash", "Three", "Words");
    assert_eq!(notices_after_empty("Four"), 2);
    assert_eq!(rig.received("ash", "session/prompt").len(), 5);
}
