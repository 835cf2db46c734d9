//! Tells why a turn failed, by the rules in the agent's profile.

mod reset;
mod signs;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
pub use proxy_config::FailureClass as Class;
use proxy_config::{ErrorRule, Profile};
pub use signs::Signs;

use crate::wire::json::{self, Object};

/// Bytes read of any one text. A cause comes first; a stack trace or an echoed prompt follows.
const TEXT_LIMIT: usize = 2048;
const REASON_LIMIT: usize = 300;
const WRAPPER: &str = "Internal error";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub class: Class,
    /// The agent's own cause, as one line for the user.
    pub reason: String,
    /// When a spent quota comes back, if the agent says.
    pub resets_at: Option<Timestamp>,
}

impl Failure {
    /// Whether later turns would meet the same limit.
    pub fn is_lasting_limit(&self, profile: &Profile) -> bool {
        let said = words(&self.reason);
        let is_brief = profile.brief_limits.iter().any(|phrase| said.contains(&words(phrase)));
        self.class == Class::Quota && (self.resets_at.is_some() || !is_brief)
    }
}

/// Classifies a JSON-RPC error object.
pub fn classify(profile: &Profile, error: &Object<'_>, now: Timestamp) -> Failure {
    let code = error.decode("code");
    let data = error.object("data").unwrap_or_default();
    let message = error.str("message").unwrap_or_default();
    let details = ["message", "details", "error"].iter().find_map(|key| data.get(key));
    let reason = match (cause(&message), details.or(error.get("data")).and_then(detail)) {
        (Some(message), Some(detail)) if detail.contains(&message) => detail,
        (Some(message), Some(detail)) if !message.contains(&detail) => {
            format!("{message}: {detail}")
        }
        (message, detail) => message.or(detail).unwrap_or_else(|| match code {
            Some(code) => format!("{WRAPPER} (code {code})"),
            None => WRAPPER.to_owned(),
        }),
    };
    let mut text = head(&message).to_owned();
    collect_text(error.get("data").unwrap_or_default(), 4, &mut text);
    let structured = first(profile, |rule| {
        rule.data.iter().any(|(path, values)| {
            string_at(&data, path).is_some_and(|found| values.contains(&found))
        })
    })
    .or_else(|| by_code(profile, code?));
    conclude(profile, structured, &reason, &text, now)
}

fn conclude(
    profile: &Profile,
    structured: Option<Class>,
    reason: &str,
    text: &str,
    now: Timestamp,
) -> Failure {
    let said = words(text);
    let class = structured
        .or_else(|| first(profile, |rule| rule.text.iter().any(|p| said.contains(&words(p)))))
        .or_else(|| http_statuses(text).find_map(|status| by_code(profile, status)))
        .unwrap_or(Class::Other);
    let resets_at = (class == Class::Quota).then(|| reset::find(text, now)).flatten();
    Failure { class, reason: short_reason(reason), resets_at }
}

fn first(profile: &Profile, matches: impl Fn(&ErrorRule) -> bool) -> Option<Class> {
    profile.errors.iter().find(|rule| matches(rule)).map(|rule| rule.class)
}

fn by_code(profile: &Profile, code: i64) -> Option<Class> {
    first(profile, |rule| rule.codes.contains(&code))
}

/// The string at a dotted path.
fn string_at(object: &Object<'_>, path: &str) -> Option<String> {
    json::string(object.at(path)?).map(Into::into)
}

/// Adds a line for each value in `data`. Only numbers keep their key: `quota: null` is no sign.
fn collect_text(data: &str, depth: u8, text: &mut String) {
    if let Some(string) = json::string(data) {
        text.extend(["\n", head(&string)]);
    } else if let Some(object) = Object::parse(data).filter(|_| depth > 0) {
        for (key, value) in object.members().take(32) {
            if key.starts_with("reset") || key.starts_with("retry") || value.parse::<u16>().is_ok()
            {
                text.extend(["\n", head(key), ": ", head(value)]);
            } else if key != "stack" {
                collect_text(value, depth - 1, text);
            }
        }
    }
}

/// What a message says once it is out of its wrapper and out of a vendor's JSON body.
fn cause(message: &str) -> Option<String> {
    let message = head(message).trim();
    let message =
        message.strip_prefix(WRAPPER).map_or(message, |r| r.trim_start_matches([':', ' ']));
    let unwrapped = message.find('{').and_then(|start| {
        Some(format!("{}{}", &message[..start], body_message(&message[start..])?))
    });
    Some(unwrapped.unwrap_or_else(|| message.to_owned())).filter(|cause| cause.len() > 1)
}

fn detail(value: &str) -> Option<String> {
    cause(&json::string(value).map(Into::into).or_else(|| body_message(value))?)
}

fn body_message(body: &str) -> Option<String> {
    let body = Object::parse(body)?;
    string_at(&body, "error.message").or_else(|| string_at(&body, "message"))
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_LIMIT)]
}

fn short_reason(text: &str) -> String {
    let parts = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    if line.len() <= REASON_LIMIT {
        return line;
    }
    // Cut between words: half of a key would no longer be recognized and masked.
    let kept = &line[..line.floor_char_boundary(REASON_LIMIT)];
    format!("{}…", kept.rsplit_once(' ').map_or(kept, |(whole, _)| whole))
}

/// ` usage limit ` for `usageLimit`, `USAGE_LIMIT` or `Usage limit.`, to match whole words.
fn words(text: &str) -> String {
    let mut words = String::from(" ");
    let mut previous = ' ';
    for letter in text.chars().chain([' ']) {
        // Scripts that put no space between words are matched letter by letter.
        let begins_word = letter.is_uppercase() && previous.is_lowercase()
            || !letter.is_ascii()
            || !previous.is_ascii();
        if (begins_word || !letter.is_alphanumeric()) && !words.ends_with(' ') {
            words.push(' ');
        }
        if letter.is_alphanumeric() {
            words.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words
}

/// Numbers that stand where an HTTP status does: first in a line, or after a word like `status`.
fn http_statuses(text: &str) -> impl Iterator<Item = i64> {
    text.lines().map(words).flat_map(|line| {
        let line: Vec<_> = line.split(' ').collect();
        (line.windows(2))
            .filter(|pair| ["", "status", "code", "error", "http"].contains(&pair[0]))
            .filter_map(|pair| pair[1].parse().ok().filter(|status| (400..600).contains(status)))
            .collect::<Vec<_>>()
    })
}
