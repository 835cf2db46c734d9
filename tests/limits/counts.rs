//! More threads and requests than anyone has.

use proxy_config::Limits;

use crate::capped::{Home, assert_has, in_leg};

#[test]
fn the_thread_past_the_limit_is_refused() {
    let home = Home::new();
    let served = home.serve(&[]);
    let numbers: Vec<_> = (1..Limits::default().open_threads).map(|n| n.to_string()).collect();
    for batch in numbers.chunks(500) {
        batch.iter().for_each(|number| served.open(number, "session/new", ""));
        for number in batch {
            served.agent.answer("session/new", &format!(r#"{{"sessionId":"{number}"}}"#));
        }
        batch.iter().for_each(|_| assert_has(&served.editor.line_with(r#""id":"#), "sessionId"));
    }
    served.open("extra", "session/new", "");
    assert_has(&served.editor.response("extra"), "open_threads");
    served.still_works();
}

#[test]
fn the_request_past_the_limit_is_refused_each_way_and_the_rest_are_answered() {
    let home = Home::new();
    let served = home.serve(&[]);
    let (editor, agent) = (&served.editor, &served.agent);
    for (from, to, params) in [(editor, agent, served.in_thread("")), (agent, editor, in_leg(""))] {
        let numbers = 0..Limits::default().pending_requests;
        numbers.clone().for_each(|n| from.request(&n.to_string(), "_vendor/ask", &params));
        let pending: Vec<_> = numbers.clone().map(|_| to.expect("_vendor/ask")).collect();
        from.request("extra", "_vendor/ask", &params);
        assert_has(&from.response("extra"), "pending_requests");
        pending.iter().for_each(|request| to.reply(request, "true"));
        numbers.for_each(|n| assert_has(&from.response(&n.to_string()), r#""result":true"#));
    }
    served.still_works();
}
