//! Reads the system's process table.

use std::ffi::OsStr;
use std::io;

use rustix::process::{Signal, getpgid, kill_process};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::MARKER;
use super::tree::{Entry, Snapshot};

pub struct Table(System);

impl Table {
    pub fn new() -> io::Result<Self> {
        System::new().map(Self).map_err(|error| io::Error::other(error.to_string()))
    }

    /// Every live process.
    pub fn snapshot(&mut self) -> Snapshot {
        self.refresh(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
        self.0
            .processes()
            .keys()
            .filter_map(|pid| Some((pid.as_u32(), self.entry(*pid)?)))
            .collect()
    }

    /// One live process, read anew.
    pub fn read(&mut self, pid: u32) -> Option<Entry> {
        let pid = Pid::from_u32(pid);
        self.refresh(ProcessesToUpdate::Some(&[pid]), ProcessRefreshKind::nothing());
        self.entry(pid)
    }

    /// Whether the process inherited the marker of this tree.
    pub fn is_marked(&mut self, pid: u32, tree: u64) -> bool {
        let (pid, marker) = (Pid::from_u32(pid), format!("{MARKER}={tree}"));
        let environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        self.refresh(ProcessesToUpdate::Some(&[pid]), environment);
        self.0
            .process(pid)
            .is_some_and(|process| process.environ().iter().any(|pair| pair == OsStr::new(&marker)))
    }

    /// Signals the process, unless its pid has passed to another.
    pub fn signal(&mut self, pid: u32, started: u64, signal: Signal) {
        if let Some(target) =
            raw(pid).filter(|_| self.read(pid).is_some_and(|now| now.started == started))
        {
            let _ = kill_process(target, signal);
        }
    }

    fn refresh(&mut self, which: ProcessesToUpdate, what: ProcessRefreshKind) {
        let _ = self.0.refresh_processes_specifics(which, true, what.without_tasks());
    }

    fn entry(&self, pid: Pid) -> Option<Entry> {
        let process = self.0.process(pid)?;
        if matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead) {
            return None;
        }
        let parent = process.parent()?.as_u32();
        let session = process.session_id().map(Pid::as_u32).filter(|session| *session != 0)?;
        let group = getpgid(Some(raw(pid.as_u32())?)).ok()?.as_raw_pid() as u32;
        Some(Entry { parent, group, session, started: process.start_time() })
    }
}

fn raw(pid: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(pid.try_into().ok()?)
}
