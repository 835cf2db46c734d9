//! What the switchboard holds over time, and the processes below it.

use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

use anyhow::{Result, ensure};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// The switchboard promises to leave no process after this long.
const PARTING: Duration = Duration::from_secs(5);

/// The switchboard and its descendants, at one moment.
pub struct Family {
    system: System,
    pids: Vec<Pid>,
}

impl Family {
    pub fn of(switchboard: u32) -> Result<Self> {
        let mut system = System::new()?;
        let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let details = details.with_cmd(sysinfo::UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let (mut pids, mut done) = (vec![Pid::from_u32(switchboard)], 0);
        while let Some(&parent) = pids.get(done) {
            let children = system.processes().values().filter(|p| p.parent() == Some(parent));
            pids.extend(children.map(Process::pid));
            done += 1;
        }
        Ok(Self { system, pids })
    }

    fn members(&self) -> impl Iterator<Item = &Process> {
        self.pids.iter().filter_map(|pid| self.system.process(*pid))
    }

    pub fn agent(&self, name: &str) -> Option<&Process> {
        self.members().find(|process| agent_name(process) == Some(name))
    }

    /// Memory and descriptors leave out the agents, and count the watchdog.
    pub fn usage(&self) -> Usage {
        let own = || self.members().filter(|process| agent_name(process).is_none());
        Usage {
            heap_mib: own().filter_map(anonymous_kib).sum::<f64>() / 1024.0,
            resident_mib: own().map(Process::memory).sum::<u64>() as f64 / f64::from(1 << 20),
            descriptors: own().filter_map(Process::open_files).sum::<usize>() as f64,
            processes: self.members().count() as f64,
        }
    }

    pub fn wait_until_gone(mut self) -> Result<()> {
        let deadline = Instant::now() + PARTING;
        loop {
            self.system.refresh_processes(ProcessesToUpdate::Some(&self.pids), true);
            let alive = self.members().find(|process| process.status() != ProcessStatus::Zombie);
            let Some(orphan) = alive else { return Ok(()) };
            ensure!(Instant::now() < deadline, "{:?} is left running", orphan.cmd());
            thread::sleep(Duration::from_millis(50));
        }
    }
}

/// Heap and stacks. The rest of a resident size is code, which the kernel evicts and reads again.
fn anonymous_kib(process: &Process) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.pid())).ok()?;
    let sizes =
        status.lines().filter(|line| line.starts_with("RssAnon:") || line.starts_with("VmSwap:"));
    sizes.map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok()).sum()
}

fn agent_name(process: &Process) -> Option<&str> {
    match process.cmd() {
        [_, flag, name] if flag == "--agent" => name.to_str(),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    heap_mib: f64,
    resident_mib: f64,
    descriptors: f64,
    processes: f64,
}

impl Usage {
    pub const HEADING: &str = "heap MiB  resident MiB  descriptors  processes";

    pub fn mean(samples: &[Self]) -> Self {
        let mean =
            |of: fn(&Self) -> f64| samples.iter().map(of).sum::<f64>() / samples.len() as f64;
        Self {
            heap_mib: mean(|usage| usage.heap_mib),
            resident_mib: mean(|usage| usage.resident_mib),
            descriptors: mean(|usage| usage.descriptors),
            processes: mean(|usage| usage.processes),
        }
    }

    /// Compares the last quarter of one life with its second, since the first is warming up.
    pub fn check_flat(samples: &[Self]) -> Result<()> {
        let quarter = samples.len() / 4;
        let early = Self::mean(&samples[quarter..2 * quarter]);
        let late = Self::mean(&samples[samples.len() - quarter..]);
        println!("\nsecond quarter {early}\nlast quarter   {late}");
        ensure!(early.heap_mib > 0.0, "the soak reads /proc, so it runs only on Linux");
        ensure!(late.heap_mib <= early.heap_mib * 1.1, "memory grows");
        // A running turn holds two, so their number wavers.
        ensure!(late.descriptors <= early.descriptors * 1.1 + 10.0, "descriptors grow");
        ensure!(late.processes <= early.processes + 0.5, "processes grow");
        Ok(())
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { heap_mib, resident_mib, descriptors, processes } = self;
        write!(out, "{heap_mib:8.2} {resident_mib:13.1} {descriptors:12.1} {processes:10.1}")
    }
}
