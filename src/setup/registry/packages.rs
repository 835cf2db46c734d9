//! Installs an agent that comes as an npm or Python package.
//!
//! `npx` and `uvx` would use the network at every start, and read the project's own settings.
//! So the package is installed once, at the listed version, and its program is run directly.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use serde_json::Value;

use crate::escape::escaped;
use crate::setup::{discover, files};

const ERROR_LINES: usize = 12;

pub(super) fn install_npm(spec: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    let (name, version) = pin(spec, version)?;
    // Without a manifest here, npm would adopt one in a folder above.
    fs::write(folder.join("package.json"), "{\"private\":true}\n")?;
    let mut npm = tool("npm", "Node.js")?;
    npm.args(["install", "--global=false", "--save-exact", "--no-audit", "--no-fund"]);
    run(npm.arg(format!("{name}@{version}")), folder)?;
    npm_command(spec, folder)
}

/// The program that `npx` would run for the package installed in `folder`.
pub fn npm_command(spec: &str, folder: &Path) -> Result<PathBuf> {
    let (name, _) = pin(spec, "")?;
    let modules = folder.join("node_modules");
    let manifest = files::read(&modules.join(name).join("package.json"))?;
    let manifest: Value = serde_json::from_str(&manifest.context("npm did not install it")?)?;
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    let program = match &manifest["bin"] {
        Value::String(_) => unscoped,
        Value::Object(programs) if programs.contains_key(unscoped) => unscoped,
        Value::Object(programs) => match programs.iter().next() {
            Some((first, script)) if programs.values().all(|other| other == script) => first,
            _ => bail!("the package {name} has no single program to run"),
        },
        _ => bail!("the package {name} has no program to run"),
    };
    which::which_in(program, Some(modules.join(".bin")), folder)
        .with_context(|| format!("the package {name} lacks its program {program}"))
}

pub(super) fn install_uv(spec: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    let (name, version) = pin(spec, version)?;
    let bin = folder.join("bin");
    let mut uv = tool("uv", "uv")?;
    uv.env("UV_TOOL_DIR", folder.join("tools")).env("UV_TOOL_BIN_DIR", &bin);
    run(uv.args(["tool", "install"]).arg(format!("{name}=={version}")), folder)?;
    let name = name.split('[').next().unwrap_or(name);
    which::which_in(name, Some(&bin), folder).or_else(|_| match &files::children(&bin)[..] {
        [only] => Ok(only.clone()),
        _ => bail!("the package {name} has no single program to run"),
    })
}

/// The package's name and exact version: its own if it has one, else the listed one.
fn pin<'a>(spec: &'a str, listed: &'a str) -> Result<(&'a str, &'a str)> {
    let (name, version) = (spec.split_once("=="))
        .or_else(|| spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()))
        .unwrap_or((spec, ""));
    let made_of = |text: &str, marks: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric()) && made_of(part, "._-[],")
    };
    // Anything else could be an option, a path or a repository to npm and uv.
    let is_name = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(name),
    };
    ensure!(is_name, "{spec:?} is not a package name");
    let exact = version.starts_with(|c: char| c.is_ascii_digit())
        && made_of(version, ".+-")
        && version.split('.').filter(|part| *part != "x").count() >= 3;
    Ok((name, if exact { version } else { listed }))
}

fn tool(program: &str, provider: &str) -> Result<Command> {
    discover::program(program)
        .map(Command::new)
        .with_context(|| format!("it needs {program}, which is not on PATH; install {provider}"))
}

/// Runs in `folder`, so that no project's settings apply.
fn run(command: &mut Command, folder: &Path) -> Result<()> {
    let program = command.get_program().display().to_string();
    let spinner = ProgressBar::new_spinner().with_message(program.clone());
    spinner.enable_steady_tick(Duration::from_millis(120));
    let output = command.current_dir(folder).stdin(Stdio::null()).output();
    spinner.finish_and_clear();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = stderr.lines().map(escaped).collect();
    let tail = lines[lines.len().saturating_sub(ERROR_LINES)..].join("\n");
    ensure!(output.status.success(), "{program} failed ({}):\n{tail}", output.status);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::pin;

    #[test]
    fn every_package_gets_an_exact_version() {
        for (spec, name, version) in [
            ("@scope/agent@1.2.3", "@scope/agent", "1.2.3"),
            ("@scope/agent", "@scope/agent", "9.9.9"),
            ("agent@latest", "agent", "9.9.9"),
            ("agent@^1.2.3", "agent", "9.9.9"),
            ("agent@1.2.x", "agent", "9.9.9"),
            ("agent[acp]==0.4.1", "agent[acp]", "0.4.1"),
        ] {
            assert_eq!(pin(spec, "9.9.9").unwrap(), (name, version));
        }
    }

    #[test]
    fn only_a_name_is_a_package() {
        for spec in ["--prefix=/", "../agent", "owner/repo", "git+ssh://host/repo", "a b", ""] {
            assert!(pin(spec, "1.0.0").is_err(), "{spec}");
        }
    }
}
