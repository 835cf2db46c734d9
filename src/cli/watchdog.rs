//! `watchdog`: the process that a switchboard starts to end its agents after it is gone.

use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

#[cfg(unix)]
pub fn run(_: Args, _: &super::Globals) -> anyhow::Result<ExitCode> {
    use anyhow::Context;

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime
        .block_on(crate::pool::os::watchdog::serve())
        .context("only the switchboard starts a watchdog")?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(unix))]
pub fn run(_: Args, _: &super::Globals) -> anyhow::Result<ExitCode> {
    anyhow::bail!("this system needs no watchdog")
}
