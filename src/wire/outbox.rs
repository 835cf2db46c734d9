//! The bytes that wait for one peer.

use std::io;
use std::task::{Context, Poll, Waker};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use super::Buffer;

/// A buffer that grew past this is freed, not reused.
const KEPT_CAPACITY: usize = 256 << 10;
const LINE_END: usize = 256;

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,

    drained: Notify,
}

#[derive(Default)]
struct Queue {
    /// What comes before `waiting`.
    shared: Vec<Bytes>,
    waiting: Vec<u8>,
    /// What waits, and what is being written.
    bytes: usize,
    closed: bool,
    /// The writer, while it waits for a line.
    writer: Option<Waker>,
}

impl Outbox {
    /// Queues one line. Senders keep the queue bounded, with [`Self::len`] or [`Self::below`].
    pub fn push(&self, pieces: &[&str], buffer: Buffer) {
        let queue = &mut *self.queue.lock();
        if queue.closed {
            return;
        }
        if let Some(writer) = queue.writer.take() {
            writer.wake();
        }
        for piece in pieces {
            queue.bytes += piece.len();
            match buffer.share(piece) {
                Some(piece) => {
                    queue.shared.extend([std::mem::take(&mut queue.waiting).into(), piece])
                }
                None => {
                    // With room for the line's end, so that a large piece is not moved for it.
                    queue.waiting.reserve(piece.len() + LINE_END);
                    queue.waiting.extend_from_slice(piece.as_bytes());
                }
            }
        }
        queue.bytes += 1;
        queue.waiting.push(b'\n');
    }

    pub fn len(&self) -> usize {
        self.queue.lock().bytes
    }

    /// Waits until fewer than `bytes` are queued.
    pub async fn below(&self, bytes: usize) {
        while self.len() >= bytes {
            let drained = self.drained.notified();
            if self.len() >= bytes {
                drained.await;
            }
        }
    }

    /// Writes what is queued, until writing fails. From then on lines are dropped.
    pub async fn write_to(&self, mut output: impl AsyncWrite + Unpin) -> io::Error {
        let mut batch = Vec::new();
        loop {
            let shared = std::future::poll_fn(|cx| self.poll_take(cx, &mut batch)).await;
            if let Err(error) = self.write(&mut output, shared, &batch).await {
                *self.queue.lock() = Queue { closed: true, ..Queue::default() };
                self.drained.notify_waiters();
                return error;
            }
            batch.clear();
            if batch.capacity() > KEPT_CAPACITY {
                batch = Vec::new();
            }
        }
    }

    /// Swaps what waits with the empty `batch`, and gives what comes before it.
    fn poll_take(&self, cx: &Context, batch: &mut Vec<u8>) -> Poll<Vec<Bytes>> {
        let mut queue = self.queue.lock();
        if queue.waiting.is_empty() {
            queue.writer = Some(cx.waker().clone());
            return Poll::Pending;
        }
        std::mem::swap(batch, &mut queue.waiting);
        Poll::Ready(std::mem::take(&mut queue.shared))
    }

    async fn write(
        &self,
        output: &mut (impl AsyncWrite + Unpin),
        shared: Vec<Bytes>,
        batch: &[u8],
    ) -> io::Result<()> {
        let mut length = batch.len();
        for piece in shared {
            output.write_all(&piece).await?;
            length += piece.len();
        }
        output.write_all(batch).await?;
        output.flush().await?;
        self.queue.lock().bytes -= length;
        self.drained.notify_waiters();
        Ok(())
    }
}
