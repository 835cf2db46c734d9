//! The backend that runs the library in memory, where an agent is a pair of pipes.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acp_switchboard::pool::launcher::{Child, Launched, Launcher};
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use parking_lot::Mutex;
use proxy_config::Agent;
use tokio::io::{AsyncWriteExt, BufReader, duplex};
use tokio::sync::watch;

use super::link::{Hub, Launch, Output};

/// The one command that exists.
pub const COMMAND: &str = "scripted-agent";
pub const PIPE_SIZE: usize = 1 << 16;

pub struct MemoryLauncher(pub Hub);

impl Launcher for MemoryLauncher {
    fn launch(
        &self,
        agent: Arc<Agent>,
        cwd: &Path,
    ) -> BoxFuture<'static, Result<Launched, String>> {
        if agent.command != COMMAND {
            return ready(Err(format!("`{}` was not found", agent.command))).boxed();
        }
        let (stdin, input) = duplex(PIPE_SIZE);
        let (mut output, stdout) = duplex(PIPE_SIZE);
        let launch = Launch { agent: agent.name.clone(), cwd: cwd.into(), ..Launch::default() };
        let (_, mut outputs, read) = self.0.attach(Some(launch), BufReader::new(input));
        let child = Arc::new(MemoryChild::default());

        let process = child.clone();
        tokio::spawn(async move {
            let write = async {
                loop {
                    match outputs.next().await {
                        Some(Output::Stdout(bytes)) => drop(output.write_all(&bytes).await),
                        Some(Output::Stderr(text)) => process.stderr.lock().push_str(&text),
                        Some(Output::Exit(status)) => return status,
                        None => return 0,
                    }
                }
            };
            let ending = tokio::select! {
                biased;
                killed = process.exited() => killed,
                status = write => format!("exit status {status}"),
                () = read => "exit status 0".to_owned(),
            };
            process.ending.send_replace(Some(ending));
        });
        ready(Ok(Launched { stdin: Box::new(stdin), stdout: Box::new(stdout), child })).boxed()
    }

    fn fingerprint(&self, agent: &Agent) -> String {
        agent.name.clone()
    }
}

#[derive(Default)]
struct MemoryChild {
    stderr: Mutex<String>,
    ending: watch::Sender<Option<String>>,
}

impl Child for MemoryChild {
    fn pid(&self) -> Option<u32> {
        None
    }

    fn command(&self) -> String {
        COMMAND.to_owned()
    }

    fn stderr_tail(&self) -> String {
        self.stderr.lock().trim_end().to_owned()
    }

    fn exited(&self) -> BoxFuture<'static, String> {
        let mut ending = self.ending.subscribe();
        Box::pin(async move {
            ending.wait_for(Option::is_some).await.ok().and_then(|e| e.clone()).unwrap_or_default()
        })
    }

    fn stop(&self) -> BoxFuture<'static, ()> {
        let (exited, ending) = (self.exited(), self.ending.clone());
        Box::pin(async move {
            if tokio::time::timeout(Duration::from_secs(3), exited).await.is_err() {
                ending.send_replace(Some("signal 9".to_owned()));
            }
        })
    }
}
