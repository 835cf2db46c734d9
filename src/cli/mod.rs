//! The command line: one file per command.

mod agents;
mod completions;
mod config;
mod demo;
mod doctor;
mod install;
mod login;
mod sessions;
mod status;
mod trace;
mod uninstall;
mod watchdog;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// One ACP agent for your editor, with all your real agents behind it.
#[derive(Parser)]
#[command(name = "acp-switchboard", version)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Globals {
    /// Use this config file
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// See it work; needs no agent, key or network
    Demo(demo::Args),
    /// Add the switchboard to an editor's settings
    Install(install::Args),
    /// Remove the switchboard from an editor's settings
    Uninstall(uninstall::Args),
    /// List, find and install agents from the ACP registry
    Agents(agents::Args),
    /// Log in to an agent on this terminal
    Login(login::Args),
    /// Check the config, the editors and each agent
    Doctor(doctor::Args),
    /// Show the running switchboards and their agents
    Status(status::Args),
    /// List, read, search, export and delete threads
    Sessions(sessions::Args),
    /// Check or replay a recording
    Trace(trace::Args),
    /// Find or check the config file, or print its schema
    Config(config::Args),
    /// Print completions for a shell
    Completions(completions::Args),
    #[command(hide = true)]
    Watchdog(watchdog::Args),
}

pub fn main() -> ExitCode {
    let Cli { globals, command } = Cli::parse();
    let outcome = match command {
        Command::Demo(args) => demo::run(args, &globals),
        Command::Install(args) => install::run(args, &globals),
        Command::Uninstall(args) => uninstall::run(args, &globals),
        Command::Agents(args) => agents::run(args, &globals),
        Command::Login(args) => login::run(args, &globals),
        Command::Doctor(args) => doctor::run(args, &globals),
        Command::Status(args) => status::run(args, &globals),
        Command::Sessions(args) => sessions::run(args, &globals),
        Command::Trace(args) => trace::run(args, &globals),
        Command::Config(args) => config::run(args, &globals),
        Command::Completions(args) => completions::run(args, &globals),
        Command::Watchdog(args) => watchdog::run(args, &globals),
    };
    outcome.unwrap_or_else(|error| {
        let closed_pipe = error.chain().any(|cause| {
            cause.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        });
        if closed_pipe {
            return ExitCode::SUCCESS;
        }
        let _ = writeln!(anstream::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    })
}
