//! Whether the user is logged in, for one agent or for all of them as one.

use std::sync::Arc;
use std::time::Duration;

use proxy_config::Config;

use super::connection::{Connection, Outcome, only_agent};
use crate::pool::Process;
use crate::timer::timeout;
use crate::wire::RpcError;
use crate::wire::json::{self, Object};

impl Connection {
    /// With several agents it starts none: it asks those that run, and remembers the rest.
    pub(super) async fn auth_status(self: &Arc<Self>, params: &Object<'_>) -> Outcome {
        let config = self.config()?;
        if let Some(agent) = only_agent(&config) {
            let process = self.any_process(&config, agent).await?;
            let status = ask_status(&process, params, config.limits.startup_timeout).await;
            return Ok(status.unwrap_or_else(|| r#"{"state":"unknown"}"#.to_owned()));
        }
        let patience = config.limits.first_run_wait;
        let running =
            config.agents.values().filter_map(|agent| self.pool.running(agent).into_iter().next());
        let asked = running.map(|process| async move {
            if let Some(status) = ask_status(&process, params, patience).await {
                self.logins.lock().insert(process.agent.name.clone(), status);
            }
        });
        futures::future::join_all(asked).await;
        Ok(self.merged_status(&config))
    }

    /// Takes one of several agents' `auth/status_update`, and tells the editor what that changes.
    pub(super) fn merge_status_update(&self, process: &Process, status: &Object) {
        let before = self.merged_status(&process.config);
        self.logins.lock().insert(process.agent.name.clone(), status.text().to_owned());
        let after = self.merged_status(&process.config);
        if after != before {
            self.editor.notify("auth/status_update", &after);
        }
    }

    fn merged_status(&self, config: &Config) -> String {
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

/// An editor asks so as to learn whether it must log in, so that is an answer and never an error.
async fn ask_status(process: &Process, params: &Object<'_>, patience: Duration) -> Option<String> {
    process.hello().capability("auth.status")?;
    match timeout(patience, process.peer.call("auth/status", params.text())).await.ok()? {
        Err(error) if error.code == RpcError::AUTH_REQUIRED => {
            Some(r#"{"state":"unauthenticated"}"#.to_owned())
        }
        status => status.ok().filter(|status| json::flag(status, "state").is_some()),
    }
}
