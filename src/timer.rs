//! tokio's timers, kept off the thread that relays.
//!
//! A runtime with timers reads the clock around each wait for input, and has the kernel set up and
//! take down a timeout: a seventh of what we add to a turn. So the program's runtime has none, and
//! another one wakes its tasks.
//!
//! A timer that expires first lets the runtime look for input. Otherwise, after a stall, an answer
//! that had come in time would count as late.

#![expect(clippy::disallowed_methods)]

use std::io;
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::task::yield_now;
use tokio::time::error::Elapsed;
use tokio::time::{self, Instant, Sleep, Timeout};

type Timed<F> = Result<<F as Future>::Output, Elapsed>;

static TIMERS: OnceLock<Handle> = OnceLock::new();

/// Until this is called, timers are those of the caller's runtime, whose clock a test can pause.
pub fn start() -> io::Result<()> {
    let runtime = Builder::new_current_thread().enable_time().build()?;
    let handle = runtime.handle().clone();
    let run = move || runtime.block_on(std::future::pending::<()>());
    std::thread::Builder::new().name("timers".into()).spawn(run)?;
    TIMERS.get_or_init(|| handle);
    Ok(())
}

pub async fn sleep(duration: Duration) {
    wait(make(|| time::sleep(duration))).await;
}

pub async fn sleep_until(deadline: Instant) {
    wait(make(|| time::sleep_until(deadline))).await;
}

pub fn timeout<F: Future>(limit: Duration, work: F) -> impl Future<Output = Timed<F>> {
    race(make(|| time::timeout(limit, work)))
}

pub fn timeout_at<F: Future>(deadline: Instant, work: F) -> impl Future<Output = Timed<F>> {
    race(make(|| time::timeout_at(deadline, work)))
}

/// A timer belongs to the runtime that it was made in.
fn make<T>(timer: impl FnOnce() -> T) -> T {
    let _timers = TIMERS.get().map(Handle::enter);
    timer()
}

async fn wait(timer: Sleep) {
    timer.await;
    read_input().await;
}

async fn race<F: Future>(work: Timeout<F>) -> Timed<F> {
    let mut work = pin!(work);
    if let Ok(done) = work.as_mut().await {
        return Ok(done);
    }
    read_input().await;
    work.await
}

/// Twice, since a runtime polls its main future ahead of the tasks that input has woken.
async fn read_input() {
    yield_now().await;
    yield_now().await;
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Write;

    use tokio::io::AsyncReadExt;
    use tokio::net::unix::pipe::Receiver;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_answer_that_waits_in_its_pipe_is_not_late() {
        let (answers, mut agent) = io::pipe().unwrap();
        let mut answers = Receiver::from_owned_fd(answers.into()).unwrap();
        let answer = tokio::spawn(async move { answers.read_u8().await.unwrap() });
        agent.write_all(&[7]).unwrap();
        assert_eq!(timeout(Duration::ZERO, answer).await.unwrap().unwrap(), 7);
    }
}
