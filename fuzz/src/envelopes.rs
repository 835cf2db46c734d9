//! Any bytes from a peer, with `serde_json::Value` as the judge of what they mean.

#![no_main]

use acp_switchboard::wire::json::{self, Object};
use acp_switchboard::wire::{Frame, Frames, Message};
use acp_switchboard_fuzz::object_on_one_line;
use futures::FutureExt;
use serde_json::Value;
use serde_json::value::RawValue;

/// The least that a config allows, so that inputs can exceed it.
const MESSAGE_SIZE: usize = 1024;

#[derive(Debug, PartialEq)]
enum Seen {
    Message(String),
    Lost(String),
    Noise(String),
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let seen = read(bytes, bytes.len().max(1));
    assert_eq!(seen, read(bytes, 1 + bytes.len() % 67), "the size of reads matters");

    let mut seen = seen.iter();
    for line in bytes.split(|byte| *byte == b'\n').filter_map(|line| str::from_utf8(line).ok()) {
        let value = serde_json::from_str::<Value>(line).ok();
        check_object(line, value.as_ref());
        if line.len() <= MESSAGE_SIZE && value.as_ref().is_some_and(is_json_rpc) {
            let clean = Seen::Message(line.trim().into());
            assert!(seen.any(|frame| *frame == clean), "changed or lost: {line}");
        }
    }
});

fn read(bytes: &[u8], read_size: usize) -> Vec<Seen> {
    let (mut frames, mut seen) = (Frames::new(MESSAGE_SIZE), Vec::new());
    for mut piece in bytes.chunks(read_size).chain([&[][..]]) {
        frames.fill(&mut piece).now_or_never().unwrap().unwrap();
        assert!(piece.is_empty(), "-max_len exceeds one read");
        while frames.next(&mut |frame| seen.push(check_frame(frame))) {}
    }
    assert!(frames.is_empty());
    seen
}

fn check_frame(frame: Frame) -> Seen {
    match frame {
        Frame::Message(message) => {
            if let Some(value) = object_on_one_line(message.text()) {
                assert!(is_json_rpc(&value), "not JSON-RPC: {}", message.text());
                check_parts(message, &value);
            }
            Seen::Message(message.text().into())
        }
        Frame::Lost { remains, .. } => {
            object_on_one_line(remains.text());
            Seen::Lost(remains.text().into())
        }
        Frame::Noise(line) => Seen::Noise(line.into()),
    }
}

fn is_json_rpc(message: &Value) -> bool {
    let has = |key| message.get(key).is_some();
    let has_role = match (message.get("method"), message.get("id")) {
        (Some(method), id) => {
            method.is_string() && id.is_none_or(|id| id.is_string() || id.is_number())
        }
        (None, id) => id.is_some() && has("result") != has("error"),
    };
    has_role && message["jsonrpc"] == "2.0"
}

/// What the switchboard acts on is what the receiver will read.
fn check_parts(message: &Message, value: &Value) {
    assert_eq!(message.method().as_deref(), value["method"].as_str());
    let params = &value["params"];
    for (part, expected) in [(&message.params, params), (&message.update, &params["update"])] {
        let expected = Value::Object(expected.as_object().cloned().unwrap_or_default());
        for text in [part.text(), &part.with(&[])] {
            assert_same(text, &expected);
        }
    }
}

fn check_object(line: &str, value: Option<&Value>) {
    let is_json = serde_json::from_str::<&RawValue>(line).is_ok();
    let starts = |bracket| is_json && line.trim_start().starts_with(bracket);
    assert_eq!(json::array(line).is_some(), starts('['), "{line}");
    assert_eq!(Object::parse(line).is_some(), starts('{'), "{line}");
    let Some(object) = Object::parse(line) else { return };
    object_on_one_line(object.text());
    let edited = object.with(&[("id", Some("7")), ("params", None)]);
    object_on_one_line(&edited);
    let Some(mut members) = value.and_then(Value::as_object).cloned() else { return };
    for (key, member) in &members {
        let raw = object.raw(key).unwrap();
        assert_same(raw, member);
        assert_eq!(json::string(raw).as_deref(), member.as_str());
    }
    members.insert("id".into(), 7.into());
    members.remove("params");
    assert_same(&edited, &members.into());
}

#[track_caller]
fn assert_same(text: &str, expected: &Value) {
    assert_eq!(&serde_json::from_str::<Value>(text).unwrap(), expected);
}
