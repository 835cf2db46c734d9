//! One JSON-RPC message, borrowed from its line.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::json::{self, Object};
use super::{Buffer, Kept, RpcError};

#[derive(Debug, Default)]
pub struct Message<'a> {
    pub root: Object<'a>,
    /// Empty unless `params` is an object.
    pub params: Object<'a>,
    /// `params.update`, opened in the same pass because nearly all traffic is in it.
    pub update: Object<'a>,
    pub buffer: Buffer<'a>,
    pub(super) envelope: Envelope<'a>,
}

/// The members that every message is asked for, as JSON text.
#[derive(Debug, Default)]
pub(super) struct Envelope<'a> {
    pub version: Option<&'a str>,
    pub id: Option<&'a str>,
    pub method: Option<&'a str>,
    pub result: Option<&'a str>,
    pub error: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    fn of(root: &Object<'a>) -> Self {
        let mut envelope = Self::default();
        for (key, value) in root.members() {
            match key {
                "jsonrpc" => envelope.version = Some(value),
                "id" => envelope.id = Some(value),
                "method" => envelope.method = Some(value),
                "result" => envelope.result = Some(value),
                "error" => envelope.error = Some(value),
                _ => {}
            }
        }
        envelope
    }
}

impl<'a> Message<'a> {
    /// `None` unless `line` is a JSON object.
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut message = Self::default();
        if message.read(line) {
            return Some(message);
        }
        Self::parse_any_shape(line)
    }

    #[cold]
    fn parse_any_shape(line: &'a str) -> Option<Self> {
        let root = Object::parse(line)?;
        let params = root.object("params").unwrap_or_default();
        Some(Self {
            update: params.object("update").unwrap_or_default(),
            envelope: Envelope::of(&root),
            root,
            params,
            buffer: Buffer::default(),
        })
    }

    /// The members that come before the point where `line` is cut or broken.
    pub(super) fn parse_head(line: &'a str) -> Self {
        let mut message = Self::default();
        message.read(line);
        message
    }

    fn read(&mut self, line: &'a str) -> bool {
        let chain = &mut [("params", &mut self.params), ("update", &mut self.update)];
        let is_whole = json::parse_nested(line, &mut self.root, chain).is_some();
        self.envelope = Envelope::of(&self.root);
        is_whole
    }

    pub fn text(&self) -> &'a str {
        self.root.text()
    }

    pub fn keep(&self) -> Kept {
        Kept::new(self.text(), self.buffer)
    }

    /// The id as JSON text, so that a string stays a string.
    pub fn id(&self) -> Option<&'a str> {
        self.envelope.id.filter(|id| *id != "null")
    }

    pub fn method(&self) -> Option<Cow<'a, str>> {
        json::string(self.envelope.method?)
    }

    /// A response's error as JSON text.
    pub fn error(&self) -> Option<&'a str> {
        self.envelope.error.filter(|error| *error != "null")
    }

    /// A response's result as JSON text, or its error.
    pub fn outcome(&self) -> Result<&'a str, RpcError> {
        match self.error() {
            Some(error) => Err(RpcError::from_json(error)),
            None => Ok(self.envelope.result.unwrap_or("null")),
        }
    }

    /// This message with the given members of `params` changed.
    pub fn with_params(&self, changes: &[(&str, Option<&str>)]) -> String {
        if changes.is_empty() {
            return self.text().to_owned();
        }
        self.root.with(&[("params", Some(&self.params.with(changes)))])
    }
}

/// The pieces of `text` with some of its own slices, which do not overlap, replaced.
pub fn splice<'t>(
    text: &'t str,
    mut replacements: impl AsMut<[(&'t str, &'t str)]>,
) -> SmallVec<[&'t str; 8]> {
    let replacements = replacements.as_mut();
    replacements.sort_unstable_by_key(|(old, _)| old.as_ptr());
    let mut pieces = SmallVec::new();
    let mut done = 0;
    for &mut (old, new) in replacements {
        let span = json::span(text, old);
        pieces.push(&text[done..span.start]);
        pieces.push(new);
        done = span.end;
    }
    pieces.push(&text[done..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splicing_changes_only_the_given_slices() {
        let line = r#"{"params":{"sessionId":"a", "n":1e999},"id":7,"method":"m"}"#;
        let message = Message::parse(line).unwrap();
        let session = message.params.raw("sessionId").unwrap();
        let spliced = splice(line, [(message.id().unwrap(), "\"x\""), (session, "\"b\"")]).concat();
        assert_eq!(spliced, r#"{"params":{"sessionId":"b", "n":1e999},"id":"x","method":"m"}"#);
    }

    #[test]
    fn params_of_any_shape_parse() {
        for params in ["[1]", "null", r#"{"update":3}"#] {
            let line = format!(r#"{{"method":"m","params":{params}}}"#);
            assert_eq!(Message::parse(&line).unwrap().root.raw("params"), Some(params));
        }
    }
}
