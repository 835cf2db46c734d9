//! Finds a command, and never in the current folder: that is the user's project.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf, is_separator};

use indexmap::IndexSet;

use crate::expand::{home, process_variable};

/// Folders, written as in PATH, that take the place of the usual ones.
const FOLDERS_VARIABLE: &str = "ACP_SWITCHBOARD_PATH";

/// Where `command` is: on PATH, or in a folder that installers use. Starts nothing.
pub fn find_program(command: &str) -> Option<PathBuf> {
    SearchPath::inherited().program(command).or_else(|| SearchPath::usual().program(command))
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
        Self::usual_with(&process_variable)
    }

    pub(crate) fn usual_with(variable: &dyn Fn(&str) -> Option<String>) -> Self {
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
        if let Some(folders) = variable(FOLDERS_VARIABLE) {
            return Self::new(folders.as_ref());
        }
        let own = home(variable).into_iter().flat_map(|home| {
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
        if Path::new(command).is_relative() && command.contains(is_separator) {
            return None;
        }
        // To `which`, an empty PATH means the current folder.
        which::which_in_global(command, Some(self.joined())).ok()?.find(|path| path.is_absolute())
    }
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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_newest_node_comes_first() {
        let home = tempfile::tempdir().unwrap();
        let folder = |version| home.path().join(format!(".nvm/versions/node/{version}/bin"));
        let expected = ["v22.10.0", "v22.9.0", "v8.17.0"].map(folder);
        expected.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        assert_eq!(nvm_folders(home.path()), expected);
    }
}
