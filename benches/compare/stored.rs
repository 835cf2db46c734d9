//! Measurements of stored threads and of commands. Only the switchboard has these.

use std::fs;
use std::process::Stdio;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memchr::memmem::Finder;
use serde_json::json;

use crate::client::Client;
use crate::measure::Sample;
use crate::subject::{Bench, Home, Running, Subject};
use crate::work::{MARK, Order};

/// A home with threads that the switchboard itself wrote.
pub struct Stored {
    home: Rc<Home>,
    last_thread: String,
}

/// A tool call with a 2 KB result, and a reply of 20 chunks.
fn conversation() -> Order {
    Order::new("conversation", 1, 2000)
}

impl Stored {
    fn new(bench: &Bench, threads: usize, turns: usize) -> Result<Self> {
        let mut stored = Self { home: Home::new("mock")?, last_thread: String::new() };
        let mut client = stored.connect(bench)?;
        for _ in 0..threads {
            let thread = [client.new_thread()?];
            (0..turns).try_for_each(|_| client.turn(&thread, &conversation()).map(drop))?;
            client.call("session/close", json!({"sessionId": thread[0]}))?;
            [stored.last_thread] = thread;
        }
        Ok(stored)
    }

    /// For measurements that change nothing.
    fn shared(bench: &Bench, threads: usize, turns: usize) -> Result<Rc<Self>> {
        let (mut all, key) = (bench.stored.borrow_mut(), (threads, turns));
        if let Some(stored) = all.get(&key) {
            return Ok(stored.clone());
        }
        Ok(all.entry(key).or_insert(Rc::new(Self::new(bench, threads, turns)?)).clone())
    }

    fn connect(&self, bench: &Bench) -> Result<Client> {
        bench.connect_in(&self.home, Subject::Switchboard, "mock")
    }

    fn load(&self, client: &mut Client, turns: usize) -> Result<()> {
        let params = json!({"sessionId": self.last_thread, "cwd": client.running.project(), "mcpServers": []});
        let (mark, mut stamps) = (Finder::new(MARK), 0);
        client
            .call_seeing("session/load", params, |line| stamps += mark.find_iter(line).count())?;
        ensure!(stamps >= turns * PAYLOADS, "only {stamps} payloads were replayed");
        Ok(())
    }
}

/// The tool's result and the chunks of one turn.
const PAYLOADS: usize = 21;

/// The first page, in a switchboard that has just started.
pub fn list(bench: &Bench, _: Subject, threads: usize) -> Result<Sample> {
    let stored = Stored::shared(bench, threads, 1)?;
    let mut client = stored.connect(bench)?;
    let start = Instant::now();
    let page = client.call("session/list", json!({}))?;
    let took = start.elapsed();
    let listed = page["sessions"].as_array().context("no sessions")?;
    ensure!(
        listed.iter().any(|thread| thread["sessionId"] == *stored.last_thread),
        "the newest thread is not listed"
    );
    Sample::of(&client, took)
}

pub fn load(bench: &Bench, _: Subject, turns: usize) -> Result<Sample> {
    let stored = Stored::shared(bench, 1, turns)?;
    let mut client = stored.connect(bench)?;
    let start = Instant::now();
    stored.load(&mut client, turns)?;
    Sample::of(&client, start.elapsed())
}

/// From choosing another agent to the end of its first turn. That includes starting it.
pub fn hand_over(bench: &Bench, _: Subject, turns: usize) -> Result<Sample> {
    let stored = Stored::new(bench, 1, turns)?;
    let mut client = stored.connect(bench)?;
    stored.load(&mut client, turns)?;
    let start = Instant::now();
    client
        .call("session/set_mode", json!({"sessionId": stored.last_thread, "modeId": "second"}))?;
    client.turn(&[stored.last_thread], &Order { at_least: 10_000, ..conversation() })?;
    Sample::of(&client, start.elapsed())
}

pub fn list_all(bench: &Bench, _: Subject, threads: usize) -> Result<Sample> {
    let stored = Stored::shared(bench, threads, 1)?;
    command(bench, &stored.home, &["sessions", "list", "--json"], ("/project\"", threads))
}

/// For a phrase that is in every thread.
pub fn search(bench: &Bench, _: Subject, threads: usize) -> Result<Sample> {
    let stored = Stored::shared(bench, threads, 1)?;
    command(bench, &stored.home, &["sessions", "search", "LAZY DOG"], ("lazy dog", threads))
}

pub fn export(bench: &Bench, turns: usize, format: &str) -> Result<Sample> {
    let stored = Stored::shared(bench, 1, turns)?;
    let args = ["sessions", "export", &stored.last_thread, "--format", format];
    command(bench, &stored.home, &args, (MARK, turns * PAYLOADS))
}

pub fn trace_check(bench: &Bench, _: Subject, calls: usize) -> Result<Sample> {
    let home = Home::new("mock")?;
    let mut recorder = home.command(&bench.binary);
    recorder.args(["--record", "recording.jsonl"]);
    let mut client = Client::new(Running::start(&home, vec![recorder])?)?;
    let threads = client.warm_threads(1)?;
    client.turn(&threads, &Order::new("tools", calls, 2000))?;
    drop(client);
    let recorded = fs::metadata(home.path().join("recording.jsonl"))?.len();
    ensure!(recorded > calls as u64 * 2000, "the recording has only {recorded} bytes");
    command(bench, &home, &["trace", "check", "recording.jsonl"], ("\n", 1))
}

pub fn start_up(bench: &Bench, args: &str) -> Result<Sample> {
    let stored = Stored::shared(bench, 1, 1)?;
    command(bench, &stored.home, &args.split(' ').collect::<Vec<_>>(), ("\n", 1))
}

/// Runs a command, whose output must hold `phrase` at least `times`.
fn command(
    bench: &Bench,
    home: &Home,
    args: &[&str],
    (phrase, times): (&str, usize),
) -> Result<Sample> {
    let start = Instant::now();
    let output = home.command(&bench.binary).args(args).output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(
        output.status.success(),
        "{}: {}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    let found = Finder::new(phrase).find_iter(&output.stdout).count();
    ensure!(found >= times, "the output has {phrase:?} {found} times, not {times}");

    // A run of its own, because GNU time adds to the start-up.
    let mut time = home.command("time");
    time.args(["--format=%M", "--output=peak"]).arg(&bench.binary).args(args);
    time.stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .context("GNU time")?;
    let peak_kib: f64 = fs::read_to_string(home.path().join("peak"))?.trim().parse()?;
    Ok(Sample { seconds, peak_mib: peak_kib / 1024.0, ..Sample::default() })
}
