//! Talks to a started agent as an editor would, up to the first prompt, which is never sent.

use std::path::Path;
use std::time::{Duration, Instant};

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::{Agent, Client, Error, Lines, UntypedMessage};
use futures::{sink, stream};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

/// The answers as far as they came. They are untyped, so that one odd field does not hide the rest.
#[derive(Default)]
pub struct Answers {
    pub initialize: Option<Value>,
    pub session: Option<Value>,
    /// When the session was open.
    pub ready: Option<Instant>,
    pub auth_status: Option<Value>,
}

pub enum Failure {
    Error(Error),
    Silent,
}

/// `finish` runs before the agent's stdin is closed.
pub async fn probe(
    stdin: Box<dyn AsyncWrite + Send + Unpin>,
    stdout: Box<dyn AsyncRead + Send + Unpin>,
    cwd: &Path,
    timeout: Duration,
    answers: &mut Answers,
    finish: impl FnOnce(),
) -> Result<(), Failure> {
    let outgoing = sink::unfold(stdin, async |mut stdin, line: String| {
        // A write fails when the agent has gone, and the end of its output reports that better.
        let _ = stdin.write_all(format!("{line}\n").as_bytes()).await;
        let _ = stdin.flush().await;
        Ok(stdin)
    });
    // The switchboard passes over banners and bad bytes, so they are no fault here either.
    let incoming = stream::unfold(BufReader::new(stdout).split(b'\n'), async |mut lines| {
        loop {
            let line = lines.next_segment().await.ok()??;
            let line = String::from_utf8_lossy(&line);
            if let Some(start) = line.find('{')
                && serde_json::from_str::<Value>(&line[start..]).is_ok()
            {
                return Some((Ok(line[start..].to_owned()), lines));
            }
        }
    });
    let transport = Lines::new(Box::pin(outgoing), Box::pin(incoming));
    let talk = Client.v1().connect_with(transport, async |agent: ConnectionTo<Agent>| {
        let outcome = ask_all(&agent, cwd, timeout, answers).await;
        finish();
        Ok(outcome)
    });
    talk.await.map_err(Failure::Error)?
}

async fn ask_all(
    agent: &ConnectionTo<Agent>,
    cwd: &Path,
    timeout: Duration,
    answers: &mut Answers,
) -> Result<(), Failure> {
    let ask = async |method: &str, params: Value| {
        let request = agent.send_request(UntypedMessage { method: method.to_owned(), params });
        let answer = tokio::time::timeout(timeout, request.block_task()).await;
        answer.map_err(|_| Failure::Silent)?.map_err(Failure::Error)
    };
    let hello = json!({
        "protocolVersion": 1,
        // Some agents list no way to log in to a client that cannot run one on a terminal.
        "clientCapabilities": {"auth": {"terminal": true}, "_meta": {"terminal-auth": true}},
        "clientInfo": {"name": "acp-switchboard", "version": env!("CARGO_PKG_VERSION")},
    });
    let hello = answers.initialize.insert(ask("initialize", hello).await?);
    let reports_login = hello["agentCapabilities"]["auth"]["status"].is_object();
    let open = json!({"cwd": cwd.to_string_lossy(), "mcpServers": []});
    answers.session = Some(ask("session/new", open).await?);
    answers.ready = Some(Instant::now());
    if reports_login {
        answers.auth_status = ask("auth/status", json!({})).await.ok();
    }
    Ok(())
}
