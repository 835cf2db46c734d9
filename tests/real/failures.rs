//! Each agent disguises a failing model in its own way. The switchboard sees through all of them.

use serde_json::{Value, json};

use crate::editor::Persona;
use crate::lab::{Lab, SWITCHBOARD};
use crate::stage::agents::Agent;
use crate::stage::json::text;
use crate::stage::model::Outage;
use crate::stage::model::script::CHAT;

const OUTAGES: [(Outage, &str); 3] =
    [(Outage::RateLimit, "quota"), (Outage::Quota, "quota"), (Outage::ServerError, "overload")];

#[test]
fn claude() {
    survives(Agent::Claude, &OUTAGES, Agent::Codex);
}

#[test]
fn codex() {
    survives(Agent::Codex, &OUTAGES, Agent::Claude);
}

#[test]
fn a_notice_does_not_repeat_what_codex_has_just_said() {
    let lab = Lab::new("failures-echo");
    lab.model.fail(Agent::Codex, Outage::Quota);
    let mut editor = lab.editor(Persona::Zed, &["--mode", "codex"]);
    editor.new_thread();
    editor.try_turn(CHAT.cue).expect_err("the turn should fail");

    let notices = format!("{:?}", editor.view.notices());
    assert!(editor.view.agent_text.contains("Quota exceeded"));
    assert!(notices.contains("out of quota") && !notices.contains("Quota exceeded"), "{notices}");
}

#[test]
fn gemini() {
    survives(Agent::Gemini, &OUTAGES, Agent::Claude);
}

#[test]
fn opencode() {
    survives(Agent::OpenCode, &OUTAGES, Agent::Claude);
}

#[test]
fn qwen() {
    survives(Agent::Qwen, &OUTAGES[..2], Agent::Claude);
}

/// Live, Qwen retries a 500 for 80 s whatever its settings say.
#[test]
fn qwen_from_a_recording() {
    let lab = Lab::new("failures-recorded");
    let recording = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real/recordings/qwen-500.jsonl");
    let agent = format!(
        "[agents.recorded]\ncommand = {}\nargs = {}\n",
        json!(SWITCHBOARD),
        json!(["trace", "replay", recording])
    );
    lab.configure(&(agent + &covered_mode("recorded", Agent::Claude)));

    assert_reported(&lab, "recorded", Outage::ServerError, "overload");
    assert_finished_by(&lab, Agent::Claude);
}

fn survives(agent: Agent, outages: &[(Outage, &str)], backup: Agent) {
    let lab = Lab::new(&format!("failures-{}", agent.name()));
    lab.configure(&covered_mode(agent.name(), backup));

    lab.model.fail(agent, Outage::BadKey);
    let error = error_in(&lab, "covered", Outage::BadKey);
    assert_eq!(error["code"], -32000, "{error}");
    assert!(
        lab.model.first_heard(backup, CHAT.cue).is_none(),
        "a login problem went to another vendor"
    );

    for &(outage, class) in outages {
        lab.model.fail(agent, outage);
        assert_reported(&lab, agent.name(), outage, class);
        assert_finished_by(&lab, backup);
    }
}

fn covered_mode(agent: &str, backup: Agent) -> String {
    format!("[modes.covered]\nagent = {agent:?}\nfallback = [{:?}]\n", backup.name())
}

fn assert_reported(lab: &Lab, agent: &str, outage: Outage, class: &str) {
    let error = error_in(lab, agent, outage);
    assert_eq!(error["_meta"]["switchboard"]["class"], class, "{error}");
    let message = text(&error["message"]);
    assert!(message.to_lowercase().contains(agent) && message.contains("/use"), "{message}");
}

/// Each turn here has a new switchboard, because one passes over an agent that ran out of quota.
fn assert_finished_by(lab: &Lab, backup: Agent) {
    let mut editor = lab.editor(Persona::Zed, &["--mode", "covered"]);
    editor.new_thread();
    editor.turn(CHAT.cue);

    let notices = editor.view.notices();
    println!("  with a fallback: {notices:?} {:?}", editor.view.agent_text);
    assert!(editor.view.agent_text.ends_with(CHAT.answer));
    assert_eq!(editor.view.mode(), backup.name());
    assert!(notices.iter().any(|notice| notice.to_lowercase().contains(backup.name())));
}

/// Prompts, prints what the user sees, and returns the error.
fn error_in(lab: &Lab, mode: &str, outage: Outage) -> Value {
    let mut editor = lab.editor(Persona::Zed, &["--mode", mode]);
    editor.new_thread();
    let error = editor.try_turn(CHAT.cue).expect_err("the turn should fail");
    println!("\n{outage:?}: {} {} {:?}", error["code"], error["message"], editor.view.notices());
    error
}
