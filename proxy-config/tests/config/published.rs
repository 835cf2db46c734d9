//! The files that users read say what the code does.

use std::fs;
use std::path::Path;

use crate::parse;

fn read(path: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

#[test]
fn the_schema_is_current() {
    let fix = "cargo run -- config schema > proxy-config/config.schema.json";
    assert!(read("config.schema.json") == proxy_config::schema(), "run: {fix}");
}

#[test]
fn every_example_is_valid() {
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap() {
        let config = parse(&fs::read_to_string(entry.unwrap().path()).unwrap());
        assert!(config.modes.contains_key(&config.default_mode));
    }
}
