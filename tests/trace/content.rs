//! Diffs and output.

use std::path::Path;

use acp_switchboard::normalize::{Ending, Source};
use serde_json::{Value, json};

use crate::rig::{Rig, diffs, message, object, text};

const A: &str = "/work/app/a";

fn replacing() -> Value {
    json!({ "title": "edit", "kind": "edit", "rawInput": { "filePath": A, "oldString": "x", "newString": "y" } })
}

fn writing() -> Value {
    json!({ "title": "write", "rawInput": { "path": "a", "content": "new\n" } })
}

fn done() -> Value {
    json!({ "status": "completed", "content": text("Done") })
}

#[test]
fn every_way_of_writing_an_edit_gives_its_diff() {
    let one = json!([[A, "x\n", "y\n"]]);
    for (input, expected) in [
        (json!({ "path": "a", "old_str": "x\n", "new_str": "y\n" }), one.clone()),
        (json!({ "path": "a", "diff": "@@ -1 +1 @@\n-x\n+y\n" }), one.clone()),
        (json!({ "patch": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\n" }), one.clone()),
        (json!("*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n*** End Patch"), one),
        (
            json!({ "input": "*** Begin Patch\n*** Add File: a\n+y\n*** End Patch" }),
            json!([[A, null, "y\n"]]),
        ),
        (
            json!({ "path": "a", "edits": [{ "oldText": "1", "newText": "2" }, { "oldText": "3", "newText": "" }] }),
            json!([[A, "1", "2"], [A, "3", ""]]),
        ),
    ] {
        let mut rig = Rig::zed();
        rig.start(json!({ "title": "Tool", "rawInput": input })).update(done());
        assert_eq!(diffs(rig.card()), expected, "{input}");
        assert_eq!((&*rig.card().kind, &rig.card().locations[0]["path"]), ("edit", &json!(A)));
        assert_eq!(rig.output(), "Done");
    }
}

#[test]
fn the_permission_request_and_the_final_card_both_hold_the_diff() {
    let mut rig = Rig::zed();
    let shown = rig.start(replacing()).ask(json!({}), &[]);
    assert_eq!(
        shown["content"],
        json!([{ "type": "diff", "path": A, "oldText": "x", "newText": "y" }])
    );
    assert_eq!(diffs(rig.answer("t", true).update(done()).card()), json!([[A, "x", "y"]]));
}

#[test]
fn late_text_does_not_erase_a_diff_however_late() {
    let mut rig = Rig::zed();
    rig.start(replacing()).update(json!({ "status": "completed" })).end(Ending::Finished);
    assert_eq!(diffs(rig.update(done()).card()), json!([[A, "x", "y"]]));
}

#[test]
fn a_failed_edit_shows_its_error_alone() {
    for result in
        [json!({ "content": text("no match") }), json!({ "rawOutput": { "error": "no match" } })]
    {
        let mut rig = Rig::zed();
        rig.start(replacing()).update(result).update(json!({ "status": "failed" }));
        assert_eq!((diffs(rig.card()), &*rig.output()), (json!([]), "no match"));
    }
}

#[test]
fn a_write_is_a_new_file_only_on_evidence() {
    let mut unknown = Rig::zed();
    unknown.start(writing()).update(json!({ "status": "completed" }));
    assert_eq!((diffs(unknown.card()), &*unknown.output()), (json!([]), "```\nnew\n```"));

    let mut told = Rig::zed();
    told.start(writing())
        .update(json!({ "status": "completed", "rawOutput": { "metadata": { "exists": false } } }));
    assert_eq!((diffs(told.card()), &*told.output()), (json!([[A, null, "new\n"]]), ""));

    for (disk, old) in [(&[][..], Value::Null), (&[(A, "old\n")], json!("old\n"))] {
        let mut rig = Rig::zed();
        assert_eq!(rig.ask(writing(), disk)["content"][0]["oldText"], old);
        assert_eq!(diffs(rig.answer("t", true).update(done()).card()), json!([[A, old, "new\n"]]));
    }
}

#[test]
fn an_agents_claim_of_a_new_file_is_corrected_from_the_disk() {
    let mut rig = Rig::zed();
    rig.start(json!({ "title": "Editing files", "content": [{ "type": "diff", "path": A, "newText": "new" }] }));
    assert_eq!(rig.ask(json!({}), &[(A, "old")])["content"][0]["oldText"], "old");
    rig.answer("t", true).update(json!({ "status": "completed" }));
    assert_eq!(diffs(rig.card()), json!([[A, "old", "new"]]));
}

#[test]
fn a_file_that_is_older_than_the_call_is_not_shown_as_new() {
    let diff = json!([{ "type": "diff", "path": A, "newText": "new" }]);
    let start = message("tool_call", json!({ "title": "Write a", "content": diff })).to_string();
    let mut rig = Rig::zed();
    let (source, mut out) = (Source { leg: 1, tools: &rig.tools, repair: true }, Vec::new());
    let said_to_be_new = rig.assembler.update(source, &object(&start), rig.now, &mut out);
    assert_eq!(said_to_be_new, [Path::new(A)]);
    out.iter().for_each(|update| rig.fit(update));
    rig.assembler.file_predates_call(Path::new(A));
    rig.update(json!({ "status": "completed" }));
    assert_eq!((diffs(rig.card()), &*rig.output()), (json!([]), "```\nnew\n```"));
}

#[test]
fn what_passed_through_the_editor_gives_a_diff_until_a_command_runs() {
    let mut rig = Rig::zed();
    rig.assembler.file_read(Path::new(A), Some("old"));
    rig.assembler.file_written(Path::new(A), "new");
    rig.start(json!({ "title": "a", "kind": "edit", "locations": [{ "path": A }], "status": "completed" }));
    assert_eq!(diffs(rig.card()), json!([[A, "old", "new"]]));

    let mut rig = Rig::zed();
    rig.assembler.file_read(Path::new(A), Some("stale"));
    rig.start(
        json!({ "toolCallId": "u", "title": "make a", "kind": "execute", "status": "completed" }),
    );
    rig.start(writing()).update(done());
    assert_eq!(diffs(&rig.whole()[1]), json!([]));
}

#[test]
fn a_corrupt_diff_does_not_replace_a_good_one() {
    let mut rig = Rig::zed();
    let corrupt = json!([{ "type": "diff", "path": A, "oldText": "x\n No newline at end of file", "newText": "y" }]);
    rig.start(replacing()).update(json!({ "status": "completed", "content": corrupt }));
    assert_eq!(diffs(rig.card()), json!([[A, "x", "y"]]));
}

#[test]
fn a_result_becomes_content_wherever_it_was_put() {
    for (raw, expected) in [
        (json!("\u{1b}[1msunny\u{1b}[0m"), "sunny"),
        (json!([{ "type": "text", "text": "a" }, { "type": "text", "text": "b" }]), "a\nb"),
        (json!({ "content": [{ "type": "text", "text": "a" }], "isError": false }), "a"),
        (json!({ "stdout": "out\n", "stderr": "err" }), "out\nerr"),
        (json!({ "degrees": 21 }), "```\n{\"degrees\":21}\n```"),
        (json!({ "exit_code": 0, "output": "" }), ""),
    ] {
        let mut rig = Rig::plain();
        rig.start(json!({ "title": "Ask the oracle" }))
            .update(json!({ "status": "completed", "rawOutput": raw }));
        assert_eq!((&*rig.output(), &rig.card().raw_output), (expected, &raw));
    }
}

#[test]
fn a_real_terminal_is_left_alone_live_and_has_its_output_in_a_replay() {
    let terminal = json!([{ "type": "terminal", "terminalId": "real" }]);
    let mut live = Rig::zed();
    live.fitter.terminal_created("real");
    live.cards.terminal_created("real");
    live.start(json!({ "title": "make", "kind": "execute", "content": terminal }));
    live.assembler.terminal_answered(
        1,
        "real",
        &object(r#"{"output":"built","exitStatus":{"exitCode":0}}"#),
    );
    assert_eq!(json!(live.update(json!({ "status": "completed" })).card().content), terminal);

    for mut later in Rig::both() {
        live.journal.iter().for_each(|update| later.fit(update));
        assert!(later.card().is_final() && later.output().contains("built"));
    }
}
