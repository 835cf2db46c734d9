//! Any bytes as a journal: loaded, replayed, exported, handed over and continued.

#![no_main]

use std::fs;
use std::io;
use std::sync::LazyLock;

use acp_switchboard::transcript::{
    Journal, Origin, Outcome, Query, Record, Store, StoreError, export,
};
use acp_switchboard::wire::Buffer;
use acp_switchboard::wire::json::Object;
use acp_switchboard_fuzz::object_on_one_line;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::value::RawValue;
use tempfile::TempDir;

const PROMPT: &str = r#"[{"type":"text","text":"Go on"}]"#;
const REPLY: &str =
    r#"{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Done"}}"#;

static STORE: LazyLock<(TempDir, Store)> = LazyLock::new(|| {
    let folder = TempDir::new().unwrap();
    let store = Store::open(folder.path().into());
    (folder, store)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (folder, store) = &*STORE;
    fs::write(folder.path().join("t.jsonl"), bytes).unwrap();
    let mut journal = match store.load("t") {
        Err(StoreError::NotFound | StoreError::NewerVersion { .. }) => return,
        loaded => loaded.unwrap(),
    };
    check_exports(&journal);
    let query = Query::new("i").unwrap();
    journal.turns().for_each(|turn| drop(query.hits(&turn.unwrap())));

    journal.lease().unwrap();
    journal.append(Record::Prompt { blocks: PROMPT });
    for agent in ["claude", "a stranger"] {
        check_handover(&journal, agent, 1024 + bytes.len() % 1024);
    }
    check_that_a_turn_is_kept(journal, store);
});

fn check_exports(journal: &Journal) {
    let page = exported(|out| export::markdown(journal, out));
    assert_inert(&page);
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        let is_active = matches!(
            event,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. })
        );
        assert!(!is_active, "{event:?} in {page}");
    }

    let screen = exported(|out| export::terminal(journal, out));
    let styles = ["0", "1", "2", "31", "32", "33", "36"].map(|code| format!("\x1b[{code}m"));
    assert_inert(&styles.iter().fold(screen, |screen, style| screen.replace(style, "")));

    let messages = exported(|out| export::ui_messages(journal, out));
    assert_inert(&messages);
    serde_json::from_str::<Vec<&RawValue>>(&messages).unwrap();
}

fn exported(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    write(&mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[track_caller]
fn assert_inert(text: &str) {
    let acts = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    assert!(!text.contains(acts), "a control character in {text:?}");
}

fn check_handover(journal: &Journal, agent: &str, budget: usize) {
    let Some(missed) = journal.missed(agent) else { return };
    let text = missed.handover(budget).unwrap().text;
    assert!(text.len() <= budget, "{} bytes for a budget of {budget}: {text}", text.len());
    assert_inert(&text);
    let inside = text.strip_prefix("<switchboard-history>\n").unwrap();
    let inside = inside.strip_suffix("</switchboard-history>\n\n").unwrap().to_ascii_lowercase();
    assert!(!inside.contains("switchboard-history"), "the frame can be closed: {text}");
    assert!(!inside.split_whitespace().any(|word| word.starts_with('@')), "a mention in {text}");
}

/// Whatever damage comes before it.
fn check_that_a_turn_is_kept(mut journal: Journal, store: &Store) {
    journal.append(Record::Attempt { agent: "claude", mode: "plan", caught_up: true });
    let origin = Origin { agent: Some("claude"), child: None };
    journal.append_update(origin, &Object::parse(REPLY).unwrap(), Buffer::default());
    journal.append(Record::End { outcome: Outcome::Stopped("end_turn"), heard: true });
    let before_writing = replay(&journal);
    journal.flush();
    assert_eq!(journal.take_problem(), None);

    let reloaded = store.load("t").unwrap();
    assert_eq!(reloaded.state().turns, journal.state().turns);
    assert_eq!(reloaded.state().legs, journal.state().legs);
    assert_eq!(replay(&reloaded), before_writing);
    assert!(before_writing.iter().any(|update| update == REPLY));
}

fn replay(journal: &Journal) -> Vec<String> {
    let updates = journal.replay().map(|replayed| replayed.unwrap().update);
    updates.inspect(|update| drop(object_on_one_line(update))).collect()
}
