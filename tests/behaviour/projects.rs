//! A project limits which agents ever see its folder.

use crate::support::*;

const CONFIG: &str = r#"
    [agents.ash]
    [agents.birch]
    [agents.cedar]
    [modes.open]
    agent = "ash"
    [modes.private]
    agent = "birch"
    fallback = ["ash"]

    [[projects]]
    path = 'ROOT/clients/public'
    default_mode = "cedar"
    [[projects]]
    path = 'ROOT/clients/**'
    default_mode = "private"
    modes = ["private", "cedar"]
"#;

fn open_in(rig: &Rig, folder: &str) -> Thread {
    rig.editor().thread_with(json!({"cwd": rig.folder(folder)}))
}

#[test]
fn a_project_covers_its_own_folder_and_all_below_it() {
    let rig = Rig::binary(CONFIG);
    for folder in ["clients", "clients/acme/src", "work/../clients/acme"] {
        let view = open_in(&rig, folder).view();
        assert_eq!(
            (view.mode.as_str(), &view.modes[..]),
            ("private", &["private".into(), "cedar".into()][..])
        );
    }
    assert_eq!(open_in(&rig, "clients-of-old").view().mode, "open");
}

#[test]
fn the_first_matching_project_wins() {
    let view = open_in(&Rig::binary(CONFIG), "clients/public/docs").view();
    assert_eq!((view.mode.as_str(), view.modes.len()), ("cedar", 5));
}

#[test]
fn an_unlisted_agent_is_not_offered_chosen_or_fallen_back_to() {
    let rig = Rig::binary(CONFIG);
    let thread = open_in(&rig, "clients/acme");
    assert_eq!(thread.set(SELECTOR, "ash").error()["code"], -32602);
    thread.prompt("/use ash Private words").response();
    thread.prompt("/ask open Private words").response();
    thread.turn("birch", "Private words").fail(out_of_quota());
    thread.editor.quit();
    for process in rig.processes("ash") {
        assert_lacks(process.lines(), &["session/new", "Private"]);
    }
}

#[test]
fn an_unlisted_agent_does_not_even_warm_up_there() {
    let rig = Rig::binary(CONFIG);
    let project = rig.folder("clients/acme");
    for _first_run_then_cached in 0..2 {
        // Zed starts its agent in the project's folder.
        let editor = rig.spawn(rig.command().current_dir(&project)).initialized(zed());
        editor.thread_with(json!({"cwd": project})).chat("birch", "Hello", "Hi");
        editor.quit();
    }
    for process in rig.processes("ash") {
        assert!(!process.launch().cwd.starts_with(rig.folder("clients")));
    }
}

#[test]
fn an_additional_directory_brings_its_projects_limits() {
    let rig = Rig::binary(CONFIG);
    let params = json!({"additionalDirectories": [rig.folder("clients/acme")]});
    let thread = rig.editor().thread_with(params);
    assert_eq!(thread.view().modes, ["private", "cedar"]);
    thread.chat("birch", "Hello", "Hi");
    assert!(rig.received("ash", "session/new").is_empty());
}

#[cfg(unix)]
#[test]
fn a_link_into_a_project_is_covered() {
    let rig = Rig::binary(CONFIG);
    std::os::unix::fs::symlink(rig.folder("clients/acme"), rig.root().join("shortcut")).unwrap();
    assert_eq!(open_in(&rig, "shortcut").view().modes, ["private", "cedar"]);
}

#[test]
fn a_thread_reopened_under_a_new_rule_obeys_it() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    rig.configure(&format!("{TWO_AGENTS}[[projects]]\npath = 'ROOT/work'\nmodes = ['birch']"));
    let thread = thread.reopened();
    assert_eq!(thread.view().modes, ["birch"]);
    thread.chat("birch", "Again", "Hi");
    assert_eq!(rig.received("ash", "session/prompt").len(), 1);
}
