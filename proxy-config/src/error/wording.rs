//! The parser's messages in a user's words, and guesses at what was meant.

/// The cause and the likely fix. The cause never repeats a value, which may be a secret.
pub(super) fn explain(message: &str, line: &str) -> (String, String) {
    for (start, kind) in [("unknown field `", "key"), ("unknown variant `", "value")] {
        if let Some((name, rest)) = message.strip_prefix(start).and_then(|m| m.split_once('`')) {
            let expected = rest.split('`').skip(1).step_by(2);
            let name = name.split('=').next().unwrap_or_default();
            let help = match name {
                "default_mode" => "move it above the first `[table]`".to_owned(),
                _ => suggest(name, expected),
            };
            return (format!("unknown {kind} `{name}`"), help);
        }
    }
    if let Some(key) = message.strip_prefix("missing field ") {
        return (format!("{key} is missing"), "add it to this table".to_owned());
    }
    if ["invalid type", "invalid value", "invalid length"].iter().any(|s| message.starts_with(s)) {
        let expected = message.rsplit(", expected ").next().filter(|end| *end != message);
        let (expected, help) = match expected.unwrap_or("another value") {
            "a sequence" if line.trim_start().starts_with('[') => {
                ("a list of tables", "use double brackets, as in `[[projects]]`")
            }
            "a sequence" => ("a list", "write `[\"one\", \"two\"]`"),
            "a map" | "a table" => {
                ("a table", "write `{ key = \"value\" }`, or a `[table.NAME]` header")
            }
            "a string" => ("a string", "put one value in quotes"),
            "a boolean" => ("true or false", "write it without quotes"),
            other => (other, ""),
        };
        return (format!("expected {expected} here"), help.to_owned());
    }
    let help = if line.contains(['“', '”', '‘', '’']) {
        "use straight quotes: \""
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}', '\u{3000}']) {
        "the line holds an invisible character or an unusual space; type it again"
    } else if line.contains('\\') && (message.contains("escape") || message.contains("unicode")) {
        r"put a Windows path in single quotes: 'C:\tools\agent.exe'"
    } else if line.contains('\0') {
        "save the file as UTF-8"
    } else if line.starts_with("```") {
        "remove this Markdown fence"
    } else if message.contains("must be quoted") {
        "put the value in quotes"
    } else if message.contains("duplicate") {
        "remove one of the two"
    } else if message.contains("carriage return") {
        "save the file with LF or CRLF line endings"
    } else {
        "the file is TOML: `key = \"text\"` lines under `[table]` headers, `#` for comments"
    };
    (message.to_owned(), help.to_owned())
}

pub(crate) fn suggest(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match closest(name, known.iter().map(AsRef::as_ref)) {
        Some(close) => format!("did you mean `{close}`?"),
        None if known.is_empty() => "remove it".to_owned(),
        None => format!("use one of {}", list(&known)),
    }
}

pub(crate) fn closest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = Some(name.to_lowercase()).filter(|name| !name.is_empty())?;
    known
        .map(|known| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), known))
        .filter(|(distance, known)| {
            *distance <= (known.len() / 3).max(1)
                || known.starts_with(&name)
                || name.starts_with(known)
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, known)| known)
}

pub(crate) fn list(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
