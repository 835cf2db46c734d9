use serde_json::json;

use crate::home::{CONFIG, Home, JETBRAINS, ZED, has, lacks, mode};

const ZED_DATA: &str =
    if cfg!(target_os = "macos") { "Library/Application Support/Zed" } else { ".local/share/zed" };

fn names(home: &Home) -> Vec<String> {
    home.config().agents.into_keys().collect()
}

#[test]
fn agents_on_path_and_in_both_editors_are_written_once_each() {
    let home = Home::new();
    let gemini = home.script("bin/gemini", "");
    let zed = json!({"agent_servers": {
        "Same Gemini": {"command": gemini, "args": ["--acp"]},
        "Gemini": {"command": "gemini", "args": ["--acp", "--debug"]},
        "My\nAgent!": {"command": "/opt/my agent", "args": ["${x}\"\n"], "env": {"MODEL": "big-model-1"}},
        "Wrapped": {"command": "/bin/sh", "args": ["-c", "acp-switchboard -- other"]},
        "Pool": {"command": "/elsewhere/acp-switchboard"},
        "qwen": {"command": "/opt/qwen"},
        "A line": {"command": "npx some-agent"},
        "codex-acp": {"type": "registry"},
    }});
    home.write(ZED, zed.to_string());
    home.write(JETBRAINS, json!({"agent_servers": {"Other": {"command": "other"}}}).to_string());

    let said = home.ok(&["install", "zed"]);
    assert_eq!(names(&home), ["gemini", "gemini-2", "my-agent", "qwen", "other"]);
    assert_eq!(home.config().agents["qwen"].args, ["--acp"]);
    let mine = &home.config().agents["my-agent"];
    assert_eq!((&*mine.command, &*mine.args[0]), ("/opt/my agent", "${x}\"\n"));
    assert_eq!(mine.env["MODEL"], "big-model-1");
    has(&said, "Found gemini on PATH");
    has(&said, "agents add codex-acp");
    has(&home.read(CONFIG), "# [agents.a-line]");
    assert_eq!(mode(&home.path(CONFIG)), 0o600);
}

#[test]
fn secrets_are_neither_copied_nor_printed() {
    let home = Home::new();
    home.script("bin/codex-acp", "");
    let zed = json!({"agent_servers": {
        "Paid": {"command": "paid", "env": {"API_KEY": "hush-one", "URL": "https://u:hush-two@h/"}},
        "Flag": {"command": "flag", "args": ["--token", "hush-three"]},
    }});
    home.write(ZED, zed.to_string());
    let said = home.ok(&["install", "zed"]);
    lacks(&said, "hush");
    lacks(&home.read(CONFIG), "hush");
    has(&said, "set API_KEY, URL");
    has(&home.read(CONFIG), r#"API_KEY = "${API_KEY}""#);
    assert_eq!(names(&home), ["codex"]);
}

#[test]
fn agents_that_zed_installed_are_found() {
    let home = Home::new();
    let at = |rest: &str| format!("{ZED_DATA}/external_agents/{rest}");
    let binary = json!({"archive": "unused", "cmd": "./bin/goose", "args": ["acp"]});
    let listings = json!({"agents": [
        {"id": "goose", "name": "Goose", "version": "1.0.0",
         "distribution": {"binary": {crate::registry::platform(): binary}}},
        {"id": "claude-acp", "name": "Claude", "version": "1.0.0",
         "distribution": {"npx": {"package": "@scope/claude@1.0.0"}}},
        {"id": "absent", "name": "Absent", "version": "1.0.0",
         "distribution": {"npx": {"package": "absent"}}},
    ]});
    home.write(&at("registry/registry.json"), listings.to_string());
    let goose = home.script(&at("registry/goose/v_1.0.0_aa_bb/bin/goose"), "");
    let modules = at("registry/npx/claude-acp/node_modules");
    home.write(&format!("{modules}/@scope/claude/package.json"), r#"{"bin": {"run": "i.js"}}"#);
    let claude = home.script(&format!("{modules}/.bin/run"), "");
    let codex = home.script(&at("codex/v0.9.0/codex-acp"), "");
    let node = home.script(&format!("{ZED_DATA}/node/node-v24/bin/node"), "");
    home.write(ZED, r#"{"agent_servers": {"goose": {"type": "registry", "env": {"A": "b"}}}}"#);

    home.ok(&["install", "zed"]);
    assert_eq!(names(&home), ["goose", "claude", "codex"]);
    let agents = home.config().agents;
    let commands = agents.values().map(|agent| std::path::Path::new(&agent.command));
    assert_eq!(commands.collect::<Vec<_>>(), [goose, claude, codex]);
    assert_eq!((&*agents["goose"].args[0], &*agents["goose"].env["A"]), ("acp", "b"));
    has(&agents["claude"].env["PATH"], node.parent().unwrap().to_str().unwrap());
}

#[test]
fn the_commented_examples_work_once_uncommented() {
    let home = Home::new();
    home.script("bin/gemini", "");
    home.ok(&["install", "zed"]);
    let starter = home.read(CONFIG);
    let (_, examples) = starter.split_once("[agents.gemini]").unwrap();
    let lines = examples.lines().filter_map(|line| line.strip_prefix("# "));
    let toml: Vec<_> = lines.filter(|line| !line.starts_with(char::is_uppercase)).collect();
    home.write(CONFIG, format!("[agents.gemini]\n{}", toml.join("\n").replace("${MY_KEY}", "")));
    assert_eq!(home.config().modes["code"].fallback, ["local"]);
}

#[test]
fn with_no_agent_it_says_how_to_get_one_and_a_config_is_never_overwritten() {
    let home = Home::new();
    has(&home.ok(&["install", "zed"]), "agents add");
    home.write(CONFIG, "[agents.mine]\ncommand = 'mine'\n");
    has(&home.ok(&["install", "jetbrains"]), "with mine");
    assert_eq!(home.read(CONFIG), "[agents.mine]\ncommand = 'mine'\n");
}
