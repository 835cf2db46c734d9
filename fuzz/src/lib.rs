//! What the targets share.

use serde_json::Value;
use serde_json::value::RawValue;

/// Asserts that `text` is a JSON object on one line.
///
/// `None` if a `Value` cannot hold it: half a surrogate pair, a huge exponent or deep nesting.
#[track_caller]
pub fn object_on_one_line(text: &str) -> Option<Value> {
    let is_json = serde_json::from_str::<&RawValue>(text).is_ok();
    assert!(is_json && text.starts_with('{'), "not a JSON object: {text}");
    assert!(!text.contains('\n'), "not one line: {text}");
    serde_json::from_str(text).ok()
}
