//! `acp-switchboard config`, and the reference that describes the file.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const REFERENCE: &str = include_str!("../docs/config.md");

/// Whether it succeeded, and all that it printed.
fn config(home: &Path, args: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_acp-switchboard"))
        .arg("config")
        .args(args)
        .env("ACP_SWITCHBOARD_HOME", home)
        .env("PATH", ".")
        .env("ACP_SWITCHBOARD_PATH", ".")
        .env("MY_KEY", "hunter2")
        .current_dir(home)
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn check_describes_a_good_config_and_points_at_a_bad_one() {
    let home = tempfile::tempdir().unwrap();
    let path = config(home.path(), &["path"]).1;
    assert_eq!(Path::new(path.trim_end()), home.path().join("config.toml"));

    let good = include_str!("../proxy-config/examples/plan-and-code.toml");
    fs::write(path.trim_end(), good).unwrap();
    let (ok, text) = config(home.path(), &["check"]);
    assert!(ok && text.contains("on codex, falls back to local (default)"), "{text}");
    assert!(!text.contains("hunter2"));

    fs::write(path.trim_end(), good.replace("fallback", "fallbak")).unwrap();
    let (ok, text) = config(home.path(), &["check"]);
    assert!(!ok && text.contains("config.toml:18:1") && text.contains("`fallback`?"), "{text}");
}

#[cfg(unix)]
#[test]
fn no_agent_is_discovered_in_the_working_directory() {
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/sh", home.path().join("gemini")).unwrap();
    let (ok, text) = config(home.path(), &["check"]);
    assert!(!ok && text.contains("no agent is configured"), "{text}");
}

#[test]
fn the_references_examples_pass_the_check_and_the_schema() {
    let home = tempfile::tempdir().unwrap();
    let schema: Value = serde_json::from_str(&config(home.path(), &["schema"]).1).unwrap();
    let schema = jsonschema::validator_for(&schema).unwrap();
    assert!(!schema.is_valid(&serde_json::json!({"agents": {"a": {"comand": "a"}}})));
    for block in REFERENCE.split("```toml").skip(1) {
        let example = block.split("```").next().unwrap();
        fs::write(home.path().join("config.toml"), example).unwrap();
        let (ok, text) = config(home.path(), &["check"]);
        assert!(ok, "{text}");
        schema.validate(&toml::from_str(example).unwrap()).unwrap();
    }
}

#[test]
fn the_reference_gives_every_limit_with_its_default_and_range() {
    let schema: Value = serde_json::from_str(&proxy_config::schema()).unwrap();
    for (name, limit) in schema["definitions"]["LimitsTable"]["properties"].as_object().unwrap() {
        let [default, least, most] =
            [&limit["default"], &limit["x-range"][0], &limit["x-range"][1]]
                .map(|value| value.as_str().unwrap());
        let row = format!("| `{name}` | {default} | {least} to {most} |");
        assert!(REFERENCE.contains(&row), "{row}");
    }
}
