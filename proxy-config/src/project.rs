//! Which folders a project covers.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::error::Mistake;
use crate::expand::Surroundings;
use crate::wildcard::Wildcard;

#[derive(Clone, Debug)]
pub struct Project {
    /// As the user wrote it.
    pub path: String,
    /// Set whenever the project does not allow the config's own default.
    pub default_mode: Option<String>,
    pub modes: Option<Vec<String>>,
    pub(crate) pattern: Pattern,
}

impl Project {
    pub fn allows(&self, mode: &str) -> bool {
        self.modes.as_ref().is_none_or(|modes| modes.iter().any(|allowed| allowed == mode))
    }
}

/// A folder is in a project by where it really is, or by the name that it was reached by.
pub(crate) fn first_covering<'a>(projects: &'a [Project], directory: &Path) -> Option<&'a Project> {
    let first = |resolve: Resolve| {
        projects.iter().enumerate().find(|(_, Project { pattern, .. })| {
            covers(&pattern.root, &pattern.steps, &resolve(directory), resolve)
        })
    };
    // Where the two differ, a link must not carry a folder out of a project that restricts it.
    let found = first(real).into_iter().chain(first(tidy));
    let chosen = found.min_by_key(|(index, project)| (project.modes.is_none(), *index));
    chosen.map(|(_, project)| project)
}

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    root: PathBuf,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
enum Step {
    Name(String),
    Glob(Wildcard),
    /// `**`
    AnyDepth,
}

impl Pattern {
    pub(crate) fn parse(text: &str, around: Surroundings, at: &[&str]) -> Result<Self, Mistake> {
        let text = around.expand(text, at)?;
        let (mut root, rest) = around.split_home(&text, at)?.unwrap_or((PathBuf::new(), &text));
        let mut steps = Vec::new();
        for component in Path::new(rest).components() {
            let name = component.as_os_str().to_string_lossy();
            match component {
                Component::Prefix(_) | Component::RootDir => root.push(component),
                _ if name == "**" => steps.push(Step::AnyDepth),
                _ if name.contains(['*', '?', '[', '{']) => {
                    steps.push(Step::Glob(Wildcard::new(&name).map_err(|why| {
                        Mistake::at(at, format!("this glob is not valid: {why}"))
                            .help("put a special character in brackets to match it: `[[]`")
                    })?));
                }
                _ => steps.push(Step::Name(name.into_owned())),
            }
        }
        if !root.has_root() && !matches!(steps.first(), Some(Step::AnyDepth)) {
            return Err(Mistake::at(at, "a project's path must be absolute")
                .help("begin it with `~/` or `/`, or with `**/` to match anywhere"));
        }
        Ok(Self { root, steps })
    }
}

type Resolve = fn(&Path) -> PathBuf;

/// Whether `steps` lead from `folder` to `directory` or to a folder above it.
fn covers(folder: &Path, steps: &[Step], directory: &Path, resolve: Resolve) -> bool {
    let onward = |name: &Path, steps| covers(&folder.join(name), steps, directory, resolve);
    let below = || directory.strip_prefix(resolve(folder)).ok();
    let next = || below()?.iter().next().map(Path::new);
    match steps {
        [] => below().is_some(),
        [Step::Name(name), rest @ ..] => onward(Path::new(name), rest),
        [Step::AnyDepth, rest @ ..] => {
            let descend = |way: &Path| way.ancestors().any(|part| onward(part, rest));
            below().is_some_and(descend) || onward(Path::new(""), rest)
        }
        [Step::Glob(glob), rest @ ..] => {
            let fits = |name: &Path| glob.fits(&name.to_string_lossy());
            let mut children = fs::read_dir(folder).into_iter().flatten().flatten();
            next().is_some_and(|name| fits(name) && onward(name, rest))
                || children.any(|child| {
                    let name = PathBuf::from(child.file_name());
                    fits(&name) && onward(&name, rest)
                })
        }
    }
}

/// With every link followed, as far as the path exists.
fn real(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
    });
    tidy(resolved.as_deref().unwrap_or(path))
}

/// Without `.` and `..`.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = tidied.pop(),
            Component::CurDir => {}
            other => tidied.push(other),
        }
    }
    tidied
}
