//! The results as Markdown tables.

use crate::measure::Sample;
use crate::rows::{Goal, Row, Table, Target, Unit};
use crate::subject::Subject;

pub struct Figures {
    pub row: Row,
    pub series: Vec<Series>,
}

/// One subject's rounds at one size.
pub struct Series {
    pub subject: Subject,
    pub size: usize,
    pub samples: Vec<Sample>,
    pub failed: bool,
}

impl Series {
    pub fn new(subject: Subject, size: usize) -> Self {
        Self { subject, size, samples: Vec::new(), failed: false }
    }

    fn values(&self, unit: Unit) -> Vec<f64> {
        let value = |sample: &Sample| match unit {
            Unit::Millis => sample.seconds * 1e3,
            Unit::Micros => sample.seconds * 1e6,
            Unit::Rate | Unit::MegabytesPerSecond => self.size as f64 / sample.seconds,
            Unit::Memory => sample.peak_mib,
            Unit::WakeUps => sample.wake_ups,
        };
        self.samples.iter().map(value).collect()
    }

    pub fn median(&self, unit: Unit) -> Option<f64> {
        (!self.failed).then(|| median(self.values(unit)))
    }

    /// The median, then the least and the most.
    fn cell(&self, unit: Unit) -> String {
        let Some(middle) = self.median(unit) else { return "failed".into() };
        let [least, most] =
            [f64::min, f64::max].map(|pick| self.values(unit).into_iter().fold(middle, pick));
        let cell = format!("{} ({}–{})", number(middle), number(least), number(most));
        match unit {
            Unit::WakeUps => {
                let cpu = median(self.samples.iter().map(|sample| sample.cpu_ms).collect());
                format!("{cell}, {} ms of CPU", number(cpu))
            }
            Unit::Memory if self.samples[0].summed_mib > self.samples[0].peak_mib => {
                let summed = median(self.samples.iter().map(|sample| sample.summed_mib).collect());
                format!("{cell}; {} with shared code counted twice", number(summed))
            }
            _ => cell,
        }
    }
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Millis => "ms",
            Self::Micros => "µs",
            Self::Rate => "per second",
            Self::MegabytesPerSecond => "MB/s",
            Self::Memory => "MiB",
            Self::WakeUps => "wake-ups",
        }
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// To three digits.
pub fn number(value: f64) -> String {
    match value {
        0.0 => "0".into(),
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        ..1e4 => format!("{value:.0}"),
        ..1e6 => number(value / 1e3) + "k",
        _ => number(value / 1e6) + "M",
    }
}

pub fn markdown(figures: &[Figures], rounds: u8) -> String {
    let (mut targets, mut wide, mut commands) = (Vec::new(), Vec::new(), Vec::new());
    for one @ Figures { row, series } in figures {
        match row.table {
            Table::Targets(target) => targets.push(target_row(one, target)),
            Table::Wide => {
                wide.extend(series.chunks(2).map(|sizes| wide_row(row, &sizes[0], &sizes[1])))
            }
            Table::Commands => commands.extend(series.iter().map(|series| {
                vec![row.label.clone(), series.cell(Unit::Millis), series.cell(Unit::Memory)]
            })),
        }
    }
    let subjects = Subject::ALL.map(Subject::name).join(" | ");
    [
        format!(
            "Medians of {rounds} interleaved rounds (least–most), on {}.\n",
            crate::usage::machine()
        ),
        table(&format!("Work | {subjects} | Target | Result"), &targets),
        table("Work | Size | Through | ms | ms at 10× | Growth | MiB | MiB at 10×", &wide),
        table("Command | ms | MiB", &commands),
    ]
    .concat()
}

fn target_row(Figures { row, series }: &Figures, Target { unit, goal }: Target) -> Vec<String> {
    let of = |subject| series.iter().find(|series| series.subject == subject);
    let own = of(Subject::Switchboard).and_then(|series| series.median(unit));
    let ratio = |other: Option<f64>| Some(own? / other?);
    let (target, outcome) = match goal {
        Goal::AtMost(limit) => (
            format!("≤ {}", (limit * 10.0).floor() / 10.0),
            own.map(|own| (String::new(), own <= limit)),
        ),
        Goal::AtMostTimesCat(limit) => {
            let ratio = ratio(of(Subject::Cat).and_then(|cat| cat.median(unit)));
            (
                format!("≤ {limit}× cat"),
                ratio.map(|ratio| (format!("{ratio:.2}×, "), ratio <= limit)),
            )
        }
        Goal::TimesFastestPeer(least) => {
            let peers = series.iter().filter(|series| series.subject.is_peer());
            let ratio = ratio(peers.filter_map(|peer| peer.median(unit)).reduce(f64::max));
            (
                format!("≥ {least}× the fastest peer"),
                ratio.map(|ratio| (format!("{ratio:.2}×, "), ratio >= least)),
            )
        }
    };
    let outcome =
        outcome.map_or("-".into(), |(ratio, met)| ratio + if met { "met" } else { "**missed**" });
    let cells =
        Subject::ALL.map(|subject| of(subject).map_or("-".into(), |series| series.cell(unit)));
    [format!("{}, {}", row.label, unit.name())]
        .into_iter()
        .chain(cells)
        .chain([target, outcome])
        .collect()
}

fn wide_row(row: &Row, small: &Series, large: &Series) -> Vec<String> {
    let growth = large.median(Unit::Millis).zip(small.median(Unit::Millis));
    let memory = |series: &Series| series.median(Unit::Memory).map_or("-".into(), number);
    vec![
        row.label.clone(),
        small.size.to_string(),
        small.subject.name().into(),
        small.cell(Unit::Millis),
        large.cell(Unit::Millis),
        growth.map_or("-".into(), |(large, small)| format!("{:.1}×", large / small)),
        memory(small),
        memory(large),
    ]
}

fn table(header: &str, rows: &[Vec<String>]) -> String {
    let Some(first) = rows.first() else { return String::new() };
    let rule = "--:|".repeat(first.len() - 1);
    let body: String = rows.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("\n| {header} |\n|---|{rule}\n{body}")
}
