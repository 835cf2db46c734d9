//! `status`: the running switchboards and their agents.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Context;
use indicatif::HumanBytes;
use jiff::Timestamp;
use serde_json::{Value, json};
use sysinfo::{Pid, ProcessRefreshKind, RefreshKind, System};

use super::table::table;
use crate::escape::escaped;
use crate::pool::status::{self, Snapshot, State};
use crate::transcript::text::local_time;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  acp-switchboard status
  acp-switchboard status --json | jq '.[].agents[] | {agent, state, memory_bytes}'")]
pub struct Args {
    /// Print a JSON array, with one object for each switchboard
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let paths = proxy_config::Paths::from_env()?;
    let running = status::running(&paths.run)
        .with_context(|| format!("cannot read {}", paths.run.display()))?;
    let memory = Memory::read(!running.is_empty());
    if args.json {
        super::print_json(&running.iter().map(|one| as_json(one, &memory)).collect::<Value>())?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut out = anstream::stdout().lock();
    if running.is_empty() {
        writeln!(out, "No switchboard is running. An editor starts one when you open a thread.\n")?;
    }
    for switchboard in &running {
        describe(&mut out, switchboard, &memory)?;
    }
    writeln!(out, "Logs: {}", paths.logs.display())?;
    Ok(ExitCode::SUCCESS)
}

fn as_json(switchboard: &Snapshot, memory: &Memory) -> Value {
    let mut value = json!(switchboard);
    value["memory_bytes"] = json!(memory.own(switchboard));
    for (index, agent) in switchboard.agents.iter().enumerate() {
        value["agents"][index]["memory_bytes"] =
            json!(agent.pid.and_then(|pid| memory.of_tree(pid, &[])));
    }
    value
}

fn describe(out: &mut impl Write, switchboard: &Snapshot, memory: &Memory) -> std::io::Result<()> {
    let size = |bytes: Option<u64>| bytes.map_or("-".into(), |bytes| HumanBytes(bytes).to_string());
    let Snapshot { pid, version, started, editor, agents } = switchboard;
    let editor = escaped(editor.as_deref().unwrap_or("No editor yet"));
    let (bold, own) = (anstyle::Style::new().bold(), size(memory.own(switchboard)));
    writeln!(
        out,
        "{bold}{editor}{bold:#}: pid {pid}, version {version}, {own}, since {}",
        local_time(*started)
    )?;
    if agents.is_empty() {
        return writeln!(out, "No agent has been started.\n");
    }
    let rows = agents.iter().map(|agent| {
        let state = match agent.state {
            State::Starting => "starting",
            State::Ready => "ready",
            State::Busy => "busy",
            State::BackingOff => "backing off",
            State::Stopped => "stopped",
        };
        [
            escaped(&agent.agent).into_owned(),
            agent.pid.map_or("-".into(), |pid| pid.to_string()),
            state.into(),
            agent.threads.to_string(),
            size(agent.pid.and_then(|pid| memory.of_tree(pid, &[]))),
            agent.restarts.to_string(),
            escaped(&agent.cwd.to_string_lossy()).into_owned(),
        ]
    });
    let header = ["AGENT", "PID", "STATE", "THREADS", "MEMORY", "RESTARTS", "FOLDER"];
    writeln!(out, "{}", table(header, rows))?;
    for agent in agents {
        let name = escaped(&agent.agent);
        if let Some(reset) = agent.quota_reset.filter(|reset| *reset > Timestamp::now()) {
            writeln!(out, "{name} is out of quota until {}", local_time(reset))?;
        }
        if let Some(error) = &agent.last_error {
            let lines: Vec<_> = error.lines().map(escaped).collect();
            writeln!(out, "{name}'s last error: {}", lines.join("\n  "))?;
        }
    }
    writeln!(out)
}

/// Resident memory, where the system tells it.
struct Memory(Option<System>);

impl Memory {
    fn read(needed: bool) -> Self {
        let processes = ProcessRefreshKind::nothing().without_tasks().with_memory();
        let read = || System::new_with_specifics(RefreshKind::nothing().with_processes(processes));
        Self(needed.then(read).and_then(Result::ok))
    }

    /// The switchboard and its watchdog.
    fn own(&self, switchboard: &Snapshot) -> Option<u64> {
        let agents: Vec<_> = switchboard.agents.iter().filter_map(|agent| agent.pid).collect();
        self.of_tree(switchboard.pid, &agents)
    }

    /// A process and its descendants, without the trees of `except`.
    fn of_tree(&self, root: u32, except: &[u32]) -> Option<u64> {
        let system = self.0.as_ref()?;
        let (mut total, mut pending) = (0, vec![system.process(Pid::from_u32(root))?]);
        // Windows keeps the pid of a dead parent, so parents can form a ring.
        let mut counted = [except, &[root]].concat();
        while let Some(parent) = pending.pop() {
            total += parent.memory();
            for (pid, child) in system.processes() {
                if child.parent() == Some(parent.pid()) && !counted.contains(&pid.as_u32()) {
                    counted.push(pid.as_u32());
                    pending.push(child);
                }
            }
        }
        Some(total)
    }
}
