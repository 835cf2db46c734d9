//! Talks to a started agent as an editor would, up to the first prompt, which is never sent.

use std::path::Path;
use std::time::Instant;

use proxy_config::{Agent, Limits};
use serde_json::json;

use crate::leg::Offer;
use crate::pool::launcher::Launched;
use crate::pool::{Hello, Unanswered, Visit};
use crate::wire::json::Object;
use crate::wire::{Message, Responder, RpcError};

/// The answers as far as they came.
#[derive(Default)]
pub struct Answers {
    pub hello: Option<Hello>,
    pub offer: Option<Offer>,
    /// When the session was open.
    pub ready: Option<Instant>,
    /// The `state` that `auth/status` gave.
    pub login_state: Option<String>,
}

pub async fn probe(
    launched: Launched,
    agent: &Agent,
    cwd: &Path,
    limits: &Limits,
    answers: &mut Answers,
) -> Result<(), Unanswered> {
    let editor = json!({
        // Some agents list no way to log in to a client that cannot run one on a terminal.
        "clientCapabilities": {"auth": {"terminal": true}, "_meta": {"terminal-auth": true}},
        "clientInfo": {"name": "acp-switchboard", "version": env!("CARGO_PKG_VERSION")},
    });
    let setup = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
    let talk = async |visit: &Visit| {
        let hello = answers.hello.insert(visit.greet(agent, &editor.to_string()).await?);
        let session = visit.ask("session/new", &setup.to_string()).await?;
        answers.ready = Some(Instant::now());
        answers.offer = Some(Offer::from_setup(&Object::parse(&session).unwrap_or_default()));
        if hello.can("auth.status") {
            let status = visit.ask("auth/status", "{}").await.unwrap_or_default();
            answers.login_state = Object::parse(&status).and_then(|status| status.decode("state"));
        }
        Ok(())
    };
    Visit::run(launched, limits, refuse, talk).await
}

fn refuse(method: &str, _: &Message, responder: Option<Responder>) {
    Responder::refuse(responder, &RpcError::method_not_found(method));
}
