use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::home::{CONFIG, Home, STORE, has, lacks, mode, printed};
use crate::registry::{Server, binary, listing, tar_bz2, tar_gz, zip};

const PROGRAM: &str = "#!/bin/sh\necho ran \"$@\"\n";

/// What the configured agent prints when it is run.
fn run(home: &Home, name: &str) -> String {
    let agent = &home.config().agents[name];
    printed(Command::new(&agent.command).args(&agent.args), 0)
}

fn bare(server: &Server, id: &str, version: &str) -> Value {
    binary(id, version, json!({"archive": server.put(id, PROGRAM), "cmd": "./agent"}))
}

#[test]
fn every_archive_format_installs_with_its_checksum() {
    let (server, home) = Server::start();
    let entries = [("dist/agent", PROGRAM)];
    let archives = [
        ("a.zip", zip(&entries)),
        ("a.tar.gz?signed=1", tar_gz(&entries)),
        ("a.tar.bz2", tar_bz2(&entries)),
        ("a-linux", PROGRAM.into()),
    ];
    for (index, (file, content)) in archives.into_iter().enumerate() {
        let id = format!("agent-{index}");
        let sum: String = Sha256::digest(&content).iter().map(|b| format!("{b:02X}")).collect();
        let url = server.put(file, content);
        let target =
            json!({"archive": url, "sha256": sum, "cmd": "./dist/agent", "args": ["${x}"]});
        server.list(&[binary(&id, "1.0.0", target)]);
        home.ok(&["agents", "add", &id]);
        assert_eq!(run(&home, &id), "ran ${x}\n");
        assert_eq!(mode(&home.path(STORE).join(id).join("1.0.0")), 0o700);
    }
    has(&home.ok(&["agents", "list"]), "agent-3 1.0.0");
}

#[test]
fn a_bad_download_leaves_nothing_behind() {
    let (server, home) = Server::start();
    let outside = home.write("outside/file", "mine");
    let to_file = format!("->{}", outside.display());
    let to_folder = format!("->{}", home.path("outside").display());
    let climb = "../../../../../../../outside/file";
    let cases = [
        (json!({"archive": server.put("a", PROGRAM), "sha256": "0".repeat(64)}), "checksum"),
        (json!({"archive": server.put("b.zip", "<html>")}), "cannot unpack"),
        (json!({"archive": server.put("c.zip", zip(&[("other", "")]))}), "holds no"),
        (json!({"archive": server.put("d.tgz", tar_gz(&[(climb, "x")]))}), "holds no"),
        (json!({"archive": server.put("e.zip", zip(&[(climb, "x")]))}), "cannot unpack"),
        (
            json!({"archive": server.put("f.tgz", tar_gz(&[("agent", &to_file)]))}),
            "a link to outside",
        ),
        (
            json!({"archive": server.put("g.tgz", tar_gz(&[("l", &to_folder), ("l/file", "x")]))}),
            "cannot unpack",
        ),
        (json!({"archive": server.put("h", PROGRAM), "cmd": climb}), "outside its archive"),
        (json!({"archive": server.put("i.dmg", "")}), "is not a zip"),
        (json!({"archive": format!("{}.missing", home.registry)}), "503"),
    ];
    for (mut target, cause) in cases {
        target.as_object_mut().unwrap().entry("cmd").or_insert("agent".into());
        server.list(&[binary("bad", "1.0.0", target)]);
        has(&home.fails(&["agents", "add", "bad"]), cause);
        assert!(!home.path(STORE).join("bad").exists() && !home.path(CONFIG).exists());
        assert_eq!(home.read("outside/file"), "mine");
    }
}

#[test]
fn packages_are_installed_once_at_the_listed_version() {
    let (server, home) = Server::start();
    server.list(&[
        listing("js", "1.2.3", json!({"npx": {"package": "@scope/js", "args": ["--acp"]}})),
        listing("py", "4.5.6", json!({"uvx": {"package": "py-agent"}})),
    ]);
    has(&home.fails(&["agents", "add", "js"]), "install Node.js");
    home.script("bin/npm", "echo 'no such version' >&2; exit 1");
    has(&home.fails(&["agents", "add", "js"]), "no such version");

    home.script("program", "echo ran \"$@\"");
    home.script(
        "bin/npm",
        r#"echo "$@" > "$HOME/asked"; mkdir -p node_modules/.bin node_modules/@scope/js
        echo '{"bin": {"other": "a.js", "js": "b.js"}}' > node_modules/@scope/js/package.json
        cp "$HOME/program" node_modules/.bin/js"#,
    );
    home.ok(&["agents", "add", "js"]);
    has(&home.read("asked"), " @scope/js@1.2.3\n");
    assert_eq!(run(&home, "js"), "ran --acp\n");

    home.script(
        "bin/uv",
        r#"echo "$@" > "$HOME/asked"; mkdir "$UV_TOOL_BIN_DIR"; cp "$HOME/program" "$UV_TOOL_BIN_DIR/p""#,
    );
    home.ok(&["agents", "add", "py"]);
    assert_eq!(home.read("asked"), "tool install py-agent==4.5.6\n");
    assert_eq!(run(&home, "py"), "ran\n");
}

#[test]
fn add_then_remove_leaves_the_config_as_it_was() {
    let (server, home) = Server::start();
    server.list(&[bare(&server, "new", "1.0.0")]);
    for original in [
        "# mine\n[agents.claude] # best\n\n# plan\n[modes.plan]\nagent = 'claude'\n# end\n",
        "\u{feff}# mine\r\n[agents.claude]\r\n\tlabel = \"C\"   # tab\r\n",
        "agents.claude = {}\n",
    ] {
        home.write(CONFIG, original);
        home.ok(&["agents", "add", "new"]);
        assert_eq!(home.config().agents.keys().collect::<Vec<_>>(), ["claude", "new"]);
        home.ok(&["agents", "remove", "new"]);
        assert_eq!(home.read(CONFIG), original);
        assert!(!home.path(STORE).join("new").exists());
    }
}

#[test]
fn a_first_add_does_not_hide_the_agents_on_path() {
    for original in [None, Some("# mine\n"), Some("[limits]\nstop_grace = '1s'\n")] {
        let (server, home) = Server::start();
        server.list(&[bare(&server, "claude-acp", "1.0.0")]);
        home.script("bin/gemini", "");
        original.map(|text| home.write(CONFIG, text));
        home.ok(&["agents", "add", "claude"]);
        assert_eq!(home.config().agents.keys().collect::<Vec<_>>(), ["gemini", "claude"]);
        assert!(home.read(CONFIG).starts_with(original.unwrap_or("# The config")));
    }
}

#[test]
fn add_fills_in_a_known_agent_and_never_replaces_a_working_command() {
    let (server, home) = Server::start();
    server.list(&[bare(&server, "claude-acp", "1.0.0"), bare(&server, "mine", "1.0.0")]);
    home.write(CONFIG, "[agents.claude]\nlabel = 'C'\n[agents.mine]\ncommand = 'mine'\n");
    home.ok(&["agents", "add", "claude-acp"]);
    assert_eq!(
        (run(&home, "claude"), &*home.config().agents["claude"].label),
        ("ran\n".into(), "C")
    );
    has(&home.fails(&["agents", "add", "mine"]), "--name");
    has(&home.fails(&["agents", "add", "mine", "--name", "My own"]), "--name my-own");
    has(&home.fails(&["agents", "add", "clau"]), "did you mean claude-acp?");
    assert_eq!(home.config().agents["mine"].command, "mine");
}

#[test]
fn update_follows_the_registry_and_keeps_the_users_changes() {
    let (server, home) = Server::start();
    let publish = |version: &str, flag: &str, env: Value| {
        let url = server.put("a", PROGRAM);
        let target = json!({"archive": url, "cmd": "a", "args": [flag], "env": env});
        server.list(&[binary("a", version, target)]);
    };
    publish("1.0.0", "--old", json!({"OURS": "1", "THEIRS": "1", "GONE": "1"}));
    home.ok(&["agents", "add", "a"]);
    let edited = home.read(CONFIG).replace(r#""--old"]"#, r#""--old", "-v"] # loud"#);
    home.write(CONFIG, edited.replace(r#"THEIRS = "1""#, r#"THEIRS = "mine""#));
    has(&home.ok(&["agents", "update"]), "up to date");

    publish("2.0.0", "--new", json!({"OURS": "2", "THEIRS": "2"}));
    has(&home.ok(&["agents", "update"]), "from 1.0.0 to 2.0.0");
    assert_eq!(run(&home, "a"), "ran --new -v\n");
    assert_eq!(json!(home.config().agents["a"].env), json!({"OURS": "2", "THEIRS": "mine"}));
    has(&home.read(CONFIG), "# loud");

    let kept = |version: &str| home.path(STORE).join("a").join(version).exists();
    assert!(kept("1.0.0"), "open threads may still run it");
    publish("3.0.0", "--new", json!({}));
    home.ok(&["agents", "update", "a"]);
    assert!(!kept("1.0.0") && kept("2.0.0"));

    let working = home.read(CONFIG);
    publish("4.0.0", "--new", json!({}));
    home.ok(&["agents", "search"]);
    server.go_down();
    has(&home.fails(&["agents", "update"]), "a was not updated");
    assert_eq!((home.read(CONFIG), run(&home, "a")), (working, "ran --new -v\n".into()));
}

#[test]
fn files_are_kept_while_any_name_or_config_uses_them() {
    let (server, home) = Server::start();
    server.list(&[bare(&server, "a", "1.0.0")]);
    home.ok(&["agents", "add", "a"]);
    home.ok(&["agents", "add", "a", "--name", "work"]);
    home.ok(&["agents", "add", "a", "--config", "other.toml"]);
    home.ok(&["agents", "remove", "a"]);
    assert_eq!(run(&home, "work"), "ran\n");
    home.ok(&["agents", "remove", "work"]);
    assert!(home.path(STORE).join("a/1.0.0").exists());
    home.ok(&["agents", "remove", "a", "--config", "other.toml"]);
    assert!(!home.path(STORE).join("a").exists());
}

#[test]
fn remove_keeps_comments_and_refuses_to_break_a_mode() {
    let home = Home::new();
    let rest = "\n# codex\n[agents.codex]\n\n[modes.code]\nagent = 'codex'\n";
    home.write(
        CONFIG,
        format!("# My agents\n[agents.claude]\n[agents.claude.env]\nA = 'b'\n{rest}"),
    );
    home.ok(&["agents", "remove", "claude"]);
    assert_eq!(home.read(CONFIG), format!("# My agents\n{rest}"));
    has(&home.fails(&["agents", "remove", "codex"]), "unchanged");
    has(&home.fails(&["agents", "remove", "nobody"]), "no agent `nobody`");
    assert_eq!(home.read(CONFIG), format!("# My agents\n{rest}"));
}

#[test]
fn search_skips_bad_listings_and_works_offline_from_its_copy() {
    let (server, home) = Server::start();
    has(&home.fails(&["agents", "search"]), "cannot read http://127.0.0.1");
    let mut odd = listing("odd", "1.0.0", json!({"npx": {"package": "odd"}, "future": {}}));
    odd["description"] = "Writes \u{1b}]0;title\u{7} Rust\ncode".into();
    let elsewhere = listing("far", "1.0.0", json!({"binary": {}}));
    server.list(&[odd, elsewhere, json!({"id": 7}), bare(&server, "../up", "1.0.0")]);
    let all = home.ok(&["agents", "search"]);
    assert_eq!(all.lines().count(), 3, "{all}");
    has(&all, "not for this system");
    has(&home.fails(&["agents", "add", "far"]), "has no build for");

    server.put("registry.json", "<html>Sign in to this network</html>");
    let found = home.ok(&["agents", "search", "RUST", "code"]);
    has(&found, "odd");
    has(&found, "using the copy from last time");
    lacks(&found, "far");
    lacks(&found, "\u{1b}");
}

#[test]
fn a_cache_that_cannot_be_written_does_not_stop_a_search() {
    let (server, home) = Server::start();
    server.list(&[bare(&server, "plain", "1.0.0")]);
    home.write(".cache", "not a folder");
    has(&home.ok(&["agents", "search"]), "plain");
}

#[test]
fn the_flag_wins_over_the_variable_and_a_silent_server_is_given_up_on() {
    let home = Home::new();
    let file = json!({"agents": [listing("filed", "1.0.0", json!({}))]});
    home.write("saved.json", format!("\u{feff}{file}"));
    has(&home.ok(&["agents", "search", "--registry", "saved.json"]), "filed");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://me:hush@{}/r.json", silent.local_addr().unwrap());
    let said = home.fails(&["agents", "search", "--registry", &url, "--timeout", "1"]);
    has(&said, "timeout");
    lacks(&said, "hush");
}
