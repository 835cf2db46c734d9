use std::fs::{self, File};
use std::time::SystemTime;

use super::*;
use crate::transcript::StoreError;

fn listed(store: &Store, cwd: Option<&str>) -> Vec<String> {
    let (mut ids, mut cursor) = (Vec::new(), None);
    loop {
        let page = store.list(cwd.map(Path::new), cursor.as_deref()).unwrap();
        ids.extend(page.threads.into_iter().map(|thread| thread.id));
        cursor = page.next;
        if cursor.is_none() {
            return ids;
        }
    }
}

#[test]
fn pages_hold_each_prompted_thread_once_newest_first() {
    on_both_disks(|store| {
        let ids: Vec<_> = (0..230).map(|number| format!("t{number}")).collect();
        for (id, cwd) in ids.iter().rev().zip(["/odd", "/even"].into_iter().cycle()) {
            store.create(id, Path::new(cwd)).turn("a", "hi", "hello");
        }
        create(store, "unprompted").settle();
        assert_eq!(listed(store, None), ids);
        assert_eq!(listed(store, Some("/even/")), Vec::from_iter(ids.into_iter().step_by(2)));
        assert!(store.load("unprompted").is_ok());
        assert!(matches!(store.list(None, Some("7")), Err(StoreError::BadCursor)));
    });
}

#[test]
fn threads_with_one_modification_time_are_in_order_of_their_prompts() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path().into());
    for id in ["b", "c", "a"] {
        create(&store, id).turn("a", "hi", "hello");
        let file = File::options().write(true).open(dir.path().join(format!("{id}.jsonl")));
        file.unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    assert_eq!(listed(&store, None), ["a", "c", "b"]);
}

#[test]
fn a_writer_that_never_settles_is_listed_as_it_stands() {
    on_both_disks(|store| {
        let only = || store.list(Some(Path::new("/work")), None).unwrap().threads.remove(0);
        let mut journal = create(store, "t");
        journal.ask(&format!("\n  {}\nsecond line", "é".repeat(200)));
        journal.flush();
        assert_eq!(only().title, Some(format!("{}…", "é".repeat(79))));
        journal.append(Record::Title { text: "Named", by_user: false });
        journal.ask("more");
        journal.flush();
        assert_eq!((only().title.as_deref(), only().turns), (Some("Named"), 2));
    });
}

#[test]
fn a_torn_card_is_made_again_and_goes_with_its_thread() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path().into());
    fs::write(dir.path().join("t.jsonl"), "{\"journal\":1,\"cwd\":\"/w\"}\n{\"prompt\":[]}\n")
        .unwrap();
    assert_eq!(listed(&store, Some("/w")), ["t"]);
    let card = fs::read_dir(dir.path().join("listing")).unwrap().next().unwrap().unwrap().path();
    fs::write(&card, "{\"journalB").unwrap();
    assert_eq!(listed(&store, Some("/w")), ["t"]);
    store.delete("t").unwrap();
    assert!(!card.exists());
}
