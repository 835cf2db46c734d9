use std::fs;

use rustix::process::Pid;
use serde_json::{Value, json};

use crate::stage::{BINARY, Stage, eventually, succeed};

fn status(stage: &Stage) -> Value {
    serde_json::from_str(&succeed(stage.command(BINARY).args(["status", "--json"]))).unwrap()
}

pub fn agent_pid(stage: &Stage) -> Pid {
    Pid::from_raw(eventually(|| status(stage)[0]["agents"][0]["pid"].as_i64()) as i32).unwrap()
}

#[test]
fn lists_every_switchboard_with_its_agents() {
    let stage = Stage::new("");
    let mut editors = [stage.editor(), stage.editor()];
    editors[0].turn("environment").unwrap();
    stage.fifo("tree");
    editors[1].begin_turn("hang").unwrap();

    let states = |all: &Value| [0, 1].map(|index| all[index]["agents"][0]["state"].clone());
    let all = eventually(|| Some(status(&stage)).filter(|all| states(all) == ["ready", "busy"]));

    for (switchboard, editor) in all.as_array().unwrap().iter().zip(&editors) {
        assert_eq!(switchboard["pid"], editor.child.id());
        assert!(switchboard["editor"].as_str().unwrap().contains("test-editor"));
        let agent = &switchboard["agents"][0];
        assert_eq!(
            [&agent["agent"], &agent["cwd"], &agent["threads"]],
            [&json!("mock"), &json!(stage.path("project")), &json!(1)]
        );
        assert!(
            agent["memory_bytes"].as_u64() > Some(0)
                && switchboard["memory_bytes"].as_u64() > Some(0)
        );
    }
    let text = succeed(stage.command(BINARY).arg("status"));
    assert!(
        ["test-editor", "mock", "ready", "busy", "iB"].iter().all(|word| text.contains(word)),
        "{text}"
    );
}

#[test]
fn shows_a_crash_without_its_secrets() {
    let stage = Stage::new(r#"env = { API_KEY = "key-in-config" }"#);
    let mut editor = stage.editor();
    editor.turn("crash").unwrap_err();
    editor.turn("environment").unwrap();

    let all =
        eventually(|| Some(status(&stage)).filter(|all| all[0]["agents"][0]["restarts"] == 1));

    let text = succeed(stage.command(BINARY).arg("status"));
    for shown in [all.to_string(), text] {
        assert!(shown.contains("exit status 3") && !shown.contains("key-in-config"), "{shown}");
    }
}

#[test]
fn a_killed_switchboard_is_forgotten_with_its_files() {
    let stage = Stage::new("");
    let mut editor = stage.editor();
    editor.turn("environment").unwrap();
    agent_pid(&stage);

    drop(editor);

    assert_eq!(status(&stage), json!([]));
    assert_eq!(fs::read_dir(stage.path("run")).unwrap().count(), 0);
    assert!(succeed(stage.command(BINARY).arg("status")).starts_with("No switchboard is running"));
}
