//! A mistake in the config, with its place and the likely fix.

mod excerpt;
mod wording;

use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use toml::de::{DeTable, DeValue};

use excerpt::Excerpt;
pub(crate) use wording::{closest, list, suggest};

/// Displays as an annotated excerpt of the file. It never holds the value of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    summary: String,
    report: String,
}

impl ConfigError {
    /// One line: the file and line, the cause and the fix.
    pub fn summary(&self) -> String {
        self.summary.clone()
    }

    pub(crate) fn new(message: &str, help: &str) -> Self {
        Self::render(message, help, None, None)
    }

    pub(crate) fn in_file(path: &Path, message: &str, help: &str) -> Self {
        Self::render(message, help, Some(path), None)
    }

    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        let help = match error.kind() {
            io::ErrorKind::NotFound => "create it, or correct the path",
            io::ErrorKind::InvalidData => "save it as UTF-8",
            _ => "check the path and its permissions",
        };
        Self::in_file(path, &format!("cannot read the config: {error}"), help)
    }

    pub(crate) fn from_toml(error: &toml::de::Error, text: &str, path: &Path) -> Self {
        let excerpt = error.span().map(|span| Excerpt::new(text, span));
        let line = excerpt.as_ref().map_or("", |excerpt| &text[excerpt.line.clone()]);
        let (message, help) = wording::explain(error.message(), line);
        Self::render(&message, &help, Some(path), excerpt)
    }

    fn render(message: &str, help: &str, path: Option<&Path>, excerpt: Option<Excerpt>) -> Self {
        let (message, help) = (printable(message), printable(help));
        let path = path.map(|path| printable(&path.to_string_lossy()));
        let place = match (&path, &excerpt) {
            (Some(path), Some(excerpt)) => format!("{path}:{}: ", excerpt.number),
            (Some(path), None) => format!("{path}: "),
            (None, _) => String::new(),
        };
        let mut summary = format!("{place}{message}");
        let title = if excerpt.is_some() { message } else { summary.clone() };
        let mut group = Group::with_title(Level::ERROR.no_name().primary_title(title));
        if let Some(excerpt) = &excerpt {
            let snippet = Snippet::source(&excerpt.shown).line_start(excerpt.number).path(path);
            group = group
                .element(snippet.annotation(AnnotationKind::Primary.span(excerpt.mark.clone())));
            if excerpt.masked {
                group = group.element(Level::NOTE.message("what may be a secret is shown as *"));
            }
        }
        if !help.is_empty() {
            summary = format!("{summary}; {help}");
            group = group.element(Level::HELP.message(&help));
        }
        Self { summary, report: Renderer::plain().render(&[group]) }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.report)
    }
}

impl std::error::Error for ConfigError {}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A mistake that knows its keys, but not yet its line.
pub(crate) struct Mistake {
    /// Table keys and array indexes, from the root.
    keys: Vec<String>,
    in_key: bool,
    message: String,
    help: String,
}

impl Mistake {
    pub(crate) fn at(keys: &[&str], message: impl Into<String>) -> Self {
        let keys = keys.iter().map(|key| (*key).to_owned()).collect();
        Self { keys, in_key: false, message: message.into(), help: String::new() }
    }

    pub(crate) fn at_key(keys: &[&str], message: String) -> Self {
        Self { in_key: true, ..Self::at(keys, message) }
    }

    pub(crate) fn unknown(
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
        keys: &[&str],
    ) -> Self {
        Self::at(keys, format!("there is no {kind} `{name}`")).help(suggest(name, known))
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    pub(crate) fn without_file(self) -> ConfigError {
        ConfigError::new(&self.message, &self.help)
    }

    pub(crate) fn locate(self, text: &str, path: &Path) -> ConfigError {
        let excerpt = self.span(text).map(|span| Excerpt::new(text, span));
        ConfigError::render(&self.message, &self.help, Some(path), excerpt)
    }

    fn span(&self, text: &str) -> Option<Range<usize>> {
        let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let (mut value, mut span) = (&root, None);
        for key in &self.keys {
            let (key_span, child) = match value {
                DeValue::Table(table) => {
                    let (key, child) = table.get_key_value(key.as_str())?;
                    (Some(key.span()), child)
                }
                array => (None, array.get(key.parse::<usize>().ok()?)?),
            };
            span = key_span.filter(|_| self.in_key).or(Some(child.span()));
            value = child.get_ref();
        }
        span
    }
}
