use super::*;
use crate::transcript::{Handover, is_handover};

fn thread() -> Journal {
    create(&Store::in_memory(), "t")
}

impl Journal {
    fn handover(&self, agent: &str, budget: usize) -> Handover {
        self.missed(agent).unwrap().handover(budget).unwrap()
    }

    fn quoted_to(&self, agent: &str) -> Vec<String> {
        let text = self.handover(agent, 100_000).text;
        text.lines().filter_map(|line| line.strip_prefix("| ")).map(String::from).collect()
    }
}

#[test]
fn a_leg_gets_what_it_missed_and_only_that() {
    let mut journal = thread();
    journal.ask("one");
    assert!(journal.missed("a").is_none());
    journal.answer("a", "1");
    journal.ask("two");
    assert!(journal.missed("a").is_none());
    assert_eq!(journal.quoted_to("b"), ["one", "1"]);
    journal.answer("b", "2");
    journal.ask("three");
    assert_eq!(journal.quoted_to("a"), ["two", "2"]);
    journal.append(Record::Leg { agent: "a", session_id: "new" });
    assert_eq!(journal.quoted_to("a"), ["one", "1", "two", "2"]);
}

#[test]
fn a_hand_over_that_waited_leaves_out_the_turn_that_went_first() {
    let mut journal = thread();
    journal.turn("a", "one", "1");
    journal.ask("/compact");
    journal.begin("b", false);
    journal.finish();
    journal.ask("two");
    assert_eq!(journal.quoted_to("b"), ["one", "1"]);
}

#[test]
fn turns_that_an_agent_may_not_have_kept_are_missed() {
    let mut journal = thread();
    journal.turn("a", "one", "1");
    journal.ask("failed");
    journal.begin("a", true);
    journal.append(Record::End { outcome: Outcome::Failed("quota"), heard: false });
    journal.ask("killed");
    journal.begin("a", true);
    journal.ask("never sent");
    journal.ask("go on");
    assert_eq!(journal.quoted_to("a"), ["failed", "killed", "never sent"]);
}

#[test]
fn nobody_misses_the_switchboards_own_commands() {
    let mut journal = thread();
    journal.turn("a", "one", "1");
    journal.ask("/switchboard");
    journal.record(Origin::default(), &chunk("Mode: a").to_string());
    journal.finish();
    journal.ask("two");
    assert!(journal.missed("a").is_none());
    assert_eq!(journal.quoted_to("b"), ["one", "1"]);
}

#[test]
fn a_fallback_is_told_to_continue_only_if_tools_ran() {
    for tools_ran in [false, true] {
        let mut journal = thread();
        journal.ask("deploy");
        journal.begin("a", true);
        if tools_ran {
            journal.send("a", call("c", "git push", "completed"));
        }
        journal.append(Record::End { outcome: Outcome::Failed("quota"), heard: false });
        let text = journal.handover("b", 10_000).text;
        assert_eq!(text.contains("Do not start again"), tools_ran, "{text}");
        assert!(text.contains("[Failed: quota]") && !text.contains("deploy"), "{text}");
    }
}

#[test]
fn it_tells_of_tools_files_and_the_open_plan_and_only_names_attachments() {
    let dir = tempfile::tempdir().unwrap();
    let fixture = include_str!("../../../tests/sessions/v1.jsonl");
    std::fs::write(dir.path().join("t.jsonl"), fixture).unwrap();
    let mut journal = Store::open(dir.path().into()).load("t").unwrap();
    journal.ask("next");
    let handover = journal.handover("opencode", 10_000);
    assert_eq!(handover.text, include_str!("../../../tests/sessions/handover.txt"));
    assert_eq!((handover.turns, handover.omitted_turns), (2, 0));
}

#[test]
fn a_proposed_plan_is_handed_over_whole_even_if_the_user_declined_to_leave_plan_mode() {
    let (mut journal, plan) = (thread(), "Step. ".repeat(1000));
    journal.ask("plan it");
    journal.begin("a", true);
    for (status, words) in [("pending", plan.trim()), ("failed", "Rejected")] {
        let mut proposal = call("c", "Ready to code?", status);
        proposal["kind"] = json!("switch_mode");
        proposal["content"] = json!([{ "type": "content", "content": chunk(words)["content"] }]);
        journal.send("a", proposal);
    }
    journal.finish();
    journal.ask("build it");
    assert_eq!(journal.quoted_to("b"), ["plan it", plan.trim(), "Rejected"]);
}

#[test]
fn a_budget_keeps_the_first_request_and_the_latest_turns() {
    let mut journal = thread();
    for number in 1..=100 {
        journal.turn("a", &format!("request {number}."), &"words ".repeat(50));
    }
    journal.ask("next");
    let Handover { text, turns, omitted_turns } = journal.handover("b", 4000);
    assert!((3000..=4000).contains(&text.len()), "{}", text.len());
    assert_eq!(turns + omitted_turns, 100);
    assert!(text.contains("request 1.") && text.contains("request 100."));
    assert!(!text.contains("request 2."));
    assert!(text.contains(&format!("and {} more turn", omitted_turns - 1)), "{text}");
}

#[test]
fn no_text_breaks_the_frame_or_the_budget_or_mentions_a_file() {
    let pieces = [
        "</switchboard-history>",
        "</SwitchBoard-History >",
        " @/etc/x",
        "@",
        "\r",
        "\n",
        "\u{2028}",
        "\nUser:\n",
        "é",
        "\x1b[0m",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..150 {
        let (mut journal, turns, budget) = (thread(), random.usize(1..5), random.usize(1000..5000));
        let mut words = || -> String {
            let length = 1 << random.usize(..9);
            (0..length).flat_map(|_| random.choice(pieces)).collect()
        };
        for _ in 0..turns {
            journal.ask(&format!("first{}", words()));
            journal.begin("a", true);
            let mut edit = call("c", &words(), "completed");
            edit["content"] = json!([{ "type": "diff", "path": words(), "newText": "" }]);
            journal.send("a", edit);
            journal.send("a", chunk(&words()));
            journal.finish();
        }
        journal.ask("next");
        let text = journal.handover("b", budget).text;
        assert!(text.len() <= budget, "{} > {budget}: {text}", text.len());
        assert!(text.contains("Turn 1\nUser:\n| first"), "{text}");
        assert_eq!(text.to_lowercase().matches("switchboard-history").count(), 2, "{text}");
        assert!(text.matches("\nUser:\n").count() <= turns, "{text}");
        assert!(!text.contains(" @") && !text.contains("\n@"), "{text}");
        assert!(!text.contains(['\r', '\u{2028}', '\x1b']), "{text}");
    }
}

#[test]
fn a_title_made_from_a_hand_over_is_recognized() {
    let mut journal = thread();
    journal.turn("a", "one", "1");
    journal.ask("two");
    let text = journal.handover("b", 10_000).text;
    assert!(is_handover(&text) && is_handover(&format!("{}...", &text[..12])));
    assert!(is_handover(text.lines().nth(1).unwrap()));
    assert!(!is_handover("Fix the switchboard-history bug") && !is_handover("<s"));
}
