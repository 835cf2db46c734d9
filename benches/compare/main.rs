//! Times the switchboard beside `cat | agent | cat` and other ACP proxies. Linux only.
//!
//! `scripts/bench.sh` installs the peers and runs this.

mod agent;
mod chart;
mod client;
mod measure;
mod report;
mod rows;
mod stored;
mod subject;
mod usage;
mod work;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use self::report::{Figures, Series};
use self::rows::{Row, Table};
use self::subject::{Bench, Subject};

#[derive(Parser)]
#[command(name = "scripts/bench.sh")]
struct Args {
    /// Rows to run, by name or by table (targets, wide, commands) [default: all]
    rows: Vec<String>,
    /// What to measure [default: everything for the targets, else the switchboard and cat]
    #[arg(long, value_delimiter = ',')]
    subjects: Vec<Subject>,
    /// Runs of each subject in each row
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The switchboard to measure
    #[arg(long, env = "BENCH_BINARY", default_value = env!("CARGO_BIN_EXE_acp-switchboard"))]
    binary: PathBuf,
    /// Where the peers are installed
    #[arg(long, env = "BENCH_PEERS")]
    peers: Option<PathBuf>,
    /// Where to write results.md and chart.svg
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench"))]
    out: PathBuf,
    /// Print the names of the rows
    #[arg(long)]
    list: bool,
    /// Be the mock agent, under this name
    #[arg(long, hide = true)]
    agent: Option<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(name) = &args.agent {
        return agent::serve(name);
    }
    let mut rows = rows::all();
    for wanted in &args.rows {
        ensure!(rows.iter().any(|row| row.is(wanted)), "no row is named {wanted}; see --list");
    }
    rows.retain(|row| args.rows.is_empty() || args.rows.iter().any(|wanted| row.is(wanted)));
    if args.list {
        rows.iter()
            .for_each(|row| println!("{:9} {:20} {}", row.table.name(), row.name, row.label));
        return Ok(());
    }
    ensure!(cfg!(target_os = "linux"), "the benchmark reads /proc, so it runs only on Linux");

    let bench = Bench::new(args.binary.canonicalize().context("--binary")?, args.peers.clone());
    let figures: Vec<_> = rows.into_iter().map(|row| run(row, &bench, &args)).collect();
    let markdown = report::markdown(&figures, args.rounds);
    print!("{markdown}");
    fs::create_dir_all(&args.out)?;
    fs::write(args.out.join("results.md"), markdown)?;
    fs::write(args.out.join("chart.svg"), chart::svg(&figures))?;
    eprintln!("Wrote results.md and chart.svg to {}", args.out.display());
    let failed = figures.iter().flat_map(|row| &row.series).filter(|series| series.failed).count();
    ensure!(failed == 0, "{failed} measurements failed");
    Ok(())
}

/// Each round runs every subject once, and another goes first, so that all meet the same noise.
fn run(row: Row, bench: &Bench, args: &Args) -> Figures {
    let subjects = Subject::ALL.into_iter().filter(|subject| match subject {
        _ if row.own && *subject != Subject::Switchboard => false,
        _ if !args.subjects.is_empty() => args.subjects.contains(subject),
        _ => !subject.is_peer() || matches!(row.table, Table::Targets(_)) && args.peers.is_some(),
    });
    let mut series: Vec<_> = subjects
        .flat_map(|subject| row.sizes().into_iter().map(move |size| Series::new(subject, size)))
        .collect();
    eprintln!("{}", row.name);
    for round in 0..usize::from(args.rounds) {
        let count = series.len();
        for index in (0..count).map(|index| (index + round) % count) {
            let one = &mut series[index];
            if one.failed {
                continue;
            }
            match (row.measure)(bench, one.subject, one.size) {
                Ok(sample) => one.samples.push(sample),
                Err(error) => {
                    eprintln!("  {} failed at size {}: {error:#}", one.subject.name(), one.size);
                    one.failed = true;
                }
            }
        }
    }
    Figures { row, series }
}
