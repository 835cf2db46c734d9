//! What the editor opens a thread with.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proxy_config::Config;
use serde_json::{Map, Value, json};

use crate::route::Menu;
use crate::wire::RpcError;
use crate::wire::json::Object;

/// The keys of `_meta` that ACP reserves for W3C trace context.
const TRACING: [&str; 3] = ["traceparent", "tracestate", "baggage"];

/// The checked parameters of `session/new`, `session/load` or `session/resume`.
pub struct Setup {
    pub(super) params: String,
    pub(super) roots: Vec<PathBuf>,
    pub menu: Menu,
}

impl Setup {
    /// A thread keeps the rules of the folders that it has `worked_in`, wherever it is reopened.
    pub fn new(
        config: &Arc<Config>,
        params: &Object,
        worked_in: &[PathBuf],
    ) -> Result<Self, RpcError> {
        let cwd: PathBuf =
            params.decode("cwd").ok_or_else(|| RpcError::invalid_params("`cwd` is missing"))?;
        let mut roots = vec![cwd];
        if params.get("additionalDirectories").is_some() {
            let error =
                || RpcError::invalid_params("`additionalDirectories` must be a list of paths");
            roots.extend(params.decode::<Vec<PathBuf>>("additionalDirectories").ok_or_else(error)?);
        }
        if let Some(relative) = roots.iter().find(|root| !root.has_root()) {
            return Err(RpcError::invalid_params(format!("{relative:?} is not an absolute path")));
        }
        let menu = Menu::new(config, roots.iter().chain(worked_in).map(PathBuf::as_path))
            .map_err(RpcError::invalid_params)?;
        let servers = params.get("mcpServers").unwrap_or("[]");
        Ok(Self {
            params: params.with(&[("sessionId", None), ("mcpServers", Some(servers))]),
            roots,
            menu,
        })
    }

    pub fn cwd(&self) -> &Path {
        &self.roots[0]
    }

    /// Whether `earlier` parameters ask for the same session. An editor spells `session/new` and
    /// `session/load` differently, and puts tracing ids in `_meta`.
    pub(super) fn is_same(&self, earlier: &str) -> bool {
        let meaning = |params: &str| {
            let mut params: Map<String, Value> = serde_json::from_str(params).ok()?;
            if let Some(Value::Object(meta)) = params.get_mut("_meta") {
                meta.retain(|key, _| !TRACING.contains(&key.as_str()));
            }
            params.retain(|_, value| ![json!(null), json!([]), json!({})].contains(value));
            Some(params)
        };
        self.params == earlier
            || meaning(&self.params).is_some_and(|params| Some(params) == meaning(earlier))
    }
}
