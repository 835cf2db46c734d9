//! JSON objects that are read and edited without decoding their values.
//!
//! A value that nobody touches keeps its bytes: huge integers, lone surrogates and key order
//! included.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize};

use super::scan;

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
        parse_nested(text, &mut object, &mut [])?;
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
    #[inline]
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.members.iter().rev().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// A member's JSON text, unless it is absent or `null`.
    #[inline]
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

    #[inline]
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
    items(json, usize::MAX, |at| scan::value(json.as_bytes(), at).map(|end| (&json[at..end], end)))
}

/// The items of a JSON array, if all of them are objects and they are not too many.
pub fn objects(json: &str) -> Option<Vec<Object<'_>>> {
    items(json, MAX_MEMBERS, |at| {
        let mut object = Object::default();
        read_object(json, at, &mut object, &mut []).map(|end| (object, end))
    })
}

/// `item` reads the item at an offset, and tells where it ends.
fn items<T>(json: &str, most: usize, item: impl Fn(usize) -> Option<(T, usize)>) -> Option<Vec<T>> {
    let mut items = Vec::new();
    let keep = |at| {
        let (item, end) = item(at)?;
        items.push(item);
        (items.len() <= most).then_some(end)
    };
    whole(json, |at| scan::entries(json.as_bytes(), at, *b"[]", keep))?;
    Some(items)
}

/// The JSON value that `text` starts with.
pub fn first_value(text: &str) -> Option<&str> {
    Some(&text[..scan::value(text.as_bytes(), 0)?])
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
/// Fails if one of the chain is present and is not an object. What came before a fault is kept.
pub fn parse_nested<'a>(
    text: &'a str,
    root: &mut Object<'a>,
    chain: &mut [Child<'_, 'a>],
) -> Option<()> {
    whole(text, |at| read_object(text, at, root, chain))
}

/// Succeeds if `read` passes all of `text` but the white space around it.
fn whole(text: &str, read: impl FnOnce(usize) -> Option<usize>) -> Option<()> {
    let json = text.as_bytes();
    (scan::space(json, read(scan::space(json, 0))?) == json.len()).then_some(())
}

fn read_object<'a>(
    text: &'a str,
    start: usize,
    into: &mut Object<'a>,
    chain: &mut [Child<'_, 'a>],
) -> Option<usize> {
    let json = text.as_bytes();
    into.members = Vec::with_capacity(USUAL_MEMBERS);
    // Of a repeated key the last wins, also for what is nested in it.
    chain.iter_mut().for_each(|(_, nested)| **nested = Object::default());
    let end = scan::entries(json, start, *b"{}", |at| {
        let key = scan::key(json, at)?;
        let name = match key.has_escapes {
            true => string(&text[at..key.end])?,
            false => Cow::Borrowed(&text[at + 1..key.end - 1]),
        };
        let end = match chain.split_first_mut() {
            Some(((wanted, into), chain)) if *wanted == name => {
                read_object(text, key.value, into, chain)?
            }
            _ => scan::value(json, key.value)?,
        };
        into.members.push((name, &text[key.value..end]));
        (into.members.len() <= MAX_MEMBERS).then_some(end)
    })?;
    into.text = &text[start..end];
    Some(end)
}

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
    fn a_lone_surrogate_in_a_key_does_not_cost_the_object() {
        assert_eq!(Object::parse(r#"{"\ud83d":1,"a":2}"#).unwrap().raw("a"), Some("2"));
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
        assert!(objects(&join(["{}"].repeat(MAX_MEMBERS))).is_some());
        assert!(objects(&join(["{}"].repeat(MAX_MEMBERS + 1))).is_none());
    }

    #[test]
    fn only_whole_objects_parse() {
        for text in ["", "[]", "{", r#"{"a":1}x"#, r#"{"a":}"#, "null"] {
            assert!(Object::parse(text).is_none(), "{text}");
        }
    }
}
