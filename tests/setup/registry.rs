//! A registry and its archives, served on loopback.

use std::collections::HashMap;
use std::env::consts::{ARCH, OS};
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::home::Home;

pub struct Server {
    base: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Server {
    /// A server, and a home that uses it as its registry.
    pub fn start() -> (Self, Home) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { base, files: Arc::default() };
        let files = server.files.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let body = files.lock().get(head[0].split(' ').nth(1).unwrap()).cloned();
                let status = if body.is_some() { "200 OK" } else { "503 Unavailable" };
                let body = body.unwrap_or_default();
                let head = format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", body.len());
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        let mut home = Home::new();
        home.registry = format!("{}/registry.json", server.base);
        (server, home)
    }

    /// Returns the file's URL.
    pub fn put(&self, name: &str, content: impl Into<Vec<u8>>) -> String {
        self.files.lock().insert(format!("/{name}"), content.into());
        format!("{}/{name}", self.base)
    }

    pub fn list(&self, agents: &[Value]) {
        self.put("registry.json", json!({"version": "1.0.0", "agents": agents}).to_string());
    }

    pub fn go_down(&self) {
        self.files.lock().clear();
    }
}

pub fn platform() -> String {
    format!("{}-{ARCH}", OS.replace("macos", "darwin"))
}

pub fn listing(id: &str, version: &str, distribution: Value) -> Value {
    json!({"id": id, "name": id, "version": version, "description": "", "distribution": distribution})
}

pub fn binary(id: &str, version: &str, target: Value) -> Value {
    listing(id, version, json!({"binary": {platform(): target}}))
}

/// A name and content. Content that starts with `->` makes a symlink.
pub type Entry<'a> = (&'a str, &'a str);

fn tar(entries: &[Entry], out: impl Write) {
    let mut archive = tar::Builder::new(out);
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        // The builder's own setter refuses `..`.
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_mode(0o644);
        let mut data = content.as_bytes();
        if let Some(target) = content.strip_prefix("->") {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
            data = b"";
        }
        header.set_size(data.len() as u64);
        header.set_cksum();
        archive.append(&header, data).unwrap();
    }
    archive.finish().unwrap();
}

pub fn tar_gz(entries: &[Entry]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    tar(entries, &mut encoder);
    encoder.finish().unwrap()
}

pub fn tar_bz2(entries: &[Entry]) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), Default::default());
    tar(entries, &mut encoder);
    encoder.finish().unwrap()
}

pub fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
