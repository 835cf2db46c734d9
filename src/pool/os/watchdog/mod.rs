//! A second process that ends the agents and their commands, even after we were killed.
//!
//! It holds a copy of each agent's pipes. So no agent sees our end, and exits, before the watchdog
//! has listed its descendants. An agent can also crash, which cuts its commands loose unseen; for
//! that case the watchdog looks at the trees whenever an agent has been writing. Nothing runs while
//! the agents are quiet.
//!
//! This file is the switchboard's side.

mod order;
mod serve;
mod table;
mod tree;

use std::collections::HashMap;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, ReadBuf};
use tokio::net::unix::pipe::Receiver;
use tokio::process::{ChildStdout, Command};
use tokio::sync::{Notify, oneshot};

use self::order::Order;
pub use self::serve::serve;
use crate::timer::{sleep, timeout};
use crate::wire::pipe::Pipe;

/// Set for each agent, and inherited by its commands.
const MARKER: &str = "ACP_SWITCHBOARD_TREE";
/// An agent announces a command just before it starts it.
const LOOK_DELAY: Duration = Duration::from_millis(100);
const LOOK_PAUSE: Duration = Duration::from_millis(400);
/// After the grace period, a watchdog that has still not answered is given up on.
const PATIENCE: Duration = Duration::from_secs(3);

/// Starts the watchdog on first use, and again if somebody killed it.
#[derive(Clone, Default)]
pub struct Handle(Arc<Mutex<Option<Arc<Link>>>>);

impl Handle {
    /// Announces `command` before it starts, so that it is never unwatched.
    pub fn ward(&self, command: &mut Command, grace: Duration) -> io::Result<Ward> {
        let mut current = self.0.lock();
        let link = match current.take().filter(|link| link.waiting.lock().is_some()) {
            Some(link) => link,
            None => {
                Link::start().map_err(|error| io::Error::other(format!("no watchdog: {error}")))?
            }
        };
        *current = Some(link.clone());
        let id = uuid::Uuid::new_v4().as_u64_pair().1;
        command.env(MARKER, id.to_string());
        link.send(Order::Expect { id, grace }, &[]);
        Ok(Ward { link, id, grace })
    }
}

struct Link {
    socket: UnixStream,
    /// Who waits for which tree to be gone. `None` once the watchdog itself is.
    waiting: Mutex<Option<HashMap<u64, oneshot::Sender<()>>>>,
    look_wanted: AtomicBool,
    wake: Notify,
}

impl Link {
    fn start() -> io::Result<Arc<Self>> {
        let (socket, theirs) = UnixStream::pair()?;
        let mut watchdog = Command::new(own_program()?)
            .arg("watchdog")
            .current_dir("/")
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        socket.set_nonblocking(true)?;
        let answers = tokio::net::UnixStream::from_std(socket.try_clone()?)?;
        let waiting = Mutex::new(Some(HashMap::new()));
        let link =
            Arc::new(Self { socket, waiting, look_wanted: false.into(), wake: Notify::new() });
        let shared = link.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = shared.hear(answers) => {}
                () = shared.ask_for_looks() => {}
            }
            shared.waiting.lock().take();
            let _ = watchdog.kill().await;
            tracing::warn!("the watchdog has ended; running agents may leave commands behind");
        });
        Ok(link)
    }

    async fn hear(&self, mut answers: tokio::net::UnixStream) {
        while let Ok(id) = answers.read_u64().await {
            self.waiting.lock().as_mut().and_then(|waiting| waiting.remove(&id));
        }
    }

    async fn ask_for_looks(&self) {
        loop {
            self.wake.notified().await;
            sleep(LOOK_DELAY).await;
            self.look_wanted.store(false, Ordering::Relaxed);
            self.send(Order::Look, &[]);
            sleep(LOOK_PAUSE).await;
        }
    }

    fn want_look(&self) {
        if !self.look_wanted.swap(true, Ordering::Relaxed) {
            self.wake.notify_one();
        }
    }

    fn send(&self, order: Order, pipes: &[BorrowedFd]) {
        if let Err(error) = order.send(&self.socket, pipes) {
            tracing::debug!("the watchdog did not get {order:?}: {error}");
        }
    }
}

/// This program. On Linux it can still be run after an upgrade has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}

/// One watched tree. Dropping it has the tree ended.
pub struct Ward {
    link: Arc<Link>,
    id: u64,
    grace: Duration,
}

impl Ward {
    pub fn started(&self, pid: u32, pipes: &[BorrowedFd]) {
        self.link.send(Order::Started { id: self.id, pid }, pipes);
    }

    pub fn observe(&self, stdout: ChildStdout) -> io::Result<impl AsyncRead + use<>> {
        let stdout = Pipe::new(Receiver::from_owned_fd(stdout.into_owned_fd()?)?);
        Ok(Observed { stdout, link: self.link.clone() })
    }

    /// Has the tree listed, its pipes let go, and what remains ended.
    pub async fn end(self) {
        let (sender, gone) = oneshot::channel();
        self.link.waiting.lock().as_mut().map(|waiting| waiting.insert(self.id, sender));
        let patience = self.grace.saturating_add(PATIENCE);
        drop(self);
        let _ = timeout(patience, gone).await;
    }
}

impl Drop for Ward {
    fn drop(&mut self) {
        self.link.send(Order::End { id: self.id }, &[]);
    }
}

struct Observed {
    stdout: Pipe,
    link: Arc<Link>,
}

impl AsyncRead for Observed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        ready!(Pin::new(&mut self.stdout).poll_read(cx, buffer))?;
        self.link.want_look();
        Poll::Ready(Ok(()))
    }
}
