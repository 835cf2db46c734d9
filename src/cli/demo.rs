use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use crate::demo;

/// Slow enough that the eye follows the order of events.
const LINE_TIME: Duration = Duration::from_millis(45);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  acp-switchboard demo")]
pub struct Args {}

pub fn run(_: Args, _: &super::Globals) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let mut out = anstream::stdout();
    for line in runtime.block_on(demo::run())? {
        writeln!(out, "{line}")?;
        if io::stdout().is_terminal() {
            thread::sleep(LINE_TIME);
        }
    }
    Ok(ExitCode::SUCCESS)
}
