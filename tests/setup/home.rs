//! A throw-away home folder, and the binary run in it with nothing else in its environment.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_acp-switchboard");
pub const ZED: &str = ".config/zed/settings.json";
pub const JETBRAINS: &str = ".jetbrains/acp.json";
pub const CONFIG: &str = ".config/acp-switchboard/config.toml";
pub const STORE: &str = ".local/share/acp-switchboard/agents";

pub struct Home {
    folder: TempDir,
    /// Always set, so that no test can reach the official registry.
    pub registry: String,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("a home ").tempdir().unwrap();
        let registry = folder.path().join("no-registry.json").display().to_string();
        let home = Self { folder, registry };
        // Only these are on PATH, so that agents installed on the machine stay out of the tests.
        fs::create_dir(home.path("bin")).unwrap();
        for tool in ["cp", "mkdir", "sed"] {
            symlink(which::which(tool).unwrap(), home.path("bin").join(tool)).unwrap();
        }
        home
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn script(&self, relative: &str, body: &str) -> PathBuf {
        let path = self.write(relative, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn settings(&self, relative: &str) -> Value {
        let text = self.read(relative);
        let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default());
        parsed.unwrap().value.map(Value::from).unwrap_or_default()
    }

    pub fn config(&self) -> proxy_config::Config {
        let variable = |name: &str| name.ends_with("PATH").then(String::new);
        proxy_config::Config::parse_with(&self.read(CONFIG), &self.path(CONFIG), &variable).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).env_clear().current_dir(self.folder.path()).stdin(Stdio::null());
        command.env("HOME", self.folder.path()).env("PATH", self.path("bin"));
        command.env("ACP_SWITCHBOARD_PATH", "");
        command.env("SHELL", "/usr/bin/false").env("ACP_SWITCHBOARD_REGISTRY", &self.registry);
        command
    }

    /// Runs a command that must succeed. Returns all that it printed.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        printed(&mut self.command(args), 0)
    }

    #[track_caller]
    pub fn fails(&self, args: &[&str]) -> String {
        printed(&mut self.command(args), 1)
    }
}

#[track_caller]
pub fn printed(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

pub fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}
