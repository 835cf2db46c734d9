//! Each vendor's error responses.

use serde_json::{Value, json};

use super::api::Api;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outage {
    BadKey,
    RateLimit,
    ServerError,
    Quota,
}

impl Outage {
    /// The HTTP status and the body.
    pub(super) fn response(self, api: Api) -> (u16, Value) {
        match api {
            Api::Anthropic => self.anthropic(),
            Api::Responses | Api::Chat => self.openai(),
            Api::Gemini => self.gemini(),
        }
    }

    fn anthropic(self) -> (u16, Value) {
        let (status, kind, message) = match self {
            Self::BadKey => (401, "authentication_error", "invalid x-api-key"),
            Self::RateLimit => (429, "rate_limit_error", "Rate limit exceeded"),
            Self::ServerError => (500, "api_error", "Internal server error"),
            Self::Quota => (
                400,
                "invalid_request_error",
                "Your credit balance is too low to access the Anthropic API.",
            ),
        };
        (status, json!({"type": "error", "error": {"type": kind, "message": message}}))
    }

    fn openai(self) -> (u16, Value) {
        let (status, code, message) = match self {
            Self::BadKey => (401, "invalid_api_key", "Incorrect API key provided"),
            Self::RateLimit => (429, "rate_limit_exceeded", "Rate limit reached"),
            Self::ServerError => (500, "server_error", "The server had an error"),
            Self::Quota => (
                429,
                "insufficient_quota",
                "You exceeded your current quota, please check your plan and billing details.",
            ),
        };
        (status, json!({"error": {"type": code, "code": code, "message": message}}))
    }

    fn gemini(self) -> (u16, Value) {
        let (status, name, message) = match self {
            Self::BadKey => (401, "UNAUTHENTICATED", "API key not valid."),
            Self::RateLimit => (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."),
            Self::ServerError => (500, "INTERNAL", "Internal error"),
            Self::Quota => (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota."),
        };
        let mut error = json!({"code": status, "status": name, "message": message});
        if self == Self::Quota {
            error["details"] = json!([{
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
            }]);
        }
        (status, json!({"error": error}))
    }
}
