//! A turn moves to another agent only along a `fallback` list, and never with wider permissions.

use crate::support::*;

/// The `claude` profile ranks the scripted modes: plan, then default, then auto.
const CONFIG: &str = r#"
    [agents.ash]
    profile = "claude"
    [agents.birch]
    profile = "claude"
    [agents.cedar]
    profile = "claude"
    [modes.main]
    agent = "ash"
    fallback = ["spare"]
    [modes.spare]
    agent = "birch"
    fallback = ["cedar"]
"#;

fn with_fallback(list: &str) -> String {
    CONFIG.replace("[\"spare\"]", list)
}

#[test]
fn without_a_fallback_a_limit_is_named_with_its_reset_and_the_way_out() {
    let rig = Rig::binary("[agents.codex]\n[agents.birch]");
    let thread = rig.thread();
    let codex = json!({"message": "Limit reached.", "codexErrorInfo": "usageLimitExceeded"});
    for (failure, reason) in [
        (error(-32603, "Internal error: You've hit your limit · resets 9pm (UTC)"), "9pm"),
        (json!({"code": -32603, "message": "Internal error", "data": codex}), "Limit reached."),
        (error(429, "Rate limit exceeded. Try again later."), "Rate limit exceeded"),
    ] {
        let error = thread.turn("codex", "Work").fail(failure);
        let ours = &error["_meta"]["switchboard"];
        assert_eq!((&ours["agent"], &ours["class"]), (&json!("codex"), &json!("quota")));
        assert!(error["data"].is_null(), "Zed would print it: {error}");
        assert_has(&error["message"], &[reason, "/use"]);
    }
    thread.chat("codex", "Again", "Back");
    assert!(rig.processes("birch").is_empty());
}

#[test]
fn quota_overload_and_a_crash_continue_in_the_fallback_and_the_selector_stays_there() {
    let failures: [fn(&Turn); 3] = [
        |turn| turn.refuse(out_of_quota()),
        |turn| turn.refuse(error(529, "Overloaded")),
        |turn| turn.peer.exit(1),
    ];
    for fail in failures {
        let thread = Rig::binary(CONFIG).thread();
        thread.chat("ash", "Earlier", "Earlier reply");
        let first = thread.turn("ash", "Work");
        first.say("You've hit your limit");
        fail(&first);
        let second = thread.reaches("birch", first.prompt);
        assert_has(second.texts()[0], &["Earlier reply"]);
        assert_eq!(second.texts().last(), Some(&"Work"));
        second.finish("Done");

        let view = thread.view();
        assert_eq!((view.mode.as_str(), view.value(SELECTOR)), ("spare", &json!("spare")));
        assert!(!view.notices.is_empty());
        assert_eq!(thread.chat("birch", "Next", "Next").texts(), ["Next"]);
        assert_eq!(thread.reopened().view().user_text, "EarlierWorkNext");
    }
}

#[test]
fn an_agent_that_cannot_start_fails_over() {
    let rig = Rig::binary(CONFIG);
    rig.script("ash", |ash| ash.on("initialize", Reaction::Exit(127, "not found")));
    rig.thread().chat("birch", "Work", "Done");
}

#[test]
fn a_refusal_a_login_an_ordinary_error_or_mere_words_do_not_fail_over() {
    let rig = Rig::binary(CONFIG);
    let thread = rig.thread();
    let refused = thread.turn("ash", "Work");
    refused.stop("refusal");
    assert_eq!(refused.prompt.stop_reason(), "refusal");
    thread.chat("ash", "Work", "You've hit your limit. 429 Too Many Requests. Quota exceeded.");
    for (failure, class) in
        [(error(-32603, "Internal error: Prompt is too long"), "other"), (logged_out(), "login")]
    {
        assert_eq!(
            thread.turn("ash", "Work").fail(failure)["_meta"]["switchboard"]["class"],
            class
        );
    }
    assert!(rig.processes("birch").is_empty());
}

#[test]
fn a_rate_limit_disguised_as_a_finished_turn_fails_over_but_only_a_spent_quota_lasts() {
    let editor = Rig::binary(&CONFIG.replacen("\"claude\"", "\"codex\"", 1)).editor();
    let thread = editor.thread();
    let first = thread.turn("ash", "Work");
    let status = json!({"codex": {"threadStatus": {"type": "systemError"}}});
    first.update(json!({"sessionUpdate": "session_info_update", "_meta": status}));
    first.say("exceeded retry limit, last status: 429 Too Many Requests");
    first.stop("end_turn");
    thread.reaches("birch", first.prompt).finish("Done");

    let thread = editor.thread();
    let second = thread.turn("ash", "Work");
    second.refuse(out_of_quota());
    thread.reaches("birch", second.prompt).finish("Done");
    editor.thread().chat("birch", "Work", "Done");
}

#[test]
fn after_tools_ran_the_next_agent_is_told_to_continue() {
    let thread = Rig::binary(CONFIG).thread();
    let first = thread.turn("ash", "Migrate the database");
    first.update(tool("done", json!({"title": "Run migration 1", "status": "completed"})));
    first.update(tool("cut", json!({"title": "Run migration 2"})));
    first.refuse(out_of_quota());
    let second = thread.reaches("birch", first.prompt);
    assert_has(second.texts().concat(), &["Migrate the", "migration 1", "migration 2", "ontinue"]);
    second.finish("Done");
    assert_eq!(thread.view().cards["cut"]["status"], "failed");
}

#[test]
fn the_list_is_followed_in_order_but_a_fallbacks_own_list_is_not() {
    for (list, reaches_cedar) in [("['spare']", false), ("['spare', 'cedar']", true)] {
        let rig = Rig::binary(&with_fallback(list));
        let thread = rig.thread();
        let first = thread.turn("ash", "Work");
        first.refuse(out_of_quota());
        let second = thread.reaches("birch", first.prompt);
        if reaches_cedar {
            second.refuse(out_of_quota());
            thread.reaches("cedar", second.prompt).finish("Done");
        } else {
            second.fail(out_of_quota());
            assert!(rig.processes("cedar").is_empty());
        }
    }
}

#[test]
fn an_agent_out_of_quota_is_passed_over_for_15_minutes_where_a_fallback_exists() {
    let rig = Rig::memory(CONFIG);
    let editor = rig.editor();
    let thread = editor.thread();
    let first = thread.turn("ash", "Work");
    first.refuse(out_of_quota());
    thread.reaches("birch", first.prompt).finish("Done");

    rig.pass(Duration::from_mins(14));
    editor.thread().chat("birch", "Work", "Done");
    assert_eq!(rig.received("ash", "session/prompt").len(), 1);
    rig.pass(Duration::from_mins(2));
    editor.thread().chat("ash", "Work", "Done");
}

#[test]
fn an_agent_that_names_its_reset_is_passed_over_until_then() {
    let rig = Rig::memory(CONFIG);
    let editor = rig.editor();
    let thread = editor.thread();
    let first = thread.turn("ash", "Work");
    first.refuse(error(429, "Usage limit reached. Try again in 2 hours."));
    thread.reaches("birch", first.prompt).finish("Done");

    rig.pass(Duration::from_mins(110));
    editor.thread().chat("birch", "Work", "Done");
    rig.pass(Duration::from_mins(20));
    editor.thread().chat("ash", "Work", "Done");
}

/// Fails ash in its mode `from`, where birch offers `modes` and starts in the first.
fn fail_from(config: &str, from: &str, modes: &[&str]) -> (Thread, Pending) {
    let rig = Rig::binary(config);
    rig.script("birch", |birch| birch.options[0] = select("mode", modes));
    let thread = rig.thread();
    thread.pick("ash.mode", from);
    let first = thread.turn("ash", "Work");
    first.refuse(out_of_quota());
    (thread, first.prompt)
}

#[test]
fn the_fallback_runs_at_the_same_rank_or_lower() {
    for (from, modes, expected) in [
        ("plan", &["auto", "default", "plan"][..], "plan"),
        ("default", &["auto", "default", "plan"], "default"),
        ("default", &["auto", "plan"], "plan"),
        ("auto", &["plan", "auto"], "plan"),
    ] {
        let (thread, prompt) = fail_from(CONFIG, from, modes);
        let turn = thread.reaches("birch", prompt);
        assert_eq!(turn.setting("mode"), expected, "from {from} to {modes:?}");
        turn.finish("Done");
        assert_eq!(thread.view().value("birch.mode"), expected);
        assert_eq!(thread.turn("birch", "Next").setting("mode"), expected);
    }
}

#[test]
fn a_fallback_with_no_mode_as_strict_is_skipped() {
    let (thread, prompt) = fail_from(CONFIG, "plan", &["auto", "default"]);
    prompt.error();
    assert!(thread.editor.rig.received("birch", "session/prompt").is_empty());
    assert_eq!(thread.view().value(SELECTOR), "main");
}

#[test]
fn a_fallback_whose_modes_are_unranked_is_not_trusted_with_a_read_only_turn() {
    let (thread, prompt) = fail_from(CONFIG, "plan", &["mystery"]);
    prompt.error();
    assert!(thread.editor.rig.received("birch", "session/prompt").is_empty());
}

#[test]
fn a_fallbacks_own_pin_overrides_the_rank() {
    let config = format!("{CONFIG}options = {{ mode = 'auto' }}");
    let (thread, prompt) = fail_from(&config, "plan", &["default", "plan", "auto"]);
    assert_eq!(thread.reaches("birch", prompt).setting("mode"), "auto");
}

#[test]
fn an_unranked_mode_imposes_no_limit() {
    let config = CONFIG.replacen("profile = \"claude\"", "", 1);
    let (thread, prompt) = fail_from(&config, "plan", &["auto", "plan"]);
    assert_eq!(thread.reaches("birch", prompt).setting("mode"), "auto");
}

#[test]
fn a_pinned_rank_holds_even_when_its_agent_never_started() {
    let rig = Rig::binary(&with_fallback("['spare']\noptions = { mode = 'plan' }"));
    rig.script("ash", |ash| ash.on("initialize", Reaction::Exit(127, "not found")));
    assert_eq!(rig.thread().turn("birch", "Work").setting("mode"), "plan");
}

#[test]
fn a_mode_may_fail_over_on_silence_but_only_before_any_output() {
    let rig = Rig::memory(&with_fallback("['spare']\nfallback_after = '20s'"));
    let thread = rig.thread();
    let talking = thread.turn("ash", "Work");
    talking.say("Thinking");
    rig.pass(seconds(600));
    talking.finish("Done");
    assert!(rig.processes("birch").is_empty());

    let mute = thread.turn("ash", "Work");
    rig.pass(seconds(19));
    assert!(rig.processes("birch").is_empty());
    rig.expect("ash", "session/cancel");
    mute.stop("cancelled");
    thread.reaches("birch", mute.prompt).finish("Done");
}

#[test]
fn a_cancel_while_the_fallback_starts_ends_the_turn() {
    let rig = Rig::memory(CONFIG);
    rig.script("birch", |birch| birch.on("initialize", Reaction::Hold));
    let thread = rig.thread();
    let first = thread.turn("ash", "Work");
    first.refuse(out_of_quota());
    let starting = rig.expect("birch", "initialize");
    thread.cancel();
    assert_eq!(first.prompt.stop_reason(), "cancelled");
    starting.proceed();
    rig.pass(seconds(5));
    assert!(rig.received("birch", "session/prompt").is_empty());
}
