//! An editor's PATH may lack the agent or its interpreter, and a project's folder is never searched.

use crate::stage::{AGENT, BINARY, SYSTEM_PATH, Stage};

fn agent_script() -> String {
    format!("#!/bin/sh\nexec '{AGENT}'\n")
}

/// What the agent says of its environment, when the login shell starts up with `profile`.
fn environment_with_shell(stage: &Stage, profile: &str) -> Result<String, String> {
    stage.script("shell", &format!("#!/bin/sh\n{profile}\nshift 2\nexec /bin/sh \"$@\"\n"));
    let mut editor = stage.editor_of(stage.command(BINARY).env("SHELL", stage.path("shell")));
    editor.turn("environment").map(|_| editor.text.clone())
}

#[test]
fn the_agent_runs_in_the_project_and_the_config_wins() {
    let stage = Stage::new(r#"env = { CONFIGURED = "config" }"#);
    let mut editor = stage
        .editor_of(stage.command(BINARY).envs([("INHERITED", "editor"), ("CONFIGURED", "editor")]));
    editor.turn("environment").unwrap();
    assert_eq!(
        editor.text,
        format!("{} editor config {SYSTEM_PATH}", stage.path("project").display())
    );
}

#[test]
fn a_talkative_login_shell_finds_the_command() {
    let stage = Stage::with_command("my-agent", "");
    stage.script("tools/my-agent", &agent_script());
    environment_with_shell(&stage, "printf 'Welcome! PATH=/nowhere'; PATH=$STAGE/tools:$PATH")
        .unwrap();
}

#[test]
fn the_login_shell_finds_the_interpreter() {
    let stage = Stage::with_command("my-agent", "");
    stage.script(".local/bin/my-agent", "#!/usr/bin/env my-node\n");
    stage.script("tools/my-node", &agent_script());
    let environment = environment_with_shell(&stage, "PATH=$STAGE/tools:$PATH").unwrap();
    assert!(environment.contains("/tools"), "{environment}");
}

#[test]
fn the_login_shell_is_not_asked_without_need() {
    let stage = Stage::new("");
    environment_with_shell(&stage, "touch \"$STAGE/asked\"").unwrap();
    assert!(!stage.path("asked").exists());
}

#[test]
fn a_login_shell_that_hangs_leaves_the_usual_folders() {
    let stage = Stage::with_command("my-agent", "[limits]\nshell_timeout = \"100ms\"");
    stage.script(".nvm/versions/node/v22.1.0/bin/my-agent", &agent_script());
    environment_with_shell(&stage, "sleep 100").unwrap();
}

#[test]
fn an_agent_that_is_installed_after_the_error_needs_no_restart() {
    let stage = Stage::with_command("my-agent", "");
    let mut editor = stage.editor();
    assert!(editor.turn("environment").unwrap_err().contains("Install it"));
    stage.script(".opencode/bin/my-agent", &agent_script());
    editor.turn("environment").unwrap();
}

#[test]
fn nothing_in_the_project_is_run() {
    for (command, says) in
        [("planted", "not found"), ("./planted", "does not exist"), ("my-agent", "needs `planted`")]
    {
        let stage = Stage::with_command(command, "");
        stage.script(".local/bin/my-agent", "#!/usr/bin/env planted\n");
        for planted in ["project/planted", "project/bin/planted"] {
            stage.script(planted, &agent_script());
        }
        let mut editor =
            stage.editor_of(stage.command(BINARY).env("PATH", format!(":.:bin:{SYSTEM_PATH}")));
        let error = editor.turn("environment").unwrap_err();
        assert!(error.contains("planted") && error.contains(says), "{error}");
    }
}

#[test]
fn an_agent_never_gets_a_path_that_leads_into_the_project() {
    for path in ["", ".", &format!("{SYSTEM_PATH}:")] {
        let stage = Stage::new("");
        let mut editor = stage.editor_of(stage.command(BINARY).env("PATH", path));
        editor.turn("environment").unwrap();
        let (_, given) = editor.text.rsplit_once("   ").unwrap();
        assert!(given.split(':').all(|folder| folder.starts_with('/')), "{given}");
    }
}

#[test]
fn a_failed_start_names_the_command_the_status_and_the_end_of_stderr() {
    let stage = Stage::with_command("my-agent", r#"args = ["--api-key", "key-in-args"]"#);
    let complain = "echo \"$2 env: node: No such file or directory\" >&2";
    stage.script(".local/bin/my-agent", &format!("#!/bin/sh\n{complain}\nexit 127\n"));
    let error = stage.editor().turn("environment").unwrap_err();
    for part in ["my-agent --api-key", "exit status 127", "env: node: No such file or directory"] {
        assert!(error.contains(part) && !error.contains("key-in-args"), "{error}");
    }
}
