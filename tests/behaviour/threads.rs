//! Listing, loading, naming, closing and deleting threads, whatever the agent supports.

use crate::support::*;

fn forgetful_agent() -> Rig {
    let rig = Rig::binary(ONE_AGENT);
    rig.script("ash", |ash| ash.capabilities = json!({}));
    rig
}

#[test]
fn load_replays_every_agents_part_once_and_waits_for_none() {
    let rig = Rig::binary(TWO_AGENTS);
    let thread = rig.thread();
    let turn = thread.turn("ash", "One.");
    turn.update(tool("t", json!({})));
    turn.update(tool_update("t", json!({"status": "completed", "content": output("Seen")})));
    turn.finish("First.");
    thread.choose("birch");
    thread.chat("birch", "Two.", "Second.");
    let live = thread.view();

    for agent in ["ash", "birch"] {
        rig.script(agent, |script| script.on("initialize", Reaction::Hold));
    }
    let replayed = thread.reopened().view();
    assert_eq!(replayed.user_text, "One.Two.");
    assert_eq!((replayed.text, replayed.cards), (live.text, live.cards));
    assert_eq!((replayed.notices, replayed.mode), (live.notices, live.mode));
}

#[test]
fn resume_replays_nothing() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "Old");
    thread.editor.quit();
    let editor = rig.editor();
    editor.open("session/resume", json!({"sessionId": thread.id})).result();
    let thread = editor.thread_named(&thread.id);
    thread.chat("ash", "Again", "New");
    assert_eq!((thread.view().text, thread.view().user_text), ("New".into(), String::new()));
}

#[test]
fn a_thread_that_is_already_open_loads_again() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    thread.chat("ash", "Hello", "One");
    thread.editor.load(&thread.id).chat("ash", "Again", "Two");
    assert_eq!(thread.view().text, "OneTwo");
    assert_eq!(rig.received("ash", "session/new").len(), 1);
}

#[test]
fn a_thread_loaded_during_its_turn_shows_each_word_once() {
    let thread = Rig::binary(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    turn.say("One");
    thread.wait_for(|view| view.text == "One");
    thread.editor.load(&thread.id);
    turn.finish("Two");
    assert_eq!(thread.view().text, "OneTwo");
}

#[test]
fn a_load_that_is_only_spelled_differently_keeps_the_turn_and_the_agents_session() {
    let rig = forgetful_agent();
    let thread = rig.thread();
    // The Rust SDK, and so Zed, puts a load's members in another order than a new session's.
    let load = |cwd| {
        let params = json!({
            "mcpServers": [], "cwd": cwd, "additionalDirectories": [], "sessionId": thread.id,
            "_meta": {"traceparent": "00-1-2-01"},
        });
        thread.editor.request("session/load", params)
    };
    let turn = thread.turn("ash", "Hello");
    load(rig.cwd()).result();
    assert_has(load(rig.folder("other")).error(), &["running a turn"]);
    turn.finish("One");
    load(rig.cwd()).result();
    assert_eq!(thread.turn("ash", "Again").texts(), ["Again"]);
}

#[test]
fn a_thread_with_no_prompt_loads_but_is_not_listed() {
    let thread = forgetful_agent().thread().reopened();
    assert_eq!(thread.editor.call("session/list", json!({}))["sessions"], json!([]));
    assert_eq!(thread.chat("ash", "Hello", "Hi").texts(), ["Hello"]);
    assert_eq!(thread.editor.list(), [thread.id]);
}

#[test]
fn the_list_is_newest_first_and_filters_by_folder() {
    let rig = forgetful_agent();
    let editor = rig.editor();
    let (here, there) = (editor.thread(), editor.thread_with(json!({"cwd": rig.folder("other")})));
    here.chat("ash", "Fix the parser", "Fixed");
    there.chat("ash", "Write the docs", "Written");
    assert_eq!(editor.list(), [there.id, here.id.clone()]);

    let page = editor.call("session/list", json!({"cwd": rig.cwd()}));
    assert_eq!(each(&page["sessions"], "sessionId"), [here.id]);
    assert_eq!(each(&page["sessions"], "title"), ["Fix the parser"]);
    assert!(page["sessions"][0]["updatedAt"].is_string());
    assert_eq!(editor.request("session/list", json!({"cursor": "junk"})).error()["code"], -32602);
}

#[test]
fn paging_lists_every_thread_once() {
    let editor = Rig::memory(ONE_AGENT).editor();
    let mut threads: Vec<_> = (0..250).map(|_| editor.thread()).collect();
    threads.iter().for_each(|thread| drop(thread.chat("ash", "Hello", "Hi")));
    let mut params = json!({});
    loop {
        let page = editor.call("session/list", params);
        for id in each(&page["sessions"], "sessionId") {
            threads
                .remove(threads.iter().position(|thread| thread.id == id).expect("listed twice"));
        }
        let Some(cursor) = page["nextCursor"].as_str() else { break };
        params = json!({"cursor": cursor});
    }
    assert_eq!(threads.len(), 0);
}

#[test]
fn the_users_title_outranks_the_agents_and_lasts() {
    let thread = forgetful_agent().thread();
    let titled = |title| json!({"sessionUpdate": "session_info_update", "title": title});
    let listed = |thread: &Thread| {
        thread.editor.call("session/list", json!({}))["sessions"][0]["title"].take()
    };
    let turn = thread.turn("ash", "Hello");
    turn.update(titled("The agent's"));
    turn.finish("Hi");
    assert_eq!(listed(&thread), "The agent's");

    let renamed = thread.request("session/set_title", json!({"title": "Mine"}));
    assert_eq!(renamed.result()["title"], "Mine");
    let turn = thread.turn("ash", "Again");
    turn.update(titled("Another of the agent's"));
    turn.finish("Hi");
    assert_ne!(thread.view().title, "Another of the agent's");
    assert_eq!(listed(&thread.reopened()), "Mine");
}

#[test]
fn a_closed_thread_can_be_renamed_and_reopened() {
    let thread = forgetful_agent().thread();
    thread.chat("ash", "Hello", "Hi");
    thread.request("session/close", json!({})).result();
    thread.prompt("Anyone?").error();
    thread.request("session/set_title", json!({"title": "Mine"})).result();
    assert_has(thread.editor.call("session/list", json!({})), &["Mine"]);
    thread.editor.load(&thread.id).chat("ash", "Again", "Back");
    assert_eq!(thread.view().text, "HiBack");
}

#[test]
fn a_deleted_thread_is_gone_from_the_list_the_disk_and_the_agent() {
    let rig = Rig::binary(ONE_AGENT);
    let thread = rig.thread();
    let turn = thread.chat("ash", "Regrettable words", "Hi");
    thread.request("session/delete", json!({})).result();
    turn.peer.wait_for_line("session/delete");
    turn.say("A late word");
    assert_eq!(thread.editor.list().len(), 0);
    let load = thread.editor.open("session/load", json!({"sessionId": thread.id}));
    assert_eq!(load.error()["code"], -32002);
    thread.editor.quit();
    assert_lacks(rig.written(), &["Regrettable", "A late word"]);
}

#[test]
fn a_prompt_that_failed_is_still_in_the_thread() {
    let rig = Rig::binary("[agents.gone]\ncommand = 'no-such-agent'\n[agents.ash]");
    let thread = rig.thread();
    thread.prompt("Words that took a while").error();
    assert_eq!(thread.reopened().view().user_text, "Words that took a while");
}

#[test]
fn an_agents_notice_is_no_part_of_the_history() {
    let thread = Rig::memory(ONE_AGENT).thread();
    let turn = thread.turn("ash", "Hello");
    turn.update(json!({"sessionUpdate": "notice", "severity": "warning", "title": "Retrying"}));
    turn.finish("Hi");
    assert_eq!(thread.view().updates_of("notice").len(), 1);
    assert_lacks(thread.reopened().editor.lines(), &["Retrying"]);
}

#[test]
fn closing_a_thread_stops_the_background_work_of_an_agent_that_cannot_close() {
    let thread = forgetful_agent().thread();
    let turn = thread.chat("ash", "Watch the build", "Watching");
    thread.request("session/close", json!({})).result();
    assert_eq!(turn.peer.expect("session/cancel").params["sessionId"], turn.params["sessionId"]);
}
