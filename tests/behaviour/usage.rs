//! A thread costs what all of its agents have cost.

use crate::support::*;

/// The `usage_update` that the editor gets when `agent` reports its own session's cost.
fn report(thread: &Thread, agent: &str, amount: f64, currency: &str) -> Value {
    let turn = thread.turn(agent, &format!("/use {agent} Work"));
    let cost = json!({"amount": amount, "currency": currency});
    turn.update(json!({"sessionUpdate": "usage_update", "used": 10, "size": 100, "cost": cost}));
    turn.finish("Done");
    thread.view().updates_of("usage_update").pop().unwrap().clone()
}

#[test]
fn each_agents_latest_cost_counts_once_and_the_context_is_the_speakers() {
    let thread = Rig::memory(TWO_AGENTS).thread();
    for (agent, own, total) in [("ash", 1.5, 1.5), ("birch", 0.25, 1.75), ("ash", 2.0, 2.25)] {
        let usage = report(&thread, agent, own, "USD");
        assert_eq!(usage["cost"], json!({"amount": total, "currency": "USD"}));
        assert_eq!((&usage["used"], &usage["size"]), (&json!(10), &json!(100)));
    }
}

#[test]
fn costs_in_other_units_and_other_threads_are_not_added() {
    let editor = Rig::memory(TWO_AGENTS).editor();
    let thread = editor.thread();
    report(&thread, "ash", 1.5, "USD");
    assert_eq!(report(&thread, "birch", 40.0, "credits")["cost"]["amount"], 40.0);
    assert_eq!(report(&editor.thread(), "birch", 0.25, "USD")["cost"]["amount"], 0.25);
}

#[test]
fn a_reopened_thread_still_counts_the_agent_that_it_has_left() {
    let thread = Rig::memory(TWO_AGENTS).thread();
    report(&thread, "ash", 1.5, "USD");
    assert_eq!(report(&thread.reopened(), "birch", 0.25, "USD")["cost"]["amount"], 1.75);
}
