//! `completions`: print completions for a shell.

use std::io::Write;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  acp-switchboard completions bash > ~/.local/share/bash-completion/completions/acp-switchboard
  acp-switchboard completions zsh > ~/.zfunc/_acp-switchboard
  acp-switchboard completions fish > ~/.config/fish/completions/acp-switchboard.fish")]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    // The generator panics if a write fails, so it gets a buffer and not a pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "acp-switchboard", &mut script);
    anstream::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
