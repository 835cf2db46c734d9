//! A thread outlives kills, damage, a failing disk and a change of editor.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::support::*;

fn journal(rig: &Rig, thread: &Thread) -> PathBuf {
    let is_journal = |path: &PathBuf| {
        let name = path.to_string_lossy();
        name.contains(&thread.id) && name.ends_with(".jsonl")
    };
    rig.files().into_iter().find(is_journal).expect("a journal named for the thread")
}

#[test]
fn no_answered_turn_is_lost_in_200_kills_at_random_points() {
    let rig = Rig::binary(ONE_AGENT);
    let mut random = fastrand::Rng::with_seed(200);
    // Each thread's id, and the turns whose response an editor saw.
    let mut threads: Vec<(String, Vec<usize>)> = Vec::new();
    let check = |thread: &Thread, answered: &[usize]| {
        let view = thread.view();
        for n in answered {
            assert_eq!(view.user_text.matches(&format!("Q{n}.")).count(), 1, "turn {n}");
            assert_eq!(view.text.matches(&format!("A{n}.")).count(), 1, "turn {n}");
        }
        assert_eq!(view.open_cards().len(), 0, "a replayed card spins");
    };

    for n in 0..200 {
        let editor = rig.editor();
        if n % 20 == 0 {
            threads.push((editor.thread().id, Vec::new()));
        }
        let index = random.usize(..threads.len());
        let (id, answered) = &mut threads[index];
        let thread = editor.load(id);
        check(&thread, answered);

        let prompt = thread.prompt(&format!("Q{n}."));
        let steps = random.usize(..8);
        if steps > 0 {
            let mut turn = thread.reaches("ash", prompt.clone());
            // A prompt from the last switchboard may still be on its way.
            while turn.texts().last() != Some(&format!("Q{n}.").as_str()) {
                turn = thread.reaches("ash", prompt.clone());
            }
            let sent = editor.lines().lines().count();
            turn.update(tool(&format!("t{n}"), json!({})));
            (0..steps).for_each(|_| turn.say(&"filler ".repeat(random.usize(1..2000))));
            turn.say(&format!("A{n}."));
            turn.stop("end_turn");
            let seen = sent + random.usize(1..=steps + 3);
            rig.wait("the point of the kill", |state| {
                (state.peer(editor.id).received.len() >= seen).then_some(())
            });
        }
        editor.kill();
        if prompt.is_answered() {
            answered.push(n);
        }
    }

    let editor = rig.editor();
    for (id, answered) in &threads {
        check(&editor.load(id), answered);
        assert!(answered.is_empty() || editor.list().contains(id));
    }
    assert!(threads.iter().any(|(_, answered)| !answered.is_empty()));
}

#[test]
fn a_kill_loses_at_most_the_last_250_ms_of_a_running_turn() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.turn("ash", "Hello");
    turn.say("Kept");
    for _ in 0..25 {
        rig.pass(Duration::from_millis(10));
        turn.say(".");
    }
    let view = thread.reopened().view();
    assert_eq!(view.user_text, "Hello");
    assert!(view.text.starts_with("Kept"));
}

#[test]
fn a_torn_last_line_costs_only_that_line() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "One");
    thread.editor.quit();
    let mut file = fs::File::options().append(true).open(journal(&rig, &thread)).unwrap();
    file.write_all(b"{\"cut\":\"sho").unwrap();

    let thread = rig.editor().load(&thread.id);
    thread.chat("ash", "Again", "Two");
    let view = thread.reopened().view();
    assert_eq!((view.user_text.as_str(), view.text.as_str()), ("HelloAgain", "OneTwo"));
}

#[test]
fn an_unwritable_store_is_reported_once_and_the_conversation_goes_on() {
    let rig = Rig::binary(TWO_AGENTS);
    for blocked in ["threads", "cache", "logs", "run"] {
        fs::write(rig.folder("home").join(blocked), "a file where a folder should be").unwrap();
    }
    let thread = rig.thread();
    thread.chat("ash", "Hello", "One");
    thread.chat("ash", "Again", "Two");
    assert_eq!(thread.view().notices.len(), 1, "{}", thread.view().all_notices());
    assert_has(thread.turn("birch", "/use birch Go on").handover(), &["One", "Two"]);
}

#[test]
fn a_full_disk_is_reported_once_and_the_thread_is_saved_when_there_is_room_again() {
    let rig = Rig::memory(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "One");
    rig.store().set_free_space(Some(10));
    thread.chat("ash", "Again", "Two");
    thread.chat("ash", "Again", "Three");
    assert_eq!(thread.view().notices.len(), 1, "{}", thread.view().all_notices());
    rig.pass(seconds(10));
    rig.store().set_free_space(None);
    rig.pass(seconds(10));
    assert_eq!(rig.editor().load(&thread.id).view().text, "OneTwoThree", "with no further prompt");
    thread.chat("ash", "Again", "Four");
    assert_eq!(thread.reopened().view().text, "OneTwoThreeFour");
}

/// The kernel takes part of a write and then refuses the rest, as it does on a full disk.
#[cfg(target_os = "linux")]
#[test]
fn a_write_that_the_kernel_cuts_short_is_taken_back_and_made_again_later() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let rig = Rig::binary(ONE_AGENT);
    let switchboard = rig.command();
    let mut command = std::process::Command::new("/bin/sh");
    command.args(["-c", "trap '' XFSZ; echo $$ > pid; exec \"$0\""]).arg(switchboard.get_program());
    command.envs(switchboard.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let thread = rig.spawn(command.current_dir(rig.root())).initialized(zed()).thread();
    let pid = fs::read_to_string(rig.root().join("pid")).unwrap();
    let limit_files = |current| {
        let limit = Rlimit { current, ..getrlimit(Resource::Fsize) };
        prlimit(Pid::from_raw(pid.trim().parse().unwrap()), Resource::Fsize, limit).unwrap();
    };

    thread.chat("ash", "Hello", "One");
    let saved = fs::read(journal(&rig, &thread)).unwrap();
    limit_files(Some(saved.len() as u64 + 20));
    let long = "x".repeat(2 << 20);
    thread.chat("ash", "Again", "Two");
    thread.chat("ash", "Again", &long);
    assert_eq!(fs::read(journal(&rig, &thread)).unwrap(), saved);
    let [notice] = &thread.view().notices[..] else { panic!("{}", thread.view().all_notices()) };
    assert_has(notice, &["cannot be saved", "File too large"]);

    limit_files(getrlimit(Resource::Fsize).current);
    thread.chat("ash", "Again", "Four");
    assert!(thread.reopened().view().text == format!("OneTwo{long}Four"));
}

#[test]
fn a_journal_from_a_newer_version_is_refused_and_left_as_it_is() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Hi");
    thread.editor.quit();
    let path = journal(&rig, &thread);
    let newer = fs::read_to_string(&path).unwrap().replacen("\"journal\":1", "\"journal\":99", 1);
    fs::write(&path, &newer).unwrap();

    let editor = rig.editor();
    assert_has(editor.open("session/load", json!({"sessionId": thread.id})).error(), &["newer"]);
    editor.quit();
    assert_eq!(fs::read_to_string(path).unwrap(), newer);
}

#[test]
fn a_thread_idle_in_one_editor_continues_in_another_and_back() {
    let rig = Rig::binary(ONE_AGENT);
    let here = rig.thread();
    let first = here.chat("ash", "One.", "First.");
    let there = rig.editor().load(&here.id);
    there.chat("ash", "Two.", "Second.");

    let back = here.chat("ash", "Three.", "Third.");
    let restored = first.peer.lines().contains("session/resume") || back.peer.id != first.peer.id;
    assert!(restored || back.texts()[0].contains("Second."), "the leg missed the other's turn");
    let view = rig.editor().load(&here.id).view();
    assert_eq!(
        (view.user_text.as_str(), view.text.as_str()),
        ("One.Two.Three.", "First.Second.Third.")
    );
}

#[test]
fn a_turn_made_in_another_editor_is_handed_over() {
    let rig = Rig::binary(TWO_AGENTS);
    let here = rig.thread();
    here.chat("ash", "One", "First");
    rig.editor().load(&here.id).chat("birch", "/ask birch Two", "Said elsewhere");
    assert_has(here.turn("ash", "Three").handover(), &["Said elsewhere"]);
}

#[test]
fn two_turns_never_run_on_one_thread_at_once() {
    let rig = Rig::binary(ONE_AGENT);
    let here = rig.thread();
    here.chat("ash", "One.", "First.");
    let there = rig.editor().load(&here.id);
    let running = here.turn("ash", "Two.");
    assert_has(there.prompt("Too soon.").error(), &["another"]);
    running.finish("Second.");
    there.chat("ash", "Three.", "Third.");
    assert_eq!(rig.editor().load(&here.id).view().text, "First.Second.Third.");
}

#[test]
fn an_editor_killed_during_a_turn_does_not_keep_the_thread() {
    let rig = Rig::binary(ONE_AGENT);
    let here = rig.thread();
    here.chat("ash", "One", "First");
    let there = rig.editor().load(&here.id);
    here.turn("ash", "Two");
    here.editor.kill();
    there.chat("ash", "Three", "Third");
}

#[cfg(unix)]
#[test]
fn every_file_is_private_to_the_user() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::binary(ONE_AGENT);
    let mut command = rig.command();
    let editor = rig.spawn(command.arg("--record").arg(rig.folder("home").join("recording.jsonl")));
    editor.initialized(zed()).thread().chat("ash", "Hello", "Hi");
    for file in rig.files() {
        let Ok(metadata) = file.metadata() else { continue };
        assert_eq!(metadata.permissions().mode() & 0o077, 0, "{}", file.display());
    }
}

#[test]
fn closing_a_thread_on_a_full_disk_loses_nothing_and_deleting_it_still_deletes() {
    let rig = Rig::memory(ONE_AGENT);
    let editor = rig.editor();
    let (kept, deleted) = (editor.thread(), editor.thread());
    rig.store().set_free_space(Some(0));
    for thread in [&kept, &deleted] {
        thread.chat("ash", "Hello", "One");
        thread.request("session/close", json!({})).result();
    }
    deleted.request("session/delete", json!({})).result();
    assert_eq!(editor.load(&kept.id).view().text, "One");

    rig.store().set_free_space(None);
    editor.quit();
    let editor = rig.editor();
    assert_eq!(editor.load(&kept.id).view().text, "One");
    assert_eq!(editor.list(), [kept.id]);
}
