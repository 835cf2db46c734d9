//! How the pool gets a running agent. Real processes and in-memory agents both fit.

use std::path::Path;
use std::sync::Arc;

use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

pub trait Launcher: Send + Sync {
    /// Starts `agent` in `cwd`. The error says, in one line, what failed and what to do next.
    fn launch(
        &self,
        agent: Arc<proxy_config::Agent>,
        cwd: &Path,
    ) -> BoxFuture<'static, Result<Launched, String>>;

    /// A digest of the command, its environment and its executable, free of secrets. It changes
    /// when the agent might answer differently. Quick: it starts nothing.
    fn fingerprint(&self, agent: &proxy_config::Agent) -> String;
}

pub struct Launched {
    pub stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub child: Arc<dyn Child>,
}

pub trait Child: Send + Sync {
    fn pid(&self) -> Option<u32>;

    /// The command line, with secrets masked.
    fn command(&self) -> String;

    /// The last lines of stderr, with secrets masked.
    fn stderr_tail(&self) -> String;

    /// Resolves when the agent's own process has ended, with how: `exit status 3`, `signal 9`.
    fn exited(&self) -> BoxFuture<'static, String>;

    /// Notes the agent's descendants now. The caller then closes stdin and awaits the result,
    /// which gives the agent time to leave and ends whatever remains.
    fn stop(&self) -> BoxFuture<'static, ()>;
}
