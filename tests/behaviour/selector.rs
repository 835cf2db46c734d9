//! The mode selector, in both its forms.

use crate::support::*;

const NAMED: &str = r#"
    default_mode = "code"
    [agents.claude]
    [agents.codex]
    [modes.plan]
    name = "Plan"
    agent = "claude"
    [modes.code]
    agent = "codex"
"#;

#[test]
fn the_selector_comes_first_and_is_mirrored_in_modes() {
    let view = Rig::binary(NAMED).thread().view();
    let selector = &view.options[0];
    assert_eq!(selector["id"], SELECTOR);
    assert_eq!(selector["category"], "mode");
    assert_eq!(each(&selector["options"], "value"), ["plan", "code", "claude", "codex"]);
    assert_eq!(selector["options"][0]["name"], "Plan · Claude");
    assert_eq!(view.modes, ["plan", "code", "claude", "codex"]);
    assert_eq!((view.mode.as_str(), view.value(SELECTOR)), ("code", &json!("code")));
}

#[test]
fn shift_tab_does_not_change_vendor_for_someone_who_named_no_mode() {
    let view = Rig::binary(TWO_AGENTS).thread().offering("ash.mode");
    assert_eq!(view.value(SELECTOR), "ash");
    assert_ne!(view.option(SELECTOR)["category"], "mode");
    assert_eq!(view.option("ash.mode")["category"], "mode");
}

#[test]
fn both_setters_work_and_stay_in_step() {
    let thread = Rig::binary(NAMED).thread();
    thread.choose("plan");
    thread.wait_for(|view| view.mode == "plan" && view.value(SELECTOR) == "plan");
    thread.chat("claude", "Plan it", "Planned");

    thread.request("session/set_mode", json!({"modeId": "codex"})).result();
    thread.wait_for(|view| view.mode == "codex" && view.value(SELECTOR) == "codex");
    thread.chat("codex", "Build it", "Built");
}

#[test]
fn an_unknown_mode_is_invalid_and_changes_nothing() {
    let thread = Rig::binary(NAMED).thread();
    assert_eq!(thread.set(SELECTOR, "nope").error()["code"], -32602);
    let set_mode = thread.request("session/set_mode", json!({"modeId": "nope"}));
    assert_eq!(set_mode.error()["code"], -32602);
    thread.chat("codex", "Hello", "Hi");
}

#[test]
fn choosing_a_mode_is_instant_and_sends_no_conversation() {
    let rig = Rig::memory(TWO_AGENTS);
    rig.script("birch", |birch| birch.on("initialize", Reaction::Hold));
    let thread = rig.thread();
    thread.chat("ash", "Private words", "Private reply");
    let before = rig.now();
    thread.choose("birch");
    assert_eq!(rig.now(), before);

    let starting = rig.expect("birch", "initialize");
    starting.proceed();
    thread.offering("birch.model");
    thread.choose("ash");
    assert_eq!(thread.chat("ash", "Still you", "Yes").texts(), ["Still you"]);
    assert_lacks(starting.peer.lines(), &["Private"]);
    assert_eq!(thread.view().all_notices(), "");
}

#[test]
fn the_next_prompt_makes_the_move_with_a_notice() {
    let thread = Rig::binary(NAMED).thread();
    thread.chat("codex", "Hello", "Hi");
    thread.choose("plan");
    thread.pick("claude.mode", "plan");
    thread.chat("claude", "Go on", "On");
    let view = thread.view();
    let [notice] = &view.notices[..] else { panic!("{:?}", view.notices) };
    assert_has(notice, &["Claude", "plan", "1 turn"]);
    assert_eq!(view.updates_of("tool_call")[0]["kind"], "switch_mode");
}

#[test]
fn a_running_turn_finishes_where_it_began() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let turn = thread.turn("ash", "Work");
    thread.choose("birch");
    turn.change("model", "large");
    turn.finish("Finished here");
    assert_eq!(thread.view().value(SELECTOR), "birch");
    assert!(thread.view().option("ash.model").is_null());
    assert_has(thread.turn("birch", "Next").handover(), &["Finished here"]);
}

#[test]
fn modes_on_one_agent_share_a_leg() {
    let rig = Rig::binary(NAMED);
    let thread = rig.thread();
    thread.chat("codex", "First", "One");
    thread.choose("codex");
    assert_eq!(thread.chat("codex", "Second", "Two").texts(), ["Second"]);
    assert_eq!(rig.received("codex", "session/new").len(), 1);
}

#[test]
fn each_thread_has_its_own_mode() {
    let editor = Rig::binary(TWO_AGENTS).editor();
    let (moved, stayed) = (editor.thread(), editor.thread());
    moved.choose("birch");
    stayed.chat("ash", "Hello", "Hi");
    moved.chat("birch", "Hello", "Hi");
    assert_eq!(editor.thread().view().value(SELECTOR), "ash");
}

#[test]
fn with_one_mode_there_is_no_selector_and_ids_are_the_agents_own() {
    let thread = Rig::binary(ONE_AGENT).thread();
    assert_eq!(thread.view().option_ids(), ["mode", "model"]);
    thread.pick("model", "large");
    assert_eq!(thread.chat("ash", "Hello", "Hi").setting("model"), "large");
}

#[test]
fn with_one_mode_an_agents_own_modes_work_as_they_would_directly() {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", |ash| ash.offers = Offers::ModesAndModels);
    let thread = rig.thread();
    assert_eq!(thread.view().modes, ["default", "plan", "auto"]);
    thread.request("session/set_mode", json!({"modeId": "plan"})).result();
    thread.request("session/set_model", json!({"modelId": "large"})).result();
    let turn = thread.turn("ash", "Hello");
    assert_eq!([turn.setting("mode"), turn.setting("model")], ["plan", "large"]);
    turn.change("mode", "auto");
    thread.wait_for(|view| view.mode == "auto");
}

#[test]
fn a_move_clears_the_other_agents_plan() {
    let thread = Rig::binary(TWO_AGENTS).thread();
    let turn = thread.turn("ash", "Plan");
    let entries = json!([{"content": "Step", "priority": "high", "status": "pending"}]);
    turn.update(json!({"sessionUpdate": "plan", "entries": entries}));
    turn.finish("Planned");
    thread.chat("birch", "/use birch Go", "Gone");
    assert_eq!(thread.view().updates_of("plan").last().unwrap()["entries"], json!([]));
}
