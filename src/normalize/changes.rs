//! The changes that a call makes to files, and how to show them truthfully.

use std::borrow::Cow;
use std::path::Path;

use proxy_config::tools::{Input, Rules};

use super::files::Before;
use super::mapper::Inputs;
use super::peek::Json;
use super::text::Text;
use super::{blocks, patch, paths};
use crate::wire::json::{self, Object};

pub struct Change<'a> {
    pub path: String,
    pub before: Before<'a>,
    /// Escaped.
    pub new: Text<'a>,
    /// The agent says that the file is new. Some say so of every file that they write whole.
    claims_new: bool,
    /// The agent's own diff item.
    item: Option<Text<'a>>,
    /// The item's path is not `path`.
    is_moved: bool,
}

impl<'a> Change<'a> {
    pub fn new(path: String, before: Before<'a>, new: Text<'a>) -> Self {
        Self { path, before, new, claims_new: false, item: None, is_moved: false }
    }

    pub fn of_diff(
        item: Text<'a>,
        path: &str,
        old: Option<Text<'a>>,
        new: Text<'a>,
        cwd: &Path,
    ) -> Self {
        let absolute = paths::absolute(path, cwd).into_owned();
        Self {
            is_moved: absolute != path,
            claims_new: old.is_none(),
            item: Some(item),
            ..Self::new(absolute, old.map_or(Before::Unknown, Before::Text), new)
        }
    }

    pub fn into_owned(self, own: impl Fn(Text<'a>) -> Text<'static>) -> Change<'static> {
        let Self { path, before, new, claims_new, item, is_moved } = self;
        let (before, new, item) = (before.map(&own), own(new), item.map(&own));
        Change { path, before, new, claims_new, item, is_moved }
    }

    /// Whether the agent's own item shows it truly.
    pub fn is_as_sent(&self) -> bool {
        let is_overwrite = matches!(self.before, Before::Present | Before::Text(_));
        self.item.is_some() && !self.is_moved && !(self.claims_new && is_overwrite)
    }

    /// Whether only the agent's word says that the file is new.
    pub fn is_said_to_be_new(&self) -> bool {
        self.claims_new && self.before == Before::Unknown
    }

    pub fn lacks_old_text(&self) -> bool {
        matches!(self.before, Before::Unknown | Before::Present)
    }

    /// Whether it is all of the file's new text, and not an edit to a part.
    pub fn is_whole_file(&self) -> bool {
        self.claims_new || !matches!(&self.before, Before::Text(old) if !old.is_empty())
    }

    /// Takes evidence of what the file was, unless better is known.
    pub fn learn(&mut self, before: Before<'a>) {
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
        self.before.bytes() + self.new.len() + self.item.as_ref().map_or(0, |item| item.len())
    }

    /// The content item, unless there is nothing to show.
    pub fn render(&self) -> Option<Cow<'_, str>> {
        if self.is_as_sent() {
            return self.item.as_deref().map(Cow::Borrowed);
        }
        let path = json::encode(&self.path);
        let old = match &self.before {
            Before::Text(old) => Some(&**old),
            Before::Missing => None,
            Before::Unknown if self.claims_new => None,
            // A diff with no old text would say that the file is new.
            Before::Unknown | Before::Present => {
                let written = blocks::fenced(&self.new);
                return Some(blocks::marked_text(&written, "written", &path).into());
            }
        };
        let Some(item) = &self.item else {
            let is_empty = old == Some("") && self.new.is_empty();
            return (!is_empty).then(|| blocks::diff(&self.path, old, &self.new).into());
        };
        let learned = old.filter(|_| self.claims_new).map(blocks::quoted);
        let changes = [("path", Some(&*path)), ("oldText", learned.as_deref())];
        Some(Object::parse(item)?.with(&changes[..1 + usize::from(learned.is_some())]).into())
    }
}

/// The changes that an input spells out. `path` is the file that the call is known to be about.
pub fn of_input<'a>(
    input: &Inputs<'a>,
    path: Option<&str>,
    cwd: &Path,
    rules: &Rules,
) -> Vec<Change<'a>> {
    let replacement = |edit: &Inputs<'a>| {
        let own = edit.string(Input::Path).map(|own| paths::absolute(&own, cwd).into_owned());
        let (old, new) = (edit.escaped(Input::OldText)?, edit.escaped(Input::NewText)?);
        let [old, new] = [old, new].map(Text::Borrowed);
        Some(Change::new(own.or(path.map(Into::into))?, Before::Text(old), new))
    };
    if let Some(change) = replacement(input) {
        return vec![change];
    }
    if let Some(edits) = input.get(Input::Edits) {
        let all = edits.items().chain(edits.is_object().then_some(edits));
        return all.filter_map(|edit| replacement(&Inputs::read(edit, rules))).collect();
    }
    if let Some((path, new)) = path.zip(input.escaped(Input::Content)) {
        return vec![Change::new(path.into(), Before::Unknown, Text::Borrowed(new))];
    }
    input.get(Input::Patch).map(|text| of_patch(text, path, cwd)).unwrap_or_default()
}

pub fn of_patch(text: Json, path: Option<&str>, cwd: &Path) -> Vec<Change<'static>> {
    let hunks = patch::hunks(&text.str().unwrap_or_default());
    let changes = hunks.into_iter().filter_map(|hunk| {
        // A header often has only the end of the path.
        let named =
            hunk.path.filter(|named| !path.is_some_and(|path| Path::new(path).ends_with(named)));
        let path = paths::absolute(named.as_deref().or(path)?, cwd).into_owned();
        let escaped = |side: &str| blocks::escape(side).into();
        let before = hunk.old.as_deref().map_or(Before::Unknown, |old| Before::Text(escaped(old)));
        let claims_new = hunk.old.is_none();
        Some(Change { claims_new, ..Change::new(path, before, escaped(&hunk.new)) })
    });
    changes.collect()
}
