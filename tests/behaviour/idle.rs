//! Idle legs and processes are released, and come back unnoticed.

use crate::support::*;

const AN_HOUR: Duration = Duration::from_hours(1);

#[test]
fn an_idle_leg_and_then_its_process_are_released_and_come_back_unnoticed() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    thread.pick("ash.mode", "plan");
    let agent = thread.chat("ash", "Hello", "Hi").peer.clone();
    rig.pass(Duration::from_mins(29));
    assert!(agent.received("session/close").is_empty());
    rig.pass(Duration::from_mins(2));
    assert_eq!(agent.received("session/close").len(), 1);
    rig.pass(Duration::from_mins(6));
    assert!(!agent.is_running());

    let turn = thread.chat("ash", "Again", "Hi");
    assert_eq!((turn.texts(), turn.setting("mode")), (vec!["Again"], &json!("plan")));
    assert_eq!(thread.view().all_notices(), "");
}

#[test]
fn a_leg_that_the_thread_has_left_is_released_while_the_thread_is_busy() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    let left = thread.chat("ash", "Hello", "Hi").peer.clone();
    for _ in 0..6 {
        thread.chat("birch", "/use birch Hello", "Hi");
        rig.pass(Duration::from_mins(10));
    }
    assert!(!left.is_running());
    assert_eq!(rig.processes("birch").len(), 1);
}

#[test]
fn a_hundred_threads_leave_no_process_whether_closed_or_not() {
    for close in [true, false] {
        let rig = Rig::memory(ONE_AGENT);
        let editor = rig.editor();
        for _ in 0..100 {
            let thread = editor.thread();
            thread.chat("ash", "Hello", "Hi");
            if close {
                thread.request("session/close", json!({})).result();
            }
        }
        rig.pass(if close { Duration::from_mins(6) } else { AN_HOUR });
        assert_eq!(rig.received("ash", "session/close").len(), 100);
        assert!(!rig.processes("ash").iter().any(Peer::is_running));
    }
}

#[test]
fn an_agent_that_cannot_close_sessions_is_stopped_all_the_same() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| ash.capabilities = json!({"loadSession": true}));
    let agent = rig.thread().chat("ash", "Hello", "Hi").peer.clone();
    rig.pass(AN_HOUR);
    assert!(!agent.is_running() && agent.received("session/close").is_empty());
}

#[test]
fn a_leg_that_could_not_be_restored_is_kept() {
    let rig = Rig::memory(ONE_AGENT);
    rig.script("ash", |ash| ash.capabilities = json!({"sessionCapabilities": {"close": {}}}));
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    rig.pass(AN_HOUR * 24);
    assert_eq!(thread.turn("ash", "Again").texts(), ["Again"]);
    assert_eq!(rig.received("ash", "session/new").len(), 1);
}

#[test]
fn work_that_outlasts_its_turn_is_never_idle() {
    let works: [fn(&Thread, &Turn); 4] = [
        |thread, turn| {
            turn.ask("terminal/create", json!({"command": "serve"}));
            thread.editor.expect("terminal/create").reply(json!({"terminalId": "term-1"}));
        },
        |_, turn| drop(turn.ask("_vendor/question", json!({}))),
        |_, turn| {
            let state = json!({"state": "running"});
            turn.update(
                json!({"sessionUpdate": "subagent_update", "sessionId": "c", "state": state}),
            );
        },
        |thread, turn| {
            for _ in 0..12 {
                turn.say(".");
                thread.editor.rig.pass(Duration::from_mins(10));
            }
        },
    ];
    for (index, work) in works.into_iter().enumerate() {
        let rig = Rig::memory(ONE_AGENT);
        let thread = rig.thread();
        let turn = thread.chat("ash", "Hello", "Hi");
        work(&thread, &turn);
        rig.pass(if index < 3 { AN_HOUR } else { seconds(1) });
        assert!(turn.peer.is_running(), "work {index}");
        assert!(turn.peer.received("session/close").is_empty(), "work {index}");
    }
}
