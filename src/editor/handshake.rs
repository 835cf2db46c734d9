//! Answers `initialize`, from what the agents said last time where possible.

use std::sync::Arc;

use proxy_config::{Agent, Config, Feature};
use serde_json::{Value, json};

use super::client::Editor;
use super::connection::Connection;
use crate::pool::Hello;
use crate::session::Services;
use crate::timer::timeout;
use crate::wire::Responder;
use crate::wire::json::{self, Object};

impl Connection {
    pub(super) fn initialize(self: &Arc<Self>, params: &Object, responder: Responder) {
        self.greeted.get_or_init(|| {
            let editor = Editor::new(params);
            self.pool.introduce(&editor.name, params.text());
            let (client, pool, secrets) =
                (Box::new(editor.clone()), self.pool.clone(), self.secrets.clone());
            (editor, Arc::new(Services { editor: self.editor.clone(), client, pool, secrets }))
        });
        // Not every editor shows an error here, so a broken config waits for `session/new`.
        let config = self.config().ok();
        let connection = self.clone();
        tokio::spawn(async move {
            if let Some(config) = &config {
                connection.meet_default_agent(config).await;
            }
            responder.ok(&connection.introduction(config.as_deref()));
        });
    }

    /// On a first run, starts the default agent to learn how one logs in to it.
    async fn meet_default_agent(self: &Arc<Self>, config: &Arc<Config>) {
        let Some((agent, cwd)) = self.default_place(config) else { return };
        let remembered = self.pool.remembered(&agent);
        if remembered.hello().is_some() || remembered.tried {
            return;
        }
        let limits = &config.limits;
        let patience =
            if config.modes.len() > 1 { limits.first_run_wait } else { limits.startup_timeout };
        if !matches!(timeout(patience, self.pool.acquire(config, &agent, &cwd)).await, Ok(Ok(_))) {
            self.pool.remember(&agent, |remembered| remembered.tried = true);
        }
    }

    /// What the agent says now if it runs, else what it said last time.
    pub(super) fn hello(&self, agent: &Agent) -> Option<Hello> {
        let running = self.pool.running(agent).first().map(|process| process.hello().clone());
        running.or_else(|| self.pool.remembered(agent).hello())
    }

    fn introduction(&self, config: Option<&Config>) -> String {
        let agents: Vec<_> = config.iter().flat_map(|config| config.agents.values()).collect();
        let hellos: Vec<_> = agents.iter().map(|agent| self.hello(agent)).collect();
        // One known agent is offered as it is. Otherwise we offer what we can adapt.
        let only = match (&agents[..], &hellos[..]) {
            ([agent], [Some(hello)]) => Some((agent, hello)),
            _ => None,
        };
        let takes = |feature| only.is_none_or(|(agent, hello)| hello.takes(agent, feature));
        let own = |path| only.and_then(|(_, hello)| hello.capability(path));
        let mut sessions =
            json!({"list": {}, "resume": {}, "close": {}, "delete": {}, "title": {}});
        if takes(Feature::AdditionalDirectories) {
            sessions["additionalDirectories"] = json!({});
        }
        if let Some(system_prompt) = own("sessionCapabilities.systemPrompt") {
            sessions["systemPrompt"] = serde_json::from_str(system_prompt).unwrap_or(Value::Null);
        }
        let status = if only.is_some() { own("auth.status") } else { Some("{}") };
        let auth = Object::default().with(&[("status", status), ("logout", own("auth.logout"))]);
        let capabilities = json!({
            "loadSession": true,
            "promptCapabilities": {"image": takes(Feature::Image), "audio": takes(Feature::Audio), "embeddedContext": true},
            "mcpCapabilities": {"http": takes(Feature::McpHttp), "sse": takes(Feature::McpSse)},
            "sessionCapabilities": sessions,
        });
        let capabilities = capabilities.to_string();
        let capabilities = Object::parse(&capabilities)
            .unwrap_or_default()
            .with(&[("auth", Some(&auth)), ("_meta", own("_meta"))]);

        let methods = agents
            .iter()
            .zip(&hellos)
            .flat_map(|(agent, hello)| self.auth_methods(agent, hello.as_ref(), agents.len() > 1));
        let info = json!({"name": env!("CARGO_PKG_NAME"), "title": "Switchboard", "version": env!("CARGO_PKG_VERSION")});
        only.map(|(_, hello)| hello.object()).unwrap_or_default().with(&[
            ("protocolVersion", Some("1")),
            ("agentCapabilities", Some(&capabilities)),
            ("authMethods", Some(&json::join(methods))),
            ("agentInfo", Some(&info.to_string())),
        ])
    }
}
