//! Works the built binary hard for a long time, killing its agents and the switchboard itself.
//!
//! Fails if a turn is lost or damaged, a request hangs, a process is left, or usage grows.

mod agent;
mod editor;
mod script;
mod usage;
mod user;

use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use serde_json::json;

use self::agent::AGENTS;
use self::editor::{Editor, Gone};
use self::usage::{Family, Usage};
use self::user::{End, Kills, User};

const SECONDS_BETWEEN_AGENT_KILLS: u32 = 15;
const SAMPLES_PER_ROW: usize = 60;

#[derive(Parser)]
#[command(name = "scripts/soak")]
struct Args {
    /// How long to run
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..))]
    minutes: u64,
    /// How many threads work at once
    #[arg(long, default_value_t = 100)]
    threads: usize,
    /// Decides what each thread does, and when the kills come
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The switchboard to try
    #[arg(long, default_value = env!("CARGO_BIN_EXE_acp-switchboard"))]
    binary: PathBuf,
    /// Be the mock agent of this name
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
    let home = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let outcome = run(&args, home.path());
    outcome.with_context(|| format!("the threads and logs are in {}", home.keep().display()))
}

fn run(args: &Args, home: &Path) -> Result<()> {
    let program = json!(env::current_exe()?);
    let agents = AGENTS.map(|name| {
        format!("[agents.{name}]\ncommand = {program}\nargs = ['--agent', '{name}']\n")
    });
    fs::write(home.join("config.toml"), agents.concat())?;
    let mut random = fastrand::Rng::with_seed(args.seed);
    let mut users: Vec<_> =
        (0..args.threads).map(|number| User::new(number, home.into(), random.fork())).collect();
    let binary = args.binary.canonicalize().context("--binary")?;
    let mut soak = Soak { binary, home, random, start: Instant::now(), lives: 0, agent_kills: 0 };

    // A restart would hide a leak, so they all come in the first third.
    let (seconds, mut restarted) = (args.minutes * 60, 0);
    println!("second    life {}", Usage::HEADING);
    while restarted < seconds / 3 {
        let life = soak.random.u64(10..60).min(seconds / 3);
        soak.work(&mut users, life)?;
        restarted += life;
    }
    let samples = soak.work(&mut users, seconds - restarted)?;
    soak.live(|editor, child| {
        users.iter_mut().try_for_each(|user| user.open(editor))?;
        let family = Family::of(child.id())?;
        editor.hang_up();
        family.wait_until_gone()
    })?;

    let turns = |end| users.iter().flat_map(|user| &user.turns).filter(|t| t.end == end).count();
    let total = |count: fn(&User) -> usize| users.iter().map(count).sum::<usize>();
    println!("\nturns finished: {}", turns(End::Finished));
    println!("agents killed: {}, failing {} turns", soak.agent_kills, turns(End::AgentKilled));
    println!("switchboards killed: {}, during {} turns", soak.lives, turns(End::Unanswered));
    println!("mode switches: {}", total(|user| user.switches));
    println!("replays checked: {}", total(|user| user.replays));
    ensure!(turns(End::Finished) > turns(End::AgentKilled), "most turns failed");
    ensure!(!fs::read_to_string(home.join("stderr"))?.contains("panicked at"), "a task panicked");
    Usage::check_flat(&samples)
}

struct Soak<'a> {
    binary: PathBuf,
    home: &'a Path,
    random: fastrand::Rng,
    start: Instant,
    lives: usize,
    agent_kills: usize,
}

impl Soak<'_> {
    /// Starts a switchboard, which ends with `run`.
    fn live<T>(&self, run: impl FnOnce(&Editor, &mut Child) -> Result<T>) -> Result<T> {
        let (editor, mut child) = Editor::start(&self.binary, self.home)?;
        let output = child.stdout.take().context("no pipe")?;
        thread::scope(|scope| {
            let listening = scope.spawn(|| editor.listen(output));
            let capabilities = json!({"_meta": {"terminal_output": true}});
            let hello = json!({"protocolVersion": 1, "clientCapabilities": capabilities});
            let outcome =
                editor.call("initialize", hello, |_| ()).and_then(|_| run(&editor, &mut child));
            child.kill()?;
            child.wait()?;
            listening.join().expect("it does not panic").and(outcome)
        })
    }

    /// One life, which ends in a kill. Returns samples about a second apart.
    fn work(&mut self, users: &mut [User], seconds: u64) -> Result<Vec<Usage>> {
        self.lives += 1;
        let (kills, mut agent_kills) = (&Kills::default(), 0);
        let (mut random, mut samples) = (self.random.fork(), Vec::new());
        self.live(|editor, child| {
            thread::scope(|scope| {
                let working = users.iter_mut().map(|user| {
                    scope.spawn(move || match user.work(editor, kills) {
                        Err(error) if error.is::<Gone>() => Ok(()),
                        ended => ended.context(user.name.clone()),
                    })
                });
                let working: Vec<_> = working.collect();
                let all_work = || !working.iter().any(|user| user.is_finished());
                let end = Instant::now() + Duration::from_secs(seconds);
                while Instant::now() < end && all_work() {
                    thread::sleep(Duration::from_secs(1));
                    let Ok(family) = Family::of(child.id()) else { break };
                    samples.push(family.usage());
                    if samples.len() % SAMPLES_PER_ROW == 0 || Instant::now() >= end {
                        self.print_row(&samples);
                    }
                    let victim = random.usize(..AGENTS.len());
                    if random.u32(..SECONDS_BETWEEN_AGENT_KILLS) == 0
                        && let Some(agent) = family.agent(AGENTS[victim])
                    {
                        kills.lock()[victim] = Some(Instant::now());
                        agent_kills += usize::from(agent.kill());
                    }
                }
                let (family, exit) = (Family::of(child.id()), child.try_wait());
                child.kill()?;
                let gone = family.and_then(Family::wait_until_gone);
                working.into_iter().try_for_each(|user| user.join().expect("none panics"))?;
                ensure!(exit?.is_none(), "the switchboard ended by itself");
                gone
            })
        })?;
        self.agent_kills += agent_kills;
        Ok(samples)
    }

    fn print_row(&self, samples: &[Usage]) {
        let latest = Usage::mean(&samples[samples.len().saturating_sub(SAMPLES_PER_ROW)..]);
        println!("{:6} {:7} {latest}", self.start.elapsed().as_secs(), self.lives);
    }
}
