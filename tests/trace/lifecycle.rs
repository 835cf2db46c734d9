//! Starts, ids, statuses, endings and volume.

use acp_switchboard::normalize::{Ending, Source, id_digest};
use serde_json::{Value, json};

use crate::rig::{INTERVAL, Rig, text};

fn reading(path: &str) -> Value {
    json!({ "title": format!("Read {path}"), "kind": "read", "status": "in_progress" })
}

fn starts(rig: &Rig) -> usize {
    rig.sent.iter().filter(|update| update["sessionUpdate"] == "tool_call").count()
}

#[test]
fn an_update_with_no_start_gets_one_and_the_late_start_merges() {
    let mut rig = Rig::zed();
    rig.update(json!({ "status": "completed" })).start(reading("a.txt"));
    assert_eq!(starts(&rig), 1);
    assert_eq!((&*rig.card().title, &*rig.card().status), ("Read a.txt", "completed"));
}

#[test]
fn a_failure_that_is_a_calls_only_message_gets_a_titled_start() {
    let mut rig = Rig::zed().profile("gemini");
    let id = "replace__replace_1798896732939_0";
    rig.update(json!({ "toolCallId": id, "status": "failed", "content": text("Access denied") }));
    assert_eq!((starts(&rig), &*rig.card().status, &*rig.output()), (1, "failed", "Access denied"));
}

#[test]
fn a_refused_call_that_was_only_asked_about_is_started_and_failed() {
    let mut rig = Rig::zed();
    rig.ask(json!({ "title": "Write a.txt" }), &[]);
    assert_eq!(starts(&rig), 1);
    assert_eq!(rig.answer("t", false).card().status, "failed");
}

#[test]
fn nothing_cancels_a_pending_permission_request() {
    let mut rig = Rig::zed();
    rig.ask(json!({ "title": "Tool" }), &[]);
    let before = rig.sent.len();
    rig.start(
        json!({ "title": "bash", "status": "in_progress", "rawInput": { "command": "make" } }),
    );
    for update in &rig.sent[before..] {
        assert!(
            update["sessionUpdate"] == "tool_call_update" && update["status"].is_null(),
            "{update}"
        );
    }
    assert_eq!(rig.cards.all[0].title, "make");
    assert_eq!(rig.answer("t", true).cards.all[0].status, "in_progress");
    rig.update(json!({ "status": "completed", "rawOutput": "built" }));
    assert_eq!((&*rig.card().kind, &*rig.output()), ("execute", "built"));
}

#[test]
fn ids_are_unique_across_calls_legs_and_reopenings() {
    let mut rig = Rig::zed();
    rig.assembler.reserve(id_digest("t~3"));
    for (leg, path) in [(1, "a"), (1, "b"), (2, "c"), (1, "d")] {
        rig.leg = leg;
        rig.start(reading(path)).update(json!({ "status": "completed", "content": text(path) }));
    }
    let cards: Vec<_> =
        rig.whole().iter().map(|card| format!("{} {}", card.id, card.text())).collect();
    assert_eq!(cards, ["t a", "t~2 b", "t~4 c", "t~5 d"]);
    assert_eq!(rig.assembler.editor_id(2, "t").as_deref(), Some("t~4"));
    assert_eq!(rig.assembler.editor_id(2, "u"), None);
}

#[test]
fn an_agents_id_may_look_like_a_renamed_one() {
    let mut rig = Rig::plain();
    rig.start(reading("a")).update(json!({ "status": "completed" })).start(reading("b"));
    rig.start(json!({ "toolCallId": "t~2", "title": "Read c" })).end(Ending::Finished);
    assert_eq!(
        rig.whole().iter().map(|card| &*card.title).collect::<Vec<_>>(),
        ["Read a", "Read b", "Read c"]
    );
}

#[test]
fn open_cards_close_by_how_the_turn_ended_and_a_real_update_wins() {
    for (ending, status, note) in [
        (Ending::Finished, "completed", "did not report"),
        (Ending::Cancelled, "failed", "Cancelled"),
        (Ending::Failed, "failed", "stopped"),
    ] {
        for (mut rig, kind) in
            Rig::both().into_iter().chain(Rig::both()).zip(["read", "read", "execute", "execute"])
        {
            rig.start(json!({ "title": "cat a", "kind": kind }))
                .update(json!({ "content": text("so far") }));
            assert_eq!(rig.end(ending).card().status, status);
            assert!(
                rig.output().contains(note) && rig.output().contains("so far"),
                "{}",
                rig.output()
            );
            assert!(!rig.assembler.is_busy(1));

            let real = if status == "failed" { "completed" } else { "failed" };
            assert_eq!(rig.update(json!({ "status": real })).card().status, real);
            assert!(
                !rig.output().contains(note) && rig.output().contains("so far"),
                "{}",
                rig.output()
            );
        }
    }
}

#[test]
fn an_unreported_call_may_resume_but_a_cancelled_one_may_not() {
    for (ending, status) in [(Ending::Finished, "in_progress"), (Ending::Cancelled, "failed")] {
        let mut rig = Rig::plain();
        rig.start(reading("a")).end(ending).update(json!({ "status": "in_progress" }));
        assert_eq!(rig.cards.all[0].status, status);
    }
}

#[test]
fn background_work_and_its_children_outlive_the_turn_but_not_the_agent() {
    let mut rig = Rig::zed().profile("claude");
    rig.start(json!({ "title": "Explore the code", "rawInput": { "run_in_background": true } }));
    let parent = json!({ "claudeCode": { "parentToolUseId": "t" } });
    rig.start(json!({ "toolCallId": "u", "title": "Read a", "_meta": parent }));
    rig.end(Ending::Finished).end(Ending::Cancelled);
    assert!(rig.assembler.is_busy(1) && rig.cards.all.iter().all(|card| !card.is_final()));
    assert!(rig.end(Ending::Failed).whole().iter().all(|card| card.status == "failed"));
}

#[test]
fn background_work_is_its_own_legs_and_ends_with_that_session() {
    let mut rig = Rig::zed();
    rig.start(json!({ "title": "Explore the code", "rawInput": { "run_in_background": true } }));
    assert!(rig.end(Ending::Finished).assembler.is_busy(1) && !rig.assembler.is_busy(2));
    assert_eq!(rig.end(Ending::Released).card().status, "failed");
    assert!(!rig.assembler.is_busy(1));
}

#[test]
fn only_a_running_command_of_an_agent_that_leaves_it_is_unstoppable() {
    let is_left = |rig: &Rig| {
        rig.assembler.has_unstoppable_command(Source { leg: 1, tools: &rig.tools, repair: true })
    };
    for (profile, expected) in [("codex", true), ("claude", false)] {
        let mut rig = Rig::zed().profile(profile);
        rig.start(json!({ "toolCallId": "u", "title": "Read a", "kind": "read" }));
        rig.ask(json!({ "title": "sleep 600", "kind": "execute" }), &[]);
        assert!(!is_left(&rig));
        assert_eq!(is_left(rig.answer("t", true)), expected);
        assert!(!is_left(rig.update(json!({ "status": "completed" }))));
    }
}

#[test]
fn a_result_that_begins_or_ends_as_the_profile_says_is_a_failure() {
    let aborted = "started\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>";
    for (said, status) in [(aborted, "failed"), (r#"{"error":1}"#, "failed"), ("ok", "completed")] {
        let mut rig = Rig::zed().profile("opencode");
        let rules = json!({ "prefixes": { "error": ["{\"error\""] } });
        rig.tools.extend(serde_json::from_value(rules).unwrap());
        rig.start(json!({ "title": "sleep 600", "kind": "execute" }));
        rig.update(json!({ "status": "completed", "content": text(said) }));
        assert_eq!(rig.card().status, status, "{said}");
    }
}

#[test]
fn endless_output_is_not_hoarded() {
    let piece = |data: &str| json!({ "_meta": { "terminal_output": { "terminal_id": "t", "data": data } } });
    let block = "x".repeat(1 << 20);

    let mut rig = Rig::zed();
    rig.start(reading("a"));
    (0..4).for_each(|_| _ = rig.update(piece(&block)));
    let output = rig.update(piece("end")).update(json!({ "status": "completed" })).output();
    assert!(output.len() < 3 << 20 && output.contains("left out") && output.contains("xend"));

    let mut rig = Rig::zed();
    rig.ask(json!({ "title": "Tool" }), &[]);
    rig.update(json!({ "kind": "execute" }));
    (0..3).for_each(|_| _ = rig.update(piece(&block)));
    assert_eq!(rig.output().len(), 3 << 20);
}

#[test]
fn a_status_never_moves_backwards_even_after_the_call_is_forgotten() {
    let mut rig = Rig::plain();
    rig.start(reading("a")).update(json!({ "status": "pending" }));
    assert_eq!(rig.cards.all[0].status, "in_progress");
    rig.update(json!({ "status": "completed" })).end(Ending::Finished);
    rig.update(json!({ "status": "in_progress", "title": "read" }));
    assert_eq!((&*rig.card().status, &*rig.card().title), ("completed", "Read a"));
}

#[test]
fn a_failure_reported_as_success_fails_but_a_search_with_no_match_does_not() {
    for (output, status, seen) in [
        (json!({ "exitCode": 3, "stderr": "bad" }), "failed", "bad"),
        (json!({ "exitCode": 1, "stdout": "1 test failed" }), "failed", "1 test"),
        (json!({ "error": { "message": "no shell" } }), "failed", "no shell"),
        (json!({ "exitCode": 1, "stdout": "" }), "completed", ""),
        (
            json!({ "exitCode": 0, "stdout": "Error: handled", "error": null }),
            "completed",
            "handled",
        ),
    ] {
        for mut rig in Rig::both() {
            rig.start(json!({ "title": "rg absent", "kind": "execute" }));
            rig.update(json!({ "status": "completed", "rawOutput": output }));
            assert_eq!(rig.card().status, status, "{output}");
            assert!(rig.output().contains(seen));
            if output["exitCode"] == 3 {
                assert!(rig.card().exit_code == Some(3) || rig.output().ends_with("Exit code 3"));
            }
        }
    }
}

#[test]
fn snapshots_are_thinned_and_the_last_arrives() {
    for (mut rig, fence) in Rig::both().into_iter().zip(["", "```\n"]) {
        rig.start(json!({ "title": "seq 500", "kind": "execute", "status": "in_progress" }));
        let mut all = String::new();
        for line in 1..=500 {
            all += &format!("{line}\n");
            rig.update(json!({ "content": text(&all) })).wait(INTERVAL / 100);
        }
        assert!(rig.sent.len() <= 8, "{}", rig.sent.len());
        assert_eq!(rig.wait(INTERVAL).output(), format!("{fence}{all}{}", fence.trim()));
        assert_eq!(rig.assembler.next_deadline(), None);

        rig.update(json!({ "content": text(&format!("{all}last")) }))
            .update(json!({ "status": "completed" }));
        assert!(rig.output().contains("500\nlast") && rig.card().is_final());
    }
}

#[test]
fn repeats_are_dropped_but_pieces_of_output_never_are() {
    for mut rig in Rig::both() {
        rig.start(json!({ "title": "yes", "kind": "execute" }));
        rig.update(json!({ "status": "in_progress" })).update(json!({ "status": "in_progress" }));
        assert_eq!(rig.journal.len(), 2);
        let piece =
            json!({ "_meta": { "terminal_output_delta": { "terminal_id": "x", "data": "y\n" } } });
        for _ in 0..5000 {
            rig.update(piece.clone());
        }
        rig.update(json!({ "status": "completed" }));
        assert_eq!(rig.output().matches("y\n").count(), 5000);
        assert!(json!(rig.sent).to_string().len() < 1 << 20);
    }
}

#[test]
fn streamed_arguments_are_not_shown_as_a_result() {
    let mut rig = Rig::zed().profile("kimi");
    rig.start(json!({ "title": "Bash", "kind": "execute", "content": text("") }));
    let arguments = r#"{"command":"ls"}"#;
    for end in 1..arguments.len() {
        rig.update(json!({ "status": "in_progress", "content": text(&arguments[..end]) }))
            .wait(INTERVAL);
    }
    assert_eq!((rig.journal.len(), &*rig.output()), (2, ""));
    rig.update(json!({ "status": "completed", "content": text("{}") }));
    assert_eq!(rig.output(), "{}");
}

#[test]
fn a_to_do_tool_yields_a_plan_unless_the_agent_sends_its_own() {
    let todos = |id, status| json!({ "toolCallId": id, "title": "TodoWrite", "rawInput": { "todos": [{ "description": "Test", "status": status }] } });
    let mut rig = Rig::plain();
    rig.start(todos("a", "in_progress"));
    assert_eq!(
        rig.cards.plan,
        Some(json!([{ "content": "Test", "priority": "medium", "status": "in_progress" }]))
    );
    rig.take(r#"{"sessionUpdate":"plan","entries":[]}"#).start(todos("b", "completed"));
    assert_eq!(rig.cards.plan, Some(json!([])));
}

#[test]
fn without_repair_only_ids_and_endings_change() {
    let mut rig = Rig { repair: false, ..Rig::plain() };
    let start =
        r#"{"sessionUpdate":"tool_call","toolCallId":"t","title":"read","rawInput":{"path":"a"}}"#;
    rig.take(start).end(Ending::Cancelled).assembler.begin_turn();
    rig.take(start);
    assert_eq!(rig.journal[0], start);
    let cards: Vec<_> =
        rig.cards.all.iter().map(|card| [&*card.id, &card.title, &card.status]).collect();
    assert_eq!(cards, [["t", "read", "failed"], ["t~2", "read", "pending"]]);
}
