//! The config as it is now: edits apply without a restart, and a bad one costs nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use crate::{Config, ConfigError};

#[derive(Clone, Debug, Default)]
pub struct Loaded {
    /// The last good config. It is the same `Arc` until the file changes.
    pub config: Option<Arc<Config>>,
    /// What is wrong now. It is the same `Arc` until the problem changes.
    pub problem: Option<Arc<ConfigError>>,
}

pub struct ConfigSource {
    origin: Origin,
    default_mode: Option<String>,
    /// What the good config in `loaded` was made from. Comparing text costs little more than
    /// comparing timestamps, which miss an edit within one tick of the file system's clock.
    accepted: Option<Content>,
    loaded: Loaded,
}

enum Origin {
    File { path: PathBuf, explicit: bool },
    Fixed(Box<Config>),
}

/// The file's text, if there is a file.
type Content = Option<String>;

impl ConfigSource {
    /// A missing file is an error if the user named it, and else means the installed agents.
    pub fn file(path: PathBuf, explicit: bool) -> Self {
        Self::new(Origin::File { path, explicit })
    }

    pub fn fixed(config: Config) -> Self {
        Self::new(Origin::Fixed(Box::new(config)))
    }

    fn new(origin: Origin) -> Self {
        Self { origin, default_mode: None, accepted: None, loaded: Loaded::default() }
    }

    /// Applies [`Config::with_default_mode`] to every config that is read.
    #[must_use]
    pub fn with_default_mode(self, name: impl Into<String>) -> Self {
        Self { default_mode: Some(name.into()), ..Self::new(self.origin) }
    }

    pub fn current(&mut self) -> Loaded {
        let problem = self.refresh().err();
        if problem.as_ref() != self.loaded.problem.as_deref() {
            self.loaded.problem = problem.map(Arc::new);
        }
        self.loaded.clone()
    }

    fn refresh(&mut self) -> Result<(), ConfigError> {
        let content = match &self.origin {
            Origin::File { path, explicit } => read(path, *explicit)?,
            Origin::Fixed(_) => None,
        };
        if self.accepted.as_ref() == Some(&content) {
            return Ok(());
        }
        let mut config = match (&self.origin, &content) {
            (Origin::Fixed(config), _) => Config::clone(config),
            // Saving can empty or remove a file for a moment, which must not lift its rules.
            (Origin::File { path, .. }, now)
                if is_blank(now) && self.accepted.as_ref().is_some_and(|old| !is_blank(old)) =>
            {
                let help = "restore it, or restart to use the installed agents";
                return Err(ConfigError::in_file(path, "the config is now empty or gone", help));
            }
            (Origin::File { path, .. }, Some(text)) => Config::parse(text, path)?,
            (Origin::File { .. }, None) => Config::discover()?,
        };
        if let Some(mode) = &self.default_mode {
            config = config.with_default_mode(mode)?;
        }
        self.accepted = Some(content);
        self.loaded.config = Some(Arc::new(config));
        Ok(())
    }
}

fn is_blank(content: &Content) -> bool {
    content.as_ref().is_none_or(|text| text.trim().is_empty())
}

fn read(path: &Path, explicit: bool) -> Result<Content, ConfigError> {
    let text = fs::metadata(path).and_then(|metadata| {
        // Reading a pipe could block for ever.
        if metadata.is_file() {
            fs::read_to_string(path)
        } else {
            Err(io::Error::other("not a file"))
        }
    });
    match text {
        Ok(text) => Ok(Some(text)),
        // A link that leads nowhere is a config that has gone missing.
        Err(e) if e.kind() == io::ErrorKind::NotFound && !explicit && !path.is_symlink() => {
            Ok(None)
        }
        Err(error) => Err(ConfigError::unreadable(path, &error)),
    }
}
