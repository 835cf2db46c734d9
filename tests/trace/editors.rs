//! What each editor is sent.

use serde_json::{Value, json};

use crate::rig::{Rig, object, text};

fn fitted(mut rig: Rig, update: &Value) -> Vec<Value> {
    rig.fit(&update.to_string());
    rig.sent
}

#[test]
fn a_command_that_is_over_when_announced_still_shows_its_output() {
    for (mut rig, expected) in Rig::both().into_iter().zip(["\u{1b}[31mred", "```\nred\n```"]) {
        let content = text("```console\n\u{1b}[31mred\n```");
        rig.start(
            json!({ "title": "ls", "kind": "execute", "status": "completed", "content": content }),
        );
        assert!(rig.card().is_final());
        assert_eq!(rig.output(), expected);
    }
}

#[test]
fn a_large_output_arrives_whole_and_a_late_update_leaves_it() {
    let plain = "\"é\" C:\\new ```\n".repeat(10_000) + "end";
    for output in [plain.clone(), plain.replace("new", "\u{1b}[31mnew\u{1b}[0m")] {
        let piece = json!({ "terminal_output_delta": { "terminal_id": "t", "data": output } });
        for carrier in [
            json!({ "status": "completed", "content": text(&output) }),
            json!({ "status": "completed", "rawOutput": { "stdout": output } }),
            json!({ "status": "completed", "_meta": piece }),
        ] {
            let shown = [output.clone(), format!("````\n{plain}\n````")];
            for (mut rig, shown) in Rig::both().into_iter().zip(shown) {
                rig.start(json!({ "title": "make", "kind": "execute" })).update(carrier.clone());
                assert!(rig.card().is_final() && rig.output() == shown, "{:.200}", rig.output());
                rig.update(json!({ "_meta": { "terminal_exit": { "exit_code": 2 } } }));
                assert!(rig.output().starts_with(&shown), "{:.200}", rig.output());
            }
        }
    }
}

#[test]
fn a_command_recognized_late_is_announced_again_once() {
    let mut rig = Rig::zed();
    rig.start(json!({ "title": "Tool" })).update(json!({ "rawInput": { "command": "make" } }));
    rig.update(json!({ "status": "in_progress", "content": text("one\n") }));
    rig.update(json!({ "status": "completed", "content": text("one\ntwo\n") }));
    assert_eq!(rig.sent.iter().filter(|update| update["sessionUpdate"] == "tool_call").count(), 2);
    assert_eq!((&*rig.card().title, &*rig.output()), ("make", "one\ntwo\n"));
}

#[test]
fn a_commands_description_is_not_its_output_and_a_rewrite_replaces_it() {
    let mut rig = Rig::zed();
    rig.start(json!({ "title": "make", "kind": "execute", "status": "in_progress", "content": text("Builds it") }));
    let shown = rig.ask(json!({ "content": [] }), &[]);
    assert_eq!((&shown["content"][0]["type"], &*rig.output()), (&json!("terminal"), ""));
    rig.answer("t", true).update(json!({ "content": text("10%") }));
    rig.update(json!({ "status": "completed", "content": text("done") }));
    assert_eq!(rig.output(), "done");
}

#[test]
fn output_after_the_end_is_added() {
    let piece =
        |data| json!({ "_meta": { "terminal_output": { "terminal_id": "t", "data": data } } });
    for mut rig in Rig::both() {
        rig.start(json!({ "title": "serve &", "kind": "execute" })).update(piece("up\n"));
        rig.update(json!({ "status": "completed" })).update(piece("down\n"));
        assert!(rig.card().is_final() && rig.output().contains("up\ndown\n"));
    }
}

#[test]
fn a_reused_terminal_id_is_renamed_with_its_call() {
    let mut rig = Rig::zed();
    for word in ["one", "two"] {
        let (content, info) =
            (json!([{ "type": "terminal", "terminalId": "t" }]), json!({ "terminal_id": "t" }));
        rig.start(json!({ "title": word, "kind": "execute", "content": content, "_meta": { "terminal_info": info } }));
        rig.update(json!({ "status": "completed", "_meta": { "terminal_output": { "terminal_id": "t", "data": word } } }));
    }
    let cards =
        rig.whole().iter().map(|card| json!([card.content[0]["terminalId"], card.terminal]));
    assert_eq!(cards.collect::<Value>(), json!([["t", "one"], ["t~2", "two"]]));
}

#[test]
fn closed_enums_and_required_fields_hold_without_the_normalizer() {
    let mut rig = Rig::plain();
    let content = json!([{ "type": "chart" }, { "type": "text", "text": "kept" }, 7]);
    let call = json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "kind": "browse", "status": "cancelled", "locations": null, "content": content });
    rig.fit(&call.to_string());
    assert_eq!((&*rig.card().kind, &*rig.card().status), ("other", "failed"));
    assert!(rig.output().starts_with("[chart") && rig.output().ends_with("kept"));

    let plan = json!({ "sessionUpdate": "plan", "entries": [{ "content": "a", "priority": "urgent" }, {}] });
    let entries = json!([{ "content": "a", "priority": "medium", "status": "pending" }]);
    assert_eq!(fitted(Rig::plain(), &plan)[0]["entries"], entries);

    let commands = json!({ "sessionUpdate": "available_commands_update", "availableCommands": [{ "name": "a" }] });
    assert_eq!(
        fitted(Rig::plain(), &commands)[0]["availableCommands"],
        json!([{ "name": "a", "description": "" }])
    );

    let chunk = json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "video" } });
    assert_eq!(fitted(Rig::plain(), &chunk)[0]["content"]["type"], "text");
}

#[test]
fn an_unclear_permission_option_never_looks_like_consent() {
    let options = ["allow_once", "allow_for_session", "maybe"]
        .map(|kind| json!({ "optionId": kind, "kind": kind }));
    let params = json!({ "toolCall": { "toolCallId": "t" }, "options": options }).to_string();
    let fitted = Rig::plain().fitter.permission(&object(&params), &mut Vec::new());
    let fitted: Value = serde_json::from_str(&fitted).unwrap();
    let kinds: Value =
        fitted["options"].as_array().unwrap().iter().map(|option| option["kind"].clone()).collect();
    assert_eq!(kinds, json!(["allow_once", "allow_always", "reject_once"]));
    assert_eq!(fitted["options"][2]["name"], "maybe");
}

#[test]
fn an_editor_gets_only_the_kinds_that_it_advertised_and_those_nobody_knows() {
    let all =
        json!({ "plan": {}, "subagents": {}, "session": { "notices": {}, "compaction": {} } });
    for (update, stand_in) in [
        (
            json!({ "sessionUpdate": "notice", "severity": "warning", "title": "Slow" }),
            Some("tool_call"),
        ),
        (
            json!({ "sessionUpdate": "plan_update", "plan": { "type": "items", "planId": "p", "entries": [] } }),
            Some("plan"),
        ),
        (
            json!({ "sessionUpdate": "compaction_update", "compactionId": "c", "status": "completed" }),
            Some("tool_call"),
        ),
        (json!({ "sessionUpdate": "subagent_update", "sessionId": "s" }), None),
        (json!({ "sessionUpdate": "from_the_future" }), Some("from_the_future")),
    ] {
        let plain = fitted(Rig::plain(), &update);
        assert_eq!(plain.first().and_then(|update| update["sessionUpdate"].as_str()), stand_in);
        assert_eq!(fitted(Rig::new(all.clone()), &update), [update]);
    }
}

#[test]
fn a_boolean_option_reaches_only_an_editor_that_takes_one() {
    let options = json!([{ "id": "fast", "type": "boolean" }, { "id": "model", "type": "select" }]);
    let update = json!({ "sessionUpdate": "config_option_update", "configOptions": options });
    assert_eq!(fitted(Rig::plain(), &update)[0]["configOptions"], json!([options[1]]));
    let able = Rig::new(json!({ "session": { "configOptions": { "boolean": {} } } }));
    assert_eq!(fitted(able, &update), [update]);
}
