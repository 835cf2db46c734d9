use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::stage::{BINARY, Stage, eventually};

#[test]
fn switchboards_share_a_private_log_that_stays_within_its_bound() {
    let stage =
        Stage::new("env = { API_KEY = \"key-in-config\" }\n[limits]\nlog_size = \"16 KiB\"");
    let mut editors = [stage.editor(), stage.editor()];
    editors.iter_mut().for_each(|editor| editor.begin_turn("chatter").unwrap());
    for editor in &mut editors {
        editor.response().unwrap();
        editor.quit();
    }

    let mut all = String::new();
    for file in fs::read_dir(stage.path("logs")).unwrap().map(Result::unwrap) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
        all += &fs::read_to_string(file.path()).unwrap();
    }
    assert!((15 << 10..=32 << 10).contains(&all.len()), "{} bytes", all.len());
    for log in [all, fs::read_to_string(stage.path("stderr")).unwrap()] {
        assert!(log.contains("whose key is [redacted]\n"));
        assert!(!log.contains("key-in-config") && !log.contains('\x1b'));
    }
}

#[test]
fn a_key_in_a_profile_is_as_secret_as_an_agents_own() {
    let stage = Stage::new("[profiles.mock]\nenv = { API_KEY = \"key-in-profile\" }");
    let error = stage.editor().turn("crash").unwrap_err();
    assert!(error.contains("the key [redacted] was refused"), "{error}");
}

#[test]
fn an_editor_that_never_reads_stderr_holds_nothing_up() {
    let stage = Stage::new("");
    let mut editor = stage.editor_of(stage.command(BINARY).stderr(Stdio::piped()));
    editor.turn("chatter").unwrap();
    editor.turn("crash").unwrap_err();
    eventually(|| {
        fs::read_to_string(stage.path("logs/switchboard.log")).ok()?.find("chatty agent")
    });
    editor.quit();
}

#[test]
fn the_level_comes_from_the_environment() {
    let stage = Stage::new("");
    let mut editor = stage.editor_of(stage.command(BINARY).env("ACP_SWITCHBOARD_LOG", "error"));
    editor.turn("chatter").unwrap();
    editor.quit();
    assert_eq!(fs::read_to_string(stage.path("stderr")).unwrap(), "");
}
