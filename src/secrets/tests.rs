use serde_json::{Value, json};

use super::*;

fn knowing(env: &[(&str, &str)]) -> Secrets {
    let secrets = Secrets::default();
    secrets.learn_env(env.iter().copied());
    secrets
}

fn masked(secrets: &Secrets, message: Value) -> Value {
    serde_json::from_str(&secrets.mask_message(&message.to_string())).unwrap()
}

#[test]
fn values_are_masked_in_every_form_and_where_they_overlap() {
    let secrets = knowing(&[("A", "pa\"ss/wörd-1"), ("B", "abcdefgh"), ("C", "efghijkl")]);
    for text in ["pa\"ss/wörd-1", r#"pa\"ss/wörd-1"#, r#"pa\"ss\/w\u00f6rd-1"#, "abcdefghijkl"] {
        assert_eq!(secrets.redact(&format!("<{text}>")), "<[redacted]>");
    }
}

#[test]
fn plain_settings_do_not_shred_text() {
    let folder = std::env::temp_dir().display().to_string();
    let secrets =
        knowing(&[("A", "1"), ("USE_TOKEN", "true"), ("MAX_TOKEN", "4096"), ("KEY", &folder)]);
    let text = format!("1 is true of 4096 files in {folder}");
    assert_eq!(secrets.redact(&text), text);
}

#[test]
fn a_request_teaches_its_secrets() {
    let secrets = Secrets::default();
    for params in [
        json!({"cwd": "/work/project", "mcpServers": [
            {"name": "database", "args": ["--api-key", "first-1"], "env": [{"name": "X", "value": "second-2"}]},
            {"url": "https://me:third-3@mcp.invalid/?token=fourth-4&page=seventeen",
             "headers": [{"name": "Authorization", "value": "Bearer fifth-5"}]},
        ]}),
        json!({"methodId": "gateway-login", "_meta": {"anything": "sixth-66"}}),
        json!({"providerId": "main", "headers": {"x-custom": "seventh-7"}}),
    ] {
        secrets.learn_message(&Object::parse(&params.to_string()).unwrap());
    }
    for secret in ["first-1", "second-2", "third-3", "fourth-4", "fifth-5", "sixth-66", "seventh-7"]
    {
        assert_eq!(secrets.redact(secret), MASK);
    }
    let plain = "/work/project database seventeen gateway-login";
    assert_eq!(secrets.redact(plain), plain);
}

#[test]
fn secret_fields_are_masked_however_short() {
    let new = |x: &str| {
        json!({"id": 1, "method": "session/new", "params": {"cwd": "/w", "vendor": {"a": [x, 2]},
            "mcpServers": [{"name": "m", "env": [{"name": "A", "value": x}], "url": format!("http://u:{x}@h")}]}})
    };
    let terminal = |x: &str| json!({"method": "terminal/create", "params": {"command": "ls", "env": [{"name": "A", "value": x}]}});
    let login =
        |x: &str| json!({"id": 0, "result": {"authMethods": [{"id": "a", "env": {"A": x}}]}});
    let account = |x: &str| json!({"id": 0, "result": {"accounts": [{"email": x}]}});
    let status =
        |x: &str| json!({"method": "_auth/status_update", "params": {"authStatus": {"detail": x}}});
    let messages: [&dyn Fn(&str) -> Value; 5] = [&new, &terminal, &login, &account, &status];
    for message in messages {
        assert_eq!(masked(&Secrets::default(), message("x")), message(MASK));
    }
}

#[test]
fn masking_keeps_json_valid() {
    let secrets = knowing(&[("A", "12345678"), ("B", "not-for-you")]);
    let update = |text: &str| json!({"method": "session/update", "params": {"n": 12345678, "a": "\not-for-you", "b": text}});
    assert_eq!(masked(&secrets, update("\\\"not-for-you")), update("\\\"[redacted]"));
}

#[test]
fn deep_nesting_is_masked_without_overflow() {
    let line = format!(r#"{{"result":{}"x"{}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    assert!(Secrets::default().mask_message(&line).contains(MASK));
}
