//! What the project's own files can add to a diff.

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A larger file's old text is not worth keeping for a diff.
pub const FILE_BYTES: usize = 1 << 20;
/// An agent may make a file this long before its word of it is read.
const REPORTING_LAG: Duration = Duration::from_secs(2);

/// The text of a file under one of `roots`, or `Some(None)` if there is no file there.
pub fn read_within(roots: &[PathBuf], path: &Path) -> Option<Option<String>> {
    let (existing, real) =
        path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
    if !is_within(roots, &real) {
        return None;
    }
    if existing != path {
        return path
            .symlink_metadata()
            .is_err_and(|error| error.kind() == ErrorKind::NotFound)
            .then_some(None);
    }
    // Opening a pipe would block.
    real.metadata().ok().filter(|file| file.is_file() && file.len() <= FILE_BYTES as u64)?;
    let mut text = String::new();
    std::fs::File::open(real).ok()?.read_to_string(&mut text).ok()?;
    Some(Some(text))
}

/// Whether a file was made before the call that is now reported. Unlike its text, that is no race.
pub fn is_old_file_within(roots: &[PathBuf], path: &Path) -> bool {
    let real = path.canonicalize().ok().filter(|real| is_within(roots, real));
    let age = real.and_then(|real| real.metadata().ok()?.created().ok()?.elapsed().ok());
    age.is_some_and(|age| age > REPORTING_LAG)
}

fn is_within(roots: &[PathBuf], real: &Path) -> bool {
    roots.iter().filter_map(|root| root.canonicalize().ok()).any(|root| real.starts_with(root))
}
