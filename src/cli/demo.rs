//! `demo`: a scripted thread, played on the terminal.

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

pub fn run() -> anyhow::Result<ExitCode> {
    let mut out = anstream::stdout();
    for line in super::block_on(demo::run())? {
        writeln!(out, "{line}")?;
        if io::stdout().is_terminal() {
            thread::sleep(LINE_TIME);
        }
    }
    Ok(ExitCode::SUCCESS)
}
