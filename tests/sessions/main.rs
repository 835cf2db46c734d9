//! The `sessions` command, on a journal of version 1, which every later version must open.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const V1: &str = include_str!("v1.jsonl");

struct Home(TempDir);

impl Home {
    fn with(journals: &[(&str, &str)]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let threads = home.path().join("threads");
        fs::create_dir(&threads).unwrap();
        for (id, journal) in journals {
            fs::write(threads.join(format!("{id}.jsonl")), journal).unwrap();
        }
        Self(home)
    }

    /// Stdout, or on failure stderr. Colour is forced, so that nothing else strips escape codes.
    fn run(&self, args: &[&str]) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_acp-switchboard"));
        command.env("ACP_SWITCHBOARD_HOME", self.0.path());
        command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
        let output = command.arg("sessions").args(args).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(args).unwrap()).unwrap()
    }
}

#[test]
fn version_1_exports_as_markdown_and_as_ui_messages() {
    let home = Home::with(&[("cart-1", V1)]);
    assert_eq!(home.run(&["export", "cart"]).unwrap(), include_str!("v1.md"));
    let messages = home.run(&["export", "cart", "--format", "ai-sdk"]).unwrap();
    assert_eq!(messages, include_str!("v1.ui.json"));
}

#[test]
fn show_says_who_said_and_did_what() {
    let shown = Home::with(&[("cart-1", V1)]).run(&["show", "cart"]).unwrap();
    let shown = anstream::adapter::strip_str(&shown).to_string();
    for expected in [
        "\n  Fix it.\n\ncodex (code)\n",
        "\n  The total ignores `quantity`.\n",
        "\n    +total += price * quantity;\n",
        "\n  • cargo test (failed, exit 101)\n    test total ... ok\n",
    ] {
        assert!(shown.contains(expected), "{expected:?} is not in {shown}");
    }
}

#[test]
fn list_filters_and_limits() {
    let other = V1.replace("/home/me/shop", "/home/me/other");
    let home = Home::with(&[("0123456789-a", V1), ("0123456780-b", &other)]);
    let listed = home.json(&["list", "--json", "--cwd", "/home/me/shop/"]);
    let [thread] = listed.as_array().unwrap().as_slice() else { panic!("{listed}") };
    assert_eq!((&thread["title"], &thread["turns"]), (&json!("Wrong cart total"), &json!(2)));
    assert_eq!(home.json(&["list", "--json", "-n", "1"]).as_array().unwrap().len(), 1);
    assert!(home.run(&["list"]).unwrap().contains("\n0123456789  "));
    assert_eq!(Home::with(&[]).json(&["list", "--json"]), json!([]));
}

#[test]
fn search_finds_a_phrase_across_chunks_in_output_and_in_diffs() {
    let home = Home::with(&[("cart-1", V1)]);
    for (phrase, turn, speaker) in [
        ("IGNORES  `quantity`", 1, "claude"),
        ("total ... ok", 2, "gemini"),
        ("price * quantity", 2, "codex"),
        ("fix it", 2, "user"),
        ("cart total", 0, "title"),
    ] {
        let hits = home.json(&["search", "--json", phrase]);
        let [hit] = hits.as_array().unwrap().as_slice() else { panic!("{phrase}: {hits}") };
        assert_eq!((&hit["turn"], &hit["speaker"]), (&json!(turn), &json!(speaker)));
    }
    assert_eq!(home.run(&["search", "sessionUpdate"]).unwrap(), "No matches.\n");
}

#[test]
fn nothing_in_a_thread_reaches_the_terminal_as_a_control_code() {
    let codes = r"\u001b]0;x\u0007\u001b[2J\u009b2J\r\u007f\u001b[5m";
    let mut hostile = V1.to_owned();
    for word in ["shop", "total", "gemini", "quota", "cargo", "Moved", "Round", "png"] {
        hostile = hostile.replace(word, &format!("{word}{codes}"));
    }
    let home = Home::with(&[("cart-1", &hostile)]);
    for args in [
        &["list"][..],
        &["list", "--json"],
        &["show", "cart"],
        &["search", "total"],
        &["search", "total", "--json"],
        &["export", "cart"],
        &["export", "cart", "--format", "ai-sdk"],
    ] {
        let mut printed = home.run(args).unwrap();
        for ours in [0, 1, 2, 31, 32, 33, 36] {
            printed = printed.replace(&format!("\x1b[{ours}m"), "");
        }
        assert!(printed.contains("total"), "{args:?}");
        assert!(!printed.contains(|c: char| c.is_control() && c != '\n'), "{args:?}: {printed:?}");
    }
}

#[test]
fn delete_takes_only_what_is_clearly_named() {
    let home = Home::with(&[("cart-1", V1), ("cart-12", V1), ("tax-1", V1)]);
    assert!(home.run(&["delete", "cart"]).unwrap_err().contains("2 ids start with"));
    assert!(home.run(&["delete", "t"]).unwrap_err().contains("at least 4"));
    assert!(home.run(&["delete", "tax-1", "typo"]).unwrap_err().contains("no thread has"));
    assert_eq!(home.run(&["delete", "cart-1", "tax-"]).unwrap(), "Deleted cart-1\nDeleted tax-1\n");
    let left = home.json(&["list", "--json"]);
    assert_eq!((&left[0]["id"], &left[1]), (&json!("cart-12"), &Value::Null));
}

#[test]
fn a_newer_journal_says_to_update() {
    let home = Home::with(&[("cart-1", &V1.replace(r#""journal":1"#, r#""journal":9"#))]);
    assert!(home.run(&["show", "cart"]).unwrap_err().contains("update to open it"));
}
