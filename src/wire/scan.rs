//! Finds where JSON values end, and checks them on the way. Nothing is decoded.
//!
//! It accepts what `serde_json` can skip, to which the tests and the fuzzer hold it. The faster
//! crates refuse lone surrogates or deep nesting, and a relay must pass both on.
//!
//! Each function takes the offset at which something starts, and gives the offset after it.

use wide::u8x16;

const BLOCK: usize = 16;

/// Where the value at `at` ends. It nests without recursion.
#[inline(always)]
pub fn value(json: &[u8], at: usize) -> Option<usize> {
    pass::<true>(json, at)
}

/// Like [`value`], in text that has been checked already.
#[inline(always)]
pub fn known_value(json: &[u8], at: usize) -> Option<usize> {
    pass::<false>(json, at)
}

#[inline(always)]
fn pass<const CHECKS_ESCAPES: bool>(json: &[u8], at: usize) -> Option<usize> {
    match *json.get(at)? {
        b'"' => match plain_text(json, at + 1) {
            stop if json.get(stop) == Some(&b'"') => Some(stop + 1),
            stop if CHECKS_ESCAPES => escaped_text(json, stop),
            stop => closing_quote(json, stop),
        },
        b'{' | b'[' => nested::<CHECKS_ESCAPES>(json, at),
        b't' => json[at..].starts_with(b"true").then_some(at + 4),
        b'f' => json[at..].starts_with(b"false").then_some(at + 5),
        b'n' => json[at..].starts_with(b"null").then_some(at + 4),
        _ => number(json, at),
    }
}

/// Passes an object or array that opens with `open`, in which `entry` passes each member or item.
#[inline]
pub fn entries(
    json: &[u8],
    at: usize,
    [open, close]: [u8; 2],
    mut entry: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    let mut at = mark(json, at, open)?;
    if json.get(at) != Some(&close) {
        at = space(json, entry(at)?);
        while json.get(at) != Some(&close) {
            at = space(json, entry(mark(json, at, b',')?)?);
        }
    }
    Some(at + 1)
}

pub struct Key {
    pub end: usize,
    pub has_escapes: bool,
    /// Where its value starts.
    pub value: usize,
}

#[inline(always)]
pub fn key(json: &[u8], at: usize) -> Option<Key> {
    let plain = (json.get(at) == Some(&b'"')).then(|| plain_text(json, at + 1))?;
    let has_escapes = json.get(plain) != Some(&b'"');
    let end = if has_escapes { escaped_text(json, plain)? } else { plain + 1 };
    Some(Key { end, has_escapes, value: mark(json, space(json, end), b':')? })
}

#[inline]
pub fn space(json: &[u8], mut at: usize) -> usize {
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = json.get(at) {
        at += 1;
    }
    at
}

/// Passes `wanted` and the white space after it.
#[inline]
fn mark(json: &[u8], at: usize, wanted: u8) -> Option<usize> {
    (json.get(at) == Some(&wanted)).then(|| space(json, at + 1))
}

fn nested<const CHECKS_ESCAPES: bool>(json: &[u8], mut at: usize) -> Option<usize> {
    let mut closers = smallvec::SmallVec::<[u8; 16]>::new();
    loop {
        let mut is_first = false;
        match *json.get(at)? {
            open @ (b'{' | b'[') => {
                closers.push(if open == b'{' { b'}' } else { b']' });
                (at, is_first) = (at + 1, true);
            }
            _ => at = pass::<CHECKS_ESCAPES>(json, at)?,
        }
        let closer = loop {
            let Some(&closer) = closers.last() else { return Some(at) };
            at = space(json, at);
            if json.get(at) != Some(&closer) {
                break closer;
            }
            closers.pop();
            (at, is_first) = (at + 1, false);
        };
        if !is_first {
            at = mark(json, at, b',')?;
        }
        if closer == b'}' {
            at = key(json, at)?.value;
        }
    }
}

/// Passes the next quote that is not escaped. A file's line breaks cost nothing.
#[inline]
pub fn closing_quote(json: &[u8], from: usize) -> Option<usize> {
    let is_escaped =
        |at: &usize| json[..*at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let mut quotes = memchr::memchr_iter(b'"', &json[from..]).map(|at| from + at);
    quotes.find(|at| !is_escaped(at)).map(|at| at + 1)
}

/// Goes on from where a string's plain text stopped.
fn escaped_text(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let escape = match json[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
        at = plain_text(json, at + escape);
    }
}

/// Passes what a string holds as it is: all but quotes, backslashes and control characters.
#[inline(always)]
fn plain_text(json: &[u8], mut at: usize) -> usize {
    for block in json[at..].as_chunks().0 {
        match stops(block) {
            0 => at += BLOCK,
            stops => return at + stops.trailing_zeros() as usize,
        }
    }
    // What is left is the end of the last block, of which the start has been passed.
    let left = json.len() - at;
    let last = json.last_chunk().copied().unwrap_or_else(|| padded(json));
    at + ((stops(&last) | 1 << BLOCK) >> (BLOCK - left)).trailing_zeros() as usize
}

/// A bit for each byte that is not plain text.
#[inline(always)]
fn stops(block: &[u8; BLOCK]) -> u32 {
    let block = u8x16::from_array(*block);
    let is = |byte| block.simd_eq(u8x16::splat(byte));
    let is_control = block.min(u8x16::splat(b' ' - 1)).simd_eq(block);
    (is(b'"') | is(b'\\') | is_control).to_bitmask()
}

#[cold]
fn padded(short: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[BLOCK - short.len()..].copy_from_slice(short);
    block
}

fn number(json: &[u8], mut at: usize) -> Option<usize> {
    let digits = |at: usize| {
        let count = json.get(at..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    at += usize::from(json[at] == b'-');
    at = digits(at).filter(|end| json[at] != b'0' || *end == at + 1)?;
    if json.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = json.get(at) {
        at = digits(at + 1 + usize::from(matches!(json.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::*;

    const SEED: &str = r#"{"a" : [1, -0.5e+3, true, null, {}, [ ], {"":false}],
        "long text, so that it spans blocks": "é\n\"\\ \ud83d \u00e9 and some more words", "z":0}"#;

    #[test]
    fn it_accepts_just_what_serde_json_does() {
        const BYTES: &[u8] = b"{}[]\",:\\u0019.-+eEtn \t\x1f\x7f";
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..50_000 {
            let mut json =
                [SEED, r#"["a\n",1]"#][usize::from(random.u8(..8) == 0)].as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let (at, byte) = (random.usize(..json.len()), BYTES[random.usize(..BYTES.len())]);
                match random.u8(..16) {
                    0 => json.truncate(at + 4),
                    1..6 => json.insert(at, byte),
                    6..11 => json[at] = byte,
                    _ => drop(json.remove(at)),
                }
            }
            let end = value(&json, space(&json, 0)).map(|end| space(&json, end));
            let is_valid = serde_json::from_slice::<IgnoredAny>(&json).is_ok();
            assert_eq!(end == Some(json.len()), is_valid, "{}", json.escape_ascii());
            assert!(
                !is_valid || known_value(&json, space(&json, 0)) == value(&json, space(&json, 0))
            );
            accepted += usize::from(is_valid);
        }
        assert!((5000..45_000).contains(&accepted), "{accepted}");
    }
}
