use serde_json::{Value, json};

use super::*;

const NOW: &str = "2027-01-02T13:00:00Z";

fn profile(name: &str) -> Profile {
    Profile::clone(&Profile::builtin(name).unwrap())
}

fn of_error(agent: &str, error: &Value) -> Failure {
    classify(&profile(agent), &Object::parse(&error.to_string()).unwrap(), NOW.parse().unwrap())
}

fn internal(message: &str) -> Value {
    json!({"code": -32603, "message": format!("Internal error: {message}")})
}

fn with_data(data: Value) -> Value {
    json!({"code": -32603, "message": "Internal error", "data": data})
}

fn of_turn(agent: &str, updates: &[Value], result: &Value) -> Option<Failure> {
    let (profile, mut signs) = (profile(agent), Signs::default());
    for update in updates {
        signs.observe(&profile, &Object::parse(&update.to_string()).unwrap());
    }
    signs.failure(&profile, &Object::parse(&result.to_string()).unwrap(), || NOW.parse().unwrap())
}

/// Real agents against a scripted model that fails as the case's name says.
#[test]
fn every_recorded_failure_gets_its_class_and_a_plain_reason() {
    for line in include_str!("recorded.jsonl").lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let case = record["case"].as_str().unwrap();
        let (agent, scenario) = case.split_once('-').unwrap();
        let expected = match scenario.split('-').next().unwrap() {
            "http401" | "noauth" => Class::Login,
            "http429" | "quota" => Class::Quota,
            _ => Class::Overload,
        };
        let failure = match record["updates"].as_array() {
            Some(updates) => of_turn(agent, updates, &record["result"]).unwrap(),
            None => {
                assert_eq!(of_error("general", &record["error"]).class, expected, "{case}");
                of_error(agent, &record["error"])
            }
        };
        assert_eq!((failure.class, failure.resets_at), (expected, None), "{case}");
        let reason = failure.reason;
        assert!(!reason.contains(['{', '\n']) && !reason.contains("Internal error:"), "{reason}");
    }
}

#[test]
fn reported_errors_are_classified_with_or_without_a_profile() {
    let body = r#"402 {"error":{"message":"Top up"}}"#;
    let died = "Claude Code process exited with code 143";
    let cases = [
        ("claude", internal("You've hit your limit"), Class::Quota, "You've hit your limit"),
        ("claude", internal("Prompt is too long"), Class::Other, "Prompt is too long"),
        ("claude", with_data(json!({"details": died})), Class::Crash, died),
        ("codex", internal("Codex process has exited"), Class::Crash, "Codex process has exited"),
        (
            "codex",
            with_data(json!({"message": "Used up.", "codexErrorInfo": "usageLimitExceeded"})),
            Class::Quota,
            "Used up.",
        ),
        (
            "codex",
            with_data(json!({"message": "Used up.", "codex_error_info": "usage_limit_exceeded"})),
            Class::Quota,
            "Used up.",
        ),
        ("gemini", json!({"code": 429, "message": "Slow down."}), Class::Quota, "Slow down."),
        ("kimi", internal(body), Class::Quota, "402 Top up"),
        ("qwen", with_data(json!("503 no upstream")), Class::Overload, "503 no upstream"),
        (
            "qwen",
            with_data(json!({"statusCode": 529})),
            Class::Overload,
            "Internal error (code -32603)",
        ),
        ("qwen", json!({}), Class::Other, "Internal error"),
    ];
    for (agent, error, class, reason) in cases {
        for agent in [agent, "general"] {
            let failure = of_error(agent, &error);
            assert_eq!(
                (failure.class, failure.reason.as_str()),
                (class, reason),
                "{agent} {error}"
            );
        }
    }
}

#[test]
fn data_outranks_text() {
    let mut error = internal("the `quota` field is not allowed");
    error["data"] = json!({"errorKind": "invalid_request"});
    assert_eq!(of_error("claude", &error).class, Class::Other);
}

#[test]
fn look_alikes_do_not_send_a_thread_to_another_vendor() {
    for error in [
        internal("syntax fault on line 429"),
        internal("expected at most 500 items"),
        internal("unbalanced quotation mark"),
        internal("Context limit reached"),
        internal("EDQUOT: disk quota exceeded"),
        with_data(json!({"quota": null, "stack": "at rateLimit (a.js:429)"})),
    ] {
        assert_eq!(of_error("general", &error).class, Class::Other, "{error}");
    }
}

#[test]
fn a_users_rules_come_first_in_any_script() {
    let text =
        "[agents.kimi]\n[[profiles.kimi.errors]]\nclass = 'overload'\ntext = ['繁忙', 'Quota']";
    let config = proxy_config::Config::parse(text, "config.toml".as_ref()).unwrap();
    for message in ["服务繁忙请稍后", "quota"] {
        let error = internal(message).to_string();
        let error = Object::parse(&error).unwrap();
        let failure = classify(&config.profiles["kimi"], &error, NOW.parse().unwrap());
        assert_eq!(failure.class, Class::Overload);
    }
}

#[test]
fn a_reason_is_one_short_line() {
    let reason = of_error("general", &internal(&"é\u{1b}[2J\nword ".repeat(9999))).reason;
    assert!(reason.len() < 310 && !reason.contains(char::is_control), "{reason}");
}

#[test]
fn reset_times_are_read() {
    for (words, expected) in [
        ("· resets 9pm (UTC)", Some("2027-01-02T21:00:00Z")),
        ("· resets 12am (UTC)", Some("2027-01-03T00:00:00Z")),
        ("· resets 3:30am (America/New_York)", Some("2027-01-03T08:30:00Z")),
        ("· resets Jan 5, 9pm (Europe/Berlin)", Some("2027-01-05T20:00:00Z")),
        ("· resets Jan 5 at 9am (UTC)", Some("2027-01-05T09:00:00Z")),
        ("or try again at Jan 5th, 2027 3:45 PM UTC.", Some("2027-01-05T15:45:00Z")),
        ("will reset at 21:00:00 UTC", Some("2027-01-02T21:00:00Z")),
        ("Try again in 2 days 3 hours and 4 minutes.", Some("2027-01-04T16:04:00Z")),
        ("Your quota will reset after 1h2m3s.", Some("2027-01-02T14:02:03Z")),
        ("Please retry in 20.5s. Thanks", Some("2027-01-02T13:00:20.5Z")),
        ("resets at 2027-01-03T01:00:00+01:00.", Some("2027-01-03T00:00:00Z")),
        ("reached|1798902000", Some("2027-01-02T15:00:00Z")),
        ("Try again later.", None),
        ("Retry 3/10", None),
        ("resets Jan 5 at 9:30 UTC", Some("2027-01-05T09:30:00Z")),
        ("resets 9pm (or so)", None),
        ("resets Jan 1, 9pm (UTC)", None),
        ("resets at 2020-01-01T00:00:00Z", None),
    ] {
        let failure = of_error("claude", &internal(&format!("Usage limit {words}")));
        assert_eq!(failure.resets_at, expected.map(|time| time.parse().unwrap()), "{words}");
    }
    for data in [
        json!({"resetsAt": 1_798_902_000}),
        json!({"error": {"resets_at": "2027-01-02T15:00:00Z"}}),
        json!({"resets_in_seconds": 7200}),
        json!({"retryAfter": 7200}),
        json!({"retryDelay": "7200s"}),
    ] {
        let failure = of_error("general", &json!({"code": 429, "message": "No", "data": data}));
        assert_eq!(failure.resets_at, "2027-01-02T15:00:00Z".parse().ok(), "{data}");
    }
}

#[test]
fn only_a_mark_that_stands_turns_an_ended_turn_into_a_failure() {
    let status = |kind| {
        let meta = json!({"codex": {"threadStatus": {"type": kind}}});
        json!({"sessionUpdate": "session_info_update", "_meta": meta})
    };
    let content = json!({"type": "text", "text": "429 Too Many Requests"});
    let text = || json!({"sessionUpdate": "agent_message_chunk", "content": content});
    let class = |updates: &[Value], stop: &str| {
        of_turn("codex", updates, &json!({"stopReason": stop})).map(|failure| failure.class)
    };
    assert_eq!(class(&[status("systemError"), text()], "end_turn"), Some(Class::Quota));
    assert_eq!(class(&[status("systemError")], "end_turn"), Some(Class::Other));
    assert_eq!(class(&[text()], "end_turn"), None);
    assert_eq!(class(&[status("systemError"), status("active"), text()], "end_turn"), None);
    assert_eq!(class(&[status("systemError"), text()], "cancelled"), None);
    assert_eq!(class(&[status("systemError"), text()], "refusal"), None);
}

#[test]
fn a_zone_that_the_system_lacks_is_taken_as_local() {
    let reset = |words| of_error("claude", &internal(&format!("Usage limit {words}"))).resets_at;
    assert!(reset("resets 9pm").is_some());
    assert_eq!(reset("resets 9pm (Asia/Formerly)"), reset("resets 9pm"));
}
