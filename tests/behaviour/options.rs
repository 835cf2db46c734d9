//! An agent's own options, and the ones that a mode pins.

use crate::support::*;

const PINNED: &str = r#"
    [agents.ash]
    [agents.birch]
    [modes.plan]
    agent = "ash"
    options = { mode = "plan" }
"#;

#[test]
fn the_active_agents_options_follow_the_selector_under_its_name() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.pick("ash.model", "large");
    assert_eq!(thread.view().option_ids(), [SELECTOR, "ash.mode", "ash.model"]);
    assert_eq!(thread.chat("ash", "Hello", "Hi").setting("model"), "large");

    thread.choose("birch");
    assert_eq!(thread.offering("birch.mode").option_ids(), [SELECTOR, "birch.mode", "birch.model"]);
    assert_eq!(thread.chat("birch", "Hello", "Hi").setting("model"), "small");

    thread.choose("ash");
    assert_eq!(thread.view().value("ash.model"), "large");
}

#[test]
fn modes_and_legacy_models_become_options() {
    let rig = Rig::binary(TWO_AGENTS);
    rig.script("ash", |ash| ash.offers = Offers::ModesAndModels);
    let thread = rig.thread();
    thread.pick("ash.mode", "plan");
    thread.pick("ash.model", "large");
    let turn = thread.turn("ash", "Hello");
    assert_eq!([turn.setting("mode"), turn.setting("model")], ["plan", "large"]);
    turn.change("mode", "auto");
    assert_eq!(thread.wait_for(|view| view.value("ash.mode") == "auto").mode, "ash");
}

#[test]
fn an_option_set_during_a_turn_reaches_the_agent_at_once() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Work");
    thread.pick("ash.mode", "plan");
    assert_has(turn.peer.wait_for_line("session/set_"), &["plan"]);
    turn.finish("Done");
}

#[test]
fn a_prompt_right_behind_a_choice_runs_under_it() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.offering("ash.mode");
    thread.set("ash.mode", "plan");
    assert_eq!(thread.chat("ash", "Hello", "Hi").setting("mode"), "plan");
    thread.set(SELECTOR, "birch");
    thread.chat("birch", "Hello", "Hi");
}

#[test]
fn an_unknown_option_or_value_is_invalid() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    thread.chat("ash", "Hello", "Hi");
    for (option, value) in [("ash.nope", "x"), ("ash.model", "nope"), ("model", "large")] {
        assert_eq!(thread.set(option, value).error()["code"], -32602, "{option} = {value}");
    }
    assert_eq!(thread.chat("ash", "Again", "Hi").setting("model"), "small");
}

#[test]
fn a_value_that_the_agent_refuses_is_not_shown_as_set() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    let refusal = Reaction::Fail(error(-32602, "Not on your plan"));
    rig.script("ash", |ash| ash.on("session/set_config_option", refusal));
    assert_has(thread.set("ash.model", "large").error(), &["Not on your plan"]);
    thread.chat("ash", "Again", "Hi");
    assert_eq!(thread.view().value("ash.model"), "small");
}

#[test]
fn a_pinned_option_is_applied_and_neither_offered_nor_settable() {
    let thread = Rig::binary(PINNED).thread();
    assert_eq!(thread.offering("ash.model").option_ids(), [SELECTOR, "ash.model"]);
    thread.set("ash.mode", "auto").response();
    assert_eq!(thread.chat("ash", "Hello", "Hi").setting("mode"), "plan");
    thread.set("ash.mode", "auto").response();
    assert_eq!(thread.chat("ash", "Again", "Hi").setting("mode"), "plan");
    assert_eq!(thread.view().option_ids(), [SELECTOR, "ash.model"]);
}

#[test]
fn a_pinned_option_that_the_agent_changes_shows_its_real_value() {
    let thread = Rig::binary(PINNED).thread();
    let turn = thread.turn("ash", "Plan it");
    turn.change("mode", "auto");
    turn.finish("Approved, so building");
    assert_eq!(thread.view().value("ash.mode"), "auto");
    assert_eq!(thread.chat("ash", "Go on", "On").setting("mode"), "auto");

    thread.pick("ash.mode", "plan");
    assert!(thread.view().option("ash.mode").is_null());
    assert_eq!(thread.turn("ash", "Plan again").setting("mode"), "plan");
}

#[test]
fn leaving_a_mode_undoes_its_pins_at_the_next_prompt() {
    let rig = Rig::memory(PINNED);
    let thread = rig.thread();
    let planning = thread.turn("ash", "Plan it");
    thread.choose("ash");
    rig.settle();
    assert_eq!(rig.received("ash", "session/set_config_option").len(), 1, "only the pin so far");
    planning.finish("Planned");
    assert_eq!(thread.view().value("ash.mode"), "default");
    assert_eq!(thread.chat("ash", "Build it", "Built").setting("mode"), "default");
}

#[test]
fn leaving_a_mode_brings_back_the_users_own_choice() {
    let thread = Rig::binary(PINNED).thread();
    thread.choose("ash");
    thread.pick("ash.mode", "auto");
    assert_eq!(thread.chat("ash", "/use plan Think", "Hm").setting("mode"), "plan");
    assert_eq!(thread.chat("ash", "/use ash Do", "Done").setting("mode"), "auto");
}

#[test]
fn a_prompt_is_refused_when_its_pin_cannot_be_applied() {
    for pin in ["mode = 'nope'", "nope = 'plan'"] {
        let rig = Rig::binary(&PINNED.replace("mode = \"plan\"", pin));
        let thread = rig.thread();
        assert_has(thread.prompt("Hello").error(), &["nope"]);
        assert!(rig.received("ash", "session/prompt").is_empty());
        thread.chat("ash", "/use ash Hello", "Hi");
    }
}

#[test]
fn a_prompt_is_refused_when_the_agent_accepts_a_pin_but_ignores_it() {
    let rig = Rig::binary(PINNED);
    rig.script("ash", |ash| {
        let unchanged = Reaction::Answer(json!({"configOptions": ash.options}));
        ash.on("session/set_config_option", unchanged);
    });
    assert_has(rig.thread().prompt("Hello").error(), &["plan"]);
    assert!(rig.received("ash", "session/prompt").is_empty());
}

#[test]
fn a_reopened_thread_keeps_its_mode_and_options_against_the_editors_saved_choices() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    thread.choose("birch");
    thread.pick("birch.mode", "plan");
    thread.chat("birch", "Hello", "Hi");

    let thread = thread.reopened();
    thread.set(SELECTOR, "ash").result();
    thread.set("birch.mode", "auto").result();
    let view = thread.view();
    assert_eq!([view.value(SELECTOR), view.value("birch.mode")], ["birch", "plan"]);
    assert_eq!(thread.chat("birch", "Again", "Hi").setting("mode"), "plan");
}

#[test]
fn a_choice_made_a_while_after_reopening_is_the_users() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    let thread = thread.reopened();
    rig.pass(seconds(2));
    thread.choose("birch");
    thread.chat("birch", "Again", "Hi");
}

#[test]
fn a_choice_made_after_the_last_turn_survives_a_kill() {
    let rig = Rig::memory(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    thread.pick("ash.mode", "plan");
    rig.pass(Duration::from_millis(250));
    assert_eq!(thread.reopened().turn("ash", "Again").setting("mode"), "plan");
}

#[test]
fn a_switch_beside_the_selector_says_what_it_switches() {
    for (config, id, names) in
        [(TWO_AGENTS, "ash.fast", ["Fast off", "Fast on"]), (ONE_AGENT, "fast", ["off", "on"])]
    {
        let rig = Rig::memory(config);
        let fast = merged(select("fast", &["off", "on"]), json!({"name": "Fast mode"}));
        rig.script("ash", |ash| ash.options.push(fast));
        let view = rig.thread().offering(id);
        assert_eq!(each(&view.option(id)["options"], "name"), names);
        assert_eq!(each(&view.option(id)["options"], "value"), ["off", "on"]);
    }
}

#[test]
fn the_only_modes_pins_are_not_offered_as_modes_or_models_either() {
    let pinned = "[modes.ash]\nagent = 'ash'\noptions = { mode = 'plan', model = 'large' }";
    let rig = Rig::memory(&format!("{ONE_AGENT}{pinned}"));
    rig.script("ash", |ash| ash.offers = Offers::ModesAndModels);
    let editor = rig.editor();
    let opened = editor.open("session/new", json!({})).result();
    assert!(opened["modes"].is_null() && opened["models"].is_null(), "{opened}");

    let thread = editor.thread_named(text_of(&opened["sessionId"]));
    assert_has(thread.request("session/set_mode", json!({"modeId": "auto"})).error(), &["pinned"]);
    assert_has(thread.request("session/set_model", json!({"modelId": "new"})).error(), &["pinned"]);
    let turn = thread.turn("ash", "Hello");
    assert_eq!([turn.setting("mode"), turn.setting("model")], ["plan", "large"]);
}
