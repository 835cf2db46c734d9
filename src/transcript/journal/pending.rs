//! Lines that wait to be written. Consecutive chunks of one text become one line.

use std::ops::Range;

use crate::transcript::record::{self, Origin, UPDATE_START};
use crate::wire::json::{self, Object};
use crate::wire::scan;

#[derive(Default)]
pub struct Pending {
    bytes: Vec<u8>,
    /// Set while the last line is a text chunk.
    run: Option<Run>,
}

struct Run {
    agent: Option<String>,
    child: Option<String>,
    /// Where the update, up to its text, lies in the buffer.
    head: Range<usize>,
    /// The length of the update after its text.
    tail: usize,
    /// The length of the line after the update.
    origin: usize,
}

impl Pending {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The buffer, to add whole lines to.
    pub fn lines(&mut self) -> &mut Vec<u8> {
        self.run = None;
        &mut self.bytes
    }

    pub fn push_update(&mut self, origin: Origin<'_>, update: &Object<'_>) {
        let whole = update.text();
        if self.extend_run(origin, whole.as_bytes()).is_some() {
            return;
        }
        self.bytes.extend_from_slice(UPDATE_START.as_bytes());
        let start = self.bytes.len();
        record::write_on_one_line(&mut self.bytes, whole);
        let end = self.bytes.len();
        origin.write(&mut self.bytes);
        let verbatim = end - start == whole.len();
        self.run = chunk_text(update).filter(|_| verbatim).map(|text| Run {
            agent: origin.agent.map(Into::into),
            child: origin.child.map(Into::into),
            head: start..start + text.start,
            tail: whole.len() - text.end,
            origin: self.bytes.len() - end,
        });
    }

    /// Succeeds if `update` differs from the last line's only in its text.
    fn extend_run(&mut self, origin: Origin<'_>, update: &[u8]) -> Option<()> {
        let run = self.run.as_ref()?;
        if origin != (Origin { agent: run.agent.as_deref(), child: run.child.as_deref() }) {
            return None;
        }
        let length = self.bytes.len();
        let text_end = length - run.origin - run.tail;
        let text = update
            .strip_prefix(&self.bytes[run.head.clone()])?
            .strip_suffix(&self.bytes[text_end..length - run.origin])
            .filter(|text| scan::closing_quote(text, 0).is_none())?;
        self.bytes.resize(length + text.len(), 0);
        self.bytes.copy_within(text_end..length, text_end + text.len());
        self.bytes[text_end..][..text.len()].copy_from_slice(text);
        Some(())
    }
}

/// Where a message chunk's text lies in it, without the quotes.
fn chunk_text(update: &Object<'_>) -> Option<Range<usize>> {
    let kind = update.raw("sessionUpdate")?;
    if kind != r#""agent_message_chunk""# && kind != r#""agent_thought_chunk""# {
        return None;
    }
    let text = update.object("content")?.raw("text")?.strip_prefix('"')?.strip_suffix('"')?;
    Some(json::span(update.text(), text))
}
