//! Secret fields reach the agent and nothing else.

use crate::support::*;

const SECRETS: [&str; 5] = [
    "literal-9f3a71c2e8",
    "expanded-5d20b6a4f1",
    "server-env-77c1e0d9",
    "server-header-3b8e42",
    "auth-data-e61f09ab55",
];

#[test]
fn secrets_are_in_no_file_status_or_error() {
    let [literal, expanded, server_env, header, auth] = SECRETS;
    let rig = Rig::binary(&format!(
        "[agents.ash]\nenv = {{ TEST_KEY = '{literal}', TEST_TOKEN = '${{MY_TOKEN}}' }}\n[agents.birch]"
    ));
    rig.script("ash", |ash| ash.auth_methods = json!([{"id": "key", "name": "API key"}]));
    let mut command = rig.command();
    command
        .env("MY_TOKEN", expanded)
        .arg("--record")
        .arg(rig.folder("home").join("recording.jsonl"));
    let editor = rig.spawn(&mut command).initialized(zed());

    let params = json!({"methodId": "ash:key", "_meta": {"api-key": auth}});
    let login = editor.request("authenticate", params);
    let request = rig.expect("ash", "authenticate");
    assert_has(&request.params, &[auth]);
    request.reply(json!({}));
    login.result();

    let thread = editor.thread_with(json!({"mcpServers": [
        {"name": "a", "command": "/a", "args": [], "env": [{"name": "KEY", "value": server_env}]},
        {"type": "http", "name": "b", "url": "http://mock.invalid", "headers": [{"name": "Key", "value": header}]},
    ]}));
    let turn = thread.turn("ash", "Hello");
    assert_has(turn.peer.launch().env.concat(), &[literal, expanded]);
    assert_has(turn.peer.lines(), &[server_env, header]);

    // Agents print their settings when they fail.
    let spill = SECRETS.join(" ");
    turn.peer.write(format!("Debug: {spill}\n"));
    turn.peer.log(&format!("Fatal: {spill}"));
    assert_has(turn.crash(), &["Fatal"]);
    thread.turn("ash", "Again").fail(error(-32603, &format!("Bad keys: {spill}")));
    thread.chat("birch", "/use birch Go on", "On");

    let status = rig.command().args(["status", "--json"]).output().unwrap();
    let while_running = rig.written() + &String::from_utf8_lossy(&status.stdout);
    editor.quit();
    assert_has(&while_running, &["Hello", "Fatal"]);
    assert_lacks(editor.lines(), &SECRETS);
    assert_lacks(while_running + &rig.written(), &SECRETS);
}

#[test]
fn unknown_parameters_of_a_thread_stay_in_memory() {
    let secret = "unknown-field-0c4d7e";
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.editor().thread_with(json!({"future": secret, "_meta": {"token": secret}}));
    thread.chat("ash", "Hello", "Hi");
    assert_has(thread.chat("birch", "/use birch Go on", "On").peer.lines(), &[secret]);
    thread.editor.quit();
    assert_lacks(rig.written(), &[secret]);
}

#[test]
fn one_agents_variables_do_not_reach_another() {
    let rig = Rig::binary("[agents.ash]\nenv = { TEST_KEY = 'for-ash-alone' }\n[agents.birch]");
    let thread = rig.thread();
    assert_has(thread.chat("ash", "Hello", "Hi").peer.launch().env.concat(), &["for-ash-alone"]);
    let birch = thread.turn("birch", "/use birch Hello").peer.launch();
    assert_lacks(birch.env.concat(), &["for-ash-alone"]);
}

#[test]
fn an_error_for_an_unknown_method_does_not_quote_the_agents_key() {
    let key = SECRETS[0];
    let rig = Rig::memory(&format!("[agents.ash]\nenv = {{ TEST_KEY = '{key}' }}\n"));
    let thread = rig.thread();
    for params in [json!({"sessionId": thread.id}), json!({})] {
        let call = thread.editor.request("_vendor/usage", params);
        rig.expect("ash", "_vendor/usage")
            .refuse(json!({"code": 401, "message": format!("Bad key {key}")}));
        let error = call.error().to_string();
        assert!(error.contains("Bad key") && !error.contains(key), "{error}");
    }
}
