//! JSON objects that are read and edited without decoding their values.
//!
//! A value that nobody touches keeps its bytes: huge integers, lone surrogates and key order
//! included.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

const USUAL_MEMBERS: usize = 8;
/// A member costs several times its text in memory.
const MAX_MEMBERS: usize = 100_000;

/// The members of a JSON object, each borrowed as JSON text.
#[derive(Clone, Debug)]
pub struct Object<'a> {
    text: &'a str,
    members: Vec<(Cow<'a, str>, &'a str)>,
}

impl Default for Object<'_> {
    fn default() -> Self {
        Self { text: "{}", members: Vec::new() }
    }
}

impl<'a> Object<'a> {
    /// `None` unless `text` is a valid JSON object.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut object = Self::default();
        parse_nested(text, &mut object, &mut []).ok()?;
        Some(object)
    }

    /// The whole object as JSON text.
    pub fn text(&self) -> &'a str {
        self.text
    }

    /// Every member as key and JSON text, in the order written.
    pub fn members(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.members.iter().map(|(key, value)| (key.as_ref(), *value))
    }

    /// A member's JSON text, `null` included. Of repeated keys the last wins, as in JavaScript.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.members.iter().rev().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// A member's JSON text, unless it is absent or `null`.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.raw(key).filter(|value| *value != "null")
    }

    /// The JSON text at a dotted path, unless it is absent or `null`.
    pub fn at(&self, path: &str) -> Option<&'a str> {
        match path.split_once('.') {
            Some((key, rest)) => self.object(key)?.at(rest),
            None => self.get(path),
        }
    }

    pub fn str(&self, key: &str) -> Option<Cow<'a, str>> {
        string(self.raw(key)?)
    }

    pub fn object(&self, key: &str) -> Option<Object<'a>> {
        Object::parse(self.get(key)?)
    }

    pub fn array(&self, key: &str) -> Option<Vec<&'a str>> {
        array(self.get(key)?)
    }

    pub fn decode<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.get(key)?).ok()
    }

    /// This object with members set to the given JSON text, or removed where that is `None`.
    pub fn with(&self, changes: &[(&str, Option<&str>)]) -> String {
        let added: usize = changes.iter().map(|(k, v)| k.len() + v.map_or(0, str::len) + 4).sum();
        let mut edited = String::with_capacity(self.text.len() + added);
        let kept = self.members().filter_map(|(key, value)| {
            match changes.iter().find(|(changed, _)| *changed == key) {
                Some((_, new)) => Some((key, (*new)?)),
                None => Some((key, value)),
            }
        });
        let new = changes.iter().filter(|(key, _)| self.raw(key).is_none());
        write_object(
            &mut edited,
            kept.chain(new.filter_map(|(key, value)| Some((*key, (*value)?)))),
        );
        edited
    }
}

/// Decodes a JSON string. Half a surrogate pair, which JavaScript agents do send, becomes U+FFFD.
pub fn string(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    serde_json::from_str::<Text>(json).ok().map(|text| text.0)
}

/// The items of a JSON array, each as JSON text.
pub fn array(json: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// The JSON text at a dotted path in an object, unless it is absent, `null` or `false`.
pub fn flag<'a>(object: &'a str, path: &str) -> Option<&'a str> {
    Object::parse(object)?.at(path).filter(|value| *value != "false")
}

/// `value` as JSON text.
pub fn encode(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).expect("our types have only string keys")
}

/// An array of the given JSON texts.
pub fn join(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut joined = String::from("[");
    for item in items {
        if joined.len() > 1 {
            joined.push(',');
        }
        joined.push_str(item.as_ref());
    }
    joined.push(']');
    joined
}

/// An object of the given keys and JSON texts.
pub fn object<'k, 'v>(members: impl IntoIterator<Item = (&'k str, &'v str)>) -> String {
    let mut text = String::new();
    write_object(&mut text, members);
    text
}

fn write_object<'k, 'v>(out: &mut String, members: impl IntoIterator<Item = (&'k str, &'v str)>) {
    out.push('{');
    for (index, (key, value)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        if key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            out.extend(["\"", key, "\""]);
        } else {
            out.push_str(&encode(key));
        }
        out.extend([":", value]);
    }
    out.push('}');
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// A member to open in the same pass as its parent, and where to put it.
pub type Child<'c, 'a> = (&'static str, &'c mut Object<'a>);

/// Parses an object and a chain of objects nested in it, reading each byte once.
///
/// Fails if one of the chain is present and is not an object.
pub fn parse_nested<'a>(
    text: &'a str,
    root: &mut Object<'a>,
    chain: &mut [Child<'_, 'a>],
) -> serde_json::Result<()> {
    let mut parser = serde_json::Deserializer::from_str(text);
    Members { source: text, start: 0, into: root, chain }.deserialize(&mut parser)?;
    parser.end()
}

struct Members<'s, 'c, 'a> {
    source: &'a str,
    /// An offset with no brace between it and the object's own.
    start: usize,
    into: &'s mut Object<'a>,
    chain: &'s mut [Child<'c, 'a>],
}

impl<'a> DeserializeSeed<'a> for Members<'_, '_, 'a> {
    type Value = &'a str;

    fn deserialize<D: Deserializer<'a>>(self, parser: D) -> Result<&'a str, D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Members<'_, '_, 'a> {
    type Value = &'a str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<&'a str, M::Error> {
        let Self { source, start, into, chain } = self;
        // serde reports no offsets, so the braces are found from the slices that it lends.
        let next = |byte, from: usize| {
            from + source.as_bytes()[from..].iter().position(|b| *b == byte).unwrap_or(0)
        };
        let open = next(b'{', start);
        let mut read = open;
        into.members = Vec::with_capacity(USUAL_MEMBERS);
        // Of a repeated key the last wins, also for what is nested in it.
        chain.iter_mut().for_each(|(_, nested)| **nested = Object::default());
        while let Some(Key(name)) = map.next_key()? {
            let value = match chain.split_first_mut() {
                Some(((wanted, into), chain)) if *wanted == name => {
                    map.next_value_seed(Members { source, start: read + 1, into, chain })?
                }
                _ => map.next_value::<&RawValue>()?.get(),
            };
            if into.members.len() == MAX_MEMBERS {
                return Err(serde::de::Error::custom("too many members"));
            }
            read = span(source, value).end;
            into.members.push((name, value));
        }
        into.text = &source[open..=next(b'}', read)];
        Ok(into.text)
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// A string read as bytes, which is how serde_json lets a lone surrogate through.
struct Text(Cow<'static, str>);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                let text = String::from_utf8(bytes.to_vec())
                    .unwrap_or_else(|_| String::from_utf8_lossy(bytes).into_owned());
                Ok(Text(text.into()))
            }
        }
        parser.deserialize_bytes(Lossy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untouched_values_keep_their_bytes() {
        let text = r#"{"big":123456789012345678901234567890,"half":"\ud83d","a":1,"b":2}"#;
        let edited = Object::parse(text).unwrap().with(&[
            ("a", Some("[]")),
            ("b", None),
            ("c\"", Some("3")),
        ]);
        assert_eq!(
            edited,
            r#"{"big":123456789012345678901234567890,"half":"\ud83d","a":[],"c\"":3}"#
        );
    }

    #[test]
    fn nested_objects_get_their_exact_text() {
        let text = r#" { "x" : "{" , "p\u0061" : { "u" : { } , "s" : "}" } } "#;
        let (mut root, mut pa, mut u) = Default::default();
        parse_nested(text, &mut root, &mut [("pa", &mut pa), ("u", &mut u)]).unwrap();
        assert_eq!(root.text(), text.trim());
        assert_eq!(pa.text(), r#"{ "u" : { } , "s" : "}" }"#);
        assert_eq!(u.text(), "{ }");
        assert_eq!(root.raw("pa"), Some(pa.text()));
    }

    #[test]
    fn a_lone_surrogate_costs_only_itself() {
        let text = string(r#""a\ud83db\n""#).unwrap();
        assert!(text.starts_with("a\u{fffd}") && text.ends_with("b\n"), "{text:?}");
    }

    #[test]
    fn a_repeated_key_leaves_nothing_of_the_first() {
        let (mut root, mut p, mut u) = Default::default();
        parse_nested(
            r#"{"p":{"u":{"a":1}},"p":{}}"#,
            &mut root,
            &mut [("p", &mut p), ("u", &mut u)],
        )
        .unwrap();
        assert_eq!(u.text(), "{}");
    }

    #[test]
    fn an_object_may_not_be_endlessly_wide() {
        let object = |members: usize| format!("{{{}\"b\":0}}", "\"a\":0,".repeat(members - 1));
        assert!(Object::parse(&object(MAX_MEMBERS)).is_some());
        assert!(Object::parse(&object(MAX_MEMBERS + 1)).is_none());
    }

    #[test]
    fn only_whole_objects_parse() {
        for text in ["", "[]", "{", r#"{"a":1}x"#, r#"{"a":}"#, "null"] {
            assert!(Object::parse(text).is_none(), "{text}");
        }
    }
}
