//! Finds the same facts in a `tool_call`, a `tool_call_update` or a permission request, wherever
//! the agent put them. Keeps no state.

use std::borrow::Cow;

use proxy_config::tools::{Field, Input, Rules};
use smallvec::SmallVec;

use super::blocks;
use super::peek::Json;
use super::vocabulary::Status;
use crate::wire::json::Object;

/// The members of `_meta` that carry a piece of a command's output.
pub const OUTPUT_DELTAS: [&str; 2] = ["terminal_output", "terminal_output_delta"];

type Members<'a> = SmallVec<[(&'a str, Json<'a>); 4]>;

pub struct Facts<'m, 'a> {
    pub message: &'m Object<'a>,
    pub rules: &'m Rules,
    pub title: Option<Json<'a>>,
    pub kind: Option<Json<'a>>,
    pub status: Option<Status>,
    pub content: Option<Json<'a>>,
    pub locations: Option<Json<'a>>,
    pub raw_input: Option<Json<'a>>,
    pub raw_output: Option<Json<'a>>,
    pub input: Inputs<'a>,
    output: Members<'a>,
    meta: Members<'a>,
}

impl<'m, 'a> Facts<'m, 'a> {
    pub fn read(message: &'m Object<'a>, rules: &'m Rules) -> Self {
        let get = |key| message.get(key).map(Json);
        let members = |value: Option<Json<'a>>| value.into_iter().flat_map(Json::members).collect();
        let (raw_input, raw_output) = (get("rawInput"), get("rawOutput"));
        Self {
            message,
            rules,
            title: get("title"),
            kind: get("kind"),
            status: get("status").and_then(Status::read),
            content: get("content"),
            locations: get("locations"),
            raw_input,
            raw_output,
            input: raw_input.map(|input| Inputs::read(input, rules)).unwrap_or_default(),
            output: members(raw_output),
            meta: members(get("_meta")),
        }
    }

    pub fn meta(&self, key: &str) -> Option<Json<'a>> {
        member(&self.meta, key)
    }

    /// The first value that `read` accepts, at the paths which the profile lists for `field`.
    pub fn field<T>(&self, field: Field, read: impl Fn(Json<'a>) -> Option<T>) -> Option<T> {
        self.paths(field).find_map(|path| self.at(path).into_iter().find_map(&read))
    }

    /// The profile's paths for `field`, less the many that lead into a part which is empty.
    fn paths(&self, field: Field) -> impl Iterator<Item = &str> {
        let (has_output, has_meta) = (!self.output.is_empty(), !self.meta.is_empty());
        self.rules.paths(field).iter().map(|path| &**path).filter(move |path| {
            (has_output || !path.starts_with("rawOutput."))
                && (has_meta || !path.starts_with("_meta."))
        })
    }

    fn at(&self, path: &str) -> SmallVec<[Json<'a>; 1]> {
        let mut found = SmallVec::new();
        let (root, rest) = split(path);
        let opened = match root {
            "rawOutput" if !rest.is_empty() => &self.output,
            "_meta" if !rest.is_empty() => &self.meta,
            _ => {
                if let Some(value) = self.message.get(root) {
                    descend(Json(value), rest, &mut found);
                }
                return found;
            }
        };
        descend_members(opened.iter().copied(), rest, &mut found);
        found
    }

    /// Whether anything but the standard fields could hold a result.
    pub fn may_hold_result(&self) -> bool {
        self.raw_output.is_some()
            || !self.meta.is_empty()
            || self.status.is_some_and(Status::is_final)
    }

    pub fn delta(&self) -> Option<&'a str> {
        OUTPUT_DELTAS.iter().find_map(|key| self.meta(key)?.get("data")?.escaped())
    }

    /// Whether sending this twice would mean more than sending it once.
    pub fn is_incremental(&self) -> bool {
        self.meta.iter().any(|(key, _)| key.contains("output") || key.contains("delta"))
    }

    pub fn is_background(&self) -> bool {
        self.input.get(Input::Background) == Some(Json("true"))
    }

    pub fn exit_code(&self) -> Option<i64> {
        let number = |value: Json| value.0.parse().ok();
        let reported = self.meta("terminal_exit").and_then(|exit| exit.get("exit_code"));
        reported.and_then(number).or_else(|| self.field(Field::ExitCode, number))
    }

    pub fn reports_error(&self) -> bool {
        let is_set = |value: Json| !matches!(value.0, "false" | "\"\"" | "0" | "{}" | "[]");
        self.field(Field::Error, |value| is_set(value).then_some(())).is_some()
            || self.field(Field::Success, |value| value.0.parse().ok()) == Some(false)
    }

    /// The result as escaped text, from wherever it is outside `content`.
    pub fn result(&self) -> Option<Cow<'a, str>> {
        let listed = self
            .paths(Field::Output)
            .find_map(|path| lines(self.at(path).into_iter().filter_map(text_of)));
        let stream = |field| self.field(field, text_of);
        let output =
            listed.or_else(|| lines([Field::Stdout, Field::Stderr].into_iter().filter_map(stream)));
        let error =
            stream(Field::Error).filter(|e| !output.as_ref().is_some_and(|o| o.contains(&**e)));
        lines(output.into_iter().chain(error))
    }

    /// A `rawOutput` that is data of the tool's own, as escaped text.
    pub fn structured_result(&self) -> Option<String> {
        let raw = self.raw_output.filter(|raw| raw.escaped().is_none())?;
        let is_listed = |key: &str| {
            let fields =
                [Field::Stdout, Field::Stderr, Field::ExitCode, Field::Error, Field::Success];
            let mut paths = fields.iter().flat_map(|field| self.rules.paths(*field));
            paths.any(|path| split(split(path).1).0 == key)
        };
        let says_something = |value: Json| !matches!(value.0, "\"\"" | "[]" | "{}");
        let is_data = |(key, value): &(&str, Json)| {
            says_something(*value) && *key != "status" && !is_listed(key)
        };
        let has_data =
            if raw.is_object() { self.output.iter().any(is_data) } else { says_something(raw) };
        has_data.then(|| blocks::escape(raw.0))
    }
}

/// The members of `rawInput` that the profile knows, by what they hold.
#[derive(Default)]
pub struct Inputs<'a>(SmallVec<[(Input, usize, Json<'a>); 4]>);

impl<'a> Inputs<'a> {
    pub fn read(input: Json<'a>, rules: &Rules) -> Self {
        if input.0.starts_with("\"*** Begin Patch") {
            return Self(SmallVec::from_slice(&[(Input::Patch, 0, input)]));
        }
        let known = input.members().filter_map(|(key, value)| {
            rules.input(key).map(|(role, weight)| (role, weight, value))
        });
        Self(known.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, role: Input) -> Option<Json<'a>> {
        let found = self.0.iter().filter(|(held, ..)| *held == role);
        found.max_by_key(|(_, weight, _)| *weight).map(|(.., value)| *value)
    }

    pub fn escaped(&self, role: Input) -> Option<&'a str> {
        self.get(role)?.escaped()
    }

    /// A string that is not blank.
    pub fn string(&self, role: Input) -> Option<String> {
        self.get(role)?.str().filter(|text| !text.trim().is_empty()).map(Cow::into_owned)
    }

    /// The command as it would be typed.
    pub fn command(&self) -> Option<String> {
        let argv = self.get(Input::Command)?.items().map(Json::str).collect::<Option<Vec<_>>>()?;
        let is_shell = |program: &str| {
            let name = ["/usr/bin/", "/bin/"].iter().find_map(|dir| program.strip_prefix(dir));
            matches!(name.unwrap_or(program), "sh" | "bash" | "zsh")
        };
        match &argv[..] {
            [] => {
                let arguments = self.get(Input::Arguments).into_iter().flat_map(Json::items);
                let arguments = arguments.map(|word| word.str().unwrap_or(word.0.into()));
                let quoted = arguments.map(|word| format!(" {}", shell_words::quote(&word)));
                Some(self.string(Input::Command)? + &quoted.collect::<String>())
            }
            [shell, flag, script] if is_shell(shell) && matches!(&**flag, "-c" | "-lc") => {
                Some(script.to_string())
            }
            _ => Some(shell_words::join(argv)),
        }
    }
}

fn member<'a>(members: &Members<'a>, key: &str) -> Option<Json<'a>> {
    members.iter().find(|(name, _)| *name == key).map(|(_, value)| *value)
}

fn split(path: &str) -> (&str, &str) {
    path.bytes().position(|b| b == b'.').map_or((path, ""), |dot| (&path[..dot], &path[dot + 1..]))
}

fn descend<'a>(value: Json<'a>, path: &str, found: &mut SmallVec<[Json<'a>; 1]>) {
    if path.is_empty() { found.push(value) } else { descend_members(value.members(), path, found) }
}

fn descend_members<'a>(
    members: impl Iterator<Item = (&'a str, Json<'a>)>,
    path: &str,
    found: &mut SmallVec<[Json<'a>; 1]>,
) {
    let (key, rest) = split(path);
    for (_, value) in members.filter(|(name, _)| key == "*" || *name == key) {
        descend(value, rest, found);
    }
}

/// A string, or the text of a list of content blocks.
fn text_of(value: Json<'_>) -> Option<Cow<'_, str>> {
    match value.escaped() {
        Some(text) => (!text.is_empty()).then_some(text.into()),
        None => lines(value.items().filter_map(|block| Some(block.get("text")?.escaped()?.into()))),
    }
}

fn lines<'a>(texts: impl Iterator<Item = Cow<'a, str>>) -> Option<Cow<'a, str>> {
    texts.reduce(|mut all, more| {
        blocks::push_line(all.to_mut(), &more);
        all
    })
}
