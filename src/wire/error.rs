//! JSON-RPC errors.

use super::json::{self, Object};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i32,
    pub message: String,
    /// JSON text.
    pub data: Option<String>,
    /// JSON text, for `_meta`.
    pub meta: Option<String>,
}

impl RpcError {
    pub const PARSE: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const METHOD_NOT_FOUND: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    pub const INTERNAL: i32 = -32603;
    pub const AUTH_REQUIRED: i32 = -32000;
    pub const NOT_FOUND: i32 = -32002;
    pub const CANCELLED: i32 = -32800;

    #[cold]
    pub fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, meta: None }
    }

    #[cold]
    pub fn internal(message: impl ToString) -> Self {
        Self::new(Self::INTERNAL, message.to_string())
    }

    pub fn invalid_params(message: impl ToString) -> Self {
        Self::new(Self::INVALID_PARAMS, message.to_string())
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format!("Method not found: {method}"))
    }

    /// Reads whatever a peer sent as its `error`, however malformed.
    #[cold]
    pub fn from_json(text: &str) -> Self {
        let Some(error) = Object::parse(text) else {
            return Self::internal(json::string(text).unwrap_or(text.into()));
        };
        Self {
            code: error.decode("code").unwrap_or(Self::INTERNAL),
            message: error.str("message").unwrap_or(text.into()).into_owned(),
            data: error.get("data").map(str::to_owned),
            meta: error.get("_meta").map(str::to_owned),
        }
    }

    pub fn to_json(&self) -> String {
        let (code, message) = (self.code.to_string(), json::encode(&self.message));
        let rest = [("data", &self.data), ("_meta", &self.meta)];
        let rest = rest.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
        json::object([("code", code.as_str()), ("message", &message)].into_iter().chain(rest))
    }
}
