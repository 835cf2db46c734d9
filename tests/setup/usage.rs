//! What the command line does with too much, or with what does not belong together.

use serde_json::json;

use crate::home::{Home, has, lacks};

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
