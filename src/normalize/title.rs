//! What a call is aimed at, and the one line that says so.

use std::borrow::Cow;
use std::path::Path;

use proxy_config::tools::{Action, Input, Rules};

use super::mapper::Inputs;
use super::markup::{code, literal, protect_names};
use super::paths;

const MAX_CHARS: usize = 120;

/// What the call's inputs have named so far.
#[derive(Clone, Default)]
pub struct Target {
    pub path: Option<String>,
    pub destination: Option<String>,
    pub command: Option<String>,
    pub cwd: Option<String>,
    pub pattern: Option<String>,
    pub url: Option<String>,
    pub description: Option<String>,
    /// `server/tool`.
    pub mcp: Option<String>,
}

impl Target {
    pub fn absorb(&mut self, input: &Inputs, cwd: &Path) {
        let keep = |known: &mut Option<String>, new: Option<String>| *known = new.or(known.take());
        let path =
            |role, base: &Path| Some(paths::absolute(&input.string(role)?, base).into_owned());
        keep(&mut self.cwd, path(Input::Cwd, cwd));
        let base = self.cwd.as_deref().map_or(cwd, Path::new);
        keep(&mut self.path, path(Input::Path, base));
        keep(&mut self.destination, path(Input::Destination, base));
        // A permission request may repeat the command without the shell that runs it.
        let is_shortened = |new: &String| {
            let dropped = self.command.as_ref().and_then(|known| known.strip_suffix(new.as_str()));
            dropped.is_some_and(|dropped| dropped.ends_with("sh "))
        };
        let command = input.command().filter(|new| !is_shortened(new));
        keep(&mut self.command, command);
        keep(&mut self.pattern, input.string(Input::Pattern));
        keep(&mut self.url, input.string(Input::Url));
        keep(&mut self.description, input.string(Input::Description).map(|d| one_line(&d).into()));
        let mcp = input.string(Input::McpServer).zip(input.string(Input::McpTool));
        keep(&mut self.mcp, mcp.map(|(server, tool)| format!("{server}/{tool}")));
    }
}

/// `server/tool`, from the ways of naming an MCP tool that can be split without guessing.
pub fn mcp_tool(name: &str) -> Option<String> {
    let (server, tool) = if let Some(rest) = name.strip_prefix("mcp__") {
        rest.split_once("__")?
    } else if let Some(rest) = name.strip_prefix("mcp.") {
        rest.split_once('.')?
    } else if let Some(rest) = name.strip_prefix("Tool: ") {
        rest.split_once('/')?
    } else {
        let (tool, server) = name.strip_suffix(" MCP Server)")?.split_once(" (")?;
        (server, tool)
    };
    (!tool.contains(' ')).then(|| format!("{server}/{tool}"))
}

/// Whether a title is written as a tool's name would be.
pub fn is_identifier(title: &str) -> bool {
    !title.is_empty() && title.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-')
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    Empty,
    /// Says what is done, but not to what.
    NameOnly,
    /// Says to what, but not what is done.
    TargetOnly,
    Good,
}

/// All that a title can be made from.
pub struct Subject<'a> {
    pub action: Action,
    pub name: Option<&'a str>,
    pub target: &'a Target,
    pub files: &'a [String],
    pub cwd: &'a Path,
    pub rules: &'a Rules,
}

impl Subject<'_> {
    pub fn judge(&self, title: &str) -> Quality {
        let title = title.trim();
        if title.is_empty() {
            return Quality::Empty;
        }
        let listed = if title.len() <= 32 { self.rules.action(title) } else { None };
        if self.action == Action::Shell {
            // `ls` and `find` are tools of some agents, and commands too.
            let is_name = matches!(listed, Some(Action::Shell | Action::Other));
            return if is_name || self.name == Some(title) {
                Quality::NameOnly
            } else {
                Quality::Good
            };
        }
        if listed.is_some() || self.name == Some(title) || mcp_tool(title).is_some() {
            return Quality::NameOnly;
        }
        let is_quoted = self.name.is_some() && title.starts_with(['\'', '"']);
        if is_quoted || self.verb().is_some() && self.is_only_a_target(title) {
            Quality::TargetOnly
        } else {
            Quality::Good
        }
    }

    fn is_only_a_target(&self, title: &str) -> bool {
        let head = title.split_once(": ").map_or(title, |(head, _)| head);
        // What is left of a path that was shortened in the middle.
        let head =
            head.rsplit_once("...").filter(|_| !head.contains(' ')).map_or(head, |(_, end)| end);
        let Target { path, pattern, url, .. } = self.target;
        let is_one_word = title.is_ascii() && !title.contains(' ');
        self.files
            .iter()
            .chain(path)
            .any(|path| path.ends_with(title) || !head.is_empty() && path.ends_with(head))
            || pattern.as_deref() == Some(title)
            || url.as_ref().is_some_and(|url| title.starts_with(url))
            || title.starts_with(['\'', '"'])
            || is_one_word && (self.name.is_some() || title.contains(['/', '.', '*']))
    }

    /// The title to show, given the best one that the agent has sent.
    pub fn title<'t>(&self, agents: &'t str) -> Cow<'t, str> {
        let quality = self.judge(agents);
        if self.action == Action::Shell {
            return match &self.target.command {
                Some(command) if command == agents => agents.into(),
                Some(command) => command.clone().into(),
                None if quality == Quality::Empty => self.fallback().into(),
                None => agents.into(),
            };
        }
        let line = one_line(agents);
        let is_fine = line == agents && !self.garbles_its_file(agents) || self.files.is_empty();
        let derived = (quality != Quality::Good || !is_fine).then(|| self.derived()).flatten();
        let made = match (derived, quality, self.verb().or(self.name)) {
            (Some(derived), ..) => derived,
            (None, Quality::Empty, _) => self.fallback(),
            (None, Quality::TargetOnly, Some(verb)) => format!("{verb} {}", literal(&line)),
            _ => return protected(line),
        };
        protected(one_line(&made)).into_owned().into()
    }

    /// Whether a title is a tool's name and its file, written out in full or as Markdown.
    fn garbles_its_file(&self, title: &str) -> bool {
        let [path] = self.files else { return false };
        let bare = title.trim_end_matches(['\'', '"']);
        if !bare.ends_with(&**path) && literal(bare) == bare {
            return false;
        }
        let short = paths::relative(path, self.cwd);
        let written = [path, short].into_iter().find(|written| bare.ends_with(written));
        written.is_some_and(|written| {
            let name = bare[..bare.len() - written.len()].trim_end_matches(['\'', '"']);
            written != literal(short) && self.verb().is_some() && self.rules.action(name).is_some()
        })
    }

    fn verb(&self) -> Option<&'static str> {
        Some(match self.action {
            Action::Read => "Read",
            Action::Write => "Write",
            Action::Edit => "Edit",
            Action::Delete => "Delete",
            Action::Move => "Move",
            Action::List => "List",
            Action::Find => "Find",
            Action::Search => "Search for",
            Action::WebSearch => "Search the web for",
            Action::Fetch => "Fetch",
            _ => return None,
        })
    }

    fn derived(&self) -> Option<String> {
        let Target { path, destination, pattern, url, description, mcp, .. } = self.target;
        if let Some(tool) = mcp {
            return Some(format!("Call {}", literal(tool)));
        }
        let show = |path: &String| literal(&tail(paths::relative(path, self.cwd))).into_owned();
        let place = path.as_ref().or(self.files.first()).map(show);
        let object = match self.action {
            Action::Move if destination.is_some() => {
                Some(format!("{} to {}", place?, show(destination.as_ref()?)))
            }
            Action::Read | Action::Write | Action::Edit | Action::Delete | Action::Move => {
                match self.files {
                    [first, second] => Some(format!("{} and {}", show(first), show(second))),
                    [first, rest @ ..] if !rest.is_empty() => {
                        Some(format!("{} and {} more files", show(first), rest.len()))
                    }
                    _ => self.files.first().map(show).or(place),
                }
            }
            Action::List => place,
            Action::Find | Action::Search => pattern.as_ref().map(|pattern| match place {
                Some(place) if place != "." => format!("{} in {place}", code(pattern)),
                _ => code(pattern),
            }),
            Action::WebSearch | Action::Fetch => url.clone().or(pattern.as_deref().map(code)),
            Action::Todo => return Some("Update the to-do list".into()),
            Action::Subagent => return Some(format!("Delegate: {}", description.as_ref()?)),
            _ => {
                let Some(name) = self.name else {
                    return description
                        .clone()
                        .or(place.map(|place| format!("Tool call: {place}")));
                };
                let object = description.clone().or(place).or(url.clone());
                let object = object.or(pattern.as_deref().map(code));
                let fixed = self.rules.title(name).map(str::to_owned);
                return fixed.or(object.map(|object| format!("{}: {object}", literal(name))));
            }
        };
        Some(format!("{} {}", self.verb()?, object?))
    }

    fn fallback(&self) -> String {
        let plain = match self.action {
            Action::Shell => "Run a command",
            Action::Subagent => "Delegate to a subagent",
            Action::Search | Action::WebSearch => "Search",
            _ => self.verb().or(self.name).unwrap_or("Tool call"),
        };
        self.target.description.as_deref().unwrap_or(plain).to_owned()
    }
}

fn one_line(text: &str) -> Cow<'_, str> {
    if text.len() <= MAX_CHARS && !text.contains(['\n', '\r', '\u{2028}', '\u{2029}']) {
        return text.into();
    }
    let words = text.split_whitespace().flat_map(|word| [" ", word]).skip(1);
    let mut chars = words.flat_map(str::chars);
    let mut line: String = chars.by_ref().take(MAX_CHARS).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line.into()
}

/// `line` with its names protected, if there is room for that.
fn protected(line: Cow<'_, str>) -> Cow<'_, str> {
    match protect_names(&line) {
        Cow::Owned(longer) if longer.chars().count() <= MAX_CHARS => longer.into(),
        _ => line,
    }
}

/// The end of a long path, which is the part that names the file.
fn tail(path: &str) -> Cow<'_, str> {
    match path.char_indices().rev().nth(MAX_CHARS * 2 / 3) {
        Some((start, _)) => format!("…{}", &path[start..]).into(),
        None => path.into(),
    }
}
