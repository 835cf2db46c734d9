//! A response that is kept for the task that waits for it.

use std::ops::Range;

use super::{Message, RpcError, json};

pub struct Reply {
    pub(super) line: String,
    /// Where the id is.
    pub(super) id: Range<usize>,
    outcome: Result<Range<usize>, RpcError>,
}

impl Reply {
    pub fn new(response: &Message) -> Self {
        let line = response.text();
        let place = |part: Option<&str>| part.map_or(0..0, |part| json::span(line, part));
        let outcome = response.outcome().map(|_| place(response.envelope.result));
        Self { line: line.to_owned(), id: place(response.envelope.id), outcome }
    }

    /// The result as JSON text, or the error.
    pub fn outcome(&self) -> Result<&str, RpcError> {
        self.outcome.clone().map(|result| &self.line[result])
    }
}
