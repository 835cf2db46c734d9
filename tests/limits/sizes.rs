//! More bytes than the switchboard has memory for.

use crate::capped::{CAP_MIB, Home, assert_has, in_leg, notification};

fn mebibyte() -> String {
    "x".repeat(1 << 20)
}

fn ballast() -> String {
    format!(r#","ballast":"{}""#, mebibyte())
}

#[test]
fn a_request_larger_than_memory_is_refused_each_way() {
    let home = Home::new();
    let served = home.serve(&[]);
    for peer in [&served.editor, &served.agent] {
        peer.write(r#"{"jsonrpc":"2.0","id":"huge","method":"_vendor/ask","params":""#, 1);
        peer.write(&mebibyte(), CAP_MIB);
        peer.write("\"}\n", 1);
        assert_has(&peer.response("huge"), "message_size");
    }
    served.still_works();
}

#[test]
fn requests_for_an_agent_that_does_not_read_are_refused() {
    let home = Home::new();
    let served = home.serve(&[]);
    let params = served.in_thread(&ballast());
    served.editor.write(&notification("_vendor/note", &params), CAP_MIB);
    served.editor.request("late", "_vendor/ask", &params);
    assert_has(&served.editor.response("late"), r#""error""#);
}

#[test]
fn prompts_behind_a_turn_are_refused_before_they_fill_memory() {
    let home = Home::new();
    let served = home.serve(&[]);
    served.begin_turn();
    let words = mebibyte();
    (0..CAP_MIB).for_each(|number| served.prompt(&number.to_string(), &words, ""));
    assert_has(&served.editor.response(&(CAP_MIB - 1).to_string()), "queue_size");
}

#[test]
fn unanswered_requests_that_were_passed_on_hold_no_bytes() {
    let home = Home::new();
    let served = home.serve(&[]);
    let params = in_leg(&ballast());
    for number in 0..CAP_MIB {
        served.agent.request(&number.to_string(), "_vendor/ask", &params);
        served.editor.expect("_vendor/ask");
    }
    served.still_works();
}
