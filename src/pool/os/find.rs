//! Finds a command, and never in the current folder: that is the user's project.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

/// Where `command` is: on PATH, or in a folder that installers use. Starts nothing.
pub fn find(command: &str) -> Option<PathBuf> {
    SearchPath::inherited().program(command).or_else(|| SearchPath::usual().program(command))
}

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

/// A PATH without its relative and empty entries.
#[derive(Default)]
pub struct SearchPath(IndexSet<PathBuf>);

impl SearchPath {
    pub fn new(path: &OsStr) -> Self {
        Self(env::split_paths(path).filter(|folder| folder.is_absolute()).collect())
    }

    pub fn inherited() -> Self {
        Self::new(&env::var_os("PATH").unwrap_or_default())
    }

    /// The folders of the usual installers and version managers, as far as they exist.
    pub fn usual() -> Self {
        const IN_HOME: [&str; 14] = [
            ".local/bin",
            ".npm-global/bin",
            ".bun/bin",
            ".cargo/bin",
            ".volta/bin",
            ".opencode/bin",
            ".asdf/shims",
            ".local/share/mise/shims",
            ".local/share/fnm/aliases/default/bin",
            ".local/share/pnpm",
            "Library/pnpm",
            ".nix-profile/bin",
            "AppData/Roaming/npm",
            "scoop/shims",
        ];
        const SYSTEM: [&str; 6] = [
            "/opt/homebrew/bin",
            "/home/linuxbrew/.linuxbrew/bin",
            "/usr/local/bin",
            "/usr/bin",
            "/bin",
            r"C:\Program Files\nodejs",
        ];
        let own = env::home_dir().into_iter().flat_map(|home| {
            IN_HOME.map(|folder| home.join(folder)).into_iter().chain(nvm_folders(&home))
        });
        let all = own.chain(SYSTEM.map(PathBuf::from));
        Self(all.filter(|folder| folder.is_absolute() && folder.is_dir()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    pub fn joined(&self) -> OsString {
        let joinable = self.0.iter().filter(|folder| env::join_paths([folder]).is_ok());
        env::join_paths(joinable).unwrap_or_default()
    }

    pub fn program(&self, command: &str) -> Option<PathBuf> {
        if is_relative_path(command) {
            return None;
        }
        which::which_in_global(command, Some(self.joined())).ok()?.next()
    }

    /// The program, provided that it can also run with this PATH.
    pub fn resolve(&self, command: &str) -> Result<PathBuf, Missing> {
        let program = self.program(command).ok_or(match Path::new(command).is_absolute() {
            true => Missing::File,
            false if is_relative_path(command) => Missing::Relative,
            false => Missing::Command,
        })?;
        match interpreter(&program) {
            Some(name) if self.program(&name).is_none() => Err(Missing::Interpreter(name)),
            _ => Ok(program),
        }
    }
}

fn is_relative_path(command: &str) -> bool {
    let path = Path::new(command);
    path.is_relative() && path.components().count() > 1
}

/// nvm's Node versions, the newest first.
fn nvm_folders(home: &Path) -> Vec<PathBuf> {
    let versions = home.join(".nvm/versions/node").read_dir().into_iter().flatten().flatten();
    let mut versions: Vec<_> = versions.collect();
    versions.sort_by_cached_key(|version| {
        let name = version.file_name().to_string_lossy().into_owned();
        name.split(['v', '.']).filter_map(|part| part.parse().ok()).collect::<Vec<u32>>()
    });
    versions.iter().rev().map(|version| version.path().join("bin")).collect()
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
            assert_eq!(path.resolve(command), Err(Missing::Relative));
        }
    }

    #[test]
    fn a_script_needs_its_interpreter() {
        let folder = tempfile::tempdir().unwrap();
        let (path, agent) = (SearchPath::new(folder.path().as_ref()), folder.path().join("agent"));
        script(&agent, "#!/usr/bin/env -S node --no-warnings\n");
        assert_eq!(path.resolve("agent"), Err(Missing::Interpreter("node".into())));
        script(&folder.path().join("node"), "");
        assert_eq!(path.resolve("agent"), Ok(agent));
    }

    #[test]
    fn the_newest_node_comes_first() {
        let home = tempfile::tempdir().unwrap();
        let folder = |version| home.path().join(format!(".nvm/versions/node/{version}/bin"));
        let expected = ["v22.10.0", "v22.9.0", "v8.17.0"].map(folder);
        expected.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        assert_eq!(nvm_folders(home.path()), expected);
    }
}
