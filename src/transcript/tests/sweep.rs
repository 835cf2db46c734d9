use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::*;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const EMPTY: &str = "{\"journal\":1,\"cwd\":\"/w\"}\n{\"mode\":\"plan\"}\n";

fn backdate(path: &Path, days: u32) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - DAY * days).unwrap();
}

fn save(dir: &Path, id: &str, journal: &str, days: u32) {
    let path = dir.join(format!("{id}.jsonl"));
    fs::write(&path, journal).unwrap();
    backdate(&path, days);
}

/// A store with as many old empty threads as are spared.
fn crowded() -> (tempfile::TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    (0..100).for_each(|number| save(dir.path(), &format!("spared-{number}"), EMPTY, 40));
    let store = Store::open(dir.path().into());
    (dir, store)
}

#[test]
fn only_old_threads_with_nothing_of_the_users_are_removed() {
    let (dir, store) = crowded();
    for (id, more) in [
        ("gone", "{\"title\":\"The agent's\",\"byUser\":false}\n"),
        ("kept-damaged", "{\"prompt\":[\0\n"),
        ("kept-in-use", ""),
        ("kept-named", "{\"title\":\"Mine\",\"byUser\":true}\n"),
        ("kept-newer", "{\"journal\":2}\n"),
        ("kept-prompted", "{\"prompt\":[]}\n"),
        ("kept-torn", "{\"prompt\":[{\"type\":\"te"),
        ("kept-unknown", "{\"later\":1}\n"),
    ] {
        save(dir.path(), id, &[EMPTY, more].concat(), 50);
    }
    save(dir.path(), "kept-young", EMPTY, 29);
    let mut in_use = store.load("kept-in-use").unwrap();
    in_use.lease().unwrap();
    store.list(None, None).unwrap();

    store.sweep(DAY * 30).unwrap();
    let left = ["gone", "kept", "spared"].map(|kind| store.ids(kind).unwrap().len());
    assert_eq!(left, [0, 8, 100]);
    for folder in ["listing", "locks"] {
        let mut files = fs::read_dir(dir.path().join(folder)).unwrap().flatten();
        assert!(!files.any(|file| file.file_name().to_string_lossy().starts_with("gone")));
    }
}

#[test]
fn a_store_is_swept_once_a_day() {
    let (dir, store) = crowded();
    let survives = |id| {
        save(dir.path(), id, EMPTY, 50);
        store.sweep(DAY * 30).unwrap();
        store.load(id).is_ok()
    };
    assert!(!survives("first") && survives("same-day"));
    let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(25);
    fs::write(dir.path().join("swept"), earlier.to_string()).unwrap();
    assert!(!survives("later") && survives("same-day"));
}
