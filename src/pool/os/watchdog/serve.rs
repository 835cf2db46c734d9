//! The watchdog's side.

use std::collections::HashMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::Instant;

use super::order::Order;
use super::table::Table;
use super::tree::Tree;
use crate::timer::sleep_until;

/// Between looks while a tree is ending.
const TICK: Duration = Duration::from_millis(20);
const TERM_TO_KILL: Duration = Duration::from_millis(500);
/// For a process that cannot be killed, such as one under `sudo`.
const KILL_TO_GIVING_UP: Duration = Duration::from_secs(1);
/// Once the switchboard is gone, all must be over within five seconds.
const LAST_GRACE: Duration = Duration::from_secs(3);

/// Takes orders from the socket on stdin. Returns when that has closed and every tree is gone.
pub async fn serve() -> io::Result<()> {
    // A signal sent to the switchboard by name reaches us too, and that is when we are needed.
    let _ignored =
        [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal);
    let socket = std::os::unix::net::UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.local_addr()?;
    socket.set_nonblocking(true)?;
    let socket = UnixStream::from_std(socket)?;
    let mut watchdog = Watchdog { table: Table::new()?, watched: HashMap::new() };
    let (mut connected, mut next_look) = (true, None);
    while connected || !watchdog.watched.is_empty() {
        tokio::select! {
            biased;
            order = socket.async_io(Interest::READABLE, || Order::receive(&socket)), if connected => {
                match order {
                    Ok((order, pipes)) => if !watchdog.obey(order, pipes) {
                        continue;
                    },
                    Err(_) => {
                        connected = false;
                        watchdog.watched.values_mut().for_each(|watched| watched.end_within(LAST_GRACE));
                    }
                }
                next_look = Some(Instant::now());
            }
            () = sleep_until(next_look.unwrap_or_else(Instant::now)), if next_look.is_some() => {
                for gone in watchdog.look() {
                    let _ = socket.try_write(&gone.to_be_bytes());
                }
                let ending = watchdog.watched.values().any(|watched| watched.term_at.is_some());
                next_look = ending.then(|| Instant::now() + TICK);
            }
        }
    }
    Ok(())
}

struct Watchdog {
    table: Table,
    watched: HashMap<u64, Watched>,
}

#[derive(Default)]
struct Watched {
    tree: Tree,
    grace: Duration,
    started: bool,
    pipes: Vec<OwnedFd>,
    /// Set once the tree is to end.
    term_at: Option<Instant>,
    /// The last signal sent.
    sent: Option<Signal>,
}

impl Watchdog {
    /// Returns whether the order calls for a look.
    fn obey(&mut self, order: Order, pipes: Vec<OwnedFd>) -> bool {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        match order {
            Order::Expect { id, grace } => {
                let watched = self.watched.entry(id).or_default();
                (watched.grace, watched.tree.active) = (grace, now);
            }
            Order::Started { id, pid } => {
                let watched = self.watched.entry(id).or_default();
                watched.tree.plant(pid, self.table.read(pid).map(|process| process.started));
                (watched.pipes, watched.started) = (pipes, true);
            }
            Order::End { id } => self.watched.entry(id).or_default().end_within(Duration::MAX),
            Order::Look => self.watched.values_mut().for_each(|watched| watched.tree.active = now),
        }
        matches!(order, Order::End { .. } | Order::Look)
    }

    /// Updates every tree and moves the ending ones on. Returns those that are gone.
    fn look(&mut self) -> Vec<u64> {
        let Self { table, watched } = self;
        let mut all = table.snapshot();
        // The table is not read in one instant. An agent that died meanwhile must not seem alive,
        // or its commands would seem to have left it.
        for agent in watched.values().filter_map(|watched| watched.tree.agent()) {
            if table.read(agent).is_none() {
                all.remove(&agent);
            }
        }
        let over = watched.extract_if(|id, watched| {
            if watched.started || watched.term_at.is_some() {
                watched.tree.update(&all, |pid| table.is_marked(pid, *id));
            }
            watched.advance(table)
        });
        over.map(|(id, _)| id).collect()
    }
}

impl Watched {
    fn end_within(&mut self, limit: Duration) {
        let at = Instant::now() + self.grace.min(limit);
        self.term_at = Some(self.term_at.map_or(at, |earlier| earlier.min(at)));
    }

    /// EOF, then SIGTERM, then SIGKILL. Returns whether it is over.
    fn advance(&mut self, table: &mut Table) -> bool {
        let (Some(term_at), now) = (&mut self.term_at, Instant::now()) else { return false };
        self.tree.ending = true;
        self.pipes.clear();
        if self.tree.agent().is_none() {
            *term_at = now.min(*term_at);
        }
        let killed = self.sent == Some(Signal::KILL);
        let signals: &[Signal] = match now.checked_duration_since(*term_at) {
            Some(_) if self.sent.is_none() => &[Signal::TERM, Signal::CONT],
            Some(late) if late > TERM_TO_KILL + KILL_TO_GIVING_UP && killed => return true,
            Some(late) if late > TERM_TO_KILL => &[Signal::KILL],
            _ => &[],
        };
        self.sent = signals.last().copied().or(self.sent);
        for (pid, started) in self.tree.members() {
            signals.iter().for_each(|signal| table.signal(pid, started, *signal));
        }
        self.tree.is_gone()
    }
}
