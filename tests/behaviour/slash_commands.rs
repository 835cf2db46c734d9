//! `/use`, `/ask` and `/switchboard`, and the agents' own commands.

use crate::support::*;

/// All that the switchboard said in answer to `command`.
fn run(thread: &Thread, command: &str) -> String {
    let before = thread.view().updates.len();
    let response = thread.prompt(command).response();
    let view = thread.view();
    let said = view.updates[before..].iter().filter(|update| update.get("configOptions").is_none());
    said.chain([&response]).map(Value::to_string).collect()
}

#[test]
fn commands_sent_before_the_session_is_named_arrive_after_it_with_ours() {
    let rig = Rig::binary(TWO_AGENTS);
    rig.script("ash", |ash| ash.on("session/new", Reaction::Hold));
    let editor = rig.editor();
    let opening = editor.open("session/new", json!({}));
    let request = rig.expect("ash", "session/new");
    let early = json!({"sessionId": "leg-1", "update": commands(&["init"])});
    request.peer.notify("session/update", early);
    request.proceed();

    let thread = editor.thread_named(text_of(&opening.result()["sessionId"]));
    let mut shown = thread.wait_for(|view| view.commands.contains(&"init".into())).commands;
    shown.sort();
    assert_eq!(shown, ["ask", "init", "switchboard", "use"]);
}

#[test]
fn commands_are_repeated_for_an_editor_that_missed_them() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    rig.settle();
    let sent = || thread.view().updates_of("available_commands_update").len();
    let at_first = sent();
    rig.pass(seconds(2));
    let before_typing = sent();
    assert!(at_first > 0 && before_typing > at_first, "Zed sends no command that it does not know");
    thread.chat("ash", "Hello", "Hi");
    assert!(sent() > before_typing);
}

#[test]
fn the_commands_shown_are_the_chosen_agents() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let offers = |name: &'static str| move |view: &View| view.commands.contains(&name.into());
    thread.chat("ash", "Hello", "Hi").update(commands(&["init"]));
    thread.wait_for(offers("init"));
    thread.chat("birch", "/use birch Hello", "Hi").update(commands(&["review"]));
    assert!(!offers("init")(&thread.wait_for(offers("review"))));
    thread.choose("ash");
    assert!(!offers("review")(&thread.wait_for(offers("init"))));
}

#[test]
fn use_alone_moves_the_selector_and_prompts_nobody() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    assert_eq!(thread.prompt("/use birch").stop_reason(), "end_turn");
    let view = thread.view();
    assert_eq!((view.mode.as_str(), view.value(SELECTOR)), ("birch", &json!("birch")));
    assert_eq!(thread.turn("birch", "Hello").texts(), ["Hello"]);
    assert!(rig.received("ash", "session/prompt").is_empty());
}

#[test]
fn use_with_a_prompt_sends_the_rest_and_the_attachments() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let link = json!({"type": "resource_link", "uri": "file:///a.rs", "name": "a.rs"});
    let prompt = thread.prompt_with(json!([text("/use birch Fix\n  this"), link]));
    let turn = thread.reaches("birch", prompt);
    assert_eq!(turn.params["prompt"], json!([text("Fix\n  this"), link]));
    turn.finish("Fixed");
    thread.chat("birch", "More", "More");
}

#[test]
fn ask_runs_one_turn_there_and_comes_back() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Write it", "Written");
    assert_has(
        thread.chat("birch", "/ask birch Review it", "Looks wrong").handover(),
        &["Written"],
    );
    assert_eq!(thread.view().value(SELECTOR), "ash");
    assert_has(thread.turn("ash", "Fix it").handover(), &["Review it", "Looks wrong"]);
}

#[test]
fn ask_comes_back_after_a_failure_too() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.turn("birch", "/ask birch Review it").crash();
    thread.chat("ash", "Never mind", "Fine");
}

#[test]
fn a_mistyped_command_lists_the_modes_and_goes_nowhere() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    for command in ["/use", "/use brich Hello", "/ask brich Hello"] {
        assert_has(run(&thread, command), &["birch"]);
    }
    assert_has(run(&thread, "/ask birch"), &["/ask"]);
    assert_eq!(thread.turn("ash", "Hello").texts().last(), Some(&"Hello"));
    assert_eq!(rig.received("ash", "session/prompt").len(), 1);
}

#[test]
fn switchboard_shows_and_sets_options_for_an_editor_that_knows_only_modes() {
    let thread = Rig::binary(TWO_AGENTS).start().initialized(json!({})).thread();
    thread.chat("ash", "Hello", "Hi");
    assert_has(run(&thread, "/switchboard"), &["`model`: **small**, large"]);
    assert_has(run(&thread, "/switchboard model large"), &["`model`: **large**, small"]);
    let turn = thread.turn("ash", "Again");
    assert_eq!((turn.setting("model"), turn.texts()), (&json!("large"), vec!["Again"]));
}

#[test]
fn other_text_that_looks_like_a_command_goes_to_the_agent() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    for words in ["/init", "/user birch", "/asking", "Try /use birch"] {
        assert_eq!(thread.chat("ash", words, "Done").texts(), [words]);
    }
}

#[test]
fn moving_to_the_mode_that_was_just_asked_is_announced() {
    let thread = Rig::memory(TWO_AGENTS).thread();
    thread.chat("ash", "Write it", "Written");
    thread.chat("birch", "/ask birch Review it", "Looks wrong");
    assert_lacks(thread.view().all_notices(), &["Moved to"]);
    thread.chat("birch", "/use birch Fix it", "Fixed");
    assert_has(thread.view().all_notices(), &["Moved to"]);
}

#[test]
fn a_failed_ask_keeps_the_names_in_its_error_and_suggests_no_move() {
    let thread = Rig::memory(TWO_AGENTS).thread();
    let failure = error(-32003, "Quota exceeded in pkg/__init__.py");
    let error = thread.turn("birch", "/ask birch Well?").fail(failure);
    assert_has(&error["message"], &["out of quota", "`pkg/__init__.py`"]);
    assert_lacks(&error["message"], &["/use"]);
}
