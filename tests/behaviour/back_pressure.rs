//! Every queue is bounded, and one stuck peer delays no other.

use crate::support::*;

const SMALL_QUEUES: &str = "[agents.ash]\n[agents.birch]\n[limits]\nqueue_size = '64KiB'";

#[test]
fn a_stalled_editor_slows_the_agent_and_loses_nothing() {
    let rig = Rig::memory(SMALL_QUEUES);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Flood");
    thread.editor.set_reading(false);
    let kilobytes: Vec<_> = (0..3000).map(|n| format!("{n:1000}")).collect();
    kilobytes.iter().for_each(|kilobyte| turn.say(kilobyte));
    rig.pass(seconds(600));
    let taken = turn.peer.messages_taken();
    assert!(taken < 1000, "{taken} kB are held in memory");

    thread.editor.set_reading(true);
    turn.end();
    assert!(thread.view().text == kilobytes.concat());
    assert_eq!(thread.view().all_notices(), "", "an agent that is held back is not silent");
}

#[test]
fn a_stalled_editor_can_still_cancel() {
    let rig = Rig::memory(SMALL_QUEUES);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Flood");
    thread.editor.set_reading(false);
    (0..1000).for_each(|n| turn.say(&format!("{n:1000}")));
    rig.settle();
    thread.editor.request("session/list", json!({}));
    thread.cancel();
    rig.settle();
    assert_eq!(rig.received("ash", "session/cancel").len(), 1);
    turn.stop("cancelled");
    thread.editor.set_reading(true);
    assert_eq!(turn.prompt.stop_reason(), "cancelled");
}

#[test]
fn a_stuck_agent_fails_new_requests_keeps_room_for_the_rest_and_delays_nobody() {
    let rig = Rig::memory(SMALL_QUEUES);
    let editor = rig.editor();
    let (stuck, other) = (editor.thread(), editor.thread());
    let turn = stuck.turn("ash", "Work");
    let read = turn.ask("fs/read_text_file", json!({"path": "/a"}));
    let reading = editor.expect("fs/read_text_file");
    turn.peer.set_reading(false);

    let ballast = json!({"ballast": "x".repeat(10_000)});
    let requests: Vec<_> =
        (0..100).map(|_| stuck.request("_vendor/big", ballast.clone())).collect();
    assert!(requests[99].error()["message"].is_string());
    assert!(!requests[0].is_answered());
    other.chat("birch", "/use birch Hello", "Hi");

    reading.reply(json!({"content": "A"}));
    stuck.cancel();
    rig.settle();
    turn.peer.set_reading(true);
    read.result();
    rig.expect("ash", "session/cancel");
}

#[test]
fn a_message_larger_than_the_queue_passes_both_ways() {
    let thread = Rig::memory(SMALL_QUEUES).thread();
    let large = "x".repeat(1 << 20);
    assert!(thread.chat("ash", &large, &large).texts() == [&large]);
    assert!(thread.view().text == large);
}

#[test]
fn a_history_larger_than_the_queue_is_replayed_whole_to_a_slow_editor() {
    let rig = Rig::memory(SMALL_QUEUES);
    let thread = rig.thread();
    (0..100).for_each(|n| drop(thread.chat("ash", "More", &format!("{n:10000}"))));
    thread.editor.kill();
    let editor = rig.editor();
    editor.set_reading(false);
    let load = editor.open("session/load", json!({"sessionId": thread.id}));
    rig.pass(seconds(10));
    editor.set_reading(true);
    load.result();
    assert!(editor.thread_named(&thread.id).view().text == thread.view().text);
}

#[test]
fn the_end_of_input_ends_a_switchboard_whose_peers_do_not_read() {
    let rig = Rig::memory(SMALL_QUEUES);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Flood");
    thread.editor.set_reading(false);
    turn.peer.set_reading(false);
    (0..1000).for_each(|n| turn.say(&format!("{n:1000}")));
    thread.request("_vendor/big", json!({"ballast": "x".repeat(1 << 20)}));
    thread.editor.exit(0);
    rig.pass(seconds(5));
    assert!(!turn.peer.is_running());
}

fn ballast() -> Value {
    json!({"_meta": {"ballast": "x".repeat(40_000)}})
}

#[test]
fn choices_that_wait_for_an_agent_are_bounded_in_bytes() {
    let rig = Rig::memory(SMALL_QUEUES);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    rig.script("ash", |ash| ash.on("session/set_config_option", Reaction::Hold));
    let params = merged(ballast(), json!({"configId": "ash.model", "value": "large"}));
    let set = || thread.request("session/set_config_option", params.clone());
    let waiting = [set(), set()];
    assert_has(set().error(), &["queue_size"]);
    thread.choose("birch");
    thread.choose("ash");

    rig.expect("ash", "session/set_config_option").proceed();
    waiting.iter().for_each(|request| drop(request.result()));
    set().result();
}

#[test]
fn new_threads_that_wait_for_an_agent_are_bounded_in_bytes() {
    let rig = Rig::memory("[agents.ash]\n[limits]\nqueue_size = '64KiB'");
    rig.script("ash", |ash| ash.on("session/new", Reaction::Hold));
    let editor = rig.editor();
    let open = || editor.open("session/new", ballast());
    let waiting = [open(), open()];
    assert_has(open().error(), &["queue_size"]);
    editor.list();

    waiting.iter().for_each(|_| rig.expect("ash", "session/new").proceed());
    waiting.iter().for_each(|request| drop(request.result()));
    open().result();
}
