//! What the command line does with too much, or with what does not belong together.

use serde_json::json;

use crate::home::{Home, ZED, has, lacks};

#[test]
fn a_long_check_lists_its_first_calls_and_counts_the_rest() {
    let call = |number| {
        let id = format!("call-{number}");
        format!("{}\n", json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": ""}))
    };
    let home = Home::new();
    home.write("calls.jsonl", (1..=130).map(call).collect::<String>());
    let said = home.ok(&["trace", "check", "calls.jsonl"]);
    has(&said, "call-100 ");
    lacks(&said, "call-101");
    has(&said, "and 30 more");
}

#[test]
fn an_option_for_serving_is_not_silently_dropped_by_a_command() {
    let home = Home::new();
    has(&home.fails(&["--mode", "plan", "install", "zed"]), "`--mode` is for serving");
    assert!(!home.path(ZED).exists());
    has(&home.fails(&["--record", "bug.jsonl", "doctor"]), "`--record` is for serving");
}
