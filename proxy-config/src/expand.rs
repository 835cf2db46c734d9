//! `${VAR}`, `~` and relative paths in what the user wrote.

use std::env;
use std::path::{self, Path, PathBuf};

use crate::error::Mistake;

/// What the text of a config is read against.
#[derive(Clone, Copy)]
pub(crate) struct Surroundings<'a> {
    /// The config file's folder.
    pub folder: &'a Path,
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl Surroundings<'_> {
    /// Expands `${VAR}` and `${VAR:-default}`. `$${` stands for `${`.
    pub(crate) fn expand(&self, text: &str, at: &[&str]) -> Result<String, Mistake> {
        if text.contains('\0') {
            return Err(Mistake::at(at, "this value holds a NUL character").help("remove it"));
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            expanded.push_str(before);
            if before.ends_with('$') {
                expanded.push('{');
                rest = after;
                continue;
            }
            let malformed = || {
                Mistake::at(at, "`${` does not begin a variable here")
                    .help("write `${NAME}`, or `$${` for the characters themselves")
            };
            let (inner, after) = after.split_once('}').ok_or_else(malformed)?;
            let (name, default) =
                inner.split_once(":-").map_or((inner, None), |(name, text)| (name, Some(text)));
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(malformed());
            }
            let value = (self.variable)(name).filter(|v| default.is_none() || !v.is_empty());
            expanded.push_str(value.as_deref().or(default).ok_or_else(|| {
                Mistake::at(at, format!("the variable {name} is not set")).help(format!(
                    "set it where the editor is started, or write `${{{name}:-}}` to do without"
                ))
            })?);
            rest = after;
        }
        Ok(expanded + rest)
    }

    /// The home folder and the rest of `text`, if that begins with `~`.
    pub(crate) fn split_home<'t>(
        &self,
        text: &'t str,
        at: &[&str],
    ) -> Result<Option<(PathBuf, &'t str)>, Mistake> {
        let rest = text.strip_prefix('~');
        let Some(rest) = rest.filter(|r| r.is_empty() || r.starts_with(path::is_separator)) else {
            return Ok(None);
        };
        let home = home(self.variable).ok_or_else(|| {
            Mistake::at(at, "cannot find the home folder for `~`").help("write the full path")
        })?;
        Ok(Some((home, rest.trim_start_matches(path::is_separator))))
    }

    /// Expands variables and `~`.
    pub(crate) fn value(&self, text: &str, at: &[&str]) -> Result<String, Mistake> {
        let text = self.expand(text, at)?;
        Ok(match self.split_home(&text, at)? {
            Some((home, "")) => home.to_string_lossy().into_owned(),
            Some((home, rest)) => home.join(rest).to_string_lossy().into_owned(),
            None => text,
        })
    }

    pub(crate) fn command(&self, text: &str, at: &[&str]) -> Result<String, Mistake> {
        Ok(anchor_command(self.value(text, at)?, self.folder))
    }

    /// `node ./agent.js` must not run a project's file either.
    pub(crate) fn argument(&self, text: &str, at: &[&str]) -> Result<String, Mistake> {
        let text = self.value(text, at)?;
        let relative = text
            .split_once(path::is_separator)
            .is_some_and(|(start, _)| matches!(start, "." | ".."));
        Ok(if relative { anchor_command(text, self.folder) } else { text })
    }
}

pub(crate) fn process_variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

pub(crate) fn home(variable: &dyn Fn(&str) -> Option<String>) -> Option<PathBuf> {
    let named = variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
    named.map(PathBuf::from).or_else(env::home_dir).filter(|home| home.is_absolute())
}

/// Agents start in the project's folder, so a relative path is tied to `folder` first.
pub(crate) fn anchor_command(command: String, folder: &Path) -> String {
    if !command.contains(path::is_separator) || Path::new(&command).is_absolute() {
        return command;
    }
    folder.join(command.strip_prefix("./").unwrap_or(&command)).to_string_lossy().into_owned()
}
