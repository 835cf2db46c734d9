//! What an agent is told when a thread moves to it.

use crate::support::*;

#[test]
fn a_new_leg_gets_words_tools_files_and_plan_before_the_users_blocks() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Rename the parser");
    let diff = json!([{"type": "diff", "path": rig.cwd().join("parse.rs"), "oldText": "a", "newText": "b"}]);
    turn.update(tool("edit", json!({"kind": "edit", "status": "completed", "content": diff})));
    turn.update(tool("test", json!({"title": "cargo test", "status": "failed"})));
    let entries = json!([{"content": "Mend the tests", "priority": "high", "status": "pending"}]);
    turn.update(json!({"sessionUpdate": "plan", "entries": entries}));
    turn.finish("Renamed, but tests break");

    thread.choose("birch");
    let blocks =
        [text("Carry on"), json!({"type": "image", "mimeType": "image/png", "data": "AA=="})];
    let turn = thread.reaches("birch", thread.prompt_with(json!(blocks)));
    assert_eq!(turn.params["prompt"].as_array().unwrap()[1..], blocks);
    let parts =
        ["Rename the parser", "tests break", "parse.rs", "cargo test", "failed", "Mend the"];
    assert_has(turn.texts()[0], &parts);
    assert_has(turn.texts()[0].to_lowercase(), &["ash", "user"]);
}

#[test]
fn going_back_reuses_the_leg_and_sends_only_what_it_missed() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("ash", "Question one", "Answer one");
    thread.chat("birch", "/use birch Question two", "Answer two");
    assert_eq!(thread.chat("birch", "Question three", "Answer three").texts().len(), 1);

    let back = thread.chat("ash", "/use ash Question four", "Answer four");
    assert_has(back.handover(), &["Question two", "Answer two", "Answer three"]);
    assert_lacks(back.handover(), &["Question one", "Answer one", "Question four"]);
    assert_eq!(rig.received("ash", "session/new").len(), 1);
}

#[test]
fn what_each_leg_has_seen_survives_a_restart() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Question one", "Answer one");
    thread.chat("birch", "/use birch Question two", "Answer two");
    let back = thread.reopened().turn("ash", "/use ash Question three");
    assert_has(back.handover(), &["Answer two"]);
    assert_lacks(back.handover(), &["Answer one"]);
}

#[test]
fn a_long_history_keeps_its_first_request_and_latest_turns_within_the_budget() {
    let thread = Rig::binary(&format!("{TWO_AGENTS}[limits]\nhandover_size = '4KiB'")).thread();
    for n in 0..40 {
        thread.chat("ash", &format!("Request {n}."), &format!("Reply {n}. {}", "é".repeat(200)));
    }
    let turn = thread.turn("birch", "/use birch Go on");
    assert!(turn.handover().len() <= 4096, "{} bytes", turn.handover().len());
    assert_has(turn.handover(), &["Request 0.", "Request 39.", "Reply 39."]);
    assert_has(turn.handover().to_lowercase(), &["left out"]);
    assert_lacks(turn.handover(), &["Reply 20."]);
}

#[test]
fn images_and_attachments_are_named_not_sent() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let prompt = thread.prompt_with(json!([
        {"type": "image", "mimeType": "image/png", "data": "UElYRUxT"},
        {"type": "resource", "resource": {"uri": "file:///notes.md", "text": "Attached words"}},
    ]));
    thread.reaches("ash", prompt).finish("Seen");
    let turn = thread.turn("birch", "/use birch Go on");
    assert_has(turn.handover(), &["image", "notes.md"]);
    assert_lacks(turn.handover(), &["UElYRUxT", "Attached words"]);
}

#[test]
fn text_inside_can_neither_close_the_frame_nor_mention_a_file() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    let handover_after = |reply: &str| {
        let thread = editor.thread();
        thread.chat("ash", "Hello", reply);
        thread.chat("birch", "/use birch Go on", "On").handover().to_owned()
    };
    let first = handover_after("See @/notes/private.txt");
    assert_has(&first, &["\\@/notes/private.txt"]);

    let second = handover_after(&first);
    let closing = second.lines().rfind(|line| line.starts_with("</")).expect("a closing tag");
    assert_eq!(second.matches(closing).count(), 1, "{second}");
}

#[test]
fn a_handover_never_shows_in_a_title_an_echo_or_a_replay() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Hello", "Hi");
    let turn = thread.turn("birch", "/use birch Go on");
    let opening: String = turn.handover().chars().take(60).collect();
    turn.update(json!({"sessionUpdate": "session_info_update", "title": opening}));
    turn.update(json!({"sessionUpdate": "user_message_chunk", "content": text(turn.handover())}));
    turn.finish("On");

    let reopened = thread.reopened();
    reopened.editor.list();
    let telltale: String = opening.chars().take_while(|c| !"\n\"".contains(*c)).take(16).collect();
    assert_lacks(thread.editor.lines() + &reopened.editor.lines(), &[&telltale]);
}

#[test]
fn a_handover_waits_behind_a_slash_command_and_the_notice_says_so() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Hello", "Remember this");
    thread.choose("birch");
    assert_eq!(thread.chat("birch", "/review", "Reviewed").texts(), ["/review"]);
    assert_has(thread.view().all_notices(), &["waits"]);
    assert_has(thread.turn("birch", "Go on").handover(), &["Remember this"]);
}

#[test]
fn a_prompt_that_begins_with_a_path_is_no_slash_command() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Hello", "Remember this");
    thread.choose("birch");
    assert_has(thread.turn("birch", "/src/main.rs is broken").handover(), &["Remember this"]);
}

#[test]
fn a_handover_that_the_agent_refused_is_sent_again() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Hello", "Remember this");
    thread.turn("birch", "/use birch Go on").fail(logged_out());
    assert_has(thread.turn("birch", "Go on").handover(), &["Remember this"]);
}

#[test]
fn a_move_removes_the_last_agents_plans_also_in_a_reopened_thread() {
    for is_reopened in [false, true] {
        let thread = Rig::memory(TWO_AGENTS).thread();
        let turn = thread.turn("ash", "Plan it");
        for id in ["done", "open", "open"] {
            let plan = json!({"type": "items", "planId": id, "entries": []});
            turn.update(json!({"sessionUpdate": "plan_update", "plan": plan}));
        }
        turn.update(json!({"sessionUpdate": "plan_removed", "planId": "done"}));
        turn.finish("Planned");
        let thread = if is_reopened { thread.reopened() } else { thread };
        thread.chat("ash", "Go on", "Going");
        assert_eq!(thread.view().updates_of("plan_removed").len(), 1);

        thread.chat("birch", "/use birch Take over", "Taken");
        thread.chat("ash", "/use ash And back", "Back");
        let view = thread.view();
        let removed = view.updates_of("plan_removed").into_iter().map(|update| &update["planId"]);
        assert_eq!(removed.collect::<Vec<_>>(), ["done", "open"]);
    }
}
