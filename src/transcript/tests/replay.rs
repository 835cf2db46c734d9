use super::*;

fn replayed(sent: &[(&str, &str)]) -> Vec<String> {
    let mut journal = create(&Store::in_memory(), "t");
    for (agent, update) in sent {
        journal.record(Origin { agent: Some(agent), child: None }, update);
    }
    journal.replay().map(|item| item.unwrap().update).collect()
}

#[test]
fn chunks_merge_only_when_nothing_but_their_text_differs() {
    let with = |text: &str| chunk("#").to_string().replace('#', text);
    let (high, low) = (with(r#"\"a\\\ud83d"#), with(r"\ude00\\"));
    assert_eq!(replayed(&[("a", &high), ("a", &low)]), [with(r#"\"a\\\ud83d\ude00\\"#)]);

    let plain = with("x");
    let annotated = with(r#"x\\","note":"y"#);
    let thought = plain.replace("message", "thought");
    let named = plain.replace("}}", r#"},"messageId":"m"}"#);
    for (agent, other) in [("b", &plain), ("a", &annotated), ("a", &thought), ("a", &named)] {
        assert_eq!(replayed(&[("a", &plain), (agent, other)]), [&*plain, other]);
    }
}

#[test]
fn any_stream_of_chunks_comes_back_as_the_same_text() {
    let store = Store::in_memory();
    let (mut journal, mut random) = (create(&store, "t"), fastrand::Rng::with_seed(1));
    let mut sent = String::new();
    for _ in 0..2000 {
        let length = if random.u8(..) == 0 { 20_000 } else { random.usize(..40) };
        let text: String =
            (0..length).flat_map(|_| random.choice(['"', '\\', '\n', 'é', '}'])).collect();
        journal.send("a", chunk(&text));
        sent.push_str(&text);
    }
    journal.flush();
    let words = store.load("t").unwrap().words();
    assert!(words.concat() == sent && words.len() < 100);
}

#[test]
fn unknown_updates_keep_their_bytes_on_one_line() {
    let odd = r#"{"sessionUpdate":"_new", "n":123456789012345678901234567890}"#;
    assert_eq!(replayed(&[("a", odd), ("a", &odd.replace(',', ",\n"))]), [odd, odd]);
}

#[test]
fn what_a_kill_left_open_is_closed_but_a_running_turn_is_not() {
    let store = Store::in_memory();
    let mut journal = create(&store, "t");
    journal.ask("go");
    journal.begin("a", true);
    journal.send("a", call("done", "ls", "completed"));
    let mut shell = call("shell", "make", "in_progress");
    shell["_meta"] = json!({ "terminal_info": { "terminal_id": "T" } });
    journal.send("a", shell);
    let running = json!({ "state": "running" });
    journal.send(
        "a",
        json!({ "sessionUpdate": "subagent_update", "sessionId": "kid", "state": running }),
    );
    let nested = call("done", "grep", "pending").to_string();
    journal.record(Origin { agent: Some("a"), child: Some("kid") }, &nested);
    journal.flush();
    assert_eq!(journal.updates().len(), 5);

    let loaded = store.load("t").unwrap();
    let [shell, subagent] = &loaded.updates()[5..] else { panic!() };
    assert_eq!((&shell["toolCallId"], &shell["status"]), (&json!("shell"), &json!("failed")));
    assert_eq!(shell["_meta"]["terminal_exit"]["terminal_id"], "T");
    assert_eq!(loaded.replay().nth(4).unwrap().unwrap().child.as_deref(), Some("kid"));
    assert_eq!(subagent["state"]["state"], "unknown");
}

#[test]
fn a_replay_ends_where_the_thread_stood_when_it_began() {
    on_both_disks(|store| {
        let mut journal = create(store, "t");
        journal.turn("a", "one", "1");
        let replay = journal.replay();
        journal.turn("a", "two", "2");
        assert_eq!(replay.count(), 2);
    });
}
