//! What a subject's processes have used, from `/proc`. Helpers count; the agent does not.

use std::collections::HashSet;
use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Usage {
    /// Peak resident size. A helper that runs the same program adds only its own pages.
    pub peak_mib: f64,
    /// The plain sum of peak resident sizes, in which shared code counts once for each process.
    pub summed_mib: f64,
    pub cpu_ms: f64,
    /// How often any thread was given a CPU.
    pub wake_ups: f64,
}

impl Usage {
    pub fn of(mut pending: Vec<u32>) -> Result<Self> {
        let pids = fs::read_dir("/proc")?
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let parents: Vec<(u32, u32)> = pids
            .filter_map(|pid| Some((pid, read(pid, "status", "PPid")?.parse().ok()?)))
            .collect();
        let (agent, mut usage) = (std::env::current_exe()?, Self::default());
        let mut programs = HashSet::new();
        while let Some(pid) = pending.pop() {
            pending.extend(
                parents.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| child),
            );
            let program = fs::read_link(format!("/proc/{pid}/exe")).ok();
            let Some(program) = program.filter(|program| *program != agent) else { continue };
            let peak = mib(pid, "status", "VmHWM")?;
            let shared = if programs.insert(program) {
                0.0
            } else {
                // The pages of a program that has just been built are dirty.
                mib(pid, "smaps_rollup", "Shared_Clean")?
                    + mib(pid, "smaps_rollup", "Shared_Dirty")?
            };
            usage.peak_mib += peak - shared;
            usage.summed_mib += peak;
            for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
                let Ok(text) = fs::read_to_string(thread?.path().join("schedstat")) else {
                    continue;
                };
                let fields: Vec<f64> =
                    text.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
                usage.cpu_ms += fields[0] / 1e6;
                usage.wake_ups += fields[2];
            }
        }
        ensure!(
            usage.peak_mib > 0.0 && usage.wake_ups > 0.0,
            "it has ended, or /proc has no schedstat"
        );
        Ok(usage)
    }
}

fn mib(pid: u32, file: &str, field: &str) -> Result<f64> {
    Ok(read(pid, file, field).with_context(|| format!("no {field}"))?.parse::<f64>()? / 1024.0)
}

fn read(pid: u32, file: &str, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    value.split_whitespace().next().map(str::to_owned)
}

/// Runs `work`, and every process that it starts, on one core.
pub fn on_one_core<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let own = std::process::id();
    let allow = |cores: &str| {
        let mut taskset = Command::new("taskset");
        taskset.args(["--pid", "--cpu-list", cores, &own.to_string()]).stdout(Stdio::null());
        ensure!(taskset.status().context("taskset")?.success(), "taskset failed");
        Ok(())
    };
    let all = read(own, "status", "Cpus_allowed_list").context("no Cpus_allowed_list")?;
    allow(all.rsplit([',', '-']).next().unwrap_or(&all))?;
    let outcome = work();
    allow(&all)?;
    outcome
}

/// The machine, in a few words.
pub fn machine() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{cores} cores of {}", model.map_or(std::env::consts::ARCH, |(_, model)| model))
}
