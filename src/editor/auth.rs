//! Login, logout and login status, for several agents behind one connection.

use std::sync::Arc;

use proxy_config::{Agent, Config};
use serde_json::json;
use tokio::time::timeout;

use super::connection::{Connection, Outcome};
use super::login::{FLAG, TerminalLogin, is_terminal};
use crate::pool::{Hello, Hold, Work};
use crate::wire::json::{self, Object};
use crate::wire::{Message, Responder, RpcError};

/// The method that stands for the unknown ones of an agent that has never been started.
const ANY_METHOD: &str = "switchboard-login";

impl Connection {
    /// The agent's login methods as this editor can use them.
    pub(super) fn auth_methods(
        &self,
        agent: &Agent,
        hello: Option<&Hello>,
        is_one_of_many: bool,
    ) -> Vec<String> {
        let own = hello.map(Hello::auth_methods).unwrap_or_default();
        let mut methods: Vec<_> = own
            .iter()
            .filter_map(|method| self.auth_method(agent, method, is_one_of_many))
            .collect();
        let has_own_terminal_login =
            agent.profile.as_ref().is_some_and(|profile| profile.login_args.is_some())
                && own.iter().all(|method| TerminalLogin::of(method).is_none());
        if hello.is_none() || (has_own_terminal_login && is_one_of_many) {
            let plain = json!({"id": ANY_METHOD, "name": "Log in"});
            let terminal =
                json!({"id": ANY_METHOD, "name": "Log in on a terminal", "type": "terminal"});
            let shapes = [Some(terminal), hello.is_none().then_some(plain)].into_iter().flatten();
            let mut usable = shapes.filter_map(|shape| {
                self.auth_method(agent, &Object::parse(&shape.to_string())?, is_one_of_many)
            });
            methods.extend(usable.next());
        }
        methods
    }

    fn auth_method(&self, agent: &Agent, method: &Object, is_one_of_many: bool) -> Option<String> {
        let own_id = method.str("id")?;
        let name = method.str("name").unwrap_or(own_id.clone());
        let (id, name) = match is_one_of_many {
            true => (format!("{}:{own_id}", agent.name), format!("{}: {name}", agent.label)),
            false => (own_id.to_string(), name.into_owned()),
        };
        let (id, name) = (json::encode(&id), json::encode(&name));
        let named = [("id", Some(id.as_str())), ("name", Some(&name))];
        if TerminalLogin::of(method).is_none() {
            return Some(method.with(&named));
        }

        // Every shape runs our own command, which knows the agent's command and environment.
        let flag = match &*own_id {
            ANY_METHOD => format!("{FLAG}{}", agent.name),
            _ => format!("{FLAG}{}:{own_id}", agent.name),
        };
        let args = json::encode(&[&flag]);
        let command = self.invocation.as_ref().filter(|_| self.client().can("_meta.terminal-auth")).map(|(program, own_args)| {
            let args: Vec<_> = own_args.iter().chain([&flag]).collect();
            json!({"label": format!("{} login", agent.label), "command": program.to_string_lossy(), "args": args}).to_string()
        });
        let is_typed = self.client().can("auth.terminal");
        if is_terminal(method) && !is_typed && command.is_none() {
            return None;
        }
        let meta = method.object("_meta").unwrap_or_default();
        let meta_args = if is_terminal(&meta) { Some(args.as_str()) } else { meta.raw("args") };
        let meta =
            meta.with(&[("terminal-auth", command.as_deref()), ("args", meta_args), ("env", None)]);
        Some(method.with(&[
            named[0],
            named[1],
            ("type", is_typed.then_some("\"terminal\"")),
            ("args", is_typed.then_some(&args)),
            ("env", None),
            ("_meta", Some(meta.as_str()).filter(|meta| *meta != "{}")),
        ]))
    }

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
        let target = match config.agents.len() {
            1 => Some((&config.agents[0], &*id)),
            _ => id
                .split_once(':')
                .and_then(|(agent, method)| Some((config.agents.get(agent)?, method))),
        };
        let (agent, method) = target
            .ok_or_else(|| RpcError::invalid_params(format!("There is no login method {id:?}")))?;
        let process = self.any_process(&config, agent).await?;
        if method != ANY_METHOD {
            return Ok((process, method.to_owned()));
        }
        let methods = process.hello().auth_methods();
        let first =
            methods.iter().find(|method| !is_terminal(method)).and_then(|method| method.str("id"));
        let first = first.map(String::from).ok_or_else(|| {
            RpcError::internal(format!(
                "{} logs in on a terminal: run `acp-switchboard login {}`",
                agent.label, agent.name
            ))
        })?;
        drop(methods);
        Ok((process, first))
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
        let result = process.peer.call("logout", params.text()).await?;
        self.pool.set_login(agent, None);
        // The others may hold the login in memory.
        self.pool
            .running(agent)
            .iter()
            .filter(|other| other.serial != process.serial)
            .for_each(|other| other.set_logged_out(true));
        Ok(result)
    }

    /// With several agents it starts none: it asks those that run, and remembers the rest.
    pub(super) async fn auth_status(self: &Arc<Self>, params: &Object<'_>) -> Outcome {
        let config = self.config()?;
        if let Some(agent) = only_agent(&config) {
            let process = self.any_process(&config, agent).await?;
            if process.hello().can("auth.status") {
                return process.peer.call("auth/status", params.text()).await;
            }
        }
        let running =
            config.agents.values().filter_map(|agent| self.pool.running(agent).into_iter().next());
        let asked = running.filter(|process| process.hello().can("auth.status")).map(
            |process| async move {
                let answer = process.peer.call("auth/status", params.text());
                if let Ok(Ok(status)) = timeout(process.config.limits.first_run_wait, answer).await
                {
                    self.logins.lock().insert(process.agent.name.clone(), status);
                }
            },
        );
        futures::future::join_all(asked).await;
        Ok(self.merged_status(&config))
    }

    pub(super) fn merged_status(&self, config: &Config) -> String {
        let logins = self.logins.lock();
        let statuses = config.agents.values().map(|agent| {
            (
                agent,
                logins
                    .get(&agent.name)
                    .and_then(|status| Object::parse(status))
                    .unwrap_or_default(),
            )
        });
        let (mut states, mut accounts) = (Vec::new(), Vec::new());
        for (agent, status) in statuses {
            states.push(status.str("state").unwrap_or("unknown".into()));
            accounts.extend(status.array("accounts").into_iter().flatten().filter_map(|account| {
                let account = Object::parse(account)?;
                let label = json::encode(&format!("{}: {}", agent.label, account.str("label")?));
                Some(account.with(&[("label", Some(&label))]))
            }));
        }
        let usable = ["authenticated", "not_required"]
            .into_iter()
            .find(|good| states.iter().any(|state| state == good));
        let all_out = states.iter().all(|state| state == "unauthenticated");
        let state = usable.unwrap_or(if all_out { "unauthenticated" } else { "unknown" });
        json::object([("state", json::encode(state).as_str()), ("accounts", &json::join(accounts))])
    }
}

fn only_agent(config: &Config) -> Option<&Arc<Agent>> {
    config.agents.values().next().filter(|_| config.agents.len() == 1)
}
