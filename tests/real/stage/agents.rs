//! How to start each real agent against the scripted model.
//!
//! Updates and telemetry are off. So are retries, where an agent has a setting for them: by default
//! most retry a failing model for minutes.

use std::collections::BTreeMap;

use serde_json::json;

use super::node_modules;

const KEY: &str = "dummy-key";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Qwen,
}

pub struct Launch {
    pub command: String,
    pub args: Vec<&'static str>,
    pub env: BTreeMap<&'static str, String>,
    /// The agent's own settings: a path under HOME, and its text.
    pub settings: Option<(&'static str, String)>,
}

impl Agent {
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::OpenCode, Self::Qwen];

    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::OpenCode => "opencode",
            Self::Qwen => "qwen",
        }
    }

    pub fn launch(self, model_url: &str) -> Launch {
        match self {
            Self::Claude => claude(model_url),
            Self::Codex => codex(model_url),
            Self::Gemini => gemini(model_url),
            Self::OpenCode => opencode(model_url),
            Self::Qwen => qwen(model_url),
        }
    }
}

impl Launch {
    fn new(program: &str, args: &[&'static str], env: &[(&'static str, &str)]) -> Self {
        Self {
            command: node_modules().join(program).display().to_string(),
            args: args.to_vec(),
            env: env.iter().map(|&(name, value)| (name, value.to_owned())).collect(),
            settings: None,
        }
    }

    fn with_settings(self, path: &'static str, text: impl ToString) -> Self {
        Self { settings: Some((path, text.to_string())), ..self }
    }

    /// The agent's table in the switchboard's config.
    pub fn to_toml(&self, name: &str) -> String {
        let env: String = self
            .env
            .iter()
            .map(|(name, value)| format!("env.{name} = {}\n", json!(value)))
            .collect();
        format!(
            "[agents.{name}]\ncommand = {}\nargs = {}\n{env}\n",
            json!(self.command),
            json!(self.args)
        )
    }
}

fn claude(url: &str) -> Launch {
    let env = [
        ("ANTHROPIC_BASE_URL", url),
        ("ANTHROPIC_API_KEY", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
    ];
    // The default mode, `auto`, needs a check that only the real API has.
    let settings = json!({"permissions": {"defaultMode": "default"}});
    Launch::new(".bin/claude-agent-acp", &[], &env).with_settings(".claude/settings.json", settings)
}

fn codex(url: &str) -> Launch {
    let settings = format!(
        r#"model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
request_max_retries = 0
stream_max_retries = 0
"#
    );
    Launch::new(".bin/codex-acp", &[], &[("OPENAI_API_KEY", KEY)])
        .with_settings(".codex/config.toml", settings)
}

fn gemini(url: &str) -> Launch {
    let env = [("GOOGLE_GEMINI_BASE_URL", url), ("GEMINI_API_KEY", KEY), ("NO_BROWSER", "1")];
    let settings = json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": false},
        "model": {"name": "gemini-2.5-pro"},
        "security": {"folderTrust": {"enabled": false}, "auth": {"selectedType": "gemini-api-key"}},
    });
    Launch::new(".bin/gemini", &["--acp"], &env).with_settings(".gemini/settings.json", settings)
}

fn opencode(url: &str) -> Launch {
    let env = [
        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
        ("npm_config_offline", "true"),
    ];
    let settings = json!({
        "autoupdate": false,
        "share": "disabled",
        "model": "scripted/model",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": {
            "npm": "@ai-sdk/openai-compatible",
            "name": "Scripted",
            "models": {"model": {"name": "Model"}},
            "options": {"baseURL": format!("{url}/v1"), "apiKey": KEY},
        }},
    });
    // `.bin/opencode` works only after an install script, and those are not run.
    Launch::new("opencode-linux-x64/bin/opencode", &["acp"], &env)
        .with_settings(".config/opencode/opencode.json", settings)
}

fn qwen(url: &str) -> Launch {
    let url = format!("{url}/v1");
    let env = [
        ("OPENAI_BASE_URL", &*url),
        ("OPENAI_API_KEY", KEY),
        ("OPENAI_MODEL", "scripted-model"),
        ("NO_BROWSER", "1"),
    ];
    let settings = json!({
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        "model": {"generationConfig": {"maxRetries": 0}},
        "security": {"auth": {"selectedType": "openai"}},
    });
    Launch::new(".bin/qwen", &["--acp"], &env).with_settings(".qwen/settings.json", settings)
}
