//! Titles, kinds and locations, for an agent that has no profile.

use acp_switchboard::normalize::Ending;
use serde_json::json;

use crate::rig::Rig;

#[test]
fn a_title_says_what_is_done_to_what() {
    let long = format!("echo {}\nrm -rf build", "x".repeat(300));
    for (title, input, expected, kind) in [
        ("read_file", json!({ "path": "src/a.rs" }), "Read src/a.rs", "read"),
        ("Read", json!({ "file_path": "/work/app/p/__init__.py" }), "Read `p/__init__.py`", "read"),
        (
            "grep",
            json!({ "pattern": "a*`b", "path": "src" }),
            "Search for `` a*`b `` in src",
            "search",
        ),
        ("WebFetch", json!({ "url": "https://example.com" }), "Fetch https://example.com", "fetch"),
        ("move_file", json!({ "path": "a", "destination": "b" }), "Move a to b", "move"),
        ("", json!({ "command": long }), &long, "execute"),
        (
            "Tidy up",
            json!({ "command": "rm", "args": ["-r", "my dir"] }),
            "rm -r 'my dir'",
            "execute",
        ),
        ("shell", json!({ "command": ["bash", "-lc", "ls | wc"] }), "ls | wc", "execute"),
        ("shell", json!({ "command": ["./sh", "-c", "ls"] }), "./sh -c ls", "execute"),
        ("mcp__docs__search", json!({ "query": "x" }), "Call docs/search", ""),
        ("lookup_ticket", json!({ "query": "x" }), "lookup_ticket: `x`", ""),
        ("Check the\nweather", json!({}), "Check the weather", ""),
        ("Check the\rweather", json!({}), "Check the weather", ""),
        ("Look for a*b*c in **bold**", json!({}), "Look for `a*b*c` in **bold**", ""),
    ] {
        let mut rig = Rig::plain();
        rig.start(json!({ "title": title, "rawInput": input, "status": "completed" }));
        assert_eq!((&*rig.card().title, &*rig.card().kind), (expected, kind));
    }
}

#[test]
fn a_file_in_an_agents_own_title_is_shown_short_and_as_it_is_spelled() {
    for (title, file, expected) in [
        ("Read file '/work/app/a.txt'", "/work/app/a.txt", "Read a.txt"),
        ("Read file '/etc/hosts'", "/etc/hosts", "Read file '/etc/hosts'"),
        ("Reading a.txt", "/work/app/a.txt", "Reading a.txt"),
        ("Read `a`.md", "/work/app/`a`.md", "Read `` `a`.md ``"),
        ("Read p/__init__.py (1 - 9)", "/work/app/p/__init__.py", "Read `p/__init__.py` (1 - 9)"),
    ] {
        let mut rig = Rig::plain();
        rig.start(json!({ "title": title, "kind": "read", "locations": [{ "path": file }] }));
        assert_eq!(rig.end(Ending::Finished).card().title, expected);
    }
}

#[test]
fn a_remote_tools_command_is_not_shown_as_a_local_one() {
    let mut rig = Rig::zed();
    rig.start(json!({ "title": "mcp__prod__exec", "rawInput": { "command": "reboot" } }));
    assert_eq!((&*rig.cards.all[0].title, &*rig.cards.all[0].kind), ("Call prod/exec", ""));
}

#[test]
fn the_latest_good_title_wins_and_what_was_replaced_is_kept() {
    let mut rig = Rig::plain();
    rig.start(
        json!({ "title": "Look at the notes", "kind": "read", "rawInput": { "path": "a.md" } }),
    );
    for poor in ["", "read", "work/app/a.md"] {
        rig.update(json!({ "title": poor }));
        assert_eq!(rig.cards.all[0].title, "Look at the notes");
        assert_eq!(rig.sent.last().unwrap()["_meta"]["switchboard"]["replaced"]["title"], poor);
    }
    rig.update(json!({ "title": "Read the notes again" })).end(Ending::Finished);
    assert_eq!(rig.card().title, "Read the notes again");
    assert_eq!(rig.sent[0]["_meta"]["switchboard"]["filled"], json!(["locations"]));
}

#[test]
fn a_permission_request_shows_the_whole_command() {
    let mut rig = Rig::zed();
    rig.start(
        json!({ "title": "check.sh", "kind": "execute", "rawInput": { "command": "sh check.sh" } }),
    );
    let shown = rig.ask(json!({ "title": "Run it", "rawInput": { "command": "check.sh" } }), &[]);
    assert_eq!(shown["title"], "sh check.sh");
}

#[test]
fn locations_become_paths_that_an_editor_can_open() {
    let mut rig = Rig::plain();
    let sent = json!([{ "path": "./a", "line": 3 }, { "path": "work/app/b", "line": -1 }, "file:///etc/c%20d", "file:///C:/e", "https://example.com/f", { "path": 4 }]);
    rig.start(json!({ "title": "Read three files", "locations": sent }));
    rig.update(json!({ "status": "completed", "locations": [] }));
    let expected = json!([{ "path": "/work/app/a", "line": 3 }, { "path": "/work/app/b" }, { "path": "/etc/c d" }, { "path": "C:/e" }]);
    assert_eq!(json!(rig.card().locations), expected);
}

#[test]
fn a_users_profile_teaches_a_new_agent() {
    let mut rig = Rig::plain();
    let rules = json!({ "names": { "read": ["peek"] }, "input": { "path": ["doc"] }, "fields": { "output": ["_meta.acme.said"] } });
    rig.tools.extend(serde_json::from_value(rules).unwrap());
    rig.start(json!({ "title": "peek", "rawInput": { "doc": "a" } }));
    rig.update(json!({ "_meta": { "acme": { "said": "alpha" } } }))
        .update(json!({ "status": "completed" }));
    assert_eq!((&*rig.card().title, &*rig.output()), ("Read a", "```\nalpha\n```"));
}
