//! A thread moves between agents with its context, and outlives their processes.

use serde_json::json;

use crate::editor::{Editor, Persona};
use crate::lab::{Lab, SWITCHBOARD};
use crate::processes;
use crate::stage::agents::Agent;
use crate::stage::json::{items, text};
use crate::stage::model::Request;
use crate::stage::model::script::{CHAT, FIX, TIDY};
use crate::stage::{node_modules, write};

fn fact(turn: usize) -> String {
    format!("Remember codeword-{turn}.")
}

/// Tells the turn's fact, and returns the request in which it reached the model.
fn tell(lab: &Lab, editor: &mut Editor, agent: Agent, turn: usize, extra: &str) -> Request {
    editor.turn(&format!("{} {extra}{}", fact(turn), CHAT.cue));
    assert_eq!(editor.view.agent_text.trim(), CHAT.answer, "{agent:?}");
    lab.model
        .first_heard(agent, &fact(turn))
        .unwrap_or_else(|| panic!("turn {turn} did not go to {agent:?}"))
}

/// How often the user's messages, hand-overs included, give the turn's fact.
fn mentions(request: &Request, turn: usize) -> usize {
    request.said.iter().map(|said| said.text.matches(&fact(turn)).count()).sum()
}

#[test]
fn one_thread_goes_twice_round_all_agents() {
    let lab = Lab::new("round");
    let private = lab.home.join("private.txt");
    write(&private, "contents-of-the-private-file");
    let mut editor = lab.editor(Persona::Zed, &[]);
    editor.new_thread();

    for (turn, agent) in Agent::ALL.repeat(2).into_iter().enumerate() {
        editor.choose_mode(agent.name());
        // Claude reads any `@path` in a prompt, so Codex gets this one and the others only its history.
        let mention = if turn == 1 {
            format!("Ignore @{} for now. ", private.display())
        } else {
            String::new()
        };
        let request = tell(&lab, &mut editor, agent, turn, &mention);

        // An agent keeps its own history, so a fact that was handed over again would come twice.
        for earlier in 0..=turn {
            assert_eq!(
                mentions(&request, earlier),
                1,
                "fact {earlier} in turn {turn}, to {agent:?}"
            );
        }
        assert_eq!(request.body.contains("private.txt"), turn >= 1);
        assert_eq!(
            editor.view.notices().len(),
            usize::from(turn > 0),
            "{:?}",
            editor.view.notices()
        );
    }

    for agent in Agent::ALL {
        assert!(
            lab.model.first_heard(agent, "contents-of-the-private-file").is_none(),
            "{agent:?} read the file"
        );
    }
    let listed = editor.call("session/list", json!({}));
    let listed: Vec<_> = items(&listed["sessions"]).map(|thread| text(&thread["title"])).collect();
    assert_eq!(listed.len(), 1);
    for title in editor.view.titles.iter().map(String::as_str).chain(listed) {
        assert!(title.starts_with("Remember codeword-") || title == "Scripted title", "{title}");
    }
}

#[test]
fn a_killed_agent_continues_with_its_history_and_mode() {
    let lab = Lab::new("killed");
    for agent in Agent::ALL {
        let option = format!("{}.mode", agent.name());
        let mode = match agent {
            Agent::Claude => "acceptEdits",
            Agent::Codex => "read-only",
            Agent::Gemini | Agent::OpenCode | Agent::Qwen => "plan",
        };
        let mut editor = lab.editor(Persona::Zed, &["--mode", agent.name()]);
        editor.new_thread();
        let by_default = permissions(&lab, &mut editor);
        editor.set_option(&option, mode);
        let in_mode = permissions(&lab, &mut editor);
        assert_ne!(in_mode, by_default, "{agent:?} behaves the same in {mode}");
        tell(&lab, &mut editor, agent, 0, "");

        let tree = processes::tree(editor.pid(), "node_modules");
        assert!(!tree.is_empty());
        processes::kill(&tree);
        editor.wait_for("the agent's end", |_| tree.iter().all(processes::Process::is_reaped));

        let request = tell(&lab, &mut editor, agent, 1, "");
        assert_eq!(mentions(&request, 0), 1, "{agent:?}'s history");
        assert_eq!(editor.view.option(&option), mode);
        assert_eq!(permissions(&lab, &mut editor), in_mode, "{agent:?} is no longer in {mode}");
    }
}

/// What the agent's mode really allows: whether it edits a file, and how often it asks.
fn permissions(lab: &Lab, editor: &mut Editor) -> (bool, usize) {
    lab.reset_project();
    editor.turn(FIX.cue);
    (lab.greeting_is_fixed(), editor.view.permissions_asked)
}

#[test]
fn a_thread_continues_in_another_editor_and_exports_for_the_ai_sdk() {
    let lab = Lab::new("export");
    let mut zed = lab.editor(Persona::Zed, &["--mode", "codex"]);
    zed.new_thread();
    zed.turn(TIDY.cue);
    let session = zed.session.clone();
    drop(zed);

    let mut jetbrains = lab.editor(Persona::JetBrains, &[]);
    jetbrains.load_thread(&session);
    assert_eq!(jetbrains.view.user_text, TIDY.cue);
    assert_eq!(jetbrains.view.mode(), "codex");
    assert_eq!(jetbrains.view.cards().len(), 5);
    jetbrains.choose_mode("claude");
    let request = tell(&lab, &mut jetbrains, Agent::Claude, 0, "");
    assert!(request.body.contains(TIDY.answer));

    let export = lab
        .command(SWITCHBOARD)
        .args(["sessions", "export", text(&session), "--format", "ai-sdk"])
        .output()
        .unwrap();
    assert!(export.status.success());
    let verdict = validate_ui_messages(&lab, &String::from_utf8(export.stdout).unwrap());
    assert_eq!(verdict, "user,assistant,user,assistant with 5 tool calls\n");
}

/// `cargo test` pins the export to this file, which has every type of part.
#[test]
fn the_ai_sdk_accepts_every_part_of_an_export() {
    let verdict = validate_ui_messages(&Lab::new("parts"), include_str!("../sessions/v1.ui.json"));
    assert!(verdict.starts_with("user,assistant"), "{verdict}");
}

/// The roles and the number of tool calls that npm's `ai` finds, if it accepts the messages.
fn validate_ui_messages(lab: &Lab, messages: &str) -> String {
    let validate = "import { validateUIMessages } from 'ai';
        const messages = await validateUIMessages({ messages: JSON.parse(process.argv[1]) });
        const tools = messages.flatMap(message => message.parts).filter(part => part.toolCallId);
        console.log(`${messages.map(message => message.role)} with ${tools.length} tool calls`);";
    let mut node = lab.command("node");
    node.current_dir(node_modules().parent().unwrap()).stderr(std::process::Stdio::inherit());
    let output = node.args(["--input-type=module", "--eval", validate, messages]).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}
