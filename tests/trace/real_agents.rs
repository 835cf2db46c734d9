//! Recordings of five real agents doing the same task.

use std::path::{Path, PathBuf};

use acp_switchboard::trace::cards::Fault;
use acp_switchboard::trace::{Detail, Recording, Report, Survey, check};
use proxy_config::ToolProfile;

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/trace/recordings/{name}.jsonl"))
}

fn report(name: &str, profile: &str, zed: bool) -> Report {
    let recording = Recording::read(&path(name)).unwrap();
    let lines = || recording.lines(None).unwrap();
    let survey = Survey::of(lines()).unwrap();
    check(lines(), &survey, &ToolProfile::builtin(profile), zed, Detail::Whole).unwrap()
}

#[test]
fn no_card_is_broken_lost_or_doubled_with_or_without_the_agents_profile() {
    for (name, zed, fault) in [
        ("claude-tools-ask", false, Fault::DeadTerminal),
        ("codex-tools-ask", true, Fault::OverwriteAsNew),
        ("codex-tools-nocaps", false, Fault::HiddenOutput),
        ("codex-cancel", true, Fault::NeverEnded),
        ("gemini-tools-missingempty", true, Fault::HiddenOutput),
        ("gemini-sameid", true, Fault::Overwritten),
        ("opencode-tools", true, Fault::FalseSuccess),
        ("opencode-tools-noask", true, Fault::NoDiff),
        ("qwen-tools-ask", true, Fault::PoorTitle),
    ] {
        assert!(report(name, "", zed).by_fault().contains_key(&fault), "{name} shows no {fault:?}");
        let own = name.split('-').next().unwrap();
        for (profile, zed) in [(own, true), (own, false), ("", true), ("", false)] {
            let report = report(name, profile, zed);
            assert_eq!(
                report.broken().repaired,
                0,
                "{name} as {profile:?}: {:#?}",
                report.repaired
            );
            assert_eq!(report.repaired.len(), report.direct.len(), "{name}");
        }
    }
}

#[test]
fn the_same_task_gives_the_same_cards() {
    let names = [
        "claude-tools-ask",
        "codex-tools-ask",
        "gemini-tools-missingempty",
        "opencode-tools",
        "qwen-tools-ask",
    ];
    for name in names {
        let agent = name.split('-').next().unwrap();
        let judged = report(name, agent, true).repaired;
        let cards: Vec<_> = judged.into_iter().filter_map(|judged| judged.whole).collect();
        let find = |kind: &str, title: &str| {
            let found = cards
                .iter()
                .find(|seen| seen.card.kind == kind && seen.card.title.ends_with(title));
            found.unwrap_or_else(|| panic!("{name} has no {kind} of {title}"))
        };
        let read = &find("read", "a.txt").card;
        assert!(read.status == "completed" && !read.title.contains("/workspace"), "{read:?}");
        assert_eq!(find("execute", "echo ok-output").output.trim(), "ok-output", "{name}");
        let bad = find("execute", "echo bad-output >&2; exit 3");
        assert!(bad.output.trim().ends_with("bad-output"), "{name}");
        // Gemini reports the exit code nowhere.
        if agent != "gemini" {
            assert_eq!((&*bad.card.status, bad.card.exit_code), ("failed", Some(3)), "{name}");
        }
        for (file, new) in [("new.txt", "brand new"), ("hello.txt", "line 2 edited")] {
            let card = &find("edit", file).card;
            assert!(
                card.diffs().any(|diff| diff["newText"].as_str().unwrap().contains(new)),
                "{name}"
            );
            assert_eq!(card.locations[0]["path"], format!("/workspace/demo/{file}"));
        }
    }
}
