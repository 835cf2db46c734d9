use std::fs::{self, File};
use std::io::Write;
use std::time::SystemTime;

use crate::stage::{Stage, eventually};

#[test]
fn a_switchboard_clears_away_old_empty_threads() {
    let stage = Stage::new("");
    fs::create_dir(stage.path("threads")).unwrap();
    for number in 0..150 {
        let mut journal = File::create(stage.path(&format!("threads/{number}.jsonl"))).unwrap();
        journal.write_all(b"{\"journal\":1,\"cwd\":\"/w\"}\n").unwrap();
        journal.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let _editor = stage.editor();
    eventually(|| stage.path("threads/swept").exists().then_some(()));
    let files = fs::read_dir(stage.path("threads")).unwrap().flatten();
    assert_eq!(files.filter(|file| file.path().extension().is_some()).count(), 100);
}
