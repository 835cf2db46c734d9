//! Reading and replacing files that belong to the user.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

const MAX_LINKS: usize = 40;

/// The file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            bail!("{} is not UTF-8 text; save it as UTF-8", path.display())
        }
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Replaces the file in one step, through any symlink, keeping its mode. A new file is private.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let replace = || {
        let target = follow_links(path)?;
        let folder = target.parent().context("it is not a file")?;
        let permissions = fs::metadata(&target).ok().map(|metadata| metadata.permissions());
        // A rename would get past the flag, which the owner or their tools set on purpose.
        ensure!(!permissions.as_ref().is_some_and(fs::Permissions::readonly), "it is read-only");
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        if let Some(permissions) = permissions {
            file.as_file().set_permissions(permissions)?;
        }
        file.as_file().sync_all()?;
        file.persist(&target).map_err(|failure| failure.error)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}

/// Deletes the file, and leaves any symlink to it in place.
pub fn delete(path: &Path) -> Result<()> {
    fs::remove_file(follow_links(path)?)
        .with_context(|| format!("cannot delete {}", path.display()))
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    bail!("its symlinks form a loop")
}

pub fn home() -> Result<PathBuf> {
    env::home_dir().context("cannot find the home folder; set HOME")
}

/// A path from the command line, made absolute. A quoted `~` is the home folder too.
pub fn absolute(path: &Path) -> Result<PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => Ok(home()?.join(rest)),
        Err(_) => Ok(std::path::absolute(path)?),
    }
}

/// A path for a JSON or TOML file.
pub fn to_text(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("the path {path:?} is not UTF-8"))?;
    Ok(text.to_owned())
}

/// The entries of a folder, newest first. A missing folder has none.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| {
        std::cmp::Reverse(fs::metadata(path).and_then(|metadata| metadata.modified()).ok())
    });
    paths
}

/// The line ending that `text` uses.
pub fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
