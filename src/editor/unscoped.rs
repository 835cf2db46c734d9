//! Messages that name no session, in both directions.

use std::path::PathBuf;
use std::sync::Arc;

use proxy_config::{Agent, Config};

use super::connection::Connection;
use super::dispatch::no_session_id;
use crate::leg::elicitation_id;
use crate::pool::{Hold, Host, Process};
use crate::recorder;
use crate::route::Menu;
use crate::session::Client;
use crate::wire::{Message, Responder, RpcError, Tap};

impl Connection {
    /// The default agent where the editor started us, which is usually its project.
    pub(super) fn default_place(&self, config: &Arc<Config>) -> Option<(Arc<Agent>, PathBuf)> {
        let cwd = std::env::current_dir().ok()?;
        let menu = Menu::new(config, [cwd.as_path()]).ok()?;
        Some((config.agents[&menu.default_mode().agent].clone(), cwd))
    }

    /// A process of the agent's for a request that has no folder: one that runs, else a new one
    /// in a folder where the agent is allowed.
    pub(super) async fn any_process(
        self: &Arc<Self>,
        config: &Arc<Config>,
        agent: &Arc<Agent>,
    ) -> Result<Hold, RpcError> {
        if let Some(process) = self.pool.running(agent).into_iter().next() {
            return Ok(Hold::new(process));
        }
        let latest = self.latest.lock().upgrade().map(|thread| thread.place().1);
        let mut folders =
            latest.into_iter().chain(std::env::current_dir()).chain(std::env::home_dir());
        let allows = |folder: &PathBuf| {
            Menu::new(config, [folder.as_path()]).is_ok_and(|menu| menu.allows_agent(&agent.name))
        };
        let cwd = folders.find(allows).ok_or_else(|| {
            RpcError::internal(format!("{} is not allowed in this project", agent.label))
        })?;
        self.pool.acquire(config, agent, &cwd).await.map_err(RpcError::internal)
    }

    /// The editor's message goes to the agent of the thread that it used last.
    pub(super) fn pass_unscoped(self: &Arc<Self>, message: &Message, responder: Option<Responder>) {
        self.secrets.learn_message(&message.params);
        let process = match self.queue_for_latest_agent(message) {
            Ok(process) => process,
            Err(error) => return Responder::refuse(responder, &error),
        };
        let (secrets, line) = (self.secrets.clone(), message.text().to_owned());
        tokio::spawn(async move {
            let process = match process.await {
                Ok(process) => process,
                Err(error) => return Responder::refuse(responder, &error),
            };
            let peer = process.peer.clone();
            let Some(responder) = responder else { return peer.send(&[&line]) };
            let request = Message::parse(&line).unwrap_or_default();
            responder.relay(&request, &[], &peer, move |responder, reply| {
                drop(process);
                secrets.forward(responder, reply);
            });
        });
    }

    /// Counts `message` as waiting until the agent can take it.
    fn queue_for_latest_agent(
        &self,
        message: &Message,
    ) -> Result<impl Future<Output = Result<Hold, RpcError>> + use<>, RpcError> {
        let (config, pool) = (self.config()?, self.pool.clone());
        let latest = self.latest.lock().upgrade().map(|thread| thread.place());
        let (agent, cwd) = latest
            .or_else(|| self.default_place(&config))
            .ok_or_else(|| RpcError::method_not_found(&message.method().unwrap_or_default()))?;
        let waiting = self.admit(message.text().len())?;
        Ok(async move {
            let process = pool.acquire(&config, &agent, &cwd).await.map_err(RpcError::internal)?;
            drop(waiting);
            process.fullness().map_or(Ok(process), Err)
        })
    }
}

impl Host for Connection {
    fn unscoped(
        &self,
        process: &Arc<Process>,
        method: &str,
        message: &Message,
        responder: Option<Responder>,
    ) {
        let params = &message.params;
        if matches!(method, "session/update" | "session/request_permission") {
            return Responder::refuse(responder, &no_session_id());
        }
        if let Err(error) = self.client().serves(method, params) {
            return Responder::refuse(responder, &error);
        }
        if method == "auth/status_update" && process.config.agents.len() > 1 {
            return self.merge_status_update(process, params);
        }
        let (id, origin);
        let mut changes = Vec::new();
        if method.starts_with("elicitation/") {
            id = elicitation_id(process, params);
            origin = params.get("requestId").and_then(|id| process.peer.origin(id));
            changes = vec![("elicitationId", id.as_deref()), ("requestId", origin.as_deref())];
            // It is about a request of our own, which the editor has never seen.
            if origin.is_none()
                && let Some(responder) = responder
            {
                return responder.ok(r#"{"action":"cancel"}"#);
            }
        }
        let line = message.with_params(&changes);
        match responder {
            Some(responder) => drop(responder.relay(
                &Message::parse(&line).unwrap_or_default(),
                &[],
                &self.editor,
                Responder::forward,
            )),
            None => self.editor.send(&[&line]),
        }
    }

    fn tap(&self, agent: &str, process: u64) -> Option<Box<dyn Tap>> {
        Some(self.recorder.as_ref()?.tap(recorder::Peer::Agent { name: agent.to_owned(), process }))
    }
}
