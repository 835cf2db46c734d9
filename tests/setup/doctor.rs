use serde_json::{Value, json};

use crate::home::{CONFIG, Home, ZED, has, lacks, printed};

/// An agent that answers each method with the given `"result": ...` or `"error": ...`.
fn agent(home: &Home, name: &str, answers: &[(&str, Value)]) {
    let cases = answers.iter().map(|(method, answer)| {
        let answer = answer.to_string();
        format!("*'\"{method}\"'*) answer='{}';;\n", &answer[1..])
    });
    let script = format!(
        r#"echo 'A banner'; pwd > "$HOME/{name}.cwd"
        while read -r line; do
          case $line in {}*) continue;; esac
          id=$(echo "$line" | sed 's/.*"id":\([^,}}]*\).*/\1/')
          printf '{{"jsonrpc":"2.0","id":%s,%s\n' "$id" "$answer"
        done"#,
        cases.collect::<String>()
    );
    home.script(&format!("bin/{name}"), &script);
}

fn hello() -> (&'static str, Value) {
    let capabilities = json!({
        "loadSession": true,
        "promptCapabilities": {"image": true, "audio": false},
        "sessionCapabilities": {"resume": {}},
        "auth": {"status": {}},
    });
    let info = json!({"name": "fake", "version": "1.2.3"});
    let result =
        json!({"protocolVersion": 1, "agentInfo": info, "agentCapabilities": capabilities});
    ("initialize", json!({"result": result}))
}

fn session() -> (&'static str, Value) {
    let modes = json!({"currentModeId": "ask", "availableModes": [{"id": "ask", "name": "Ask"}]});
    ("session/new", json!({"result": {"sessionId": "s", "modes": modes}}))
}

fn status(state: &str) -> (&'static str, Value) {
    ("auth/status", json!({"result": {"state": state}}))
}

#[test]
fn a_healthy_setup_is_described_and_passes() {
    let home = Home::new();
    agent(&home, "good", &[hello(), session(), status("authenticated")]);
    let plan = "[modes.plan]\nagent = 'good'\noptions = { mode = 'plan' }";
    home.write(CONFIG, format!("[agents.good]\ncommand = 'good'\n{plan}"));
    home.ok(&["install", "zed"]);

    let report: Value = serde_json::from_str(&home.ok(&["doctor", "--json"])).unwrap();
    assert_eq!(report["ok"], true);
    assert_eq!(report["editors"][0]["entries"], json!(["Switchboard"]));
    let good = &report["agents"][0];
    assert_eq!((&good["version"], &good["login"]), (&json!("1.2.3"), &json!("logged_in")));
    assert_eq!(good["capabilities"], json!(["load", "resume", "image"]));
    assert_eq!(good["options"], json!({"mode": ["ask"]}));
    assert!(good["startup_ms"].is_u64());
    lacks(&home.read("good.cwd"), "a home");

    let text = home.ok(&["doctor"]);
    has(&text, "good: fake 1.2.3, ready in");
    has(&text, r#"the mode plan pins mode = "plan", but the agent offers ["ask"]"#);
    lacks(&text, "\u{1b}");
}

#[test]
fn with_no_config_an_agent_that_is_not_on_path_is_found_in_a_usual_folder() {
    let home = Home::new();
    agent(&home, "kimi", &[hello(), session(), status("authenticated")]);
    std::fs::create_dir_all(home.path(".local/bin")).unwrap();
    std::fs::rename(home.path("bin/kimi"), home.path(".local/bin/kimi")).unwrap();
    has(&home.fails(&["doctor"]), "no agent is configured");

    let run = |args| printed(home.command(args).env_remove("ACP_SWITCHBOARD_PATH"), 0);
    has(&run(&["doctor", "kimi"]), "kimi: fake 1.2.3, ready in");
    has(&run(&["install", "zed"]), &format!("Found kimi in {}", home.path(".local/bin").display()));
}

#[test]
fn each_broken_agent_gets_its_cause_and_a_fix() {
    let home = Home::new();
    let error = |code: i32, message: &str| {
        ("session/new", json!({"error": {"code": code, "message": message}}))
    };
    agent(&home, "locked", &[hello(), error(-32000, "Authentication required")]);
    agent(&home, "quiet", &[hello(), session(), status("unauthenticated")]);
    agent(&home, "refusing", &[hello(), error(-32603, "bad key hush-hush-key")]);
    home.script("bin/crashing", "echo \"cannot use $API_KEY\" >&2; exit 3");
    let tables = ["locked", "quiet", "refusing", "crashing"].map(|name| {
        format!("[agents.{name}]\ncommand = '{name}'\nenv.API_KEY = 'hush-hush-key'\n")
    });
    home.write(CONFIG, format!("{}[agents.gemini]\ncommand = '/gone/gemini'\n", tables.concat()));

    let said = home.fails(&["doctor", "--json"]);
    lacks(&said, "hush");
    let report: Value = serde_json::from_str(&said).unwrap();
    let expected = [
        ("not logged in", "login locked"),
        ("not logged in", "login quiet"),
        ("refused session/new: bad key", "in a terminal"),
        ("(exit status 3) before it answered initialize; its stderr ends:\ncannot use", "crashing"),
        ("gemini", "agents add gemini"),
    ];
    for (index, (problem, fix)) in expected.into_iter().enumerate() {
        let found = &report["agents"][index]["problems"][0];
        has(found["problem"].as_str().unwrap(), problem);
        has(found["fix"].as_str().unwrap(), fix);
    }
    has(&home.fails(&["doctor", "quiet"]), "\n1 problem.");
    has(&home.fails(&["doctor", "nobody"]), "no agent `nobody`");
}

#[test]
fn a_silent_agent_is_given_up_on_and_ended() {
    let home = Home::new();
    home.script("bin/mute", "echo $$ > \"$HOME/pid\"; exec /bin/sleep 600");
    let limits = "[limits]\nstartup_timeout = '1s'\nstop_grace = '100ms'";
    home.write(CONFIG, format!("[agents.mute]\ncommand = 'mute'\n{limits}"));
    has(&home.fails(&["doctor"]), "did not answer initialize within 1s");
    let pid = rustix::process::Pid::from_raw(home.read("pid").trim().parse().unwrap()).unwrap();
    assert!(rustix::process::test_kill_process(pid).is_err());
}

#[test]
fn a_broken_config_and_a_stale_entry_are_problems() {
    let home = Home::new();
    home.write(CONFIG, "\n[agent.claude]\n");
    let entry = json!({"command": "/gone/acp-switchboard", "args": ["--config", "/gone.toml"]});
    home.write(ZED, json!({"agent_servers": {"Mine": entry}}).to_string());
    let said = home.fails(&["doctor"]);
    has(&said, "config.toml:2");
    has(&said, "/gone/acp-switchboard, which is not there");
    has(&said, "/gone.toml, which is not there");
    has(&said, "3 problems.");
}

#[test]
fn agents_start_in_the_given_folder_unless_its_project_forbids_them() {
    let home = Home::new();
    let mut config = "[[projects]]\npath = '~/client'\nmodes = ['allowed']\n".to_owned();
    for name in ["allowed", "forbidden"] {
        agent(&home, name, &[hello(), session(), status("not_required")]);
        config += &format!("[agents.{name}]\ncommand = '{name}'\n");
    }
    home.write(CONFIG, config);
    home.write("client/file", "");
    has(&home.ok(&["doctor", "--cwd", "client"]), "does not allow it");
    has(&home.read("allowed.cwd"), "/client");
    assert!(!home.path("forbidden.cwd").exists());
}

#[test]
fn an_agent_that_ends_between_requests_is_reported_by_its_exit_status() {
    let home = Home::new();
    agent(&home, "brief", &[hello()]);
    // Its stdin is closed before it answers, so the next request cannot be written.
    let script = home.read("bin/brief").replace("  printf", "  exec 0<&-; printf");
    home.script("bin/brief", &format!("{script}\nexit 4"));
    home.write(CONFIG, "[agents.brief]\ncommand = 'brief'\n");
    has(&home.fails(&["doctor"]), "(exit status 4) before it answered session/new");
}

#[test]
fn what_the_switchboard_can_use_is_no_problem_and_gets_no_note() {
    let home = Home::new();
    let switch = json!({"id": "fast", "name": "Fast", "type": "boolean", "currentValue": false});
    let session = json!({"result": {"sessionId": "s", "configOptions": [switch]}});
    agent(&home, "sloppy", &[hello(), ("session/new", session), status("not_required")]);
    home.script("bin/sloppy", &home.read("bin/sloppy").replace(r#""jsonrpc":"2.0","#, ""));
    home.write(CONFIG, "[agents.sloppy]\ncommand = 'sloppy'\n[modes.sloppy]\noptions.fast = 'on'");
    lacks(&home.ok(&["doctor"]), "note:");
}

#[test]
fn a_failed_login_gives_the_agents_last_words() {
    let home = Home::new();
    home.script("bin/crashing", "echo 'no browser' >&2; exit 3");
    home.write(CONFIG, "[agents.crashing]\ncommand = 'crashing'");
    has(&home.fails(&["login", "crashing"]), "it stopped (exit status 3): no browser");
}

#[test]
fn nothing_that_an_agent_says_drives_the_terminal() {
    let home = Home::new();
    let error = json!({"error": {"code": 1, "message": "no\u{1b}]0;title\u{7}\u{9b}2J"}});
    agent(&home, "hostile", &[("initialize", error)]);
    home.write(CONFIG, "[agents.hostile]\ncommand = 'hostile'");
    for args in [&["doctor"][..], &["doctor", "--json"], &["login", "hostile"]] {
        // Colour is forced, so that nothing else strips escape codes.
        let said = printed(home.command(args).env("CLICOLOR_FORCE", "1"), 1);
        has(&said, "]0;title");
        assert!(!said.contains(['\u{7}', '\u{9b}']), "{said:?}");
    }
}
