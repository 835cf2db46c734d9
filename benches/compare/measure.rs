//! Measurements of messages passing through a subject.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::Client;
use crate::report::median;
use crate::subject::{Bench, Home, Subject};
use crate::usage::{Usage, on_one_core};
use crate::work::{self, Order};

const STALL: Duration = Duration::from_secs(5);
/// Time for the last turn's syncing and bookkeeping.
const SETTLE: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub seconds: f64,
    pub peak_mib: f64,
    pub summed_mib: f64,
    /// While idle.
    pub wake_ups: f64,
    pub cpu_ms: f64,
}

impl Sample {
    pub fn of(client: &Client, took: Duration) -> Result<Self> {
        let Usage { peak_mib, summed_mib, .. } = client.running.usage()?;
        Ok(Self { seconds: took.as_secs_f64(), peak_mib, summed_mib, ..Self::default() })
    }
}

/// From spawning to the answer to `session/new`, with an agent that has run before.
pub fn start(bench: &Bench, subject: Subject, _: usize) -> Result<Sample> {
    let home = Home::new("mock")?;
    bench.connect_in(&home, subject, "mock")?.warm_threads(1)?;
    let start = Instant::now();
    let mut client = bench.connect_in(&home, subject, "mock")?;
    let thread = client.new_thread()?;
    let took = start.elapsed();
    client.empty_turn(&thread)?;
    Sample::of(&client, took)
}

/// The median of `count` turns in which the agent says nothing.
pub fn empty_turn(bench: &Bench, subject: Subject, count: usize) -> Result<Sample> {
    on_one_core(|| {
        let mut client = bench.connect(subject)?;
        let thread = client.new_thread()?;
        let times = (0..count + count / 5).map(|_| Ok(client.empty_turn(&thread)?.as_secs_f64()));
        let times: Vec<_> = times.collect::<Result<_>>()?;
        Sample::of(&client, Duration::from_secs_f64(median(times[count / 5..].to_vec())))
    })
}

pub fn stream(bench: &Bench, subject: Subject, threads: usize, order: Order) -> Result<Sample> {
    let client = if threads > 1 { bench.connect_and_keep(subject) } else { bench.connect(subject) };
    stream_to(client?, threads, order)
}

fn stream_to(mut client: Client, threads: usize, order: Order) -> Result<Sample> {
    let threads = client.warm_threads(threads)?;
    // The agent builds its messages now, off the clock.
    client.turn(&threads, &Order { times: 0, ..order.clone() })?;
    let took = client.turn(&threads, &order)?;
    Sample::of(&client, took)
}

/// The agent floods while the editor reads nothing.
pub fn stalled(bench: &Bench, subject: Subject, chunks: usize) -> Result<Sample> {
    let mut client = bench.connect(subject)?;
    let threads = client.warm_threads(1)?;
    let turns = client.prepare(&threads, &Order::new("chunks", chunks, 1000), None)?;
    let took = client.run(turns, STALL)?;
    Sample::of(&client, took)
}

pub fn idle(bench: &Bench, subject: Subject, threads: usize) -> Result<Sample> {
    let mut client = bench.connect(subject)?;
    let threads = client.warm_threads(threads)?;
    client.turn(&threads, &Order::new("conversation", 1, 2000))?;
    sleep(SETTLE);
    let before = client.running.usage()?;
    sleep(IDLE);
    let Usage { cpu_ms, wake_ups, .. } = client.running.usage()?;
    // A thread that ends takes its counts with it. It has woken too.
    let (wake_ups, cpu_ms) = ((wake_ups - before.wake_ups).abs(), (cpu_ms - before.cpu_ms).abs());
    Ok(Sample { wake_ups, cpu_ms, ..Sample::default() })
}

/// Each real agent's recorded updates, `times` over and under that agent's profile.
pub fn recordings(bench: &Bench, subject: Subject, times: usize) -> Result<Sample> {
    let mut total = Sample::default();
    for agent in work::RECORDED {
        let name = work::recorded_name(agent)?;
        let client = bench.connect_in(&Home::new(&name)?, subject, &name)?;
        let sample = stream_to(client, 1, Order::new(agent, times, 0))?;
        total.seconds += sample.seconds;
        total.peak_mib = total.peak_mib.max(sample.peak_mib);
    }
    Ok(total)
}

/// Ten prompts, each with an image.
pub fn attachments(bench: &Bench, subject: Subject, bytes: usize) -> Result<Sample> {
    let mut client = bench.connect(subject)?;
    let (threads, mut took) = (client.warm_threads(1)?, Duration::ZERO);
    for _ in 0..10 {
        let order = Order { at_least: bytes, ..Order::new("chunks", 1, 40) };
        let turns = client.prepare(&threads, &order, Some(work::image(bytes)))?;
        took += client.run(turns, Duration::ZERO)?;
    }
    Sample::of(&client, took)
}

/// Opens threads, and has a short turn in each.
pub fn open_threads(bench: &Bench, subject: Subject, count: usize) -> Result<Sample> {
    let mut client = bench.connect_and_keep(subject)?;
    client.warm_threads(1)?;
    let start = Instant::now();
    for _ in 0..count {
        let thread = client.new_thread()?;
        client.turn(&[thread], &Order::new("chunks", 1, 40))?;
    }
    Sample::of(&client, start.elapsed())
}
