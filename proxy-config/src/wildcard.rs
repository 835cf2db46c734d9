//! A glob for one folder's name. It matches characters, where `globset` would match bytes.

use glob::Pattern;

const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));
const MAX_ALTERNATIVES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Wildcard(Vec<Pattern>);

impl Wildcard {
    pub fn new(text: &str) -> Result<Self, &'static str> {
        let text = folded(text);
        // A folder may also simply be called `[old] work`.
        let (mut pending, mut patterns) = (vec![text.clone()], vec![Pattern::escape(&text)]);
        while let Some(text) = pending.pop() {
            let close = marks(&text).find(|(_, mark)| *mark == '}');
            match close {
                Some((close, _)) => pending.extend(alternatives(&text, close)?),
                None if marks(&text).any(|(_, mark)| mark == '{') => {
                    return Err("a `{` has no `}`");
                }
                None => patterns.push(text),
            }
            if pending.len() + patterns.len() > MAX_ALTERNATIVES {
                return Err("it has too many alternatives");
            }
        }
        let patterns = patterns.iter().map(|text| Pattern::new(text).map_err(|error| error.msg));
        patterns.collect::<Result<_, _>>().map(Self)
    }

    pub fn fits(&self, name: &str) -> bool {
        let name = folded(name);
        self.0.iter().any(|pattern| pattern.matches(&name))
    }
}

fn folded(text: &str) -> String {
    if IGNORES_CASE { text.to_lowercase() } else { text.to_owned() }
}

/// `text` with each choice in place of the innermost braces, which end at `close`.
fn alternatives(text: &str, close: usize) -> Result<Vec<String>, &'static str> {
    let before: Vec<_> = marks(&text[..close]).collect();
    let open = before.iter().rposition(|(_, mark)| *mark == '{').ok_or("a `}` has no `{`")?;
    let bounds: Vec<_> = before[open..].iter().map(|(at, _)| *at).chain([close]).collect();
    let (head, tail) = (&text[..bounds[0]], &text[close + 1..]);
    Ok(bounds.windows(2).map(|ends| [head, &text[ends[0] + 1..ends[1]], tail].concat()).collect())
}

/// The braces and commas that are not in brackets.
fn marks(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut in_brackets = false;
    text.char_indices().filter(move |&(_, character)| {
        in_brackets = if in_brackets { character != ']' } else { character == '[' };
        !in_brackets && matches!(character, '{' | ',' | '}')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_matched_by_character_and_by_every_alternative() {
        for (glob, fitting, other) in [
            ("acme{,-old}", &["acme", "acme-old"][..], "acme-"),
            ("{a,b{1,2}}-{x,y}", &["a-x", "b2-y"], "b-x"),
            ("caf?", &["cafe", "café"], "caf"),
            ("[Üü]bung", &["Übung", "übung"], "ubung"),
            ("{[,],[{]}*", &[",a", "{"], "a"),
            ("[old] work", &["[old] work", "o work"], "old work"),
        ] {
            let glob = Wildcard::new(glob).unwrap();
            assert!(fitting.iter().all(|name| glob.fits(name)) && !glob.fits(other), "{glob:?}");
        }
    }

    #[test]
    fn a_broken_glob_is_refused() {
        for glob in ["{a", "a}*", "[a", &"{a,b}".repeat(20)] {
            assert!(Wildcard::new(glob).is_err(), "{glob}");
        }
    }
}
