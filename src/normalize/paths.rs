//! Paths as agents write them, and as editors need them.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::peek::Json;
use crate::wire::json::{self, Object};

/// `path` made absolute. Nothing is looked up: the agent may be on another machine.
pub fn absolute<'a>(path: &'a str, cwd: &Path) -> Cow<'a, str> {
    let local = ["file://localhost", "file://"].iter().find_map(|start| path.strip_prefix(start));
    if let Some(local) = local.filter(|local| local.starts_with('/') || has_drive(local)) {
        let local = local.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(local);
        return percent_decode_str(local).decode_utf8_lossy();
    }
    if path.starts_with(['/', '\\']) || path.starts_with("~/") || has_drive(path) || is_url(path) {
        return path.into();
    }
    let rooted = format!("/{path}");
    // One folder in common could be chance: `app/main.rs` inside `/app`.
    if cwd.components().count() > 2 && Path::new(&rooted).starts_with(cwd) {
        return rooted.into();
    }
    let mut joined = PathBuf::from(cwd);
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(joined.pop()),
            part => joined.push(part),
        }
    }
    joined.to_string_lossy().into_owned().into()
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..])
}

pub fn is_url(path: &str) -> bool {
    !path.starts_with('/') && !has_drive(path) && path.contains("://")
}

/// `path` as a title shows it.
pub fn relative<'a>(path: &'a str, cwd: &Path) -> &'a str {
    match Path::new(path).strip_prefix(cwd).ok().and_then(Path::to_str) {
        Some("") => ".",
        Some(inside) if cwd.parent().is_some() => inside,
        _ => path,
    }
}

/// A location that an editor can open, and its path.
pub fn location<'a>(item: Json<'a>, cwd: &Path) -> Option<(String, Cow<'a, str>)> {
    let [path, line] = item.pick(["path", "line"]);
    let written = path.unwrap_or(item).str().filter(|path| !path.is_empty())?;
    let path = Some(absolute(&written, cwd).into_owned()).filter(|path| !is_url(path))?;
    let bad_line = line.is_some_and(|line| line.0.parse::<u32>().is_err());
    if item.is_object() && path == written && !bad_line {
        return Some((path, item.0.into()));
    }
    let encoded = json::encode(&path);
    let changes = [("path", Some(&*encoded)), ("line", None)];
    let mended =
        Object::parse(item.0).unwrap_or_default().with(&changes[..1 + usize::from(bad_line)]);
    Some((path, mended.into()))
}
