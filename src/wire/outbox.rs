//! The bytes that wait for one peer.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use tokio::sync::Notify;

use super::Buffer;

/// A buffer that grew past this is freed, not reused.
const KEPT_CAPACITY: usize = 256 << 10;
/// Room for the end of a line, so that a large piece is not moved to fit that in.
const LINE_END: usize = 256;

pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// When a line is written.
#[derive(Clone, Copy)]
pub enum Pace {
    /// When the running task next waits, together with whatever else that has sent.
    Soon,
    /// By the sender itself, as far as the output takes it, since the peer waits for this line.
    Now,
}

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    drained: Notify,
}

#[derive(Default)]
struct Queue {
    /// What comes before `waiting`, and how much of the first of them has been written.
    parts: VecDeque<Bytes>,
    written: usize,
    waiting: Vec<u8>,
    /// All of `parts` and `waiting`.
    bytes: usize,
    unflushed: bool,
    output: Option<Output>,
    /// The task in [`Outbox::write_to`], unless it has been woken.
    writer: Option<Waker>,
    /// A task waits in [`Outbox::below`].
    is_awaited: bool,
    failure: Option<io::Error>,
    closed: bool,
}

impl Outbox {
    /// Queues one line. Senders keep the queue bounded, with [`Self::len`] or [`Self::below`].
    pub fn push(&self, pieces: &[&str], buffer: Buffer, pace: Pace) {
        let queue = &mut *self.queue.lock();
        if queue.closed {
            return;
        }
        for piece in pieces {
            queue.bytes += piece.len();
            if let Some(piece) = buffer.share(piece) {
                queue.seal();
                queue.parts.push_back(piece);
            } else {
                queue.waiting.reserve(piece.len() + LINE_END);
                queue.waiting.extend_from_slice(piece.as_bytes());
            }
        }
        queue.bytes += 1;
        queue.waiting.push(b'\n');
        match (queue.writer.take(), pace) {
            (None, _) => {}
            (Some(writer), Pace::Soon) => writer.wake(),
            (Some(writer), Pace::Now) => self.write(queue, writer),
        }
    }

    pub fn len(&self) -> usize {
        self.queue.lock().len()
    }

    /// Waits until fewer than `bytes` are queued.
    pub async fn below(&self, bytes: usize) {
        let wait = || {
            let mut queue = self.queue.lock();
            (queue.len() >= bytes).then(|| {
                queue.is_awaited = true;
                self.drained.notified()
            })
        };
        while let Some(drained) = wait() {
            drained.await;
        }
    }

    /// Writes what is queued, until writing fails. Then, or when this is dropped, the output is
    /// closed and lines are dropped.
    pub async fn write_to(&self, output: Output) -> io::Error {
        let _closing = Closing(self);
        self.queue.lock().output = Some(output);
        std::future::poll_fn(|cx| {
            let queue = &mut *self.queue.lock();
            if queue.failure.is_none() {
                self.write(queue, cx.waker().clone());
            }
            queue.failure.take().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Writes what the output takes at once, and leaves the rest to `writer`.
    fn write(&self, queue: &mut Queue, writer: Waker) {
        match queue.poll_write(&mut Context::from_waker(&writer)) {
            Poll::Ready(Err(error)) => {
                queue.failure = Some(error);
                writer.wake();
            }
            Poll::Ready(Ok(())) => queue.writer = Some(writer),
            // The output wakes it.
            Poll::Pending => {}
        }
        if std::mem::take(&mut queue.is_awaited) {
            self.drained.notify_waiters();
        }
    }
}

impl Queue {
    fn len(&self) -> usize {
        self.bytes + usize::from(self.unflushed)
    }

    fn poll_write(&mut self, cx: &mut Context) -> Poll<io::Result<()>> {
        while let Some(output) = &mut self.output {
            let part = self.parts.front().map_or(&self.waiting[..], |part| part);
            if part.is_empty() {
                ready!(Pin::new(output).poll_flush(cx))?;
                self.unflushed = false;
                break;
            }
            let (length, wrote) =
                (part.len(), Pin::new(output).poll_write(cx, &part[self.written..]));
            match ready!(wrote)? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                wrote => (self.written, self.unflushed) = (self.written + wrote, true),
            }
            if self.written == length {
                (self.written, self.bytes) = (0, self.bytes - length);
                if self.parts.pop_front().is_none() {
                    self.waiting.clear();
                    self.waiting.shrink_to(KEPT_CAPACITY);
                }
            } else if self.parts.is_empty() {
                self.seal();
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Makes a part of what waits, so that it can be freed apart from what follows.
    fn seal(&mut self) {
        if !self.waiting.is_empty() {
            self.parts.push_back(std::mem::take(&mut self.waiting).into());
        }
    }
}

struct Closing<'o>(&'o Outbox);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        *self.0.queue.lock() = Queue { closed: true, ..Queue::default() };
        self.0.drained.notify_waiters();
    }
}
