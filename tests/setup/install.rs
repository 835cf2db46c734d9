use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::home::{BINARY, CONFIG, Home, JETBRAINS, ZED, has, lacks, mode, printed};

const SAVED_FILES: [&str; 16] = [
    "",
    "\u{feff}",
    "// only a comment",
    "{}",
    "{\n}\n",
    "{ /* nothing yet */ }",
    r#"{"theme":"One"}"#,
    "// Zed settings\n{\n  \"theme\": \"Ünï\", // mine\n}\n",
    "\u{feff}{\r\n\t\"theme\": \"One\"\r\n}\r\n",
    "{ // first line\n    \"theme\": \"One\"\n}",
    "{ /* a\n b */ \"theme\": \"One\"\n}",
    "{\n  \"agent_servers\": {},\n  \"theme\": \"One\"\n}\n",
    "{\n  \"agent_servers\": {\n    // \"old\": {}\n  }\n}\n",
    "{\n  \"agent_servers\": {\n    // mine\n    \"a\": {\"command\": \"a\"},\n  },\n}\n",
    r#"{"agent_servers":{"a":{"command":"a"}}}"#,
    "{\r\n  \"agent_servers\":\r\n  {\r\n    \"a\": {\"command\": \"a\"}\r\n  }\r\n}",
];

#[test]
fn install_then_uninstall_restores_every_byte() {
    for original in SAVED_FILES {
        let home = Home::new();
        home.write(ZED, original);
        let mut expected = home.settings(ZED);
        expected["agent_servers"]["Switchboard"] =
            json!({"type": "custom", "command": BINARY, "args": [], "env": {}});

        home.ok(&["install", "zed"]);
        let installed = home.read(ZED);
        assert_eq!(home.settings(ZED), expected, "{installed}");
        if original.contains('\r') {
            lacks(&installed.replace("\r\n", ""), "\n");
        }
        has(&home.ok(&["install", "zed"]), "already");
        assert_eq!(home.read(ZED), installed);

        home.ok(&["uninstall", "zed"]);
        assert_eq!(home.read(ZED), original);
    }
}

#[test]
fn the_entry_is_indented_as_the_file_is() {
    let home = Home::new();
    home.write(ZED, "{ // mine\n\t\"theme\": \"One\"\n}\n");
    home.ok(&["install", "zed"]);
    let start = "{ // mine\n\t\"agent_servers\": {\n\t\t\"Switchboard\": {\n\t\t\t\"type\"";
    assert!(home.read(ZED).starts_with(start), "{}", home.read(ZED));
}

#[test]
fn a_missing_file_is_created_as_plain_json_and_goes_again() {
    let home = Home::new();
    home.ok(&["install", "jetbrains"]);
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&home.read(JETBRAINS)).unwrap(),
        json!({"agent_servers": {"Switchboard": {"command": BINARY, "args": [], "env": {}}}})
    );
    home.ok(&["uninstall", "jetbrains"]);
    assert!(!home.path(JETBRAINS).exists());
    has(&home.ok(&["uninstall", "jetbrains"]), "There is no");
}

#[test]
fn later_edits_survive_an_uninstall() {
    let original = "{\n  // the theme\n  \"theme\": \"One\"\n}\n";
    let home = Home::new();
    home.write(ZED, original);
    home.ok(&["install", "zed"]);
    home.write(ZED, home.read(ZED).replace("One", "Two"));
    home.ok(&["uninstall", "zed"]);
    assert_eq!(home.read(ZED), original.replace("One", "Two"));
}

#[test]
fn an_entry_that_the_editor_changed_is_repointed_and_removed_alone() {
    let others = "    // about a\n    \"a\": {\"command\": \"a\"}, // keep\n";
    let ours = r#"    "Switchboard": {"command": "/old/acp-switchboard", "args": ["--mode", "plan"], "default_mode": "x"},"#;
    let last = "    // about b\n    \"b\": {\"command\": \"b\"}\n  }\n}\n";
    let home = Home::new();
    home.write(ZED, format!("{{\n  \"agent_servers\": {{\n{others}{ours}\n{last}"));
    home.ok(&["install", "zed"]);
    assert_eq!(
        home.settings(ZED)["agent_servers"]["Switchboard"],
        json!({"command": BINARY, "args": ["--mode", "plan"], "default_mode": "x"})
    );
    home.ok(&["uninstall", "zed"]);
    assert_eq!(home.read(ZED), format!("{{\n  \"agent_servers\": {{\n{others}{last}"));
}

#[test]
fn the_config_and_home_given_at_install_go_into_the_entry() {
    let home = Home::new();
    home.write(ZED, "{}");
    let entry = || home.settings(ZED)["agent_servers"]["Switchboard"].clone();
    home.ok(&["install", "zed", "--config", "my config.toml"]);
    assert!(home.path("my config.toml").exists() && !home.path(CONFIG).exists());
    home.ok(&["install", "zed", "--config", "~/other.toml"]);
    assert_eq!(entry()["args"], json!(["--config", home.path("other.toml")]));

    // Without the option, the entry keeps its config, and no other is written.
    home.ok(&["install", "zed"]);
    assert_eq!(entry()["args"], json!(["--config", home.path("other.toml")]));
    assert!(!home.path(CONFIG).exists());
    home.ok(&["uninstall", "zed"]);
    assert_eq!(home.read(ZED), "{}");

    printed(home.command(&["install", "zed"]).env("ACP_SWITCHBOARD_HOME", "~/all"), 0);
    assert_eq!(entry()["env"], json!({"ACP_SWITCHBOARD_HOME": home.path("all")}));
    home.ok(&["install", "zed"]);
    assert!(home.path("all/config.toml").exists() && !home.path(CONFIG).exists());
}

#[test]
fn a_symlink_and_the_files_mode_are_kept_and_the_backup_is_private() {
    let home = Home::new();
    let real = home.write("dotfiles/zed.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir_all(home.path(".config/zed")).unwrap();
    symlink("../../dotfiles/zed.json", home.path(ZED)).unwrap();

    let said = home.ok(&["install", "zed"]);
    assert!(home.path(ZED).is_symlink());
    has(&home.read("dotfiles/zed.json"), "Switchboard");
    assert_eq!(mode(&real), 0o640);
    assert_eq!(fs::read_dir(home.path("dotfiles")).unwrap().count(), 1);
    let backup = said.lines().find_map(|l| l.strip_prefix("The file as it was is in ")).unwrap();
    assert_eq!(fs::read_to_string(backup).unwrap(), "{}");
    assert_eq!(mode(backup.as_ref()), 0o600);
}

#[test]
fn a_file_that_cannot_be_changed_safely_is_left_alone() {
    let cases: [(&[u8], &str); 7] = [
        (b"{\n  \"a\": 1\n  \"b\": 2\n}", "line 2"),
        (b"{\n  \"a\": 1,\n  'b': 2\n}", "line 3"),
        (b"\n[]", "line 2"),
        (b"{\n\"agent_servers\": []}", "line 2 is not an object"),
        (b"{\"agent_servers\": {},\n\"agent_servers\": {}}", "again on line 2"),
        (b"{\"agent_servers\": {\n\"Switchboard\": {\"command\": \"other\"}}}", "on line 2"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ];
    for (original, cause) in cases {
        let home = Home::new();
        let path = home.write(ZED, original);
        for command in ["install", "uninstall"] {
            let said = home.fails(&[command, "zed"]);
            has(&said, cause);
            has(&said, "settings.json");
        }
        assert_eq!(fs::read(path).unwrap(), original);
        assert!(!home.path(CONFIG).exists());
    }
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let home = Home::new();
    fs::set_permissions(home.write(ZED, "{}"), fs::Permissions::from_mode(0o444)).unwrap();
    has(&home.fails(&["install", "zed"]), "read-only");
    assert_eq!(home.read(ZED), "{}");
}

#[test]
fn a_dry_run_shows_the_diff_without_secrets_and_writes_nothing() {
    let original = r#"{"agent_servers":{"a":{"command":"a","env":{"X":"sk-very-secret"}}}}"#;
    let home = Home::new();
    home.write(ZED, original);
    let said = home.ok(&["install", "zed", "--dry-run"]);
    has(
        &said,
        &format!(r#"+{{"agent_servers":{{"Switchboard": {{"type":"custom","command":"{BINARY}""#),
    );
    lacks(&said, "sk-very-secret");
    assert_eq!(home.read(ZED), original);
    assert!(!home.path(CONFIG).exists() && !home.path(".local").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn zeds_settings_are_found_under_xdg_and_flatpak() {
    let home = Home::new();
    printed(home.command(&["install", "zed"]).env("XDG_CONFIG_HOME", home.path("xdg")), 0);
    has(&home.read("xdg/zed/settings.json"), "Switchboard");
    let flatpak = ".var/app/dev.zed.Zed/config/zed/settings.json";
    home.write(flatpak, "{}");
    home.ok(&["install", "zed"]);
    has(&home.read(flatpak), "Switchboard");
}

#[test]
fn completions_cover_the_commands_and_a_closed_pipe_is_quiet() {
    let home = Home::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        has(&home.ok(&["completions", shell]), "dry-run");
    }
    for args in [["completions", "bash"], ["install", "zed"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(printed(home.command(&args).stdout(writer), 0), "");
    }
    has(&home.read(ZED), "Switchboard");
}
