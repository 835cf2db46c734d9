//! Text whose parts can be kept without a copy of each.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::wire::json;

/// A diff is needed as content, as an item, and as its two sides. All four share one allocation.
#[derive(Clone, Debug)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<String>, Range<usize>),
}

impl<'a> Text<'a> {
    pub fn into_owned(self) -> Text<'static> {
        match self {
            Self::Borrowed("") => Text::default(),
            Self::Borrowed(text) => text.to_owned().into(),
            Self::Shared(whole, range) => Text::Shared(whole, range),
        }
    }

    /// The part of this text that `part` is of `original`, which this is a copy of.
    pub fn part(&self, original: &str, part: &str) -> Self {
        let Range { start, end } = json::span(original, part);
        match self {
            Self::Borrowed(text) => Self::Borrowed(&text[start..end]),
            Self::Shared(whole, own) => {
                Self::Shared(whole.clone(), own.start + start..own.start + end)
            }
        }
    }
}

impl Default for Text<'_> {
    fn default() -> Self {
        Self::Borrowed("")
    }
}

impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        let range = 0..text.len();
        Self::Shared(Arc::new(text), range)
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(whole, range) => &whole[range.clone()],
        }
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}
