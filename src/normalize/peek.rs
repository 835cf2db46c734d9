//! Looks into JSON text that has already been validated.
//!
//! It stops at what it was asked for, and allocates nothing.

use std::borrow::Cow;

use crate::wire::{json, scan};

/// One JSON value, as text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Json<'a>(pub &'a str);

impl<'a> Json<'a> {
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// An array's items; nothing for any other value.
    pub fn items(self) -> impl Iterator<Item = Self> {
        Values(self.0.strip_prefix('[').unwrap_or(""))
    }

    /// An object's members that are not `null`; nothing for any other value.
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut values = Values(self.0.strip_prefix('{').unwrap_or(""));
        std::iter::from_fn(move || Some((values.next()?.escaped()?, values.next()?)))
            .filter(|(_, value)| value.0 != "null")
    }

    /// The first member of this name, so that what follows it is never scanned.
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Several members in one pass.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Option<Self>; N] {
        let mut picked = [None; N];
        for (name, value) in self.members() {
            if let Some(index) = keys.iter().position(|key| *key == name) {
                picked[index] = Some(value);
            }
        }
        picked
    }

    /// A string as it stands between its quotes.
    pub fn escaped(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        json::string(self.0)
    }
}

/// The keys and values that follow an opening bracket.
struct Values<'a>(&'a str);

impl<'a> Iterator for Values<'a> {
    type Item = Json<'a>;

    fn next(&mut self) -> Option<Json<'a>> {
        let bytes = self.0.as_bytes();
        let start = bytes.iter().position(|b| !matches!(b, b',' | b':' | ..=b' '))?;
        let end = scan::known_value(bytes, start)?;
        let value = &self.0[start..end];
        self.0 = &self.0[end..];
        Some(Json(value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_brackets_and_spaces_inside_values_do_not_mislead() {
        let text = r#"{ "a" : "}\"\\" , "n":null, "b":[ 1 , {"c":"]é"} ,true] , "d" : -1e3 }"#;
        let members: Vec<_> = Json(text).members().map(|(key, value)| (key, value.0)).collect();
        assert_eq!(
            members,
            [("a", r#""}\"\\""#), ("b", r#"[ 1 , {"c":"]é"} ,true]"#), ("d", "-1e3")]
        );
        let items: Vec<_> = Json(members[1].1).items().map(|item| item.0).collect();
        assert_eq!(items, ["1", r#"{"c":"]é"}"#, "true"]);
    }
}
