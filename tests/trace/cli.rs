//! The `trace` command.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::real_agents::path;

/// Runs `trace ACTION FILE OPTIONS`, and gives its exit code and all that it printed.
fn trace(home: &Path, action: &str, file: &Path, options: &[&str], input: &str) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_acp-switchboard"));
    command.env("ACP_SWITCHBOARD_HOME", home).args(["trace", action]).arg(file).args(options);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[test]
fn check_finds_the_profile_and_reports_before_and_after() {
    let (home, file) = (tempfile::tempdir().unwrap(), path("opencode-tools"));
    let (code, table) = trace(home.path(), "check", &file, &[], "");
    assert!(
        code == 0 && table.contains("failure shown as success") && table.contains("Read hello.txt"),
        "{table}"
    );
    let (code, report) = trace(home.path(), "check", &file, &["--json", "--strict"], "");
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((code, &report[0]["profile"]), (1, &json!("opencode")));
    assert_eq!(report[0]["faults"]["false_success"], json!({ "direct": 1, "repaired": 0 }));
}

#[test]
fn bare_updates_saved_on_windows_check_with_a_users_profile_and_replay() {
    let home = tempfile::tempdir().unwrap();
    let config = "[agents.acme]\ncommand = 'acme'\n[profiles.acme.tools]\nnames.read = ['peek']\ninput.path = ['doc']";
    std::fs::write(home.path().join("config.toml"), config).unwrap();
    let update = json!({ "sessionUpdate": "tool_call", "toolCallId": "\u{1b}[2J", "title": "peek", "rawInput": { "doc": "/a" } });
    let file = home.path().join("updates.jsonl");
    std::fs::write(&file, format!("\u{feff}{update}\r\n\r\n")).unwrap();

    let (_, table) = trace(home.path(), "check", &file, &["--profile", "acme"], "");
    assert!(table.contains("Read /a") && !table.contains('\u{1b}'), "{table}");
    let prompt =
        r#"{"jsonrpc":"2.0","id":"p","method":"session/prompt","params":{"sessionId":"s"}}"#;
    let (code, said) = trace(home.path(), "replay", &file, &[], prompt);
    let said: Vec<Value> = said.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((code, &said[0]["params"]["update"], &said[1]["id"]), (0, &update, &json!("p")));
}

#[cfg(unix)]
#[test]
fn what_comes_long_after_a_card_has_ended_still_counts_also_from_a_pipe() {
    let done = |id: &str, title: &str, input: Value| json!({ "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "status": "completed", "rawInput": input });
    let updates = [
        done("todo", "Note the steps", json!({ "todos": [] })),
        done("late", "Think it over", json!({})),
        done("between", "Think again", json!({})),
        json!({ "sessionUpdate": "tool_call_update", "toolCallId": "late", "status": "in_progress" }),
        json!({ "sessionUpdate": "plan", "entries": [] }),
    ];
    let (home, input) = (tempfile::tempdir().unwrap(), updates.map(|u| format!("{u}\n")).concat());
    let (_, report) = trace(home.path(), "check", Path::new("/dev/stdin"), &["--json"], &input);
    let report: Value = serde_json::from_str(&report).unwrap();
    let cards = report[0]["cards"]["direct"].as_array().unwrap();
    let faults: Value = cards.iter().map(|card| card["faults"].clone()).collect();
    assert_eq!(faults, json!([[], ["went_backwards", "never_ended"], []]));
}

#[test]
fn mistakes_are_named() {
    let (home, good) = (tempfile::tempdir().unwrap(), path("gemini-sameid"));
    let prose = home.path().join("notes.txt");
    std::fs::write(&prose, "\nhello").unwrap();
    for (file, options, expected) in [
        (&prose, &[][..], "line 2"),
        (&home.path().join("absent.jsonl"), &[], "absent.jsonl"),
        (&good, &["--agent", "x"], "no agent named `x`"),
        (&good, &["--profile", "x"], "there are claude"),
    ] {
        let (code, said) = trace(home.path(), "check", file, options, "");
        assert!(code == 1 && said.contains(expected), "{said}");
    }
}
