//! Each agent disguises a failing model in its own way. The switchboard sees through all of them.

use crate::editor::{Editor, Persona};
use crate::lab::Lab;
use crate::stage::agents::Agent;
use crate::stage::json::text;
use crate::stage::model::Outage;
use crate::stage::model::script::CHAT;

#[test]
fn claude() {
    survives_each_outage(Agent::Claude, Agent::Codex);
}

#[test]
fn codex() {
    survives_each_outage(Agent::Codex, Agent::Claude);
}

#[test]
fn gemini() {
    survives_each_outage(Agent::Gemini, Agent::Claude);
}

#[test]
fn opencode() {
    survives_each_outage(Agent::OpenCode, Agent::Claude);
}

#[test]
fn qwen() {
    survives_each_outage(Agent::Qwen, Agent::Claude);
}

fn survives_each_outage(agent: Agent, backup: Agent) {
    let lab = Lab::new(&format!("failures-{}", agent.name()));
    lab.configure(&format!(
        "[modes.covered]\nagent = {:?}\nfallback = [{:?}]\n",
        agent.name(),
        backup.name()
    ));

    lab.model.fail(agent, Outage::BadKey);
    let error =
        fail_in(&mut lab.editor(Persona::Zed, &["--mode", "covered"]), "covered", Outage::BadKey);
    assert_eq!(error["code"], -32000, "{error}");
    assert!(
        lab.model.first_heard(backup, CHAT.cue).is_none(),
        "a login problem went to another vendor"
    );

    for (outage, class) in
        [(Outage::ServerError, "overload"), (Outage::RateLimit, "quota"), (Outage::Quota, "quota")]
    {
        // A new switchboard each time, because an agent out of quota is passed over from then on.
        let mut editor = lab.editor(Persona::Zed, &["--mode", agent.name()]);
        lab.model.fail(agent, outage);
        let error = fail_in(&mut editor, agent.name(), outage);
        assert_eq!(error["data"]["switchboard"]["class"], class, "{error}");
        let message = text(&error["message"]);
        assert!(
            message.to_lowercase().contains(agent.name()) && message.contains("/use"),
            "{message}"
        );

        editor.new_thread();
        editor.choose_mode("covered");
        editor.turn(CHAT.cue);
        println!("  with a fallback: {:?} {:?}", editor.view.notices(), editor.view.agent_text);
        assert!(editor.view.agent_text.ends_with(CHAT.answer));
        assert_eq!(editor.view.mode(), backup.name());
        assert!(
            editor
                .view
                .notices()
                .iter()
                .any(|notice| notice.to_lowercase().contains(backup.name()))
        );
    }
}

/// Prompts in a new thread, prints what the user sees, and returns the error.
fn fail_in(editor: &mut Editor, mode: &str, outage: Outage) -> serde_json::Value {
    editor.new_thread();
    editor.choose_mode(mode);
    let error = editor.try_turn(CHAT.cue).expect_err("the turn should fail");
    println!("\n{outage:?}: {} {}", error["code"], error["message"]);
    error
}
