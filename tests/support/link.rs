//! The pipes between the switchboard and the peers that a test plays.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncBufRead, AsyncBufReadExt};
use tokio::sync::{mpsc, watch};

/// Everything that happens reaches the test in one ordered stream of these.
pub enum Event {
    Opened(usize, Option<Launch>, Link),
    Line(usize, Vec<u8>),
    Closed(usize),
}

/// How the switchboard started an agent.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub agent: String,
    pub cwd: PathBuf,
    pub args: Vec<String>,
    /// Its `TEST_*` variables, as `NAME=value`.
    pub env: Vec<String>,
}

pub enum Output {
    Stdout(Vec<u8>),
    Stderr(String),
    Exit(u32),
}

/// The test's end of one peer.
pub struct Link {
    pub output: mpsc::UnboundedSender<Output>,
    pub reading: watch::Sender<bool>,
    /// How many outputs the switchboard's side of the pipe has taken.
    pub taken: Arc<AtomicUsize>,
}

/// What the peer is to write, in order.
pub struct Outputs {
    queue: mpsc::UnboundedReceiver<Output>,
    taken: Arc<AtomicUsize>,
}

impl Outputs {
    pub async fn next(&mut self) -> Option<Output> {
        let output = self.queue.recv().await?;
        self.taken.fetch_add(1, Ordering::Relaxed);
        Some(output)
    }
}

#[derive(Clone)]
pub struct Hub {
    events: mpsc::UnboundedSender<Event>,
    peers: Arc<AtomicUsize>,
}

impl Hub {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (events, receiver) = mpsc::unbounded_channel();
        (Self { events, peers: Arc::default() }, receiver)
    }

    /// Announces an agent, or with no `launch` an editor. The future reads its input to the end.
    pub fn attach<R: AsyncBufRead + Unpin>(
        &self,
        launch: Option<Launch>,
        mut input: R,
    ) -> (usize, Outputs, impl Future<Output = ()> + use<R>) {
        let peer = self.peers.fetch_add(1, Ordering::Relaxed);
        let (output, queue) = mpsc::unbounded_channel();
        let (reading, mut may_read) = watch::channel(true);
        let taken = Arc::<AtomicUsize>::default();
        let link = Link { output, reading, taken: taken.clone() };
        let _ = self.events.send(Event::Opened(peer, launch, link));

        let closing = Closing(peer, self.events.clone());
        let read = async move {
            let Closing(peer, events) = &closing;
            while may_read.wait_for(|reading| *reading).await.is_ok() {
                let mut line = Vec::new();
                // A line without its end is what a kill leaves behind.
                if input.read_until(b'\n', &mut line).await.is_err() || line.pop() != Some(b'\n') {
                    break;
                }
                let _ = events.send(Event::Line(*peer, line));
            }
        };
        (peer, Outputs { queue, taken }, read)
    }
}

/// Reports the end of a peer however it comes, even with its runtime.
struct Closing(usize, mpsc::UnboundedSender<Event>);

impl Drop for Closing {
    fn drop(&mut self) {
        let _ = self.1.send(Event::Closed(self.0));
    }
}
