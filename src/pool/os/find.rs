//! Whether a command can run, and what is missing if it cannot.

use std::path::{Path, PathBuf, is_separator};

use proxy_config::SearchPath;

#[derive(Debug, PartialEq)]
pub enum Missing {
    /// A path that would depend on the current folder.
    Relative,
    /// A full path.
    File,
    Command,
    /// The program on the script's `#!/usr/bin/env` line.
    Interpreter(String),
}

/// The program, provided that it can also run with this PATH.
pub fn resolve(path: &SearchPath, command: &str) -> Result<PathBuf, Missing> {
    let program = path.program(command).ok_or(match Path::new(command).is_absolute() {
        true => Missing::File,
        false if command.contains(is_separator) => Missing::Relative,
        false => Missing::Command,
    })?;
    match interpreter(&program) {
        Some(name) if path.program(&name).is_none() => Err(Missing::Interpreter(name)),
        _ => Ok(program),
    }
}

/// The `node` of a script that starts with `#!/usr/bin/env node`.
fn interpreter(program: &Path) -> Option<String> {
    use std::io::Read;
    let mut head = Vec::new();
    std::fs::File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut words = str::from_utf8(line).ok()?.split_whitespace().filter(|word| *word != "-S");
    words.next().filter(|first| first.ends_with("/env"))?;
    // With any other option or a variable, only `env` itself knows what it will run.
    words.next().filter(|word| !word.starts_with('-') && !word.contains('=')).map(str::to_owned)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn script(path: &Path, text: &str) {
        fs::write(path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[test]
    fn nothing_depends_on_the_current_folder() {
        let path = SearchPath::new(":.:node_modules/.bin:/bin:".as_ref());
        assert_eq!(path.joined(), "/bin");
        for command in ["./sh", "../bin/sh"] {
            assert_eq!(resolve(&path, command), Err(Missing::Relative));
        }
    }

    #[test]
    fn a_script_needs_its_interpreter() {
        let folder = tempfile::tempdir().unwrap();
        let (path, agent) = (SearchPath::new(folder.path().as_ref()), folder.path().join("agent"));
        script(&agent, "#!/usr/bin/env -S node --no-warnings\n");
        assert_eq!(resolve(&path, "agent"), Err(Missing::Interpreter("node".into())));
        script(&folder.path().join("node"), "");
        assert_eq!(resolve(&path, "agent"), Ok(agent));
    }
}
