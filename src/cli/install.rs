use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args, _: &super::Globals) -> anyhow::Result<ExitCode> {
    anyhow::bail!("not built")
}
