use std::path::Path;

use crate::{home, parse, parse_in};

/// The first of `paths` that covers `directory`, which is relative to `home`.
fn covering(home: &Path, paths: &[&str], directory: &str) -> Option<String> {
    let projects: String = paths.iter().map(|p| format!("[[projects]]\npath = '{p}'\n")).collect();
    let config = parse_in(home, &format!("[agents.claude]\n{projects}")).unwrap();
    config.project(&home.join(directory)).map(|project| project.path.clone())
}

#[test]
fn a_project_covers_its_own_folder_and_all_below() {
    for (path, directory, covered) in [
        ("~/clients/**", "clients", true),
        ("~/clients/**", "clients/a/.b/c", true),
        ("~/clients/", "clients/a", true),
        ("~/clients", "clients-old", false),
        ("~/clients", "", false),
        ("~/clients", "clients/../own", false),
        ("~/clients", "own/../clients/a", true),
        ("~/My Work", "My Work/a b", true),
        ("~/[old] work", "[old] work/a", true),
        ("~/*/secret", "a/secret/b", true),
        ("~/*/secret", "a/b/secret", false),
        ("~/**/secret-*", "a/b/secret-x/c", true),
        ("~/{a,b}", "b/c", true),
        ("**/secret", "a/secret/b", true),
        ("**/secret", "a/secrets", false),
        ("${HOME}/a", "a", true),
    ] {
        assert_eq!(covering(&home(), &[path], directory).is_some(), covered, "{path} {directory}");
    }
    assert_eq!(covering(&home(), &["~/b", "~", "~/a"], "a").unwrap(), "~");
}

#[cfg(unix)]
#[test]
fn links_count_either_way() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    for folder in ["clients/acme/src", "open", "disk/beta"] {
        std::fs::create_dir_all(home.join(folder)).unwrap();
    }
    for (link, target) in
        [("open/acme", "clients/acme"), ("clients/beta", "disk/beta"), ("c", "clients")]
    {
        std::os::unix::fs::symlink(home.join(target), home.join(link)).unwrap();
    }
    for (path, directory) in [
        ("~/clients/**", "open/acme/src"),
        ("~/clients/**", "open/acme/not/yet/made"),
        ("~/clients/**", "open/acme/.."),
        ("~/clients/**", "clients/beta"),
        ("~/c/**", "clients/acme"),
        ("~/clients/*", "disk/beta"),
    ] {
        assert_eq!(covering(home, &[path], directory).as_deref(), Some(path), "{directory}");
    }
    // A catch-all must not take a folder that is linked into a stricter project.
    assert_eq!(covering(home, &["~/clients", "~"], "clients/beta").unwrap(), "~/clients");

    let lax_first = "[agents.claude]\n[[projects]]\npath = '~/open'\n\
                     [[projects]]\npath = '~/clients'\nmodes = ['claude']";
    let config = parse_in(home, lax_first).unwrap();
    assert_eq!(config.project(&home.join("open/acme")).unwrap().path, "~/clients");
}

#[test]
fn a_project_never_starts_in_a_mode_that_it_forbids() {
    let config = parse(
        "[agents.claude]\n[agents.codex]\n[agents.qwen]\n\
         [[projects]]\npath = '~/a'\nmodes = ['codex']\n\
         [[projects]]\npath = '~/b'\ndefault_mode = 'codex'",
    );
    assert!(config.clone().with_default_mode("qwn").unwrap_err().summary().contains("`qwen`?"));
    let config = config.with_default_mode("qwen").unwrap();
    let defaults: Vec<_> = config.projects.iter().map(|p| p.default_mode.as_deref()).collect();
    assert_eq!((&*config.default_mode, defaults), ("qwen", vec![Some("codex"), Some("qwen")]));
}
