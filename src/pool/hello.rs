//! The `initialize` exchange with an agent.

use proxy_config::{Agent, Feature};

use crate::wire::json::{self, Object};

/// The editor's own `initialize` parameters, as version 1 and with what the profile adds.
pub fn greeting(editor: &str, agent: &Agent) -> String {
    let editor = Object::parse(editor).unwrap_or_default();
    let capabilities = editor.object("clientCapabilities").unwrap_or_default();
    let added = agent.profile.iter().flat_map(|profile| &profile.client_meta);
    let added: Vec<_> = added.map(|(key, value)| (key.as_str(), value.to_string())).collect();
    let capabilities = if added.is_empty() {
        capabilities.text().to_owned()
    } else {
        let added: Vec<_> = added.iter().map(|(key, value)| (*key, Some(value.as_str()))).collect();
        capabilities.with(&[(
            "_meta",
            Some(&capabilities.object("_meta").unwrap_or_default().with(&added)),
        )])
    };
    // Version 2 has other names for these, and other capabilities.
    editor.with(&[
        ("protocolVersion", Some("1")),
        ("clientCapabilities", Some(&capabilities)),
        ("clientInfo", editor.get("clientInfo").or(editor.get("info"))),
        ("capabilities", None),
        ("info", None),
    ])
}

/// An agent's answer to `initialize`.
#[derive(Clone, Debug, Default)]
pub struct Hello(String);

impl Hello {
    pub fn new(result: String) -> Self {
        Self(result)
    }

    pub fn object(&self) -> Object<'_> {
        Object::parse(&self.0).unwrap_or_default()
    }

    pub fn name(&self) -> Option<String> {
        Some(self.object().object("agentInfo")?.str("name")?.into_owned())
    }

    /// The capability at a dotted path, as JSON text, if the agent has it.
    pub fn capability(&self, path: &str) -> Option<&str> {
        json::flag(self.object().get("agentCapabilities")?, path)
    }

    pub fn can(&self, path: &str) -> bool {
        self.capability(path).is_some()
    }

    pub fn can_restore(&self) -> bool {
        self.can("sessionCapabilities.resume") || self.can("loadSession")
    }

    /// Whether the agent says, or its config says, that it takes `feature`.
    pub fn takes(&self, agent: &Agent, feature: Feature) -> bool {
        agent.accepts.contains(&feature)
            || self.can(match feature {
                Feature::Image => "promptCapabilities.image",
                Feature::Audio => "promptCapabilities.audio",
                Feature::EmbeddedContext => "promptCapabilities.embeddedContext",
                Feature::McpHttp => "mcpCapabilities.http",
                Feature::McpSse => "mcpCapabilities.sse",
                Feature::AdditionalDirectories => "sessionCapabilities.additionalDirectories",
            })
    }

    pub fn auth_methods(&self) -> Vec<Object<'_>> {
        let methods = self.object().array("authMethods").unwrap_or_default();
        methods
            .into_iter()
            .filter_map(Object::parse)
            .filter(|method| method.str("id").is_some())
            .collect()
    }

    /// Without the variables of login methods, which may be secrets.
    pub(super) fn for_cache(&self) -> String {
        let methods = self.auth_methods().into_iter().map(|method| {
            let meta = method.object("_meta").map(|meta| {
                let command = meta.get("terminal-auth").map(|_| "{}");
                meta.with(&[("terminal-auth", command), ("env", None)])
            });
            method.with(&[("env", None), ("_meta", meta.as_deref())])
        });
        self.object().with(&[("authMethods", Some(&json::join(methods)))])
    }
}
