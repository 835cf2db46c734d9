//! Where ACP messages and command lines hold secrets.

use std::borrow::Cow;
use std::ops::Range;

use super::{MASK, mask_ranges};
use crate::wire::json::{self, Object};

/// Deeper values are masked whole, which also bounds the recursion.
const MAX_DEPTH: usize = 24;

/// A value that may be a secret.
pub struct Found<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// It is in a secret field, whatever its name.
    pub certain: bool,
}

type Report<'r> = &'r mut dyn FnMut(Found);

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Only values with a secret name, and credentials in URLs, are masked.
    Open,
    /// Every string is masked, but most are no secrets and may appear elsewhere.
    Unknown,
    /// Every string is a secret.
    Secret,
}

/// The message with its secret fields masked, if it has any.
pub fn mask_message(message: &Object, report: Report) -> Option<String> {
    const CONVERSATION: [&str; 3] =
        ["session/update", "session/prompt", "session/request_permission"];
    let method = message.str("method").unwrap_or_default();
    if CONVERSATION.contains(&&*method) {
        return None;
    }
    let opens =
        matches!(&*method, "session/new" | "session/load" | "session/resume" | "session/fork");
    edit_members(message, |key, value| match key {
        "params" => mask_params(&Object::parse(value)?, opens, report),
        "result" | "error" => walk(key, value, Place::Open, 0, report),
        _ => None,
    })
}

/// A request's parameters with their secret fields masked, if they have any.
pub fn mask(params: &Object, report: Report) -> Option<String> {
    mask_params(params, false, report)
}

fn mask_params(params: &Object, opens_session: bool, report: Report) -> Option<String> {
    let authenticates = params.raw("methodId").is_some();
    edit_members(params, |key, value| {
        let place = match key {
            "methodId" | "sessionId" | "cwd" | "additionalDirectories" | "prompt" => return None,
            "mcpServers" => Place::Open,
            _ if authenticates => Place::Secret,
            _ if opens_session => Place::Unknown,
            _ => Place::Open,
        };
        walk(key, value, place, 0, report)
    })
}

fn walk(name: &str, value: &str, place: Place, depth: usize, report: Report) -> Option<String> {
    let place = match name {
        "env" | "headers" => Place::Secret,
        // Who the user is: ACP asks clients not to log it.
        "accounts" | "authStatus" if place == Place::Open => Place::Unknown,
        _ => place,
    };
    match value.as_bytes().first()? {
        b'"' => {
            let text = json::string(value)?;
            report(Found { name, value: &text, certain: place == Place::Secret });
            if place != Place::Open || looks_secret(name) {
                return Some(json::encode(MASK));
            }
            match mask_ranges(&text, url_credentials(&text)) {
                Cow::Owned(masked) => Some(json::encode(&masked)),
                Cow::Borrowed(_) => None,
            }
        }
        b'0'..=b'9' if place == Place::Secret => Some(json::encode(MASK)),
        b'{' | b'[' if depth == MAX_DEPTH => Some(json::encode(MASK)),
        b'{' => {
            let object = Object::parse(value)?;
            let pair = object
                .str("name")
                .filter(|_| place == Place::Secret && object.raw("value").is_some());
            edit_members(&object, |key, value| match (&pair, key) {
                (Some(_), "name") => None,
                (Some(name), "value") => walk(name, value, place, depth + 1, report),
                _ => walk(key, value, place, depth + 1, report),
            })
        }
        _ if name == "args" && place == Place::Open => {
            let args: Vec<String> = serde_json::from_str(value).ok()?;
            let masked = mask_args(&args, report);
            (masked != args).then(|| json::encode(&masked))
        }
        _ => {
            let items = json::array(value)?;
            let edits: Vec<_> =
                items.iter().map(|item| walk(name, item, place, depth + 1, report)).collect();
            edits.iter().any(Option::is_some).then(|| {
                json::join(items.iter().zip(&edits).map(|(old, new)| new.as_deref().unwrap_or(old)))
            })
        }
    }
}

fn edit_members(
    object: &Object,
    mut edit: impl FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    let edits: Vec<_> = object.members().map(|(key, value)| edit(key, value)).collect();
    edits.iter().any(Option::is_some).then(|| {
        let members = object.members().zip(&edits);
        json::object(members.map(|((key, old), new)| (key, new.as_deref().unwrap_or(old))))
    })
}

/// The arguments, without the values of `--token VALUE`, `TOKEN=VALUE` and `Authorization: VALUE`.
pub fn mask_args(args: &[String], report: Report) -> Vec<String> {
    let mut flag = "";
    let mut masked = Vec::new();
    for arg in args {
        let (name, value) = match arg.split_once(['=', ':']) {
            _ if looks_secret(flag) && !arg.starts_with('-') => (flag, arg.as_str()),
            Some((name, value)) if looks_secret(name) => (name, value.trim_start()),
            _ => ("", arg.as_str()),
        };
        report(Found { name, value, certain: false });
        let hidden =
            if name.is_empty() { url_credentials(arg) } else { vec![json::span(arg, value)] };
        masked.push(mask_ranges(arg, hidden).into_owned());
        flag = if arg.starts_with('-') && !arg.contains('=') { arg } else { "" };
    }
    masked
}

/// Whether a variable, header, flag or field of this name usually holds a secret.
pub fn looks_secret(name: &str) -> bool {
    const ENDINGS: [&str; 11] = [
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "apikey",
        "accesskey",
        "privatekey",
        "credential",
        "credentials",
        "authorization",
    ];
    const LAST_WORDS: [&str; 8] =
        ["key", "keys", "pass", "pat", "auth", "cookie", "sig", "signature"];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.clone().any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending)))
        || words.next_back().is_some_and(|word| LAST_WORDS.contains(&word))
}

/// Where a URL holds credentials: the password, else the user, and query values with secret names.
pub fn url_credentials(url: &str) -> Vec<Range<usize>> {
    let Some((_, rest)) = url.split_once("://").filter(|_| !url.contains(char::is_whitespace))
    else {
        return Vec::new();
    };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or(rest);
    let user = authority.rsplit_once('@').map(|(user, _)| user);
    let password = user.map(|user| user.split_once(':').map_or(user, |(_, password)| password));
    let query = rest.split(['?', '&', '#']).skip(1).filter_map(|pair| pair.split_once('='));
    let values = query.filter(|(name, _)| looks_secret(name)).map(|(_, value)| value);
    let parts = password.into_iter().chain(values).filter(|part| !part.is_empty());
    parts.map(|part| json::span(url, part)).collect()
}
