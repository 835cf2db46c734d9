//! The other end of one connection: what is sent to it, and the requests open in each direction.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use tokio::sync::{Notify, oneshot};

use super::outbox::{Outbox, Output, Pace};
use super::{Buffer, Message, RpcError, json};

/// The id of a request that we sent. JetBrains takes only 32-bit integers.
pub type RequestId = i32;

type OnReply = Box<dyn FnOnce(&Message) + Send>;
pub(super) type OnCancel = Box<dyn FnOnce() + Send>;

/// Sees every line of a connection.
pub trait Tap: Send + Sync {
    fn received(&self, line: &str);
    fn sent(&self, line: &str);
}

#[derive(Clone, Copy)]
pub struct Capacity {
    pub message_bytes: usize,
    pub queue_bytes: usize,
    pub requests: usize,
}

pub struct Peer {
    pub(super) capacity: Capacity,
    pub(super) tap: Option<Box<dyn Tap>>,
    pub(super) tables: Mutex<Tables>,
    pub(super) answered: Notify,
    outbox: Outbox,
}

#[derive(Default)]
pub(super) struct Tables {
    next_id: RequestId,
    sent: HashMap<RequestId, Sent>,
    /// The peer's unanswered requests, by id as JSON text.
    pub received: HashMap<Arc<str>, Option<OnCancel>>,
    /// Their number, since a peer may reuse an id.
    pub unanswered: usize,
    closed: Option<RpcError>,
}

struct Sent {
    on_reply: OnReply,
    /// The id of the request, on another connection, that this one serves.
    origin: Option<Arc<str>>,
}

impl Peer {
    pub fn new(capacity: Capacity, tap: Option<Box<dyn Tap>>) -> Self {
        Self {
            capacity,
            tap,
            tables: Mutex::default(),
            answered: Notify::new(),
            outbox: Outbox::default(),
        }
    }

    /// Writes to the peer until that fails.
    pub async fn write_to(&self, output: Output) -> io::Error {
        self.outbox.write_to(output).await
    }

    /// Sends the line that `pieces` make up.
    pub fn send(&self, pieces: &[&str]) {
        self.send_from(Buffer::default(), pieces);
    }

    /// Like [`Self::send`], but large pieces that lie in `buffer` are not copied.
    pub fn send_from(&self, buffer: Buffer, pieces: &[&str]) {
        self.push(buffer, pieces, Pace::Soon);
    }

    /// Like [`Self::send_from`], for a request or response that passes through.
    pub fn send_now(&self, buffer: Buffer, pieces: &[&str]) {
        self.push(buffer, pieces, Pace::Now);
    }

    fn push(&self, buffer: Buffer, pieces: &[&str], pace: Pace) {
        if let Some(tap) = &self.tap {
            tap.sent(&pieces.concat());
        }
        self.outbox.push(pieces, buffer, pace);
    }

    pub fn notify(&self, method: &str, params: &str) {
        self.send(&[r#"{"jsonrpc":"2.0","method":""#, method, r#"","params":"#, params, "}"]);
    }

    pub fn has_room(&self) -> bool {
        self.outbox.len() < self.capacity.queue_bytes
    }

    pub async fn room(&self) {
        self.outbox.below(self.capacity.queue_bytes).await;
    }

    /// Past a full queue: the message that filled it, and one more for responses and cancels.
    pub(super) fn reserve_limit(&self) -> usize {
        self.capacity.queue_bytes + 2 * self.capacity.message_bytes
    }

    pub(super) fn queued(&self) -> usize {
        self.outbox.len()
    }

    pub(super) async fn reserve(&self) {
        self.outbox.below(self.reserve_limit()).await;
    }

    /// Waits until everything queued has been written.
    pub async fn flushed(&self) {
        self.outbox.below(1).await;
    }

    /// Waits until each of the peer's requests has its response.
    pub async fn all_answered(&self) {
        loop {
            let answered = self.answered.notified();
            if self.tables.lock().unanswered == 0 {
                return;
            }
            answered.await;
        }
    }

    /// Why no further request can be sent, if so.
    pub fn refusal(&self) -> Option<RpcError> {
        let tables = self.tables.lock();
        let full = tables.sent.len() >= self.capacity.requests;
        tables.closed.clone().or_else(|| full.then(|| self.too_many_requests()))
    }

    pub(super) fn too_many_requests(&self) -> RpcError {
        let limit = self.capacity.requests;
        RpcError::internal(format!(
            "{limit} requests are unanswered, which is `limits.pending_requests`"
        ))
    }

    /// Sends a request, which `write` gets the id for. `on_reply` runs as the response is read,
    /// before any later message; it gets an error if the connection closes first. Ask
    /// [`Self::refusal`] before: on a closed connection `on_reply` is only dropped.
    pub fn request_with(
        &self,
        origin: Option<Arc<str>>,
        write: impl FnOnce(&str),
        on_reply: impl FnOnce(&Message) + Send + 'static,
    ) -> RequestId {
        let mut tables = self.tables.lock();
        let id = tables.next_id;
        tables.next_id = id.checked_add(1).unwrap_or(0);
        if tables.closed.is_none() {
            let sent = Sent { on_reply: Box::new(on_reply), origin };
            tables.sent.insert(id, sent);
        }
        drop(tables);
        write(itoa::Buffer::new().format(id));
        id
    }

    /// Sends a request of our own at once, and resolves to its result as JSON text.
    pub fn call(
        &self,
        method: &str,
        params: &str,
    ) -> impl Future<Output = Result<String, RpcError>> + use<> {
        let (sender, receiver) = oneshot::channel();
        if let Some(refusal) = self.refusal() {
            let _ = sender.send(Err(refusal));
        } else {
            let write = |id: &str| {
                self.send(&[
                    r#"{"jsonrpc":"2.0","id":"#,
                    id,
                    r#","method":""#,
                    method,
                    r#"","params":"#,
                    params,
                    "}",
                ]);
            };
            self.request_with(None, write, |reply| {
                drop(sender.send(reply.outcome().map(str::to_owned)))
            });
        }
        async {
            receiver.await.unwrap_or_else(|_| Err(RpcError::internal("The connection closed")))
        }
    }

    /// Asks the peer to give up a request. Its response is still delivered.
    pub fn cancel(&self, id: RequestId) {
        if self.tables.lock().sent.contains_key(&id) {
            self.notify(
                "$/cancel_request",
                &json::object([("requestId", id.to_string().as_str())]),
            );
        }
    }

    /// Cancels a request and completes it with `result` or `error`, whatever the peer says later.
    pub fn withdraw(&self, id: RequestId, outcome: Result<&str, &RpcError>) {
        self.cancel(id);
        let sent = self.tables.lock().sent.remove(&id);
        if let Some(sent) = sent {
            complete(sent, outcome);
        }
    }

    /// The id of the request that our request `id`, given as JSON text, serves.
    pub fn origin(&self, id: &str) -> Option<String> {
        self.tables.lock().sent.get(&parse_id(id)?)?.origin.as_deref().map(str::to_owned)
    }

    /// Fails our open requests with `error`, and cancels the peer's.
    pub fn close(&self, error: &RpcError) {
        let (sent, received) = {
            let mut tables = self.tables.lock();
            tables.closed = Some(error.clone());
            (std::mem::take(&mut tables.sent), std::mem::take(&mut tables.received))
        };
        // In order, so that a simulated run can be repeated.
        BTreeMap::from_iter(received).into_values().flatten().for_each(|cancel| cancel());
        BTreeMap::from_iter(sent).into_values().for_each(|sent| complete(sent, Err(error)));
    }

    pub(super) fn settle(&self, response: &Message) {
        let id = response.id().and_then(parse_id);
        let sent = id.and_then(|id| self.tables.lock().sent.remove(&id));
        match sent {
            Some(sent) => (sent.on_reply)(response),
            None => tracing::debug!(id = response.id(), "a response that nothing waits for"),
        }
    }
}

fn parse_id(json: &str) -> Option<RequestId> {
    json.parse().or_else(|_| json.trim_matches('"').parse()).ok()
}

fn complete(sent: Sent, outcome: Result<&str, &RpcError>) {
    let (key, value) = match outcome {
        Ok(result) => ("result", result.to_owned()),
        Err(error) => ("error", error.to_json()),
    };
    let text = json::object([("jsonrpc", "\"2.0\""), ("id", "0"), (key, &value)]);
    (sent.on_reply)(&Message::parse(&text).unwrap_or_default());
}
