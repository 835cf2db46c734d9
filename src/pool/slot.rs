//! The place of one agent in one folder: merges its starts, and backs off its restarts.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use jiff::Timestamp;
use parking_lot::Mutex;
use proxy_config::{Agent, Config, Limits};
use tokio::time::Instant;

use super::status::{AgentStatus, State};
use super::{Hello, Hold, Pool, Process, capacity, greeting, supervise};
use crate::timer::sleep_until;
use crate::wire::Peer;

type Start = Shared<BoxFuture<'static, Result<Arc<Process>, String>>>;

pub struct Slot {
    pub agent: Arc<Agent>,
    pub cwd: PathBuf,
    life: Mutex<Life>,
}

#[derive(Default)]
struct Life {
    starting: Option<Start>,
    process: Weak<Process>,
    /// Failures since the last healthy turn.
    failures: u32,
    not_before: Option<Instant>,
    restarts: u32,
    last_error: Option<String>,
}

/// No wait after one failure, then half a second, doubling up to `longest`.
fn backoff(failures: u32, longest: Duration) -> Duration {
    match failures {
        0 | 1 => Duration::ZERO,
        _ => Duration::from_millis(500)
            .saturating_mul(2u32.saturating_pow(failures - 2))
            .min(longest),
    }
}

impl Slot {
    pub fn new(agent: Arc<Agent>, cwd: PathBuf) -> Self {
        Self { agent, cwd, life: Mutex::default() }
    }

    /// The process that new sessions can use.
    pub fn process(&self) -> Option<Arc<Process>> {
        let process = self.life.lock().process.upgrade()?;
        let usage = process.usage.lock();
        let usable = !usage.retired && usage.ended.is_none() && !process.stop.is_cancelled();
        drop(usage);
        (usable && process.is_introduced()).then_some(process)
    }

    /// Whether there is nothing to run or to report.
    pub fn is_vacant(&self) -> bool {
        let life = self.life.lock();
        life.starting.is_none() && life.process.strong_count() == 0 && life.last_error.is_none()
    }

    pub fn failed(&self, why: &str, limits: &Limits) {
        tracing::warn!("{why}");
        let mut life = self.life.lock();
        life.failures = life.failures.saturating_add(1);
        life.not_before = Some(Instant::now() + backoff(life.failures, limits.restart_backoff));
        life.last_error = Some(why.to_owned());
    }

    pub fn proved_healthy(&self) {
        self.life.lock().failures = 0;
    }

    pub fn set_last_error(&self, error: &str) {
        self.life.lock().last_error = Some(error.to_owned());
    }

    /// The start goes on even if nobody waits for it any more.
    pub fn start(self: Arc<Self>, pool: &Arc<Pool>, config: &Arc<Config>) -> Start {
        if let Some(process) = self.process().filter(|process| !process.is_spent()) {
            return futures::future::ready(Ok(process)).boxed().shared();
        }
        let mut life = self.life.lock();
        let start = life.starting.get_or_insert_with(|| {
            let (slot, pool, config) = (self.clone(), pool.clone(), config.clone());
            pool.changed();
            let task = tokio::spawn(async move {
                let started = tokio::select! {
                    biased;
                    () = pool.closing.cancelled() => Err("The switchboard is closing".to_owned()),
                    started = slot.launch(&pool, &config) => started,
                };
                slot.life.lock().starting = None;
                pool.changed();
                started
            });
            task.map(|joined| joined.unwrap_or_else(|error| Err(error.to_string())))
                .boxed()
                .shared()
        });
        start.clone()
    }

    async fn launch(
        self: &Arc<Self>,
        pool: &Arc<Pool>,
        config: &Arc<Config>,
    ) -> Result<Arc<Process>, String> {
        let (previous, not_before) = {
            let mut life = self.life.lock();
            (life.process.upgrade(), life.not_before.take())
        };
        // Its remains may still be editing, or hold the lock on a session.
        if let Some(previous) = previous.filter(|previous| previous.stop.is_cancelled()) {
            previous.reaped.cancelled().await;
        }
        if let Some(not_before) = not_before {
            self.life.lock().restarts += 1;
            sleep_until(not_before).await;
        }
        let launched =
            pool.launcher.launch(self.agent.clone(), &self.cwd).await.inspect_err(|error| {
                tracing::warn!("{error}");
                self.set_last_error(error);
            })?;
        let serial = pool.started.fetch_add(1, Ordering::Relaxed) + 1;
        let tap = pool.host.upgrade().and_then(|host| host.tap(&self.agent.name, serial));
        let process = Hold::new(Arc::new(Process {
            serial,
            agent: self.agent.clone(),
            cwd: self.cwd.clone(),
            peer: Arc::new(Peer::new(capacity(&config.limits), tap)),
            config: config.clone(),
            pool: pool.clone(),
            slot: self.clone(),
            child: launched.child,
            introduced: OnceLock::new(),
            usage: Mutex::default(),
            holds_changed: tokio::sync::Notify::new(),
            stop: pool.closing.child_token(),
            reaped: tokio_util::sync::CancellationToken::new(),
        }));
        self.life.lock().process = Arc::downgrade(&process);
        pool.supervisors.spawn(supervise::run(process.clone(), launched.stdin, launched.stdout));
        let hello = initialize(&process).await.map_err(|what| {
            process.ended().unwrap_or_else(|| {
                let why = process.explain(&what);
                self.failed(&why, &config.limits);
                process.stop.cancel();
                why
            })
        })?;
        pool.remember(&self.agent, |remembered| remembered.set_hello(&hello));
        let profile = config.profile_for(&self.agent, hello.name().as_deref());
        process.introduced.get_or_init(|| (hello, profile));
        Ok(process.clone())
    }

    pub fn status(&self, quota_reset: Option<Timestamp>) -> AgentStatus {
        let life = self.life.lock();
        let process = life.process.upgrade().filter(|process| process.ended().is_none());
        let (threads, turns) = process.as_ref().map_or((0, 0), |process| {
            let usage = process.usage.lock();
            (usage.holds, usage.work)
        });
        let state = match (&life.starting, &process) {
            (Some(_), None) if life.failures > 1 => State::BackingOff,
            (Some(_), _) => State::Starting,
            (None, None) => State::Stopped,
            (None, Some(_)) if turns > 0 => State::Busy,
            (None, Some(_)) => State::Ready,
        };
        AgentStatus {
            agent: self.agent.name.clone(),
            cwd: self.cwd.clone(),
            pid: process.and_then(|process| process.child.pid()),
            state,
            threads,
            restarts: life.restarts,
            last_error: life.last_error.clone(),
            quota_reset,
        }
    }
}

/// The error completes a sentence about the agent.
async fn initialize(process: &Process) -> Result<Hello, String> {
    let editor = process.pool.editor_hello.get().map_or("{}", String::as_str);
    let limit = process.config.limits.startup_timeout;
    let answer = process.peer.call("initialize", &greeting(editor, &process.agent));
    let hello = process
        .in_time(answer)
        .await
        .ok_or_else(|| format!("did not start within {limit:?} (`limits.startup_timeout`)"))?
        .map(Hello::new)
        .map_err(|error| format!("refused to start: {error}"))?;
    match hello.object().decode::<u64>("protocolVersion") {
        Some(version @ 2..) => Err(format!("speaks only version {version} of ACP, not 1")),
        _ => Ok(hello),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_its_limit() {
        let waits =
            [1, 2, 3, 4, 9, u32::MAX].map(|n| backoff(n, Duration::from_secs(30)).as_millis());
        assert_eq!(waits, [0, 500, 1000, 2000, 30_000, 30_000]);
    }
}
