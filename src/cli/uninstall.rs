//! `uninstall`: remove the switchboard from an editor's settings.

use std::io::Write;
use std::process::ExitCode;

use proxy_config::Paths;

use super::install::Target;
use crate::setup::settings::KEY;

#[derive(clap::Args)]
#[command(after_help = "\
Your config, threads and agents are kept.

Examples:
  acp-switchboard uninstall zed
  acp-switchboard uninstall jetbrains --dry-run")]
pub struct Args {
    #[command(flatten)]
    target: Target,
}

pub fn run(Args { target }: Args) -> anyhow::Result<ExitCode> {
    let file = target.open(&Paths::from_env()?)?;
    let (mut out, path) = (anstream::stdout(), file.path.display());
    match file.uninstall()? {
        Some(change) => {
            target.carry_out(change, &format!("Removed \"{KEY}\" from {path}"), &mut out)?;
        }
        None => writeln!(out, "There is no \"{KEY}\" in {path}")?,
    }
    Ok(ExitCode::SUCCESS)
}
