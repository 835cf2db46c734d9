//! Starts a process whose descendants cannot outlive it, or us.
//!
//! On Windows a job object sees to that. On Unix the watchdog does.

use std::io;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::AsyncRead;
use tokio::process::{ChildStderr, ChildStdin};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

#[cfg(unix)]
use super::watchdog;
use crate::timer::timeout;

#[derive(Clone, Default)]
pub struct Spawner {
    #[cfg(unix)]
    watchdog: watchdog::Handle,
}

pub struct Spawned {
    pub stdin: Option<ChildStdin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub stderr: Option<ChildStderr>,
    pub process: Process,
}

/// Dropping it stops the process.
pub struct Process {
    pub pid: u32,
    exit: watch::Receiver<Option<String>>,
    stopping: CancellationToken,
    gone: CancellationToken,
}

impl Spawner {
    /// `command` must have a piped stdout. Once stopped, it has `grace` to leave by itself.
    pub async fn spawn(&self, command: Command, grace: Duration) -> io::Result<Spawned> {
        let (spawner, runtime) = (self.clone(), tokio::runtime::Handle::current());
        let (done, spawned) = oneshot::channel();
        // Starting a program waits on the disk. An idle thread of tokio's pool would wake later.
        std::thread::Builder::new().name("spawn".into()).spawn(move || {
            let _entered = runtime.enter();
            let _ = done.send(spawner.spawn_now(command.into(), grace));
        })?;
        spawned.await.map_err(io::Error::other)?
    }

    #[cfg(unix)]
    fn spawn_now(
        &self,
        mut command: tokio::process::Command,
        grace: Duration,
    ) -> io::Result<Spawned> {
        use std::os::fd::{AsFd, BorrowedFd};

        // macOS marks a new pipe close-on-exec in a second step, so another start could inherit it.
        static ONE_AT_A_TIME: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _alone = cfg!(target_os = "macos").then(|| ONE_AT_A_TIME.lock());
        let ward = self.watchdog.ward(&mut command, grace)?;
        let mut child =
            CommandWrap::from(command).wrap(process_wrap::tokio::ProcessSession).spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let stdout = stdout.expect("stdout is piped");
        let mut pipes: Vec<BorrowedFd> =
            stdin.iter().map(AsFd::as_fd).chain([stdout.as_fd()]).collect();
        pipes.iter().for_each(crate::wire::stdio::enlarge_pipe);
        pipes.extend(stderr.as_ref().map(AsFd::as_fd));
        ward.started(child.id().unwrap_or_default(), &pipes);
        let stdout = Box::new(ward.observe(stdout)?);
        let process = Process::supervise(child, grace, ward.end());
        Ok(Spawned { stdin, stdout, stderr, process })
    }

    #[cfg(windows)]
    fn spawn_now(&self, command: tokio::process::Command, grace: Duration) -> io::Result<Spawned> {
        use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};

        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        let flags = CreationFlags(CREATE_NO_WINDOW);
        // Only together with `KillOnDrop` does the job end when its last handle closes.
        let mut child =
            CommandWrap::from(command).wrap(flags).wrap(JobObject).wrap(KillOnDrop).spawn()?;
        let (stdin, stdout, stderr) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let stdout = Box::new(stdout.expect("stdout is piped"));
        Ok(Spawned { stdin, stdout, stderr, process: Process::supervise(child, grace, async {}) })
    }
}

impl Process {
    /// `end_tree` is awaited once the process has exited or is to stop.
    fn supervise(
        mut child: Box<dyn ChildWrapper>,
        grace: Duration,
        end_tree: impl Future<Output = ()> + Send + 'static,
    ) -> Self {
        let (report, exit) = watch::channel(None);
        let (stopping, gone) = (CancellationToken::new(), CancellationToken::new());
        let process = Self {
            pid: child.id().unwrap_or_default(),
            exit,
            stopping: stopping.clone(),
            gone: gone.clone(),
        };
        tokio::spawn(async move {
            let (_gone, overdue) = (gone.drop_guard(), CancellationToken::new());
            let wait = async {
                // The wrapper's own `wait` would wait for the whole group or job.
                let status = match overdue.run_until_cancelled(child.inner_mut().wait()).await {
                    Some(status) => status,
                    None => {
                        // It has not been reaped, so its pid and group are still its own.
                        let _ = child.start_kill();
                        child.inner_mut().wait().await
                    }
                };
                report.send_replace(Some(status.map_or_else(|error| error.to_string(), describe)));
                stopping.cancel();
            };
            let end = async {
                stopping.cancelled().await;
                let mut exit = report.subscribe();
                let exited = async { exit.wait_for(Option::is_some).await.is_ok() };
                let _ = tokio::join!(end_tree, timeout(grace, exited));
                overdue.cancel();
            };
            tokio::join!(wait, end);
            drop(child);
        });
        process
    }

    /// Resolves when the process itself has ended, with how.
    pub fn exited(&self) -> impl Future<Output = String> + use<> {
        let mut exit = self.exit.clone();
        async move {
            let how = exit.wait_for(Option::is_some).await.ok().and_then(|how| how.clone());
            how.unwrap_or_else(|| "an unknown status".into())
        }
    }

    /// Begins to stop at once. Resolves when nothing of the tree is left.
    pub fn stop(&self) -> impl Future<Output = ()> + use<> {
        self.stopping.cancel();
        self.gone.clone().cancelled_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}

fn describe(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return format!("signal {signal}");
    }
    format!("exit status {}", status.code().unwrap_or_default())
}
