//! Times, sizes and counts as people write them.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, Visitor};

/// A string, or a number or boolean that stands for its text.
#[derive(Clone, PartialEq)]
pub(crate) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Scalar;
        impl Visitor<'_> for Scalar {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Text, E> {
                Ok(Text(text.to_owned()))
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Text, E> {
                Ok(Text(number.to_string()))
            }

            fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Text, E> {
                Ok(Text(flag.to_string()))
            }
        }
        deserializer.deserialize_any(Scalar)
    }
}

impl JsonSchema for Text {
    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "integer", "boolean"] })
    }
}

pub(crate) struct Unit<T> {
    parse: fn(&str) -> Option<T>,
    expected: &'static str,
}

pub(crate) const TIME: Unit<Duration> = Unit {
    // A bare number could be seconds or milliseconds.
    parse: |text| humantime::parse_duration(text).ok(),
    expected: r#"a time with its unit, such as "200ms", "30s" or "1h 30m""#,
};

pub(crate) const SIZE: Unit<usize> = Unit {
    parse: |text| text.parse::<ByteSize>().ok()?.as_u64().try_into().ok(),
    expected: r#"a size, such as "64KiB" or "128MiB""#,
};

pub(crate) const COUNT: Unit<usize> =
    Unit { parse: |text| text.parse().ok(), expected: "a whole number" };

impl<T: PartialOrd> Unit<T> {
    pub(crate) fn constant(&self, text: &str) -> T {
        (self.parse)(text).expect("our own quantities are valid")
    }

    /// The error says what the value must be.
    pub(crate) fn read(&self, text: &Text, least: &str, most: &str) -> Result<T, String> {
        let value = (self.parse)(text.0.trim()).ok_or(self.expected)?;
        if value < self.constant(least) || value > self.constant(most) {
            return Err(format!("between {least} and {most}"));
        }
        Ok(value)
    }
}
