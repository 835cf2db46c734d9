//! Tool cards are whole by the time they reach the editor.

use crate::support::*;

fn working() -> (Thread, Turn) {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let turn = thread.turn("ash", "Work");
    (thread, turn)
}

#[test]
fn an_unreported_call_is_closed_with_a_remark_and_a_later_update_wins() {
    let (thread, turn) = working();
    turn.update(tool("t", json!({"title": "Read a.txt"})));
    turn.end();
    let card = &thread.view().cards["t"];
    assert_eq!(card["status"], "completed");
    assert!(items(&card["content"]).count() > 0, "the card says that the outcome is unknown");
    turn.update(tool_update("t", json!({"status": "failed"})));
    thread.wait_for(|view| view.cards["t"]["status"] == "failed");
}

#[test]
fn an_empty_permission_request_does_not_erase_what_is_to_be_approved() {
    let (thread, turn) = working();
    let plan = json!([{"type": "content", "content": {"type": "text", "text": "Step one"}}]);
    turn.update(tool("t", json!({"title": "Ready to code?", "content": plan})));
    turn.ask("session/request_permission", permission(json!({"toolCallId": "t", "content": []})));
    let shown = &thread.editor.expect("session/request_permission").params["toolCall"]["content"];
    assert!(shown.is_null() || *shown == plan, "{shown}");
}

#[test]
fn a_call_first_seen_in_an_update_or_a_permission_request_gets_one_start() {
    let (thread, turn) = working();
    turn.update(tool_update("t", json!({"status": "completed"})));
    let call = json!({"toolCallId": "u", "title": "Write a.txt"});
    let asked = turn.ask("session/request_permission", permission(call));
    thread.editor.expect("session/request_permission").reply(chosen("no"));
    asked.result();
    turn.update(tool("u", json!({"title": "Write a.txt", "status": "pending"})));
    turn.end();
    let view = thread.view();
    assert_eq!(view.updates_of("tool_call").len(), 2);
    assert_eq!([&view.cards["t"]["status"], &view.cards["u"]["status"]], ["completed", "failed"]);
}

#[test]
fn an_edit_shows_its_diff_when_asking_and_keeps_it_at_the_end() {
    let (thread, turn) = working();
    let path = thread.editor.rig.cwd().join("a");
    let input = json!({"filePath": path, "oldString": "x", "newString": "y"});
    turn.update(tool("t", json!({"title": "edit", "kind": "edit", "rawInput": input})));
    let asked = turn.ask("session/request_permission", permission(json!({"toolCallId": "t"})));
    let question = thread.editor.expect("session/request_permission");
    question.reply(chosen("yes"));
    asked.result();
    turn.update(tool_update("t", json!({"status": "completed", "content": output("Done")})));
    turn.end();

    for card in [&question.params["toolCall"], &thread.view().cards["t"]] {
        let diff = items(&card["content"]).find(|item| item["type"] == "diff").expect("a diff");
        assert_eq!([&diff["oldText"], &diff["newText"]], ["x", "y"]);
        assert_eq!(diff["path"], json!(path));
    }
}

#[test]
fn an_overwrite_takes_its_old_text_from_what_the_agent_read() {
    let (thread, turn) = working();
    let path = thread.editor.rig.cwd().join("a");
    let input = json!({"file_path": path, "content": "New words"});
    turn.update(tool("t", json!({"title": "Write", "kind": "edit", "rawInput": input})));
    let read = turn.ask("fs/read_text_file", json!({"path": path}));
    thread.editor.expect("fs/read_text_file").reply(json!({"content": "Old words"}));
    read.result();
    turn.update(tool_update("t", json!({"status": "completed"})));
    turn.end();
    assert_has(&thread.view().cards["t"]["content"], &["\"oldText\":\"Old words\""]);
}

#[test]
fn an_overwrite_that_was_not_asked_about_is_not_shown_as_a_new_file() {
    // A file's birth cannot be set, so this takes one that is older than the build.
    let project = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let knows_births = project.metadata().unwrap().created().is_ok();
    let thread = Rig::memory(ONE_AGENT).editor().thread_with(json!({"cwd": project}));
    let turn = thread.turn("ash", "Work");
    for (name, is_new) in [("Cargo.toml", !knows_births), ("absent.toml", true)] {
        let diff = json!([{"type": "diff", "path": project.join(name), "newText": "New words"}]);
        turn.update(tool(name, json!({"title": "Write", "kind": "edit", "content": diff})));
        turn.update(tool_update(name, json!({"status": "completed"})));
        let view = thread.wait_for(|view| {
            view.cards.get(name).is_some_and(|card| card["status"] == "completed")
        });
        let content = &view.cards[name]["content"];
        assert_has(content, &["New words"]);
        assert_eq!(each(content, "type").contains(&"diff"), is_new, "{content}");
    }
}

#[test]
fn growing_snapshots_are_thinned_and_the_last_arrives_without_waiting_for_more() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    turn.update(tool("t", json!({})));
    let mut so_far = String::new();
    for line in 0..1000 {
        so_far += &format!("{line}\n");
        turn.update(tool_update("t", json!({"content": output(&so_far)})));
        rig.settle();
    }
    rig.pass(seconds(1));
    let view = thread.view();
    assert_eq!(view.cards["t"]["content"], output(&so_far));
    assert!((5..50).contains(&view.updates_of("tool_call_update").len()));
}

#[test]
fn a_failed_command_fails_its_card_but_a_search_with_no_match_does_not() {
    let (thread, turn) = working();
    for (id, command, result) in [
        ("bad", "make", json!({"exitCode": 3, "stderr": "No rule"})),
        ("quiet", "rg absent", json!({"exitCode": 1})),
    ] {
        turn.update(tool(id, json!({"kind": "execute", "rawInput": {"command": command}})));
        turn.update(tool_update(id, json!({"status": "completed", "rawOutput": result})));
    }
    turn.end();
    let view = thread.view();
    assert_eq!(
        [&view.cards["bad"]["status"], &view.cards["quiet"]["status"]],
        ["failed", "completed"]
    );
    let metas: String = view.updates.iter().map(|update| update["_meta"].to_string()).collect();
    assert_has(metas, &["terminal_output", "No rule", "\"exit_code\":3"]);
}

#[test]
fn shell_output_is_fitted_to_each_editor_that_opens_the_thread() {
    let (thread, turn) = working();
    turn.update(tool("t", json!({"kind": "execute", "rawInput": {"command": "ls"}})));
    turn.update(tool_update("t", json!({"status": "completed", "content": output("a.txt")})));
    turn.end();
    assert_eq!(thread.view().cards["t"]["content"][0]["type"], "terminal");

    let plain = thread.editor.rig.start().initialized(json!({})).load(&thread.id);
    let content = &plain.view().cards["t"]["content"];
    assert_has(content, &["```", "a.txt"]);
    assert_lacks(content, &["terminal"]);
}

#[test]
fn a_bad_field_costs_only_itself() {
    let (thread, turn) = working();
    let good = json!({"path": thread.editor.rig.cwd().join("a")});
    turn.update(tool(
        "t",
        json!({"kind": "shell?", "locations": [{"line": 0}, good], "future": 1}),
    ));
    turn.update(tool_update("t", json!({"status": "cancelled"})));
    turn.end();
    let card = &thread.view().cards["t"];
    assert_eq!((&card["locations"], &card["future"]), (&json!([good]), &json!(1)));
}

#[test]
fn a_reused_id_gets_a_new_card_across_turns_agents_and_restarts() {
    let call = |thread: &Thread, agent: &str| {
        let turn = thread.turn(agent, &format!("/use {agent} Work"));
        turn.update(tool("t", json!({})));
        turn.update(tool_update("t", json!({"status": "completed"})));
        turn.end();
    };
    let thread = Rig::binary(TWO_AGENTS).thread();
    ["ash", "ash", "birch"].iter().for_each(|agent| call(&thread, agent));
    let thread = thread.reopened();
    call(&thread, "ash");
    let view = thread.view();
    assert_eq!((view.cards.len(), view.open_cards().len()), (4, 0));
    assert!(view.cards.contains_key("t"), "an id is renamed only on a collision");
}

#[test]
fn normalizing_can_be_turned_off() {
    let thread = Rig::binary("[agents.ash]\nnormalize = false").thread();
    let turn = thread.turn("ash", "Work");
    let call =
        tool("t", json!({"title": "read", "status": "completed", "rawInput": {"filePath": "/a"}}));
    turn.update(call.clone());
    turn.end();
    assert_eq!(thread.view().updates_of("tool_call"), [&call]);
}

#[test]
fn a_choice_of_an_unknown_kind_is_shown_and_taken_as_a_refusal() {
    let (thread, turn) = working();
    let options = json!([{"optionId": "no", "name": "Deny", "kind": "deny"}]);
    let params = json!({"toolCall": tool("t", json!({})), "options": options});
    let asked = turn.ask("session/request_permission", params);
    let request = thread.editor.expect("session/request_permission");
    assert_eq!(request.params["options"][0]["kind"], "reject_once");
    request.reply(chosen("no"));
    asked.result();
    turn.end();
    assert_eq!(thread.view().cards["t"]["status"], "failed");
}
