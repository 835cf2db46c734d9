//! The switchboard's own lines say a thing once, and as it was written.

use crate::support::*;

#[test]
fn a_notice_does_not_repeat_the_error_that_the_agent_has_just_printed() {
    const REASON: &str = "Rate limit exceeded";
    for agent in ["claude", "codex"] {
        for (said, repeats) in [(REASON, 0), ("Working", 1)] {
            let thread = Rig::memory(&format!("[agents.{agent}]")).thread();
            let turn = thread.turn(agent, "Work");
            turn.say(said);
            assert_has(turn.fail(error(-32603, &format!("Internal error: {REASON}"))), &[REASON]);
            let notices = thread.view().all_notices();
            assert_has(&notices, &["out of quota"]);
            assert_eq!(notices.matches(REASON).count(), repeats, "{notices}");
        }
    }
}

#[test]
fn a_name_in_a_notice_is_not_read_as_markdown() {
    let rig = Rig::memory(
        "[agents.ash]\n[agents.birch]\n[modes.main]\nagent = 'ash'\nfallback = ['birch']",
    );
    let thread = rig.thread();
    let first = thread.turn("ash", "Work");
    first.refuse(error(500, "Server error in __init__.py"));
    let second = thread.reaches("birch", first.prompt);
    let error = second.fail(error(-32603, "Cannot read __main__.py"));
    assert_has(&thread.view().notices[0], &["in `__init__.py`"]);
    assert_has(&error["message"], &["read `__main__.py`"]);
    assert_lacks(thread.view().all_notices(), &["``"]);
}
