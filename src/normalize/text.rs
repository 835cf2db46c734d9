//! Text whose parts can be kept without a copy of each.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::wire::json;

/// A diff is needed as content, as an item, and as its two sides. All four borrow from their
/// message, or share one copy.
#[derive(Clone, Debug)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Shared(Arc<String>, Range<usize>),
}

impl Text<'_> {
    pub fn into_owned(self) -> Text<'static> {
        match self {
            Self::Borrowed("") => Text::default(),
            Self::Borrowed(text) => text.to_owned().into(),
            Self::Shared(whole, range) => Text::Shared(whole, range),
        }
    }

    /// Like `into_owned`, but a slice of `original` becomes the same slice of its `copy`.
    pub fn into_part_of(self, original: &str, copy: &Text<'static>) -> Text<'static> {
        match self {
            Self::Borrowed(part) if original.as_bytes().as_ptr_range().contains(&part.as_ptr()) => {
                copy.part(&copy[json::span(original, part)])
            }
            other => other.into_owned(),
        }
    }

    /// `slice`, which is of this text, for as long as this text lasts.
    pub fn part(&self, slice: &str) -> Self {
        match self {
            Self::Borrowed(text) => Self::Borrowed(&text[json::span(text, slice)]),
            Self::Shared(whole, _) => Self::Shared(whole.clone(), json::span(whole, slice)),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_part_lies_in_the_one_copy_of_its_whole() {
        let whole = Text::Borrowed("old,new");
        let copy = whole.clone().into_owned();
        let part = whole.part(&whole[4..]).into_part_of(&whole, &copy);
        assert!(std::ptr::eq(&*part, &copy[4..]));
        assert_eq!(&*Text::Borrowed("other").into_part_of(&whole, &copy), "other");
    }
}
