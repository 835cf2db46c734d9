use std::fs;
use std::sync::Arc;

use proxy_config::{Config, ConfigSource};

#[test]
fn edits_apply_and_a_bad_one_keeps_the_last_good_config() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("config.toml");
    let mut source = ConfigSource::file(path.clone(), false);
    let mut save = |text: &str| {
        fs::write(&path, text).unwrap();
        source.current()
    };

    let broken = save("[agents.qwen");
    assert!(broken.config.is_none() && broken.problem.is_some());
    let first = save("[agents.qwen]").config.unwrap();
    assert!(Arc::ptr_eq(&first, &save("[agents.qwen]").config.unwrap()));
    assert_eq!(save("[agents.kimi]").config.unwrap().default_mode, "kimi");

    for bad in ["[agents.kimy]", ""] {
        let (once, again) = (save(bad), save(bad));
        assert_eq!(once.config.unwrap().default_mode, "kimi");
        assert!(Arc::ptr_eq(&once.problem.unwrap(), &again.problem.unwrap()));
    }
    assert!(save("[agents.kimi]").problem.is_none());

    fs::remove_file(&path).unwrap();
    let gone = source.current();
    assert_eq!(gone.config.unwrap().default_mode, "kimi");
    assert!(gone.problem.unwrap().summary().contains("gone"));
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("utf16"), b"\xff\xfe[\0a\0").unwrap();
    for (name, words) in [("missing", "create it"), ("utf16", "UTF-8"), ("", "not a file")] {
        let loaded = ConfigSource::file(folder.path().join(name), true).current();
        assert!(loaded.config.is_none());
        assert!(loaded.problem.unwrap().summary().contains(words), "{name}");
    }
}

#[test]
fn the_chosen_mode_must_exist() {
    let load = |mode| {
        let config = Config::single("my-agent".into(), Vec::new());
        ConfigSource::fixed(config).with_default_mode(mode).current()
    };
    assert!(load("my-agent").problem.is_none());
    assert!(load("other").config.is_none());
}
