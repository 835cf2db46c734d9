//! `watchdog`: the process that a switchboard starts to end its agents after it is gone.

use std::process::ExitCode;

#[cfg(unix)]
pub fn run() -> anyhow::Result<ExitCode> {
    use anyhow::Context;

    super::block_on(async {
        crate::pool::os::watchdog::serve()
            .await
            .context("only the switchboard starts a watchdog")?;
        Ok(ExitCode::SUCCESS)
    })
}

#[cfg(not(unix))]
pub fn run() -> anyhow::Result<ExitCode> {
    anyhow::bail!("this system needs no watchdog")
}
