//! Where the switchboard keeps its files.

use std::path::{Path, PathBuf};
use std::{env, io};

use etcetera::BaseStrategy;

const FOLDER: &str = "acp-switchboard";

/// Absolute paths. None of them need exist yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    pub config_file: PathBuf,
    /// The journals of threads.
    pub threads: PathBuf,
    /// What can be deleted at any time.
    pub cache: PathBuf,
    pub logs: PathBuf,
    /// The status of each running switchboard.
    pub run: PathBuf,
    /// Agents installed from the registry.
    pub agents: PathBuf,
    /// Editors' settings as they were. Not beside them: that is often a published repository.
    pub backups: PathBuf,
}

impl Paths {
    /// Under `ACP_SWITCHBOARD_HOME` if it is set, else in the XDG or Windows folders.
    pub fn from_env() -> io::Result<Self> {
        if let Some(home) = env::var_os("ACP_SWITCHBOARD_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(&absolute_home(Path::new(&home))?));
        }
        let base = etcetera::choose_base_strategy().map_err(|_| no_home())?;
        // Windows has no state folder. Its cache folder is the one that does not roam.
        let state = base.state_dir().unwrap_or_else(|| base.cache_dir()).join(FOLDER);
        let (data, cache) = if cfg!(windows) {
            (state.clone(), state.join("cache"))
        } else {
            (base.data_dir().join(FOLDER), base.cache_dir().join(FOLDER))
        };
        Ok(Self {
            config_file: base.config_dir().join(FOLDER).join("config.toml"),
            threads: data.join("threads"),
            cache,
            logs: state.join("logs"),
            run: state.join("run"),
            agents: data.join("agents"),
            backups: data.join("backups"),
        })
    }

    /// Everything in one folder.
    pub fn under(home: &Path) -> Self {
        Self {
            config_file: home.join("config.toml"),
            threads: home.join("threads"),
            cache: home.join("cache"),
            logs: home.join("logs"),
            run: home.join("run"),
            agents: home.join("agents"),
            backups: home.join("backups"),
        }
    }
}

/// An editor starts us in a project's folder, so a relative home would read that project's files.
fn absolute_home(home: &Path) -> io::Result<PathBuf> {
    match home.strip_prefix("~") {
        Ok(rest) => Ok(env::home_dir().ok_or_else(no_home)?.join(rest)),
        Err(_) if home.is_absolute() => Ok(home.to_owned()),
        Err(_) => Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            format!("ACP_SWITCHBOARD_HOME must be an absolute path, but is {home:?}"),
        )),
    }
}

fn no_home() -> io::Error {
    io::Error::other("cannot find the home folder; set HOME or ACP_SWITCHBOARD_HOME")
}
