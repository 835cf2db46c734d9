//! The changes that a call makes to files, and how to show them truthfully.

use std::path::Path;

use proxy_config::tools::{Input, Rules};

use super::files::Before;
use super::mapper::Inputs;
use super::peek::Json;
use super::{blocks, patch, paths};
use crate::wire::json::{self, Object};

pub struct Change {
    pub path: String,
    pub before: Before,
    /// Escaped.
    pub new: String,
    /// The agent says that the file is new. Some say so of every file that they write whole.
    claims_new: bool,
    /// The agent's own diff item.
    item: Option<String>,
}

impl Change {
    pub fn new(path: String, before: Before, new: String) -> Self {
        Self { path, before, new, claims_new: false, item: None }
    }

    pub fn of_diff(item: Json, path: Json, old: Option<&str>, new: &str, cwd: &Path) -> Self {
        Self {
            path: paths::absolute(&path.str().unwrap_or_default(), cwd).into_owned(),
            before: old.map_or(Before::Unknown, |old| Before::Text(old.into())),
            new: new.into(),
            claims_new: old.is_none(),
            item: Some(item.0.into()),
        }
    }

    pub fn lacks_old_text(&self) -> bool {
        matches!(self.before, Before::Unknown | Before::Present)
    }

    /// Whether it is all of the file's new text, and not an edit to a part.
    pub fn is_whole_file(&self) -> bool {
        self.claims_new || !matches!(&self.before, Before::Text(old) if !old.is_empty())
    }

    /// Takes evidence of what the file was, unless better is known.
    pub fn learn(&mut self, before: Before) {
        if self.lacks_old_text() && before != Before::Unknown {
            self.before = before;
        }
    }

    /// Whether a diff marker has leaked into the text, as it does from some agents.
    pub fn is_corrupt(&self) -> bool {
        let has_marker = |text: &str| {
            const MARKER: &str = " No newline at end of file";
            text.starts_with(MARKER)
                || text.strip_suffix(MARKER).is_some_and(|t| t.ends_with("\\n"))
        };
        has_marker(&self.new) || matches!(&self.before, Before::Text(old) if has_marker(old))
    }

    pub fn bytes(&self) -> usize {
        let old = if let Before::Text(old) = &self.before { old.len() } else { 0 };
        old + self.new.len() + self.item.as_ref().map_or(0, String::len)
    }

    /// The content item, unless there is nothing to show.
    pub fn render(&self) -> Option<String> {
        let path = json::encode(&self.path);
        let old = match &self.before {
            Before::Text(old) => Some(old.as_str()),
            Before::Missing => None,
            Before::Unknown if self.claims_new => None,
            // A diff with no old text would say that the file is new.
            Before::Unknown | Before::Present => {
                return Some(blocks::marked_text(&blocks::fenced(&self.new), "written", &path));
            }
        };
        let Some(item) = &self.item else {
            let is_empty = old == Some("") && self.new.is_empty();
            return (!is_empty).then(|| blocks::diff(&self.path, old, &self.new));
        };
        let learned = old.filter(|_| self.claims_new).map(blocks::quoted);
        if learned.is_none()
            && Json(item).get("path").and_then(Json::str).as_deref() == Some(&self.path)
        {
            return Some(item.clone());
        }
        let changes = [("path", Some(&*path)), ("oldText", learned.as_deref())];
        Some(Object::parse(item)?.with(&changes[..1 + usize::from(learned.is_some())]))
    }
}

/// The changes that an input spells out. `path` is the file that the call is known to be about.
pub fn of_input(input: &Inputs, path: Option<&str>, cwd: &Path, rules: &Rules) -> Vec<Change> {
    let replacement = |edit: &Inputs| {
        let own = edit.string(Input::Path).map(|own| paths::absolute(&own, cwd).into_owned());
        let (old, new) = (edit.escaped(Input::OldText)?, edit.escaped(Input::NewText)?);
        Some(Change::new(own.or(path.map(Into::into))?, Before::Text(old.into()), new.into()))
    };
    if let Some(change) = replacement(input) {
        return vec![change];
    }
    if let Some(edits) = input.get(Input::Edits) {
        let all = edits.items().chain(edits.is_object().then_some(edits));
        return all.filter_map(|edit| replacement(&Inputs::read(edit, rules))).collect();
    }
    if let Some((path, new)) = path.zip(input.escaped(Input::Content)) {
        return vec![Change::new(path.into(), Before::Unknown, new.into())];
    }
    input.get(Input::Patch).map(|text| of_patch(text, path, cwd)).unwrap_or_default()
}

pub fn of_patch(text: Json, path: Option<&str>, cwd: &Path) -> Vec<Change> {
    let hunks = patch::hunks(&text.str().unwrap_or_default());
    let changes = hunks.into_iter().filter_map(|hunk| {
        // A header often has only the end of the path.
        let named =
            hunk.path.filter(|named| !path.is_some_and(|path| Path::new(path).ends_with(named)));
        Some(Change {
            path: paths::absolute(named.as_deref().or(path)?, cwd).into_owned(),
            claims_new: hunk.old.is_none(),
            before: hunk.old.map_or(Before::Unknown, |old| Before::Text(blocks::escape(&old))),
            new: blocks::escape(&hunk.new),
            item: None,
        })
    });
    changes.collect()
}
