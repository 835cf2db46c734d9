//! Logs in to and out of the agent that the editor means.

use std::sync::Arc;

use super::auth_methods::ANY_METHOD;
use super::connection::{Connection, Outcome, only_agent};
use super::login::is_terminal;
use crate::pool::{Hold, Work};
use crate::wire::json::{self, Object};
use crate::wire::{Message, Responder, RpcError};

impl Connection {
    pub(super) async fn authenticate(
        self: &Arc<Self>,
        request: &Message<'_>,
        responder: Responder,
    ) {
        let (process, method) = match self.login_target(&request.params).await {
            Ok(target) => target,
            Err(error) => return responder.fail(&error),
        };
        let params = request.params.with(&[("methodId", Some(&json::encode(&method)))]);
        let line = request.root.with(&[("params", Some(&params))]);
        let (connection, peer, work) = (self.clone(), process.peer.clone(), Work::new(&process));
        responder.relay(
            &Message::parse(&line).unwrap_or_default(),
            &[],
            &peer,
            move |responder, reply| {
                let _work = work;
                if let Err(error) = reply.outcome() {
                    return responder.fail(&connection.secrets.redact_error(&error));
                }
                // This process has the login, and may be the only one that does.
                process.set_logged_out(false);
                connection.pool.set_login(&process.agent, Some(&params));
                responder.forward(reply);
            },
        );
    }

    /// The process to log in to, and its own id for the method.
    async fn login_target(
        self: &Arc<Self>,
        params: &Object<'_>,
    ) -> Result<(Hold, String), RpcError> {
        let config = self.config()?;
        let id = params.str("methodId").unwrap_or_default();
        let target = match only_agent(&config) {
            Some(agent) => Some((agent, &*id)),
            None => id
                .split_once(':')
                .and_then(|(agent, method)| Some((config.agents.get(agent)?, method))),
        };
        let (agent, method) = target
            .ok_or_else(|| RpcError::invalid_params(format!("There is no login method {id:?}")))?;
        let process = self.any_process(&config, agent).await?;
        let methods = process.hello().auth_methods();
        let (terminal, others): (Vec<_>, Vec<_>) = methods.into_iter().partition(is_terminal);
        let own = match method {
            ANY_METHOD => others.first().and_then(|first| first.str("id")).map(String::from),
            // ACP forbids passing on a method that needs a terminal.
            _ if terminal.iter().any(|listed| listed.str("id").is_some_and(|id| id == method)) => {
                None
            }
            _ => Some(method.to_owned()),
        };
        let own = own.ok_or_else(|| {
            RpcError::internal(format!(
                "{} logs in on a terminal: run `acp-switchboard login {}`",
                agent.label, agent.name
            ))
        })?;
        drop((terminal, others));
        Ok((process, own))
    }

    /// The request names no agent, so it is served only where there is one.
    pub(super) async fn logout(self: &Arc<Self>, params: &Object<'_>) -> Outcome {
        let config = self.config()?;
        let Some(agent) = only_agent(&config) else {
            let why =
                "`logout` does not say which agent to sign out of; use that agent's own command";
            return Err(RpcError::new(RpcError::METHOD_NOT_FOUND, why));
        };
        let process = self.any_process(&config, agent).await?;
        if !process.hello().can("auth.logout") {
            return Err(RpcError::method_not_found("logout"));
        }
        let result = process.in_time(process.peer.call("logout", params.text())).await;
        let result = result.ok_or_else(|| {
            RpcError::internal(
                process.explain("did not answer `logout` (`limits.startup_timeout`)"),
            )
        })??;
        self.pool.set_login(agent, None);
        // The others may hold the login in memory.
        self.pool
            .running(agent)
            .iter()
            .filter(|other| other.serial != process.serial)
            .for_each(|other| other.set_logged_out(true));
        Ok(result)
    }
}
