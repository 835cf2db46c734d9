//! The signal that stops one turn.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;

use futures::task::AtomicWaker;

/// Only the turn's own task waits for it, so it needs none of a `CancellationToken`'s locks,
/// which would be a twentieth of an empty turn.
#[derive(Clone, Default)]
pub struct Cancel(Arc<(AtomicBool, AtomicWaker)>);

impl Cancel {
    pub fn cancel(&self) {
        let (is_cancelled, turn) = &*self.0;
        is_cancelled.store(true, Ordering::Relaxed);
        turn.wake();
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.0.load(Ordering::Relaxed)
    }

    pub fn cancelled(&self) -> impl Future<Output = ()> {
        std::future::poll_fn(|cx| {
            self.0.1.register(cx.waker());
            if self.is_cancelled() { Poll::Ready(()) } else { Poll::Pending }
        })
    }
}
