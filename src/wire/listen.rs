//! Reads a peer, and hands its requests and notifications on.

use std::future::poll_fn;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;

use tokio::io::AsyncRead;

use super::{Frame, Frames, Message, Peer, Responder, RpcError};

/// Past this many queued bytes a reader lets the writer go first.
const BATCH_BYTES: usize = 32 << 10;

pub trait Handler: Sync {
    /// A request, with its responder, or a notification.
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>);

    /// A notification that was skipped because it is `why`.
    fn lost(&self, remains: &Message, why: &str);

    /// A line with no message in it.
    fn noise(&self, line: &str);
}

impl Peer {
    /// Reads until the end of `input`. While `downstream` is full, no message is handed on.
    pub async fn listen(
        self: &Arc<Self>,
        mut input: Box<dyn AsyncRead + Send + Unpin>,
        downstream: Option<&Peer>,
        handler: &dyn Handler,
    ) -> io::Result<()> {
        let mut frames = Frames::new(self.capacity.message_bytes);
        // The task that a request starts or a response wakes acts before the next message.
        let mut has_woken = false;
        loop {
            self.reserve().await;
            let more = {
                let mut fill = pin!(frames.fill(&mut input));
                poll_fn(|cx| {
                    let filled = fill.as_mut().poll(cx);
                    has_woken &= filled.is_ready();
                    filled
                })
                .await?
            };
            if std::mem::take(&mut has_woken) {
                tokio::task::yield_now().await;
            }
            if !frames.has_line() {
                // A large line is read while the last one is written, so that both ends keep busy.
                tokio::task::yield_now().await;
            } else if let Some(downstream) = downstream
                .filter(|downstream| downstream.queued() > BATCH_BYTES || !downstream.has_room())
            {
                tokio::task::yield_now().await;
                downstream.room().await;
            }
            while frames.next(&mut |frame| has_woken |= self.receive_contained(frame, handler)) {
                if !frames.is_empty() && std::mem::take(&mut has_woken) {
                    tokio::task::yield_now().await;
                }
            }
            if !more {
                return Ok(());
            }
        }
    }

    /// A bug that one message meets must not end the connection. Tells whether it had an id.
    fn receive_contained(self: &Arc<Self>, frame: Frame, handler: &dyn Handler) -> bool {
        let has_id = matches!(&frame, Frame::Message(message) if message.id().is_some());
        if catch_unwind(AssertUnwindSafe(|| self.receive(frame, handler))).is_err() {
            tracing::error!("a message was dropped by a panic");
        }
        has_id
    }

    fn receive(self: &Arc<Self>, frame: Frame, handler: &dyn Handler) {
        let (message, lost) = match frame {
            Frame::Message(message) => (message, None),
            Frame::Lost { remains, why } => (remains, Some(why)),
            Frame::Noise(line) => return handler.noise(line),
        };
        if let Some(tap) = self.tap.as_ref().filter(|_| lost.is_none()) {
            tap.received(message.text());
        }
        match (message.method(), message.id(), lost) {
            (None, Some(_), _) => self.settle(message),
            (_, None, Some(why)) => handler.lost(message, why),
            (None, None, None) => tracing::warn!(
                error = message.root.raw("error"),
                "the peer could not read a message"
            ),
            (Some(method), None, None) if method == "$/cancel_request" => self.cancelled(message),
            (Some(method), None, None) => handler.message(&method, message, None),
            (Some(method), Some(id), _) => match (Responder::new(self, id), lost) {
                (Some(responder), None) => handler.message(&method, message, Some(responder)),
                (Some(responder), Some(why)) => {
                    let error = format!("The request was skipped: it is {why}");
                    responder.fail(&RpcError::new(RpcError::INVALID_REQUEST, error));
                }
                (None, _) => {}
            },
        }
    }

    fn cancelled(&self, message: &Message) {
        let id = message.params.get("requestId");
        let cancel = id.and_then(|id| self.tables.lock().received.get_mut(id)?.take());
        if let Some(cancel) = cancel {
            cancel();
        }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;
    use tokio::io::AsyncReadExt;

    use super::*;
    use crate::wire::Capacity;

    const REQUEST: &[u8] = b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"request\"}\n";
    const NOTIFICATION: &[u8] = b"{\"jsonrpc\":\"2.0\",\"method\":\"notification\"}\n";

    /// Takes up each request in a task of its own, and never answers.
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<Option<Responder>>>>);

    impl Handler for Log {
        fn message(&self, _: &str, _: &Message, responder: Option<Responder>) {
            let log = self.0.clone();
            match responder {
                Some(_) => drop(tokio::spawn(async move { log.lock().push(responder) })),
                None => log.lock().push(None),
            }
        }

        fn lost(&self, _: &Message, _: &str) {}

        fn noise(&self, _: &str) {}
    }

    /// For each message that was taken up, whether it was a request.
    async fn taken_up(input: impl AsyncRead + Send + Unpin + 'static) -> Vec<bool> {
        let capacity = Capacity { message_bytes: 999, queue_bytes: 999, requests: 2 };
        let (peer, log) = (Arc::new(Peer::new(capacity, None)), Log::default());
        peer.listen(Box::new(input), None, &log).await.unwrap();
        log.0.lock().iter().map(Option::is_some).collect()
    }

    #[tokio::test]
    async fn a_request_is_taken_up_before_a_message_that_is_ready_right_behind_it() {
        assert_eq!(taken_up(REQUEST.chain(NOTIFICATION)).await, [true, false]);
    }

    #[tokio::test]
    async fn requests_that_share_an_id_all_count_as_pending() {
        assert_eq!(taken_up(REQUEST.chain(REQUEST).chain(REQUEST)).await, [true, true]);
    }
}
