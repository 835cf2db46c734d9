//! Limits lie above real use, and past one the refusal is clear and leaves nothing pending.

use crate::support::*;

fn limited(limit: &str) -> Rig {
    Rig::binary(&format!("{ONE_AGENT}[limits]\n{limit}"))
}

fn too_large() -> String {
    "x".repeat(300_000)
}

#[test]
fn a_30_mb_result_passes_by_default() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Read it");
    let fields = json!({"status": "completed", "content": output("Long"), "rawOutput": "x".repeat(30 << 20)});
    turn.update(tool("t", fields));
    turn.end();
    assert_eq!(thread.look(|view| text_of(&view.cards["t"]["rawOutput"]).len()), 30 << 20);
}

#[test]
fn an_oversized_prompt_is_refused_under_its_own_id() {
    let thread = limited("message_size = '64KiB'").thread();
    assert_has(thread.prompt(&too_large()).error(), &["message_size"]);
    thread.chat("ash", "Hello", "Hi");
}

#[test]
fn an_oversized_request_is_answered_though_its_id_comes_last() {
    let thread = limited("message_size = '64KiB'").thread();
    let params = json!({"sessionId": thread.id, "prompt": [text(&too_large())]});
    thread.editor.send(json!({"method": "session/prompt", "params": params, "id": "last"})).error();
}

#[test]
fn an_oversized_update_is_skipped_and_the_user_is_told() {
    let thread = limited("message_size = '64KiB'").thread();
    let turn = thread.turn("ash", "Hello");
    turn.say(&too_large());
    turn.finish("Hi");
    assert_eq!(thread.view().text, "Hi");
    assert_has(thread.view().all_notices(), &["message_size"]);
}

#[test]
fn oversized_requests_and_responses_leave_nothing_pending() {
    let thread = limited("message_size = '64KiB'").thread();
    let turn = thread.turn("ash", "Hello");
    turn.ask("fs/write_text_file", json!({"path": "/a", "content": too_large()})).error();
    let read = turn.ask("fs/read_text_file", json!({"path": "/a"}));
    thread.editor.expect("fs/read_text_file").reply(json!({"content": too_large()}));
    read.error();
    turn.reply(json!({"stopReason": "end_turn", "_meta": {"ballast": too_large()}}));
    turn.prompt.error();
    thread.chat("ash", "Again", "Hi");
}

#[test]
fn endless_bytes_are_skipped_up_to_the_next_line() {
    let thread = limited("message_size = '64KiB'").thread();
    let turn = thread.turn("ash", "Hello");
    turn.peer.write(too_large().repeat(10) + "\n");
    thread.editor.write(too_large().repeat(10) + "\n");
    turn.finish("Hi");
    thread.chat("ash", "Again", "Hi");
}

#[test]
fn absurd_nesting_ends_nothing() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    let unclosed =
        format!("{{\"jsonrpc\":\"2.0\",\"method\":\"x\",\"params\":{}\n", "[".repeat(1 << 20));
    turn.peer.write(unclosed.clone());
    thread.editor.write(unclosed);
    turn.finish("Hi");
    thread.chat("ash", "Again", "Hi");
}

#[test]
fn one_thread_too_many_is_refused_until_another_closes() {
    let editor = limited("open_threads = 2").editor();
    let threads = [editor.thread(), editor.thread()];
    assert_has(editor.open("session/new", json!({})).error(), &["open_threads"]);
    threads[0].request("session/close", json!({})).result();
    editor.thread().chat("ash", "Hello", "Hi");
}

#[test]
fn one_pending_request_too_many_is_refused_each_way() {
    let thread = limited("pending_requests = 8").thread();
    let turn = thread.turn("ash", "Hello");
    let from_agent: Vec<_> = (0..9).map(|_| turn.ask("_vendor/ask", json!({}))).collect();
    assert_has(from_agent[8].error(), &["pending_requests"]);
    let from_editor: Vec<_> = (0..9).map(|_| thread.request("_vendor/ask", json!({}))).collect();
    assert_has(from_editor[8].error(), &["pending_requests"]);
    thread.editor.expect("_vendor/ask").reply(json!({}));
    from_agent[0].result();
    turn.finish("Hi");
}

#[test]
fn prompts_cannot_pile_up_behind_a_turn_without_bound() {
    let thread = limited("pending_requests = 8").thread();
    thread.turn("ash", "Hello");
    let waiting: Vec<_> = (0..9).map(|_| thread.prompt("And this")).collect();
    waiting[8].error();
}
