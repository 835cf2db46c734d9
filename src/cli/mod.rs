//! The command line: one file per command.

mod agents;
mod completions;
mod config;
mod demo;
mod doctor;
mod install;
mod login;
mod serve;
mod sessions;
mod status;
mod table;
mod trace;
mod uninstall;
mod watchdog;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, bail};
use clap::{Parser, Subcommand};
use proxy_config::{Agent, Config, ConfigSource, Paths};

use crate::editor::login::FLAG as LOGIN_FLAG;
use crate::escape::{escaped, escaped_json};
use crate::setup::files;

const EXAMPLES: &str = "With no command it serves ACP on standard input and output, for an editor.

Examples:
  acp-switchboard demo                 see it work
  acp-switchboard install zed          set up an editor, with the agents found here
  acp-switchboard doctor               check that each agent starts and is logged in
  acp-switchboard -- opencode acp      serve one agent, with no config";

/// One ACP agent for your editor, with all your real agents behind it.
#[derive(Parser)]
#[command(name = "acp-switchboard", version, disable_help_subcommand = true, after_help = EXAMPLES)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(flatten)]
    serve: serve::Args,
    #[command(subcommand)]
    subcommand: Option<Command>,
}

#[derive(clap::Args)]
struct Globals {
    /// Use this config file
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Globals {
    fn config_path(&self) -> anyhow::Result<PathBuf> {
        match &self.config {
            Some(path) => files::absolute(path),
            None => Ok(Paths::from_env()?.config_file),
        }
    }

    fn config_source(&self) -> anyhow::Result<ConfigSource> {
        Ok(ConfigSource::file(self.config_path()?, self.config.is_some()))
    }
}

/// The config, for a command that cannot go on with a broken one.
fn working_config(mut source: ConfigSource) -> anyhow::Result<Arc<Config>> {
    let loaded = source.current();
    match loaded.problem {
        Some(problem) => Err(Arc::unwrap_or_clone(problem).into()),
        None => loaded.config.context("there is no config"),
    }
}

fn agent_named<'c>(config: &'c Config, name: &str) -> anyhow::Result<&'c Arc<Agent>> {
    config.agents.get(name).with_context(|| {
        let known: Vec<_> = config.agents.keys().map(String::as_str).collect();
        format!("there is no agent `{name}`; the config has {}", known.join(", "))
    })
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(value)?;
    Ok(writeln!(anstream::stdout(), "{}", escaped_json(&json))?)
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
    Watchdog,
}

fn run() -> anyhow::Result<ExitCode> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let login =
        words.last().and_then(|word| Some(word.to_str()?.strip_prefix(LOGIN_FLAG)?.to_owned()));
    words.truncate(words.len() - usize::from(login.is_some()));
    let Cli { globals, serve, subcommand } = Cli::parse_from(words);
    if let Some(login) = login {
        let (agent, method) =
            login.split_once(':').map_or((&*login, None), |(agent, method)| (agent, Some(method)));
        let args = login::Args { agent: agent.to_owned(), method: method.map(str::to_owned) };
        return login::run(args, serve.config(&globals)?);
    }
    let Some(subcommand) = subcommand else { return serve::run(serve, &globals) };
    if let Some(option) = serve.any_given() {
        bail!("`{option}` is for serving; put it in the `args` of the editor's entry");
    }
    match subcommand {
        Command::Demo(demo::Args {}) => demo::run(),
        Command::Install(args) => install::run(args, &globals),
        Command::Uninstall(args) => uninstall::run(args),
        Command::Agents(args) => agents::run(args, &globals),
        Command::Login(args) => login::run(args, globals.config_source()?),
        Command::Doctor(args) => doctor::run(args, &globals),
        Command::Status(args) => status::run(args),
        Command::Sessions(args) => sessions::run(args),
        Command::Trace(args) => trace::run(args, &globals),
        Command::Config(args) => config::run(args, &globals),
        Command::Completions(args) => completions::run(args),
        Command::Watchdog => watchdog::run(),
    }
}

/// Runs on one thread, and does not wait for a read of standard input that is still blocked.
fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    crate::timer::start()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

pub fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        let closed_pipe = error.chain().any(|cause| {
            cause.downcast_ref::<io::Error>().is_some_and(|e| e.kind() == io::ErrorKind::BrokenPipe)
        });
        if closed_pipe {
            return ExitCode::SUCCESS;
        }
        // It may quote an agent, a server or a file.
        for line in format!("error: {error:#}").lines() {
            let _ = writeln!(anstream::stderr(), "{}", escaped(line));
        }
        ExitCode::FAILURE
    })
}
