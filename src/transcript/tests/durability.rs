use std::fs;

use indexmap::IndexMap;

use super::*;
use crate::transcript::{Lease, StoreError};

#[test]
fn a_reopened_thread_has_the_state_that_it_had() {
    on_both_disks(|store| {
        let mut journal = create(store, "t");
        let values = IndexMap::from([("mode".into(), json!("plan")), ("fast".into(), json!(true))]);
        journal.append(Record::Mode { id: "plan" });
        journal.turn("a", "hi", "hello");
        journal.append(Record::Options { agent: "a", values: &values });
        journal.append(Record::Leg { agent: "a", session_id: "second" });
        journal.append(Record::Title { text: "Mine", by_user: true });
        journal.append(Record::Title { text: "The agent's", by_user: false });
        journal.send("a", call("c1", "Read", "completed"));
        journal.flush();

        let mut loaded = store.load("t").unwrap();
        let state = loaded.state();
        assert_eq!((&state.cwd, state.turns), (&"/work".into(), 1));
        assert_eq!((state.mode.as_deref(), state.title.as_deref()), (Some("plan"), Some("Mine")));
        assert_eq!(state.legs, journal.state().legs);
        let leg = &state.legs["a"];
        assert_eq!((&*leg.session_id, &leg.options, leg.prompted), ("second", &values, false));
        assert_eq!(loaded.take_tool_ids(|id| u64::from(id == "c1")), [1]);
    });
}

#[test]
fn a_journal_cut_at_any_byte_loses_only_its_last_line() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (Store::open(dir.path().into()), dir.path().join("t.jsonl"));
    let mut journal = create(&store, "t");
    journal.turn("a", "première", "réponse");
    let whole = fs::read(&path).unwrap();
    let line_end = |needle: &str| {
        let start = memchr::memmem::find(&whole, needle.as_bytes()).unwrap();
        start + memchr::memchr(b'\n', &whole[start..]).unwrap()
    };
    for size in line_end("journal")..=whole.len() {
        fs::write(&path, &whole[..size]).unwrap();
        store.load("t").unwrap().turn("a", "again", "done");
        let kept = ["première", "réponse"].into_iter().filter(|words| line_end(words) <= size);
        let expected: Vec<_> = kept.chain(["again", "done"]).collect();
        assert_eq!(store.load("t").unwrap().words(), expected, "cut at {size}");
    }
}

#[test]
fn damaged_and_unknown_lines_and_an_editors_habits_cost_nothing_else() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (Store::open(dir.path().into()), dir.path().join("t.jsonl"));
    create(&store, "t").turn("a", "hi", "hello");
    let saved = fs::read_to_string(&path).unwrap().replace('\n', "\r\n{\"later\":1}\n{\0\n");
    fs::write(&path, ["\u{feff}".as_bytes(), saved.as_bytes(), b"\xff\n"].concat()).unwrap();
    let journal = store.load("t").unwrap();
    assert_eq!(journal.words(), ["hi", "hello"]);
    assert_eq!(journal.state().cwd, Path::new("/work"));
}

#[test]
fn a_full_disk_is_reported_once_and_loses_nothing() {
    let store = Store::in_memory();
    let mut journal = create(&store, "t");
    journal.turn("a", "one", "1");
    store.set_free_space(Some(30));
    journal.turn("a", "two", "2");
    assert!(journal.take_problem().unwrap().contains("no storage space"));
    journal.ask("three");
    let handover = journal.missed("b").unwrap().handover(10_000).unwrap();
    assert!(handover.text.contains("| one") && handover.text.contains("| two"));
    journal.answer("b", "3");
    assert_eq!((journal.take_problem(), journal.is_dirty()), (None, true));

    store.set_free_space(None);
    journal.flush();
    assert_eq!(store.load("t").unwrap().words(), ["one", "1", "two", "2", "three", "3"]);
    assert_eq!(journal.lease().unwrap(), Lease::Unchanged);
}

#[test]
fn a_flood_onto_a_full_disk_keeps_the_users_words_and_marks_the_gap() {
    let store = Store::in_memory();
    store.set_free_space(Some(0));
    let mut journal = create(&store, "t");
    journal.ask("one");
    journal.begin("a", true);
    (0..8).for_each(|_| journal.send("a", chunk(&"x".repeat(1 << 20))));
    journal.finish();
    journal.ask("two");
    store.set_free_space(None);
    journal.flush();
    let words = store.load("t").unwrap().words();
    assert_eq!(words.iter().map(String::len).max(), Some(3 << 20));
    assert_eq!([&words[0], &words[3]], ["one", "two"]);
    assert!(words[2].contains("could not be saved"));
}

#[test]
fn large_lines_written_on_another_thread_stay_in_order_even_on_a_full_disk() {
    let large = "x".repeat(1 << 20);
    let expected = [&large, "before", &large, "after"];
    let stream = |store: &Store, id| {
        let mut journal = create(store, id);
        journal.ask(expected[0]);
        expected[1..].iter().for_each(|title| journal.send("a", call("c", title, "completed")));
        assert!(journal.words() == expected);
        journal.flush();
        journal
    };
    on_both_disks(|store| {
        let journal = stream(store, "t");
        assert!(!journal.is_dirty() && store.load("t").unwrap().words() == expected);
        let Some(memory) = &store.memory else { return };
        memory.allow_overlap();
        store.set_free_space(Some(5000));
        let mut journal = stream(store, "full");
        assert!(journal.take_problem().is_some());
        store.set_free_space(None);
        journal.flush();
        assert!(store.load("full").unwrap().words() == expected);
    });
}

#[test]
fn an_unwritable_store_stops_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let obstacle = dir.path().join("threads");
    fs::write(&obstacle, "").unwrap();
    let store = Store::open(obstacle.clone());
    let mut journal = create(&store, "t");
    journal.turn("a", "one", "1");
    assert!(journal.take_problem().unwrap().contains(obstacle.to_str().unwrap()));
    journal.ask("two");
    assert_eq!(journal.missed("b").unwrap().handover(10_000).unwrap().turns, 1);
    assert_eq!(journal.take_problem(), None);

    fs::remove_file(obstacle).unwrap();
    journal.answer("b", "2");
    assert_eq!(store.load("t").unwrap().words(), ["one", "1", "two", "2"]);
}

#[test]
fn a_newer_journal_is_refused_and_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (Store::open(dir.path().into()), dir.path().join("t.jsonl"));
    let newer = "{\"journal\":2}\n{\"prompt\":[]}\nsomething else";
    fs::write(&path, newer).unwrap();
    assert!(matches!(store.load("t"), Err(StoreError::NewerVersion { found: 2 })));
    assert_eq!(store.list(None, None).unwrap().threads, []);
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn two_writers_take_turns() {
    on_both_disks(|store| {
        let mut first = create(store, "t");
        first.turn("a", "one", "1");
        let mut second = store.load("t").unwrap();
        second.ask("two");
        second.flush();
        assert!(matches!(first.lease(), Err(StoreError::Busy)));
        assert!(matches!(store.delete("t"), Err(StoreError::Busy)));
        first.send("a", chunk("late"));
        first.append(Record::Mode { id: "later" });
        first.flush();
        assert_eq!((first.is_dirty(), first.take_problem()), (true, None));
        second.append(Record::Mode { id: "sooner" });
        second.answer("b", "2");

        first.flush();
        assert_eq!(second.lease().unwrap(), Lease::Extended);
        second.settle();
        assert_eq!(first.lease().unwrap(), Lease::Extended);
        assert_eq!(first.lease().unwrap(), Lease::Unchanged);
        assert_eq!(first.state(), second.state());
        assert_eq!(first.state().mode.as_deref(), Some("later"));
        assert_eq!(first.words(), ["one", "1", "two", "2", "late"]);
    });
}

#[test]
fn a_thread_deleted_while_open_stays_deleted() {
    on_both_disks(|store| {
        let mut journal = create(store, "t");
        journal.turn("a", "one", "1");
        store.delete("t").unwrap();
        journal.send("a", chunk("late"));
        journal.settle();
        assert!(!journal.is_dirty());
        assert!(matches!(journal.lease(), Err(StoreError::NotFound)));
        drop(journal);
        assert!(store.ids("").unwrap().is_empty());
        store.delete("t").unwrap();
    });
}

#[test]
fn an_id_is_never_a_path() {
    let dir = tempfile::tempdir().unwrap();
    create(&Store::open(dir.path().into()), "outside").turn("a", "one", "1");
    let store = Store::open(dir.path().join("listing"));
    for id in ["../outside", dir.path().join("outside").to_str().unwrap(), "", "a\0"] {
        assert!(matches!(store.load(id), Err(StoreError::NotFound)), "{id}");
        store.delete(id).unwrap();
    }
    assert!(dir.path().join("outside.jsonl").exists());
}

#[cfg(unix)]
#[test]
fn files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let dir = tempfile::tempdir().unwrap();
    let root = dir.path().join("threads");
    create(&Store::open(root.clone()), "t").turn("a", "one", "1");
    for name in ["", "t.jsonl", "locks", "locks/t"] {
        assert_eq!(
            fs::metadata(root.join(name)).unwrap().permissions().mode() & 0o077,
            0,
            "{name}"
        );
    }
}
