//! What must hold for any call, over seeded random ones.

use std::borrow::Cow;

use acp_switchboard::normalize::{Ending, Source};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::rig::{INTERVAL, Rig, message, object, text};

const SEEDS: u64 = 200;

fn words(rng: &mut Rng) -> String {
    let parts = ["a", "é", "\n", "\"", "\\", "```", " ", "}", "\\n", "😀"];
    let middle: String = (0..rng.usize(..8)).map(|_| parts[rng.usize(..parts.len())]).collect();
    format!("<{middle}>")
}

/// The fields of a call, as a careless agent has them.
fn fields(rng: &mut Rng) -> Vec<(&'static str, Value)> {
    let (one, two) = (words(rng), words(rng));
    let (name, kind, input, output) = match rng.usize(..7) {
        0 => ("read", "read", json!({ "path": "a.txt" }), json!(one)),
        1 => (
            "bash",
            "execute",
            json!({ "command": one }),
            json!({ "stdout": two, "exitCode": rng.i32(0..3) }),
        ),
        2 => (
            "edit",
            "edit",
            json!({ "path": "a.txt", "old_string": one, "new_string": two }),
            json!("ok"),
        ),
        3 => (
            "write",
            "edit",
            json!({ "path": "a.txt", "content": one }),
            json!({ "metadata": { "exists": rng.bool() } }),
        ),
        4 => ("grep", "search", json!({ "pattern": "needle" }), json!({ "output": one })),
        5 => ("mcp__docs__ask", "other", json!({ "query": "how" }), json!(one)),
        _ => ("todo_write", "other", json!({ "todos": [{ "content": one }] }), json!(two)),
    };
    let said = ["stdout", "output"]
        .iter()
        .find_map(|key| output[key].as_str())
        .or(output.as_str())
        .map(text);
    let mut fields = vec![
        ("title", json!(name)),
        ("rawInput", input),
        ("rawOutput", output),
        ("status", json!("completed")),
    ];
    fields.extend(rng.bool().then_some(("kind", json!(kind))));
    fields.extend(said.filter(|_| rng.bool()).map(|content| ("content", content)));
    fields
}

/// The fields spread at random over a few messages, of which the first may be a start.
fn scatter(fields: &[(&str, Value)], rng: &mut Rng) -> Vec<Value> {
    let mut parts = vec![Map::new(); rng.usize(1..5)];
    for (key, value) in fields {
        let at = rng.usize(..parts.len());
        parts[at].insert((*key).into(), value.clone());
    }
    let variant = |index, rng: &mut Rng| {
        if index == 0 && rng.bool() { "tool_call" } else { "tool_call_update" }
    };
    parts
        .into_iter()
        .enumerate()
        .map(|(index, part)| message(variant(index, rng), part.into()))
        .collect()
}

fn run(mut rig: Rig, messages: &[Value]) -> Rig {
    for message in messages {
        rig.take(&message.to_string());
    }
    rig.end(Ending::Finished);
    rig
}

fn seen(rig: &Rig) -> Value {
    let card = rig.card();
    json!([
        card.title,
        card.kind.replace("other", ""),
        card.status,
        card.locations,
        card.diffs().collect::<Vec<_>>(),
        rig.output(),
        rig.cards.plan
    ])
}

#[test]
fn wherever_and_whenever_the_fields_arrive_the_card_is_the_same() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let fields = fields(rng);
        let at_once = message("tool_call", fields.iter().cloned().collect());
        let messages = scatter(&fields, rng);
        for (first, second) in Rig::both().into_iter().zip(Rig::both()) {
            let expected = seen(&run(first, std::slice::from_ref(&at_once)));
            assert_eq!(seen(&run(second, &messages)), expected, "seed {seed}: {}", json!(messages));
        }
    }
}

#[test]
fn a_permission_request_may_bring_the_fields_as_well() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let mut fields = fields(rng);
        fields.retain(|(_, value)| {
            value != "write" && value.get("metadata").is_none() && value.get("content").is_none()
        });
        let expected = run(Rig::zed(), &[message("tool_call", fields.iter().cloned().collect())]);
        let (asked, rest): (Vec<_>, Vec<_>) =
            fields.into_iter().partition(|(key, _)| ["title", "kind", "rawInput"].contains(key));
        if asked.iter().any(|(key, _)| *key == "rawInput") {
            let mut rig = Rig::zed();
            rig.ask(asked.into_iter().collect(), &[]);
            rig.answer("t", true);
            assert_eq!(seen(&run(rig, &scatter(&rest, rng))), seen(&expected), "seed {seed}");
        }
    }
}

#[test]
fn normalizing_twice_equals_normalizing_once() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (mut once, mut twice) = (Rig::plain(), Rig::plain());
        for id in ["t", "u", "t"] {
            let (mut fields, done) = (fields(rng), once.journal.len());
            fields.retain(|_| rng.usize(..6) > 0);
            for (index, mut message) in scatter(&fields, rng).into_iter().enumerate() {
                message["toolCallId"] = id.into();
                if index == 0 && id == "t" {
                    message["sessionUpdate"] = "tool_call".into();
                }
                once.take(&message.to_string()).wait(INTERVAL);
            }
            once.end([Ending::Finished, Ending::Cancelled][rng.usize(..2)]).assembler.begin_turn();
            for update in &once.journal[done..] {
                twice.take(update).wait(INTERVAL);
            }
            twice.end(Ending::Finished).assembler.begin_turn();
        }
        assert_eq!(twice.journal.join("\n"), once.journal.join("\n"), "seed {seed}");
    }
}

#[test]
fn a_whole_card_passes_as_the_same_bytes() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (old, new, path) = (words(rng), words(rng), "/work/app/a.txt");
        let start = json!({
            "title": "Edit a.txt", "kind": "edit", "status": "pending", "locations": [{ "path": path, "line": 2 }],
            "rawInput": { "path": path, "old_string": old, "new_string": new }, "future": words(rng),
            "content": [{ "type": "diff", "path": path, "oldText": old, "newText": new }],
        });
        let end = json!({ "status": "completed", "_meta": { "vendor": words(rng) } });
        let mut rig = Rig::zed();
        for update in [message("tool_call", start), message("tool_call_update", end)] {
            let text = if rng.bool() { format!("{update:#}") } else { update.to_string() };
            let (mut normalized, mut fitted) = (Vec::new(), Vec::new());
            let source = Source { leg: 1, tools: &rig.tools, repair: true };
            rig.assembler.update(source, &object(&text), rig.now, &mut normalized);
            rig.fitter.update(&object(&text), &mut fitted);
            for out in [normalized, fitted] {
                assert!(
                    matches!(out[..], [Cow::Borrowed(same)] if same == text),
                    "seed {seed}: {out:?}"
                );
            }
        }
    }
}

#[test]
fn raw_fields_keep_their_bytes() {
    let raw = r#"{"command" : "ls","stdout":"\u00e9","big":123456789012345678901234567890}"#;
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (fields, mut rig) = (fields(rng), Rig::zed());
        for message in scatter(&fields, rng) {
            let text = message.to_string();
            let key = ["rawInput", "rawOutput"][rng.usize(..2)];
            let text = object(&text)
                .with(&[(key, Some(raw)), ("n", Some(&rig.journal.len().to_string()))]);
            rig.take(&text).wait(INTERVAL);
            let last = rig
                .journal
                .iter()
                .rev()
                .map(|update| object(update))
                .find(|update| update.get("n").is_some());
            for key in ["rawInput", "rawOutput"] {
                assert_eq!(last.as_ref().unwrap().raw(key), object(&text).raw(key), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_malformed_field_costs_only_itself() {
    let junk = json!([null, 7, true, {}, [null], [[]], { "path": 7 }, [{ "type": "diff" }], [{ "type": "content", "content": 1 }]]);
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let fields = fields(rng);
        let mut messages = scatter(&fields, rng);
        let expected = Rig::both().map(|rig| seen(&run(rig, &messages)));
        for message in &mut messages {
            let key = ["title", "kind", "status", "content", "locations", "name", "_meta"]
                [rng.usize(..7)];
            message.as_object_mut().unwrap().entry(key).or_insert(junk[rng.usize(..9)].clone());
        }
        assert_eq!(
            Rig::both().map(|rig| seen(&run(rig, &messages))),
            expected,
            "seed {seed}: {}",
            json!(messages)
        );
    }
}
