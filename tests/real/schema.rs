//! Holds messages to the JSON Schema in npm's `@agentclientprotocol/sdk`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::{Value, json};

use crate::stage::json::text;
use crate::stage::node_modules;

/// The validators for `params` and for `result`, by method.
static VALIDATORS: LazyLock<HashMap<(String, &str), Validator>> = LazyLock::new(|| {
    let path = node_modules().join("@agentclientprotocol/sdk/schema/v1/schema.json");
    let schema: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let definitions = schema["$defs"].as_object().unwrap();
    let validator = |name| {
        jsonschema::validator_for(&json!({"$ref": format!("#/$defs/{name}"), "$defs": definitions}))
            .unwrap()
    };
    let messages =
        definitions.iter().filter(|(name, body)| body["x-method"].is_string() || *name == "Error");
    messages
        .map(|(name, body)| {
            let member = match name.as_str() {
                "Error" => "error",
                name if name.ends_with("Response") => "result",
                _ => "params",
            };
            ((text(&body["x-method"]).to_owned(), member), validator(name))
        })
        .collect()
});

/// Checks all that the switchboard wrote in a recording, to the editor and to the agents.
pub fn assert_valid(recording: &Path) {
    let mut asked = HashMap::new();
    let mut checked = 0;
    for line in std::fs::read_to_string(recording).unwrap().lines() {
        let entry: Value = serde_json::from_str(line).unwrap();
        let message = &entry["msg"];
        let request = format!("{} {} {}", entry["agent"], entry["process"], message["id"]);
        let own_role = if entry["agent"].is_null() { "agent" } else { "client" };
        if entry["from"] == own_role {
            let method =
                message["method"].as_str().map(String::from).or_else(|| asked.remove(&request));
            let method = method.unwrap_or_else(|| panic!("an answer to nothing: {line}"));
            assert_eq!(faults(&method, message), [""; 0], "{line}");
            checked += 1;
        } else if let Some(method) = message["method"].as_str() {
            asked.insert(request, method.to_owned());
        }
    }
    assert!(checked > 0, "{} is empty", recording.display());
}

/// What is wrong with a message of `method`. The schema leaves extension methods open.
fn faults(method: &str, message: &Value) -> Vec<String> {
    let (method, member) = match (message.get("result"), message.get("error")) {
        (None, None) => (method, "params"),
        (Some(_), None) => (method, "result"),
        (None, Some(_)) => ("", "error"),
        (Some(_), Some(_)) => return vec!["both a result and an error".into()],
    };
    let errors = VALIDATORS
        .get(&(method.to_owned(), member))
        .into_iter()
        .flat_map(|validator| validator.iter_errors(&message[member]));
    let version = (message["jsonrpc"] != "2.0").then(|| "not JSON-RPC 2.0".to_owned());
    errors
        .map(|error| format!("{member}{}: {error}", error.instance_path()))
        .chain(version)
        .collect()
}

#[test]
fn the_schema_tells_right_from_wrong() {
    let update = |update| json!({"jsonrpc": "2.0", "params": {"sessionId": "s", "update": update}});
    let titled = json!({"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Read"});
    assert_eq!(faults("session/update", &update(titled)), [""; 0]);
    assert_eq!(
        faults("session/update", &update(json!({"sessionUpdate": "tool_call", "toolCallId": "a"})))
            .len(),
        1
    );
    assert_eq!(
        faults("session/prompt", &json!({"jsonrpc": "2.0", "result": {"stopReason": "tired"}}))
            .len(),
        1
    );
    assert_eq!(faults("session/prompt", &json!({"jsonrpc": "2.0", "error": {"code": 1}})).len(), 1);
}
