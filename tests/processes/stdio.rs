//! Editors hand over pipes, sockets or something else.

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::fs::{OFlags, fcntl_getfl};
use serde_json::{Value, json};

use crate::stage::{BINARY, Stage, eventually, initialize};

#[test]
fn one_socket_for_all_three_carries_only_messages_and_is_left_as_it_was() {
    let stage = Stage::new("");
    let (ours, theirs) = UnixStream::pair().unwrap();
    let end = || OwnedFd::from(theirs.try_clone().unwrap());
    let child = stage.command(BINARY).stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    let mut editor = stage.editor_on(child, ours.try_clone().unwrap(), ours.try_clone().unwrap());

    editor.turn("chatter").unwrap();
    editor.turn("environment").unwrap();

    ours.shutdown(std::net::Shutdown::Write).unwrap();
    editor.quit();
    assert!(!fcntl_getfl(&theirs).unwrap().contains(OFlags::NONBLOCK));
}

#[test]
fn files_work_too() {
    let stage = Stage::new("");
    let request =
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": initialize()});
    fs::write(stage.path("in"), format!("{request}\n")).unwrap();
    let (input, output) =
        (File::open(stage.path("in")).unwrap(), File::create(stage.path("out")).unwrap());

    let mut child = stage.command(BINARY).stdin(input).stdout(output).spawn().unwrap();

    assert!(eventually(|| child.try_wait().unwrap()).success());
    let response: Value = serde_json::from_slice(&fs::read(stage.path("out")).unwrap()).unwrap();
    assert_eq!(response["result"]["protocolVersion"], 1);
}
