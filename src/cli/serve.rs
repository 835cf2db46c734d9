//! No subcommand: serve ACP on stdio.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use proxy_config::{Config, ConfigSource, Limits, Paths};

use crate::pool::Cache;
use crate::pool::os::OsLauncher;
use crate::pool::status::Board;
use crate::recorder::Recorder;
use crate::secrets::Secrets;
use crate::transcript::Store;
use crate::wire::stdio;
use crate::{Switchboard, logging};

const HINT: &str = "This is a server that an editor starts; it now waits for ACP on standard input (Ctrl-C ends it).
To add it to an editor, run `acp-switchboard install zed` or `acp-switchboard install jetbrains`.
To see it work, run `acp-switchboard demo`.";

#[derive(clap::Args)]
pub struct Args {
    /// Start new threads in this mode
    #[arg(long, value_name = "NAME")]
    mode: Option<String>,
    /// Record all ACP traffic, without secrets, for `trace check` and `trace replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Serve this one agent, with no config
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Args {
    /// The name of an option that was given.
    pub fn any_given(&self) -> Option<&'static str> {
        self.mode.as_ref().map(|_| "--mode").or(self.record.as_ref().map(|_| "--record"))
    }

    pub fn config(&self, globals: &super::Globals) -> anyhow::Result<ConfigSource> {
        let source = match self.command.split_first() {
            Some((command, args)) => {
                ConfigSource::fixed(Config::single(command.clone(), args.to_vec()))
            }
            None => globals.config_source()?,
        };
        Ok(match &self.mode {
            Some(mode) => source.with_default_mode(mode),
            None => source,
        })
    }
}

pub fn run(args: Args, globals: &super::Globals) -> anyhow::Result<ExitCode> {
    let paths = Paths::from_env()?;
    let mut config = args.config(globals)?;
    let loaded = config.current();
    let limits = loaded.config.map_or_else(Limits::default, |config| config.limits.clone());
    let secrets = Secrets::default();
    let _log = logging::init(&paths.logs, limits.log_size, secrets.clone());
    if let Some(problem) = loaded.problem {
        tracing::error!("{}", problem.summary());
    }
    if std::io::stdin().is_terminal() {
        writeln!(anstream::stderr(), "{HINT}")?;
    }
    let recorder = args.record.map(|path| {
        Recorder::create(&path, secrets.clone())
            .with_context(|| format!("cannot record to {}", path.display()))
    });
    let store = Store::open(paths.threads);
    sweep_in_background(store.clone(), limits.empty_thread_age);
    let own_args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    let switchboard = Switchboard {
        config,
        launcher: Arc::new(OsLauncher::new(secrets.clone(), &limits)),
        store,
        cache: Cache::open(paths.cache.join("agents")),
        board: Board::open(paths.run),
        secrets,
        recorder: recorder.transpose()?,
        invocation: std::env::current_exe().ok().map(|program| (program, own_args.collect())),
    };
    super::block_on(async {
        let (input, output) = stdio::open()?;
        switchboard.serve_until(input, output, told_to_stop()?).await;
        Ok(ExitCode::SUCCESS)
    })
}

fn sweep_in_background(store: Store, age: Duration) {
    let sweep = move || {
        if let Err(error) = store.sweep(age) {
            tracing::warn!("old empty threads were not removed: {error}");
        }
    };
    // The next start tries again.
    let _ = std::thread::Builder::new().name("sweep".into()).spawn(sweep);
}

#[cfg(unix)]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt, mut hangup) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    );
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

#[cfg(windows)]
fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}
