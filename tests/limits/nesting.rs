//! Nesting has no limit: what is too deep to decode is still passed, kept and shown.

use crate::capped::{Home, Served, assert_has, in_leg};

const DEPTH: usize = 100_000;

/// Objects and arrays by turns, under a key that the normalizer looks into.
fn deep() -> String {
    format!("{}0{}", r#"{"content":["#.repeat(DEPTH / 2), "]}".repeat(DEPTH / 2))
}

fn deep_array() -> String {
    "[".repeat(DEPTH) + &"]".repeat(DEPTH)
}

/// Loads the thread in a new switchboard, and gives it to every command that reads threads.
fn assert_readable(home: &Home, served: Served, replayed: &str) {
    served.still_works();
    let thread = served.thread.clone();
    drop(served);

    let served = home.serve(&[]);
    served.open("load", "session/load", &format!(r#","sessionId":"{thread}""#));
    served.editor.line_with(replayed);
    assert_has(&served.editor.response("load"), r#""result""#);
    for command in [&["show"][..], &["export"], &["export", "--format", "ai-sdk"]] {
        assert_has(&home.run(&[&["sessions"], command, &[&thread]].concat()), "Done");
    }
    assert_has(&home.run(&["sessions", "search", "done", "--json"]), &thread);
    home.run(&["trace", "check", "trace.jsonl"]);
}

#[test]
fn from_the_editor() {
    let (home, deep) = (Home::new(), deep());
    let served = home.serve(&["--record", "trace.jsonl"]);
    let meta = format!(r#","_meta":{deep}"#);

    served.open("deep", "session/new", &meta);
    let request = served.agent.expect("session/new");
    assert_has(&request, &deep);
    served.agent.reply(&request, &format!(r#"{{"sessionId":"other"{meta}}}"#));
    assert_has(&served.editor.response("deep"), "sessionId");

    served.editor.request("ask", "_vendor/ask", &served.in_thread(&meta));
    let request = served.agent.expect("_vendor/ask");
    assert_has(&request, &deep);
    served.agent.reply(&request, &deep);
    assert_has(&served.editor.response("ask"), &deep);

    let choice = format!(r#","configId":"model","value":{deep}"#);
    served.editor.request("set", "session/set_config_option", &served.in_thread(&choice));
    assert_has(&served.editor.response("set"), r#""error""#);

    served.prompt("turn", "Go", &meta);
    let prompt = served.agent.expect("session/prompt");
    assert_has(&prompt, &deep);
    served.end_turn(&prompt);
    assert_readable(&home, served, &deep);
}

#[test]
fn from_the_agent() {
    let (home, deep) = (Home::new(), deep());
    let served = home.serve(&["--record", "trace.jsonl"]);
    let prompt = served.begin_turn();

    for field in ["rawInput", "rawOutput", "_meta"] {
        served.update(
            "tool_call",
            &format!(r#","toolCallId":"{field}","title":"T","{field}":{deep}"#),
        );
        assert_has(&served.editor.line_with(field), &deep[1..deep.len() - 1]);
    }
    let value = deep_array();
    for field in ["title", "content", "locations", "rawOutput"] {
        served.update("tool_call", &format!(r#","toolCallId":"t","{field}":{value}"#));
    }
    for (tool, key) in [("bash", "command"), ("edit", "edits"), ("todo_write", "todos")] {
        let call =
            format!(r#","toolCallId":"{tool}","title":"{tool}","rawInput":{{"{key}":{value}}}"#);
        served.update("tool_call", &call);
    }
    for (kind, field) in [
        ("agent_message_chunk", "content"),
        ("plan", "entries"),
        ("available_commands_update", "availableCommands"),
        ("config_option_update", "configOptions"),
        ("session_info_update", "title"),
    ] {
        served.update(kind, &format!(r#","{field}":{value}"#));
    }

    let call = format!(r#","toolCall":{{"toolCallId":"p","rawInput":{deep}}},"options":[{deep}]"#);
    served.agent.request("may", "session/request_permission", &in_leg(&call));
    let answer = format!(r#"{{"outcome":{{"outcome":"cancelled"}},"_meta":{deep}}}"#);
    served.editor.answer("session/request_permission", &answer);
    assert_has(&served.agent.response("may"), &deep);

    served.agent.respond(
        &prompt,
        "error",
        &format!(r#"{{"code":1,"message":"Odd","data":{deep}}}"#),
    );
    assert_has(&served.editor.response("turn"), "Odd");
    assert_readable(&home, served, &deep);
}

#[test]
fn in_markdown() {
    let home = Home::new();
    let served = home.serve(&["--record", "trace.jsonl"]);
    let prompt = served.begin_turn();
    for opening in ["> ", "- ", "[", "*a ", "<b "] {
        let content = format!(r#"{{"type":"text","text":"{}\n\n"}}"#, opening.repeat(DEPTH));
        served.update("agent_message_chunk", &format!(r#","content":{content}"#));
    }
    served.end_turn(&prompt);
    assert_readable(&home, served, &"[".repeat(DEPTH));
}
