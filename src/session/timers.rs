//! A thread's deadlines. One task sleeps until the nearest, and for ever if there is none.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::feed::ROOT;
use super::{State, Thread};
use crate::leg::Origin;
use crate::normalize::Out;
use crate::timer::timeout_at;

/// How often a journal that could not be written is tried again.
const SAVE_RETRY: Duration = Duration::from_secs(5);
const COMMAND_REPEATS: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

/// Wakes one of the thread's tasks, also when the thread is dropped, so that the task ends.
#[derive(Default)]
pub struct Alarm(pub Arc<Notify>);

#[derive(Default)]
pub struct Timers {
    alarm: Alarm,
    wakes_at: Option<Instant>,
    save_at: Option<Instant>,
    retry_at: Option<Instant>,
    /// When to send the slash commands again, the latest first.
    pub repeats: Vec<Instant>,
}

impl Timers {
    pub fn start(thread: Weak<Thread>) -> Self {
        let timers = Self::default();
        let alarm = timers.alarm.0.clone();
        tokio::spawn(async move {
            alarm.notified().await;
            while let Some(next) = thread.upgrade().map(|thread| thread.with(State::tick)) {
                match next {
                    Some(next) => drop(timeout_at(next, alarm.notified()).await),
                    None => alarm.notified().await,
                }
            }
        });
        timers
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

impl State {
    /// Something happened: soon the journal is saved, and the other deadlines are looked at.
    /// Returns when, which serves long timers as the time and spares each message a clock reading.
    pub(super) fn touch(&mut self) -> Instant {
        if let Some(save_at) = self.timers.save_at {
            return save_at;
        }
        let save_at = Instant::now() + self.menu.config.limits.journal_flush;
        if self.sink.held.is_none() {
            self.timers.save_at = Some(save_at);
            self.wake_by(save_at);
        }
        save_at
    }

    pub(super) fn wake_by(&mut self, deadline: Instant) {
        if self.timers.wakes_at.is_none_or(|wakes_at| deadline < wakes_at) {
            self.timers.wakes_at = Some(deadline);
            self.timers.alarm.0.notify_one();
        }
    }

    /// Does what is due, and tells when to come back.
    fn tick(&mut self) -> Option<Instant> {
        let now = Instant::now();
        let deadlines = [
            self.flush_snapshots(now),
            self.notice_silence(now),
            self.release_idle_legs(now),
            self.repeat_commands(now),
        ];
        let saves = [&mut self.timers.save_at, &mut self.timers.retry_at];
        if saves.map(|at| at.take_if(|at| *at <= now).is_some()).contains(&true) {
            self.save();
            if self.turn.is_none() {
                self.sink.journal.settle();
            }
            self.timers.retry_at = self.sink.journal.is_dirty().then(|| now + SAVE_RETRY);
        }
        let saves = [self.timers.save_at, self.timers.retry_at];
        self.timers.wakes_at = deadlines.into_iter().chain(saves).flatten().min();
        self.timers.wakes_at
    }

    /// Zed drops a list that comes right behind the response that names the session, and then
    /// refuses to send any command.
    pub(super) fn plan_command_repeats(&mut self) {
        self.timers.repeats =
            COMMAND_REPEATS.iter().rev().map(|wait| Instant::now() + *wait).collect();
    }

    fn repeat_commands(&mut self, now: Instant) -> Option<Instant> {
        if self.timers.repeats.pop_if(|due| *due <= now).is_some() {
            self.show_commands();
        }
        self.timers.repeats.last().copied()
    }

    fn flush_snapshots(&mut self, now: Instant) -> Option<Instant> {
        let speaker = self
            .sink
            .journal
            .state()
            .last_agent
            .as_ref()
            .and_then(|agent| self.legs.get_index_of(agent));
        for feed in 0..self.feeds.len() {
            let mut due = Out::new();
            self.feeds[feed].assembler.flush_due(now, &mut due);
            self.publish_all(feed, speaker, due);
        }
        self.feeds.iter().filter_map(|feed| feed.assembler.next_deadline()).min()
    }

    fn notice_silence(&mut self, now: Instant) -> Option<Instant> {
        let (limit, is_stalled) =
            (self.menu.config.limits.silence_notice, !self.services.editor.has_room());
        let source = self.running_attempt()?.source;
        // The agent is waiting for the editor, not the other way round.
        if !self.link(source)?.asks.is_empty() {
            return None;
        }
        let since = &mut self.running_attempt()?.silent_since;
        if is_stalled {
            *since = Some(now);
        }
        let deadline = (*since)? + limit;
        if now < deadline {
            return Some(deadline);
        }
        *since = None;
        let label = &self.legs[source.leg].agent.label;
        self.notice(&format!("{label} has been silent for {limit:?}. It may be working or retrying; Stop ends the turn."));
        None
    }

    fn release_idle_legs(&mut self, now: Instant) -> Option<Instant> {
        let mut next = None;
        for leg in 0..self.legs.len() {
            match self.idle_since(leg).map(|since| since + self.menu.config.limits.idle_session) {
                Some(deadline) if deadline <= now => self.release(leg),
                deadline => next = next.into_iter().chain(deadline).min(),
            }
        }
        next
    }

    /// `None` for a leg that is working, or that could not come back whole.
    fn idle_since(&self, index: usize) -> Option<Instant> {
        let leg = &self.legs[index];
        let link = leg.link.as_ref()?;
        let in_turn = self
            .turn
            .as_ref()
            .is_some_and(|turn| self.menu.config.modes[&turn.mode].agent == leg.agent.name);
        let mut children = self.feeds.iter().filter_map(|feed| feed.child.as_ref());
        let is_working = in_turn
            || leg.gate.try_lock().is_err()
            || !link.asks.is_empty()
            || !link.terminals.is_empty()
            || self.feeds[ROOT].assembler.is_busy(link.number)
            || children.any(|child| child.source.leg == index && child.is_working);
        let comes_back = link.process.hello().can_restore() && link.origin != Origin::Rebuilt;
        (!is_working && (comes_back || self.earlier_session(index).is_none()))
            .then_some(link.last_used)
    }
}
