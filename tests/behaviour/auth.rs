//! Logging in to and out of agents through the switchboard.

use std::process::{Command, Stdio};

use crate::support::*;

fn with_method(config: &str, method: Value) -> Rig {
    let rig = Rig::binary(config);
    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.auth_methods = json!([method]));
    }
    rig
}

fn browser() -> Value {
    json!({"id": "browser", "name": "Log in with a browser"})
}

fn method_of<'a>(editor: &'a Editor, agent: &str) -> &'a Value {
    let methods = &editor.greeting["authMethods"];
    let owned = |method: &&Value| text_of(&method["id"]).starts_with(agent);
    items(methods).find(owned).unwrap_or_else(|| panic!("no login for {agent} in {methods}"))
}

fn strings(array: &Value) -> impl Iterator<Item = &str> {
    items(array).map(text_of)
}

/// Runs a login as an editor's terminal would, and ends the program that gets `argument`.
fn log_in(rig: &Rig, command: &mut Command, argument: &str, status: u32) -> (Peer, bool) {
    let mut login =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let _terminal = login.stdin.take();
    let id = rig.wait("the agent's login to run", |state| {
        let mut running = state.peers.iter().filter(|(_, peer)| peer.open);
        let logs_in = |args: &[String]| args.last().is_some_and(|last| last == argument);
        running
            .find(|(_, p)| p.launch.as_ref().is_some_and(|l| logs_in(&l.args)))
            .map(|(id, _)| *id)
    });
    let program = Peer { rig: rig.clone(), id };
    program.exit(status);
    program.wait_until_gone();
    (program, login.wait().unwrap().success())
}

#[test]
fn authenticate_goes_to_the_methods_owner_with_its_own_id() {
    let rig = with_method(TWO_AGENTS, browser());
    let editor = rig.editor();
    assert_eq!(method_of(&editor, "ash")["id"], "ash:browser");
    let login = editor.request("authenticate", json!({"methodId": "birch:browser"}));
    let request = rig.expect("birch", "authenticate");
    assert_eq!(request.params["methodId"], "browser");
    request.reply(json!({}));
    login.result();
    assert!(rig.received("ash", "authenticate").is_empty());
    let unknown = editor.request("authenticate", json!({"methodId": "nobody:browser"}));
    assert_eq!(unknown.error()["code"], -32602);
}

#[test]
fn there_is_a_way_to_log_in_to_an_agent_that_has_never_started() {
    let rig = with_method(TWO_AGENTS, browser());
    let editor = rig.start().initialized(json!({}));
    let login =
        editor.request("authenticate", json!({"methodId": method_of(&editor, "birch")["id"]}));
    let request = rig.expect("birch", "authenticate");
    assert_eq!(request.params["methodId"], "browser");
    request.reply(json!({}));
    login.result();
}

#[test]
fn a_login_may_take_minutes_and_ask_the_user_things() {
    let rig = Rig::memory(TWO_AGENTS);
    rig.script("ash", |ash| ash.auth_methods = json!([browser()]));
    let editor = rig.editor();
    let params = json!({"methodId": "ash:browser"});
    let login = editor.send(json!({"id": "login", "method": "authenticate", "params": params}));
    let request = rig.expect("ash", "authenticate");
    let form =
        json!({"mode": "form", "message": "Code?", "requestedSchema": {}, "requestId": request.id});
    let asked = request.peer.request("elicitation/create", form);
    let question = editor.expect("elicitation/create");
    assert_eq!(question.params["requestId"], "login");
    rig.pass(Duration::from_mins(20));
    question.reply(json!({"action": "accept", "content": {}}));
    asked.result();
    request.reply(json!({}));
    login.result();
}

#[test]
fn with_one_mode_being_logged_out_keeps_its_code_and_a_login_elsewhere_is_picked_up() {
    let rig = with_method(ONE_AGENT, browser());
    rig.script("ash", |ash| ash.on("session/new", Reaction::Fail(logged_out())));
    let editor = rig.editor();
    assert_eq!(editor.open("session/new", json!({})).error()["code"], -32000);
    let stale: Vec<_> = rig.processes("ash").iter().map(|process| process.id).collect();

    // An agent reads its login only as it starts.
    rig.script("ash", |ash| ash.mend("session/new"));
    assert!(!stale.contains(&editor.thread().turn("ash", "Hello").peer.id));
}

#[test]
fn with_several_modes_a_logged_out_agent_leaves_the_selector_usable() {
    let rig = with_method(TWO_AGENTS, browser());
    rig.script("ash", |ash| ash.on("session/new", Reaction::Fail(logged_out())));
    let thread = rig.thread();
    let error = thread.prompt("Hello").error();
    assert_eq!(error["code"], -32000);
    assert_eq!(error["_meta"]["switchboard"], json!({"agent": "ash", "class": "login"}));
    thread.chat("birch", "/use birch Hello", "Hi");
}

#[test]
fn a_login_made_through_authenticate_holds_for_the_threads_process() {
    let rig = with_method(ONE_AGENT, browser());
    rig.script("ash", |ash| ash.on("session/new", Reaction::Fail(logged_out())));
    let editor = rig.editor();
    editor.open("session/new", json!({})).error();
    let login = editor.request("authenticate", json!({"methodId": "browser"}));
    let request = rig.expect("ash", "authenticate");
    request.reply(json!({}));
    login.result();

    // Some agents keep a login only in the process that made it.
    rig.script("ash", |ash| {
        ash.mend("session/new");
        ash.on("authenticate", Reaction::Answer(json!({})));
    });
    assert_eq!(editor.thread().turn("ash", "Hello").peer.received("authenticate").len(), 1);
}

#[test]
fn terminal_login_runs_the_agents_command_in_every_shape_and_command_form() {
    let (args, env) = (json!(["auth", "--now"]), json!({"TEST_LOGIN": "1"}));
    let shapes = [
        json!({"type": "terminal", "args": args, "env": env}),
        json!({"_meta": {"type": "terminal", "args": args}}),
    ];
    for (shape, wrapped) in shapes.iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let rig = with_method(TWO_AGENTS, merged(browser(), shape.clone()));
        let configured = || {
            let mut command = rig.command();
            if wrapped {
                command.arg("--").args(rig.agent_command("ash"));
            }
            command
        };
        let editor = rig.spawn(&mut configured()).initialized(zed());
        let method = &editor.greeting["authMethods"][0];
        assert_eq!(method["type"], "terminal", "{method}");

        for status in [0, 5] {
            let mut command = configured();
            command.args(strings(&method["args"]));
            let variables = method["env"].as_object().into_iter().flatten();
            command.envs(variables.map(|(name, value)| (name, text_of(value))));
            let (program, succeeded) = log_in(&rig, &mut command, "--now", status);
            assert_eq!(program.launch().args, ["auth", "--now"], "{method}");
            assert_eq!(program.launch().env.contains(&"TEST_LOGIN=1".into()), shape["env"] == env);
            assert_eq!(succeeded, status == 0);
        }
    }
}

#[test]
fn an_older_editor_gets_a_terminal_login_that_names_its_own_command() {
    let rig = Rig::binary(TWO_AGENTS);
    let words = [rig.agent_command("ash"), vec!["--now".into()]].concat();
    let legacy = json!({"label": "Log in", "command": words[0], "args": words[1..]});
    for shape in [
        json!({"_meta": {"terminal-auth": legacy}}),
        json!({"_meta": {"type": "terminal", "args": ["--now"]}}),
    ] {
        let _ = std::fs::remove_dir_all(rig.folder("home/cache"));
        rig.script("ash", |ash| ash.auth_methods = json!([merged(browser(), shape)]));
        let editor = rig.start().initialized(json!({"_meta": {"terminal-auth": true}}));
        let method = method_of(&editor, "ash");
        assert_ne!(method["type"], "terminal");
        let spec = &method["_meta"]["terminal-auth"];
        let mut command = Command::new(text_of(&spec["command"]));
        command.args(strings(&spec["args"]));
        command.envs(rig.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        assert!(log_in(&rig, &mut command, "--now", 0).1);
        editor.quit();
    }
}

#[test]
fn terminal_methods_are_not_offered_to_an_editor_with_no_terminal() {
    let terminal = merged(browser(), json!({"type": "terminal", "args": ["--now"]}));
    let rig = with_method(TWO_AGENTS, terminal);
    rig.editor().quit();
    let editor = rig.start().initialized(json!({}));
    assert!(!each(&editor.greeting["authMethods"], "type").contains(&"terminal"));
}

#[test]
fn the_login_command_runs_the_agents_own_login() {
    let terminal = merged(browser(), json!({"type": "terminal", "args": ["--now"]}));
    let rig = with_method(TWO_AGENTS, terminal);
    let (program, succeeded) = log_in(&rig, rig.command().args(["login", "birch"]), "--now", 0);
    assert!(succeeded);
    assert_eq!(program.launch().agent, "birch");
}

#[test]
fn logout_reaches_the_only_agent() {
    let rig = with_method(ONE_AGENT, browser());
    let editor = rig.editor();
    assert_eq!(editor.greeting["agentCapabilities"]["auth"]["logout"], json!({}));
    let logout = editor.request("logout", json!({}));
    rig.expect("ash", "logout").reply(json!({}));
    logout.result();
}

#[test]
fn logout_never_signs_out_of_every_agent() {
    let rig = with_method(TWO_AGENTS, browser());
    let editor = rig.editor();
    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.on("logout", Reaction::Answer(json!({}))));
        editor.thread().chat(agent, &format!("/use {agent} Hello"), "Hi");
    }
    editor.request("logout", json!({})).response();
    assert!(rig.received("ash", "logout").is_empty());
}

#[test]
fn an_agent_is_not_sent_a_logout_or_a_terminal_method_that_it_cannot_take() {
    let terminal = merged(browser(), json!({"type": "terminal", "args": ["--now"]}));
    let rig = with_method(ONE_AGENT, terminal);
    rig.script("ash", |ash| ash.capabilities["auth"] = json!({}));
    let editor = rig.editor();
    assert_eq!(editor.request("logout", json!({})).error()["code"], -32601);
    let login = editor.request("authenticate", json!({"methodId": "browser"}));
    assert_has(login.error(), &["acp-switchboard login ash"]);
}

#[test]
fn a_logout_that_the_agent_ignores_fails_at_the_deadline() {
    let editor = Rig::memory("[agents.ash]\n[limits]\nstartup_timeout = '10s'").editor();
    assert_has(editor.request("logout", json!({})).error(), &["did not answer `logout`"]);
}
