//! Lets large text go on from where it was read, with no copy.

use std::borrow::Cow;

use bytes::Bytes;

/// Shorter text is copied: sharing it would cost a write of its own, and pin what lies around it.
const SHARED_BYTES: usize = 128 << 10;

/// The memory that a line lies in, if that can be shared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffer<'a>(Option<&'a Bytes>);

impl<'a> Buffer<'a> {
    pub(super) fn of(bytes: &'a Bytes) -> Self {
        Self(Some(bytes))
    }

    /// `part` with no copy, if it is large and lies in this buffer.
    #[inline]
    pub fn share(self, part: &str) -> Option<Bytes> {
        let bytes = self.0.filter(|_| part.len() >= SHARED_BYTES)?;
        bytes.as_ptr_range().contains(&part.as_ptr()).then(|| bytes.slice_ref(part.as_bytes()))
    }

    /// Shows `take` a text and where it lies: in this buffer, or if it is a new one, in its own.
    #[inline]
    pub fn lend(self, text: Cow<str>, take: impl FnOnce(&str, Buffer)) {
        match text {
            Cow::Owned(text) if text.len() >= SHARED_BYTES => {
                let kept = Kept::Shared(text.into());
                take(kept.text(), kept.buffer());
            }
            text => take(&text, self),
        }
    }
}

/// A line that is needed after the next one has been read.
pub enum Kept {
    Copied(String),
    Shared(Bytes),
}

impl Kept {
    pub(super) fn new(text: &str, buffer: Buffer) -> Self {
        buffer.share(text).map_or_else(|| Self::Copied(text.to_owned()), Self::Shared)
    }

    /// Costs a pass over a large line.
    pub fn text(&self) -> &str {
        match self {
            Self::Copied(text) => text,
            Self::Shared(bytes) => simdutf8::basic::from_utf8(bytes).expect("it was text"),
        }
    }

    pub fn buffer(&self) -> Buffer<'_> {
        match self {
            Self::Copied(_) => Buffer::default(),
            Self::Shared(bytes) => Buffer::of(bytes),
        }
    }
}
