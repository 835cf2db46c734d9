//! Runs a process's streams, and sees it out however it ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinHandle;

use super::Process;
use crate::timer::{sleep, timeout};

/// How long one sign of a process's end (exit, closed output) is given to follow the other.
const LAG: Duration = Duration::from_millis(250);

pub async fn run(
    process: Arc<Process>,
    stdin: Box<dyn AsyncWrite + Send + Unpin>,
    stdout: Box<dyn AsyncRead + Send + Unpin>,
) {
    let peer = process.peer.clone();
    let mut writer = tokio::spawn(async move { peer.write_to(stdin).await });
    let listener = process.clone();
    let mut reader = tokio::spawn(async move {
        let _ = listener.peer.listen(stdout, Some(&listener.pool.editor), &listener).await;
    });

    let crashed = tokio::select! {
        biased;
        () = process.stop.cancelled() => false,
        _ = process.child.exited() => true,
        _ = &mut reader => true,
        _ = &mut writer => true,
        () = idle(&process) => false,
    };
    process.stop.cancel();
    let why = if crashed {
        let status = timeout(LAG, process.child.exited()).await;
        last_words(&process, &mut reader).await;
        let how = status.unwrap_or_else(|_| "it closed its input or output".to_owned());
        let why = process.explain(&format!("stopped unexpectedly ({how})"));
        process.slot.failed(&why, &process.config.limits);
        why
    } else {
        let _ = timeout(LAG, process.peer.flushed()).await;
        format!("{} was stopped", process.agent.label)
    };
    process.end(&why);

    let stopped = process.child.stop();
    writer.abort();
    stopped.await;
    reader.abort();
    process.reaped.cancel();
}

/// Resolves once nothing has held the process for `limits.idle_process`.
async fn idle(process: &Process) {
    loop {
        let changed = process.holds_changed.notified();
        if process.usage.lock().holds > 0 {
            changed.await;
        } else if timeout(process.config.limits.idle_process, changed).await.is_err() {
            return;
        }
    }
}

/// Waits for what a dead agent had written. A child of its may keep the pipe open.
async fn last_words(process: &Process, reader: &mut JoinHandle<()>) {
    let deadline = tokio::time::Instant::now() + process.config.limits.stop_grace;
    while !reader.is_finished() && !process.pool.closing.is_cancelled() {
        let before = process.usage.lock().messages;
        tokio::select! {
            biased;
            _ = &mut *reader => return,
            () = sleep(LAG) => {}
        }
        let is_over =
            process.usage.lock().messages == before || tokio::time::Instant::now() > deadline;
        if is_over && process.is_heard() {
            return;
        }
    }
}
