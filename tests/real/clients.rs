//! Every agent does real work through one switchboard, for every kind of client.

use std::process::Stdio;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, InitializeRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionNotification, SessionUpdate, SetSessionModeRequest,
    StopReason, TextContent,
};
use agent_client_protocol::{ByteStreams, Client, on_receive_notification, on_receive_request};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use crate::editor::Persona;
use crate::lab::{Lab, SWITCHBOARD};
use crate::stage::agents::Agent;
use crate::stage::model::script::FIX;
use crate::stage::node_modules;

#[test]
fn zed_picks_each_agent_by_option() {
    each_agent_fixes_the_greeting(&Lab::new("zed"), Persona::Zed);
}

#[test]
fn jetbrains_picks_each_agent_by_mode() {
    each_agent_fixes_the_greeting(&Lab::new("jetbrains"), Persona::JetBrains);
}

fn each_agent_fixes_the_greeting(lab: &Lab, persona: Persona) {
    let mut editor = lab.editor(persona, &[]);
    for agent in Agent::ALL {
        editor.new_thread();
        assert_eq!(editor.view.offered_modes(), Agent::ALL.map(Agent::name));
        editor.choose_mode(agent.name());
        editor.turn(FIX.cue);

        lab.assert_fixed_by(agent);
        assert_eq!(editor.view.mode(), agent.name());
        assert_eq!(editor.view.agent_text.trim(), FIX.answer, "{agent:?}");
        let cards = editor.view.cards();
        let shown = cards.iter().any(|card| card.output.contains("checked 1 greeting"));
        assert!(shown, "{agent:?}'s command shows no output: {cards:#?}");
    }
}

#[tokio::test]
async fn the_rust_sdk_drives_an_agent() {
    let lab = Lab::new("sdk");
    let mut command = tokio::process::Command::from(lab.command(SWITCHBOARD));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let transport = ByteStreams::new(
        child.stdin.take().unwrap().compat_write(),
        child.stdout.take().unwrap().compat(),
    );
    let (said, heard) = std::sync::mpsc::channel();

    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                if let SessionUpdate::AgentMessageChunk(chunk) = notification.update
                    && let ContentBlock::Text(content) = chunk.content
                {
                    said.send(content.text).unwrap();
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: RequestPermissionRequest, responder, _| {
                let allow = request
                    .options
                    .into_iter()
                    .find(|option| option.kind == PermissionOptionKind::AllowOnce);
                let outcome = SelectedPermissionOutcome::new(allow.unwrap().option_id);
                responder.respond(RequestPermissionResponse::new(
                    RequestPermissionOutcome::Selected(outcome),
                ))
            },
            on_receive_request!(),
        );
    let project = lab.project.clone();
    let turn = client.connect_with(
        transport,
        async |agent: ConnectionTo<agent_client_protocol::Agent>| {
            agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
            let session =
                agent.send_request(NewSessionRequest::new(project)).block_task().await?.session_id;
            agent
                .send_request(SetSessionModeRequest::new(session.clone(), "gemini"))
                .block_task()
                .await?;
            let prompt = vec![ContentBlock::Text(TextContent::new(FIX.cue))];
            agent.send_request(PromptRequest::new(session, prompt)).block_task().await
        },
    );
    let response = tokio::time::timeout(crate::editor::PATIENCE, turn).await.unwrap().unwrap();

    assert_eq!(response.stop_reason, StopReason::EndTurn);
    assert_eq!(heard.try_iter().collect::<String>(), FIX.answer);
    lab.assert_fixed_by(Agent::Gemini);
}

#[test]
fn acpx_drives_an_agent() {
    let lab = Lab::new("acpx");
    let switchboard = shell_words::join([SWITCHBOARD, "--mode", "codex"]);
    let mut acpx = lab.command(node_modules().join(".bin/acpx"));
    acpx.args(["--agent", &switchboard, "--approve-all", "--timeout", "180", "exec", FIX.cue]);

    let output = acpx.output().unwrap();

    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && shown.contains(FIX.answer), "{shown}");
    lab.assert_fixed_by(Agent::Codex);
}
