//! What a subject's processes have used, from `/proc`. Helpers count; the agent does not.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Usage {
    /// The sum of each process's peak resident size, so shared pages count more than once.
    pub peak_mib: f64,
    pub cpu_ms: f64,
    /// How often any thread was given a CPU.
    pub wake_ups: f64,
}

impl Usage {
    pub fn of(mut pending: Vec<u32>) -> Result<Self> {
        let pids = fs::read_dir("/proc")?
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let parents: Vec<(u32, u32)> =
            pids.filter_map(|pid| Some((pid, status(pid, "PPid")?.parse().ok()?))).collect();
        let (agent, mut usage) = (std::env::current_exe()?, Self::default());
        while let Some(pid) = pending.pop() {
            pending.extend(
                parents.iter().filter(|(_, parent)| *parent == pid).map(|(child, _)| child),
            );
            if fs::read_link(format!("/proc/{pid}/exe")).ok().is_none_or(|program| program == agent)
            {
                continue;
            }
            usage.peak_mib += status(pid, "VmHWM").context("no VmHWM")?.parse::<f64>()? / 1024.0;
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

fn status(pid: u32, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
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
    let all = status(own, "Cpus_allowed_list").context("no Cpus_allowed_list")?;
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
