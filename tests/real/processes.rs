//! The processes that the running test started. `scripts/isolate` lets it see no others.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

#[derive(Debug)]
pub struct Process {
    pub pid: Pid,
    parent: Option<Pid>,
    pub command: String,
}

/// Every live process but this one and those that started it.
pub fn running() -> Vec<Process> {
    let own = std::process::id() as i32;
    let entries = fs::read_dir("/proc").unwrap();
    let pids = entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|&pid| pid > own).filter_map(read).collect()
}

fn read(pid: i32) -> Option<Process> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    if fields.next()? == "Z" {
        return None;
    }
    let parent = Pid::from_raw(fields.next()?.parse().ok()?);
    let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let command = String::from_utf8_lossy(&command).replace('\0', " ");
    Some(Process { pid: Pid::from_raw(pid)?, parent, command })
}

/// The children of `parent` whose command line holds `program`, and all their descendants.
pub fn tree(parent: Pid, program: &str) -> Vec<Process> {
    let (mut tree, mut rest): (Vec<_>, Vec<_>) = running()
        .into_iter()
        .partition(|process| process.parent == Some(parent) && process.command.contains(program));
    while let Some(index) =
        rest.iter().position(|process| tree.iter().any(|member| process.parent == Some(member.pid)))
    {
        tree.push(rest.swap_remove(index));
    }
    tree
}

pub fn kill(processes: &[Process]) {
    for process in processes {
        // It may have ended since it was listed.
        let _ = kill_process(process.pid, Signal::KILL);
    }
}

/// What still runs after `limit`. Returns as soon as nothing does.
pub fn left_after(limit: Duration) -> Vec<Process> {
    let deadline = Instant::now() + limit;
    loop {
        let left = running();
        if left.is_empty() || Instant::now() >= deadline {
            return left;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Process {
    /// Whether its parent has seen it end.
    pub fn is_reaped(&self) -> bool {
        rustix::process::test_kill_process(self.pid).is_err()
    }
}
