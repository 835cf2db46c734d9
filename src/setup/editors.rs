//! Where each editor keeps its settings, and what it expects in them.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;
use proxy_config::Paths;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{discover, files};

pub const PROGRAM: &str = "acp-switchboard";
pub const HOME_VARIABLE: &str = "ACP_SWITCHBOARD_HOME";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Editor {
    Zed,
    Jetbrains,
}

/// A member of `agent_servers`. Those that Zed installs have no command.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Server {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: IndexMap<String, String>,
}

impl Editor {
    pub const ALL: [Self; 2] = [Self::Zed, Self::Jetbrains];

    /// Its name on the command line.
    pub fn id(self) -> &'static str {
        match self {
            Self::Zed => "zed",
            Self::Jetbrains => "jetbrains",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Zed => "Zed",
            Self::Jetbrains => "JetBrains",
        }
    }

    pub fn settings_file(self) -> Result<PathBuf> {
        Ok(match self {
            Self::Zed => ZedFolders::find()?.config.join("settings.json"),
            Self::Jetbrains => files::home()?.join(".jetbrains").join("acp.json"),
        })
    }

    /// The member of `agent_servers` that makes this editor start `server`.
    pub fn entry(self, server: &Server) -> Value {
        let Server { command, args, env } = server;
        match self {
            Self::Zed => json!({"type": "custom", "command": command, "args": args, "env": env}),
            Self::Jetbrains => json!({"command": command, "args": args, "env": env}),
        }
    }
}

impl Server {
    /// This program as an editor should start it, with the config that the user named.
    pub fn switchboard(config: Option<&Path>) -> Result<Self> {
        let running = env::current_exe()?;
        // A package manager's link on PATH outlives the versioned folder that it points into.
        let linked = discover::program(PROGRAM).filter(|link| same_file(link, &running));
        let mut server =
            Self { command: Some(files::to_text(&linked.unwrap_or(running))?), ..Self::default() };
        if let Some(config) = config {
            server.args = vec!["--config".into(), files::to_text(&files::absolute(config)?)?];
        }
        if let Some(home) = env::var_os(HOME_VARIABLE).filter(|home| !home.is_empty()) {
            let home = files::to_text(&files::absolute(Path::new(&home))?)?;
            server.env.insert(HOME_VARIABLE.into(), home);
        }
        Ok(server)
    }

    /// Whether it starts a switchboard, directly or through a wrapper such as `env` or `sh -c`.
    pub fn is_switchboard(&self) -> bool {
        let mut words = self.args.iter().flat_map(|arg| arg.split_whitespace());
        self.program().is_some() || words.any(|word| has_our_name(Path::new(word)))
    }

    /// Its command, if that is a switchboard.
    pub fn program(&self) -> Option<&Path> {
        let command = Path::new(self.command.as_ref()?);
        (has_our_name(command) || is_this_program(command)).then_some(command)
    }

    /// The file that it names with `--config`.
    pub fn config(&self) -> Option<&str> {
        let (at, prefix) = self.config_argument()?;
        self.args[at].strip_prefix(prefix)
    }

    /// The config that it names, or that lies in the home that it sets.
    pub fn config_file(&self) -> Option<PathBuf> {
        let in_home = || Some(Paths::under(self.env.get(HOME_VARIABLE)?.as_ref()).config_file);
        files::absolute(&self.config().map(PathBuf::from).or_else(in_home)?).ok()
    }

    /// Takes over what `newer` says, and keeps the rest: a second install must not drop the
    /// options of the first.
    pub fn merge(&mut self, newer: &Self) {
        self.command.clone_from(&newer.command);
        self.env.extend(newer.env.clone());
        match (newer.config(), self.config_argument()) {
            (Some(file), Some((at, prefix))) => self.args[at] = format!("{prefix}{file}"),
            _ => drop(self.args.splice(..0, newer.args.iter().cloned())),
        }
    }

    /// The index of the argument that holds the config's path, and the text before the path.
    fn config_argument(&self) -> Option<(usize, &'static str)> {
        let own = self.args.split(|arg| arg == "--").next()?;
        let apart = own.windows(2).position(|pair| pair[0] == "--config").map(|at| (at + 1, ""));
        apart.or_else(|| Some((own.iter().position(|a| a.starts_with("--config="))?, "--config=")))
    }
}

fn has_our_name(command: &Path) -> bool {
    command.file_stem().is_some_and(|stem| stem == PROGRAM)
}

pub fn is_this_program(command: &Path) -> bool {
    env::current_exe().is_ok_and(|running| same_file(command, &running))
}

fn same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

pub struct ZedFolders {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl ZedFolders {
    pub fn find() -> Result<Self> {
        let home = files::home()?;
        let folder = |variables: &[&str], default: &str| {
            let set = variables.iter().filter_map(env::var_os).map(PathBuf::from);
            set.into_iter().find(|path| path.is_absolute()).unwrap_or_else(|| home.join(default))
        };
        if cfg!(windows) {
            return Ok(Self {
                config: folder(&["APPDATA"], r"AppData\Roaming").join("Zed"),
                data: folder(&["LOCALAPPDATA"], r"AppData\Local").join("Zed"),
            });
        }
        if cfg!(target_os = "macos") {
            return Ok(Self {
                config: home.join(".config/zed"),
                data: home.join("Library/Application Support/Zed"),
            });
        }
        let config = folder(&["FLATPAK_XDG_CONFIG_HOME", "XDG_CONFIG_HOME"], ".config").join("zed");
        let data = folder(&["FLATPAK_XDG_DATA_HOME", "XDG_DATA_HOME"], ".local/share").join("zed");
        let flatpak = home.join(".var/app/dev.zed.Zed");
        Ok(if !config.exists() && flatpak.exists() {
            Self { config: flatpak.join("config/zed"), data: flatpak.join("data/zed") }
        } else {
            Self { config, data }
        })
    }
}
