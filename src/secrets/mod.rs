//! Keeps secrets out of logs, recordings, status and error text.

mod fields;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Once};

use parking_lot::RwLock;

use self::fields::Found;
pub use self::fields::looks_secret;
use crate::wire::json::{self, Object};
use crate::wire::{Message, Responder, RpcError, scan};

const MASK: &str = "[redacted]";

/// The secret values seen so far. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Known>);

struct Known {
    values: RwLock<BTreeSet<String>>,
    inherited: Once,
}

impl Default for Known {
    fn default() -> Self {
        Self { values: RwLock::default(), inherited: Once::new() }
    }
}

impl Secrets {
    /// Learns the values of a config's `env`. The first call also learns this process's own
    /// variables, as far as they look secret.
    pub fn learn_env<'a>(&self, env: impl Iterator<Item = (&'a str, &'a str)>) {
        self.0.inherited.call_once(|| {
            for (name, value) in std::env::vars_os() {
                if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                    self.learn(Found { name, value, certain: false });
                }
            }
        });
        env.for_each(|(name, value)| self.learn(Found { name, value, certain: true }));
    }

    /// Learns the secrets in the parameters of a request.
    pub fn learn_message(&self, params: &Object) {
        fields::mask(params, &mut |found| self.learn(found));
    }

    /// Learns the secrets on a command line: `--api-key VALUE`, `TOKEN=VALUE`, credentials in URLs.
    pub fn learn_args(&self, args: &[String]) {
        fields::mask_args(args, &mut |found| self.learn(found));
    }

    /// `text` with every known value masked.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let values = self.0.values.read();
        let found = values.iter().filter(|value| value.len() <= text.len()).flat_map(|value| {
            text.match_indices(value.as_str()).map(|(at, value)| at..at + value.len())
        });
        mask_ranges(text, found.collect())
    }

    /// An agent's error, which may quote the key that it was given.
    pub fn redact_error(&self, error: &RpcError) -> RpcError {
        RpcError::from_json(&self.redact(&error.to_json()))
    }

    /// Passes on an agent's response, unchanged unless it is an error that quotes a secret.
    pub fn forward(&self, responder: Responder, reply: &Message) {
        match reply.error().map(|error| self.redact_strings(error)) {
            Some(Cow::Owned(error)) => responder.fail(&RpcError::from_json(&error)),
            _ => responder.forward(reply),
        }
    }

    /// A JSON-RPC message without its secret fields and known values. Valid JSON stays valid.
    pub fn mask_message<'t>(&self, line: &'t str) -> Cow<'t, str> {
        let Some(message) = Object::parse(line) else { return self.redact(line) };
        match fields::mask_message(&message, &mut |found| self.learn(found)) {
            Some(masked) => self.redact_strings(&masked).into_owned().into(),
            None => self.redact_strings(line),
        }
    }

    /// Redacts each string by itself, so that no match can span JSON's own syntax.
    fn redact_strings<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let (mut redacted, mut copied) = (String::new(), 0);
        for span in strings(text) {
            let decoded = json::string(&text[span.clone()]).unwrap_or_default();
            if let Cow::Owned(masked) = self.redact(&decoded) {
                redacted.extend([&text[copied..span.start], &json::encode(&masked)]);
                copied = span.end;
            }
        }
        if copied == 0 { text.into() } else { (redacted + &text[copied..]).into() }
    }

    fn learn(&self, Found { name, value, certain }: Found) {
        for part in fields::url_credentials(value) {
            self.remember(&value[part], 4);
        }
        let named = looks_secret(name);
        if !(named || certain) || is_path(value) {
            return;
        }
        self.remember(value, if named { 4 } else { 8 });
        // Programs print a key line by line, and a token without its `Bearer`.
        value.lines().for_each(|line| self.remember(line, 8));
        if named {
            let parts =
                value.split([' ', ';']).map(|part| part.split_once('=').unwrap_or(("", part)));
            parts.flat_map(|(left, right)| [left, right]).for_each(|part| self.remember(part, 12));
            if let Some((_, token)) = value.split_once(' ') {
                self.remember(token, 6);
            }
        }
    }

    fn remember(&self, value: &str, shortest: usize) {
        const PLAIN: [&str; 10] = [
            "true",
            "false",
            "null",
            "none",
            "auto",
            "default",
            "enabled",
            "disabled",
            "production",
            "development",
        ];
        let value = value.trim();
        let small_number = value.len() < 8 && value.bytes().all(|byte| byte.is_ascii_digit());
        if value.len() < shortest
            || small_number
            || MASK.contains(value)
            || PLAIN.iter().any(|plain| plain.eq_ignore_ascii_case(value))
            || self.0.values.read().contains(value)
        {
            return;
        }
        let quoted = json::encode(value);
        let escaped = &quoted[1..quoted.len() - 1];
        // Python and PHP escape more than JSON asks for.
        let ascii: String = escaped
            .encode_utf16()
            .map(|unit| match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
                _ => format!("\\u{unit:04x}"),
            })
            .collect();
        let forms = [value.to_owned(), escaped.to_owned(), ascii.replace('/', "\\/"), ascii];
        self.0.values.write().extend(forms);
    }
}

/// Whether `value` names a file or folder, or is a list such as `PATH` that does.
fn is_path(value: &str) -> bool {
    std::env::split_paths(value)
        .any(|path| path.is_absolute() && path.parent().is_some() && path.exists())
}

/// Replaces the ranges, which may overlap, with the mask.
fn mask_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut copied) = (String::new(), 0);
    for range in ranges {
        if range.start >= copied {
            masked.extend([&text[copied..range.start], MASK]);
        }
        copied = copied.max(range.end);
    }
    (masked + &text[copied..]).into()
}

/// Where the strings of valid JSON lie, quotes included.
fn strings(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let start = at + memchr::memchr(b'"', &bytes[at..])?;
        at = scan::closing_quote(bytes, start + 1)?;
        Some(start..at)
    })
}
