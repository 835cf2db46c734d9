//! `install`: add the switchboard to an editor's settings.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use proxy_config::{Config, Paths};

use crate::setup::discover::discover;
use crate::setup::editors::{Editor, Server};
use crate::setup::entry::{Change, SettingsFile};
use crate::setup::files;
use crate::setup::settings::KEY;
use crate::setup::starter::starter;

#[derive(clap::Args)]
#[command(after_help = "\
A first install also writes a config with the agents that it finds.

Examples:
  acp-switchboard install zed
  acp-switchboard install jetbrains --dry-run
  acp-switchboard install zed --config ~/dotfiles/switchboard.toml")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub(super) struct Target {
    editor: Editor,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Change this file instead of the editor's usual one
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

impl Target {
    pub fn open(&self, paths: &Paths) -> Result<SettingsFile> {
        SettingsFile::open(self.editor, self.settings.as_deref(), paths)
    }

    /// Makes the change and says `done`, or only shows it.
    pub fn carry_out(&self, change: Change, done: &str, out: &mut impl Write) -> Result<()> {
        if self.dry_run {
            return Ok(write!(out, "{}", change.diff()?)?);
        }
        let backup = change.apply()?;
        writeln!(out, "{done}")?;
        if let Some(backup) = backup {
            writeln!(out, "The file as it was is in {}", backup.display())?;
        }
        Ok(())
    }
}

pub fn run(Args { target }: Args, globals: &super::Globals) -> Result<ExitCode> {
    // Printed last, so that a closed pipe cannot stop the work halfway.
    let mut said = Vec::new();
    let outcome = install(&target, globals, &mut said);
    let printed = anstream::stdout().write_all(&said);
    outcome?;
    printed?;
    Ok(ExitCode::SUCCESS)
}

fn install(target: &Target, globals: &super::Globals, out: &mut impl Write) -> Result<()> {
    let paths = Paths::from_env()?;
    let file = target.open(&paths)?;
    let wanted = Server::switchboard(globals.config.as_deref())?;
    let change = file.install(&wanted)?;
    let mut entry = file.settings()?.entry()?.unwrap_or_default();
    entry.merge(&wanted);
    let config = entry.config_file().unwrap_or_else(|| paths.config_file.clone());

    let ready = match files::read(&config)? {
        Some(text) => check_config(&text, &config, out)?,
        None => first_config(&config, &file, &paths, target.dry_run, out)?,
    };
    let (label, path) = (target.editor.label(), file.path.display());
    match change {
        Some(change) => target.carry_out(change, &format!("Set up \"{KEY}\" in {path}"), out)?,
        None => writeln!(out, "{label} already has \"{KEY}\" in {path}")?,
    }
    if !target.dry_run {
        writeln!(out, "\nNext:")?;
        if !ready {
            writeln!(
                out,
                "  Add an agent: `acp-switchboard agents search`, then `agents add ID`."
            )?;
        }
        let open = match target.editor {
            Editor::Zed => "In Zed, open the agent panel, press + and choose",
            Editor::Jetbrains => "Restart the IDE, open AI Chat and choose",
        };
        writeln!(out, "  {open} {KEY}.\n  `acp-switchboard doctor` checks each agent and login.")?;
    }
    Ok(())
}

/// Returns whether the config works.
fn check_config(text: &str, path: &Path, out: &mut impl Write) -> Result<bool> {
    let config = Config::parse(text, path);
    match &config {
        Ok(config) => {
            let names: Vec<_> = config.agents.keys().map(String::as_str).collect();
            writeln!(out, "Using {}, with {}", path.display(), names.join(", "))?;
        }
        Err(error) => writeln!(out, "The config does not work as it is:\n{error}")?,
    }
    Ok(config.is_ok())
}

/// Returns whether any agent is ready to use.
fn first_config(
    path: &Path,
    own: &SettingsFile,
    paths: &Paths,
    dry_run: bool,
    out: &mut impl Write,
) -> Result<bool> {
    let others = Editor::ALL.into_iter().filter(|editor| *editor != own.editor);
    let others: Vec<_> = others.filter_map(|e| SettingsFile::open(e, None, paths).ok()).collect();
    let found = discover(&[own].into_iter().chain(&others).collect::<Vec<_>>());
    let starter = starter(&found.agents, path);
    if found.agents.is_empty() {
        writeln!(out, "Found no agent on PATH, in the usual folders or in an editor")?;
    }
    for (agent, caveat) in found.agents.iter().zip(&starter.caveats) {
        writeln!(out, "Found {} {}", agent.name, agent.origin)?;
        if let Some(caveat) = caveat {
            writeln!(out, "  It is commented out in the config: {caveat}")?;
        }
    }
    for id in found.not_downloaded {
        writeln!(out, "Zed lists {id}, but has no copy: run `acp-switchboard agents add {id}`")?;
    }
    if !dry_run {
        files::write(path, &starter.text)?;
    }
    writeln!(out, "{} {}", if dry_run { "Would write" } else { "Wrote" }, path.display())?;
    Ok(starter.caveats.contains(&None))
}
