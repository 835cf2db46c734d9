//! Every row of the benchmark.

use anyhow::Result;

use crate::measure::{self, Sample, stream};
use crate::stored;
use crate::subject::{Bench, Subject};
use crate::work::Order;

const KB: usize = 1000;
const MB: usize = 1000 * KB;

type Measure = dyn Fn(&Bench, Subject, usize) -> Result<Sample>;

pub struct Row {
    pub name: String,
    pub label: String,
    pub table: Table,
    size: usize,
    /// Only the switchboard can do this.
    pub own: bool,
    pub measure: Box<Measure>,
}

#[derive(Clone, Copy)]
pub enum Table {
    Targets(Target),
    /// At the row's size, and at ten times that.
    Wide,
    Commands,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub unit: Unit,
    pub goal: Goal,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Millis,
    Micros,
    /// The row's size, per second.
    Rate,
    MegabytesPerSecond,
    Memory,
    /// With the CPU time that they took.
    WakeUps,
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtMostTimesCat(f64),
    TimesFastestPeer(f64),
}

impl Table {
    pub fn name(self) -> &'static str {
        match self {
            Self::Targets(_) => "targets",
            Self::Wide => "wide",
            Self::Commands => "commands",
        }
    }
}

impl Row {
    fn new(
        table: Table,
        name: &str,
        label: &str,
        size: usize,
        measure: impl Fn(&Bench, Subject, usize) -> Result<Sample> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            label: label.into(),
            table,
            size,
            own: false,
            measure: Box::new(measure),
        }
    }

    fn own(self) -> Self {
        Self { own: true, ..self }
    }

    pub fn is(&self, wanted: &str) -> bool {
        self.name == wanted || self.table.name() == wanted
    }

    pub fn sizes(&self) -> Vec<usize> {
        match self.table {
            Table::Wide => vec![self.size, self.size * 10],
            _ => vec![self.size],
        }
    }
}

pub fn all() -> Vec<Row> {
    targets().into_iter().chain(wide()).chain(commands()).collect()
}

/// The row's size is how often the work is done.
fn repeated(work: &'static str, bytes: usize) -> impl Fn(&Bench, Subject, usize) -> Result<Sample> {
    move |bench, subject, times| stream(bench, subject, 1, Order::new(work, times, bytes))
}

/// The row's size is the bytes in each of ten messages.
fn sized(work: &'static str) -> impl Fn(&Bench, Subject, usize) -> Result<Sample> {
    move |bench, subject, bytes| stream(bench, subject, 1, Order::new(work, 10, bytes))
}

fn spread(bench: &Bench, subject: Subject, threads: usize, chunks: usize) -> Result<Sample> {
    stream(bench, subject, threads, Order::new("chunks", chunks / threads, 40))
}

#[rustfmt::skip]
fn targets() -> Vec<Row> {
    use Goal::{AtMost, AtMostTimesCat, TimesFastestPeer};
    use Unit::{MegabytesPerSecond, Memory, Micros, Millis, Rate, WakeUps};

    let goal = |unit, goal| Table::Targets(Target { unit, goal });
    let hundred = |bench: &Bench, subject, chunks| spread(bench, subject, 100, chunks);
    let large = |bench: &Bench, subject, megabytes| repeated("chunks", 8 * MB)(bench, subject, megabytes / 8);
    let large_limit = 16.0 + (3 * 8 * MB) as f64 / f64::from(1 << 20);
    vec![
        Row::new(goal(Millis, AtMost(10.0)), "start", "Spawn to usable thread", 1, measure::start),
        Row::new(goal(Micros, AtMostTimesCat(1.3)), "turn", "Empty turn on one core, p50", 5000, measure::empty_turn),
        Row::new(goal(Rate, TimesFastestPeer(5.0)), "chunks", "Chunks, 1 thread", 200_000, repeated("chunks", 40)),
        Row::new(goal(Rate, TimesFastestPeer(5.0)), "chunks-100", "Chunks, 100 threads", 200_000, hundred),
        Row::new(goal(Rate, TimesFastestPeer(2.5)), "tools", "Tool calls with 2 KB results", 20_000, repeated("tools", 2 * KB)),
        Row::new(goal(MegabytesPerSecond, TimesFastestPeer(1.5)), "large", "8 MB messages", 160, large),
        Row::new(goal(Memory, AtMost(16.0)), "memory-100", "Memory, 100 threads streaming", 200_000, hundred),
        Row::new(goal(Memory, AtMost(16.0)), "memory-stalled", "Memory, editor stalled for 5 s", 100_000, measure::stalled),
        Row::new(goal(Memory, AtMost(large_limit)), "memory-large", "Memory, 8 MB messages", 160, large),
        Row::new(goal(Millis, AtMost(50.0)), "list", "First page of 10,000 threads", 10_000, stored::list).own(),
        Row::new(goal(Millis, AtMost(100.0)), "load", "Loading a 1,000-turn thread", 1000, stored::load).own(),
        Row::new(goal(WakeUps, AtMost(0.0)), "idle", "Idle for 5 s", 10, measure::idle),
    ]
}

#[rustfmt::skip]
fn wide() -> Vec<Row> {
    use Table::Wide;

    let threads = |bench: &Bench, subject, threads| spread(bench, subject, threads, 200_000);
    let export = |format| move |bench: &Bench, _, turns| stored::export(bench, turns, format);
    vec![
        Row::new(Wide, "recordings", "Replays of five real agents' updates", 100, measure::recordings),
        Row::new(Wide, "plain", "Chunks of 40 B", 50_000, repeated("chunks", 40)),
        Row::new(Wide, "escapes", "Chunks with escapes and non-ASCII text", 50_000, repeated("escapes", 60)),
        Row::new(Wide, "tool-calls", "Tool calls in one turn", 5000, repeated("tools", 2 * KB)),
        Row::new(Wide, "images", "Bytes in each of 10 images from the agent", MB, sized("images")),
        Row::new(Wide, "attachments", "Bytes in each of 10 images from the user", MB, measure::attachments),
        Row::new(Wide, "diffs", "Bytes in each file of 10 diffs", 500 * KB, sized("diffs")),
        Row::new(Wide, "outputs", "Bytes in each of 10 command outputs, repaired", MB, sized("outputs")),
        Row::new(Wide, "files", "`fs/*` reads and writes of 4 KB", 1000, repeated("files", 4 * KB)),
        Row::new(Wide, "large-files", "Bytes in each of 10 `fs/*` reads and writes", 500 * KB, sized("files")),
        Row::new(Wide, "permissions", "Permission round trips", 1000, repeated("permissions", 0)),
        Row::new(Wide, "few-threads", "Threads sharing 200,000 chunks", 1, threads),
        Row::new(Wide, "many-threads", "Threads sharing 200,000 chunks", 100, threads),
        Row::new(Wide, "open", "Threads opened and prompted", 100, measure::open_threads),
        Row::new(Wide, "hand-over", "Turns before a hand-over", 1000, stored::hand_over).own(),
        Row::new(Wide, "session-load", "Turns in a `session/load`", 1000, stored::load).own(),
        Row::new(Wide, "session-list", "Threads behind a `session/list`", 1000, stored::list).own(),
        Row::new(Wide, "list-all", "Threads in `sessions list`", 1000, stored::list_all).own(),
        Row::new(Wide, "search", "Threads in `sessions search`", 1000, stored::search).own(),
        Row::new(Wide, "export", "Turns exported as Markdown", 1000, export("markdown")).own(),
        Row::new(Wide, "export-json", "Turns exported for the AI SDK", 1000, export("ai-sdk")).own(),
        Row::new(Wide, "trace-check", "Tool calls in `trace check`", 1000, stored::trace_check).own(),
    ]
}

fn commands() -> impl Iterator<Item = Row> {
    const COMMANDS: [&str; 12] = [
        "--version",
        "--help",
        "config path",
        "config check",
        "config schema",
        "status",
        "sessions list",
        "agents list",
        "doctor",
        "install zed --dry-run",
        "uninstall zed --dry-run",
        "completions bash",
    ];
    COMMANDS.into_iter().map(|args| {
        let words: Vec<_> =
            args.split(' ').take(2).map(|word| word.trim_start_matches('-')).collect();
        let measure = move |bench: &Bench, _, _| stored::start_up(bench, args);
        Row::new(Table::Commands, &words.join("-"), &format!("`{args}`"), 1, measure).own()
    })
}
