//! A small editor on the official SDK. It knows nothing of what it talks to.

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, InitializeRequest, NewSessionRequest, PromptRequest,
    SessionNotification, SessionUpdate, ToolCall,
};
use agent_client_protocol::{Agent, ByteStreams, Client, on_receive_notification};
use parking_lot::Mutex;
use tokio::io::{DuplexStream, split};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

/// One item of a thread, as an editor would hold it.
pub enum Entry {
    Said { speaker: String, words: String },
    Card(Box<ToolCall>),
    Error(String),
}

impl Entry {
    pub fn card(&self) -> Option<&ToolCall> {
        if let Self::Card(card) = self { Some(card) } else { None }
    }
}

pub const USER: &str = "You";

/// Opens a thread in `project`, sends each prompt in turn, and returns what it then shows.
pub async fn converse(
    agent: DuplexStream,
    project: &Path,
    prompts: &[&str],
) -> anyhow::Result<Vec<Entry>> {
    let thread = Arc::new(Mutex::new(Vec::new()));
    let updated = thread.clone();
    let (input, output) = split(agent);
    let transport = ByteStreams::new(output.compat_write(), input.compat());
    Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                apply(&mut updated.lock(), notification.update);
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(transport, async |agent: ConnectionTo<Agent>| {
            agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
            let opened = agent.send_request(NewSessionRequest::new(project)).block_task().await?;
            for &words in prompts {
                thread.lock().push(Entry::Said { speaker: USER.into(), words: words.into() });
                let prompt = PromptRequest::new(opened.session_id.clone(), vec![words.into()]);
                if let Err(error) = agent.send_request(prompt).block_task().await {
                    thread.lock().push(Entry::Error(error.message));
                }
            }
            Ok(())
        })
        .await?;
    Ok(std::mem::take(&mut thread.lock()))
}

fn apply(thread: &mut Vec<Entry>, update: SessionUpdate) {
    match update {
        SessionUpdate::AgentMessageChunk(ContentChunk {
            content: ContentBlock::Text(text),
            meta,
            ..
        }) => {
            let speaker = meta.as_ref().and_then(|meta| meta.get("speaker")?.as_str());
            thread.push(Entry::Said { speaker: speaker.unwrap_or("").into(), words: text.text });
        }
        SessionUpdate::ToolCall(call) => thread.push(Entry::Card(Box::new(call))),
        SessionUpdate::ToolCallUpdate(update) => {
            let card = thread.iter_mut().find_map(|entry| match entry {
                Entry::Card(card) if card.tool_call_id == update.tool_call_id => Some(card),
                _ => None,
            });
            if let Some(card) = card {
                card.update(update.fields);
            }
        }
        _ => {}
    }
}
