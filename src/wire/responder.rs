//! The duty to answer one request.

use std::sync::Arc;

use super::json::Object;
use super::{Buffer, Message, Peer, Reply, RequestId, RpcError, splice};

/// Answering consumes it, and dropping it answers with an error: each request gets exactly one
/// response.
pub struct Responder {
    peer: Arc<Peer>,
    /// As JSON text.
    id: Arc<str>,
    is_answered: bool,
}

impl Responder {
    /// `None` if the peer has too many requests open; it has then been told.
    pub(super) fn new(peer: &Arc<Peer>, id: &str) -> Option<Self> {
        let responder = Self { peer: peer.clone(), id: id.into(), is_answered: false };
        let mut tables = peer.tables.lock();
        tables.unanswered += 1;
        if tables.unanswered > peer.capacity.requests {
            drop(tables);
            responder.fail(&peer.too_many_requests());
            return None;
        }
        let _reused = tables.received.insert(responder.id.clone(), None);
        drop(tables);
        Some(responder)
    }

    /// The request's id, as JSON text.
    pub fn id(&self) -> Arc<str> {
        self.id.clone()
    }

    /// Sets what `$/cancel_request` does. By default it does nothing, which is allowed.
    pub fn on_cancel(&self, cancel: impl FnOnce() + Send + 'static) {
        if let Some(slot) = self.peer.tables.lock().received.get_mut(&self.id) {
            *slot = Some(Box::new(cancel));
        }
    }

    pub fn ok(mut self, result: &str) {
        self.answer("result", result);
    }

    #[cold]
    pub fn fail(mut self, error: &RpcError) {
        self.answer("error", &error.to_json());
    }

    /// Fails a request, or drops a notification.
    pub fn refuse(responder: Option<Self>, error: &RpcError) {
        match responder {
            Some(responder) => responder.fail(error),
            None => tracing::debug!("a notification was dropped: {error}"),
        }
    }

    pub fn finish(self, outcome: Result<String, RpcError>) {
        match outcome {
            Ok(result) => self.ok(&result),
            Err(error) => self.fail(&error),
        }
    }

    /// Answers with a response from another connection, changing only its id.
    pub fn forward(self, response: &Message) {
        let is_well_formed = |error: &str| {
            Object::parse(error).is_some_and(|error| {
                error.decode::<i32>("code").is_some() && error.str("message").is_some()
            })
        };
        if let Some(error) = response.error().filter(|error| !is_well_formed(error)) {
            return self.fail(&RpcError::from_json(error));
        }
        if self.peer.queued() >= self.peer.reserve_limit() {
            return self.fail(&RpcError::internal(
                "The answer was dropped: earlier ones are not being read",
            ));
        }
        if let Some(id) = response.id() {
            self.answer_with(response.text(), id, response.buffer);
        }
    }

    /// Answers with a reply that has a result, changing only its id.
    pub fn forward_result(self, Reply { line, id, .. }: Reply) {
        self.answer_with(&line, &line[id], Buffer::default());
    }

    /// `old_id` is a slice of `response`.
    fn answer_with(mut self, response: &str, old_id: &str, buffer: Buffer) {
        self.mark_answered();
        self.peer.send_now(buffer, &splice(response, [(old_id, &*self.id)]));
    }

    /// Sends `request` on to `target` under an id of ours, with `changes` made as by [`splice`].
    /// A cancel follows it there, and `on_reply` gives the answer.
    pub fn relay(
        self,
        request: &Message,
        changes: &[(&str, &str)],
        target: &Arc<Peer>,
        on_reply: impl FnOnce(Responder, &Message) + Send + 'static,
    ) -> Option<RequestId> {
        if let Some(refusal) = target.refusal() {
            self.fail(&refusal);
            return None;
        }
        let (source, source_id) = (self.peer.clone(), self.id.clone());
        let old = request.id().expect("a request has an id");
        let write = |id: &str| {
            let changes = [changes, &[(old, id)]].concat();
            target.send_now(request.buffer, &splice(request.text(), changes));
        };
        let id =
            target.request_with(Some(self.id()), write, move |response| on_reply(self, response));
        let target = Arc::downgrade(target);
        if let Some(slot) = source.tables.lock().received.get_mut(&source_id) {
            *slot =
                Some(Box::new(move || drop(target.upgrade().inspect(|target| target.cancel(id)))));
        }
        Some(id)
    }

    fn answer(&mut self, key: &str, value: &str) {
        self.mark_answered();
        self.peer.send(&[r#"{"jsonrpc":"2.0","id":"#, &self.id, ",\"", key, "\":", value, "}"]);
    }

    fn mark_answered(&mut self) {
        let mut tables = self.peer.tables.lock();
        tables.unanswered -= 1;
        let _cancel = tables.received.remove(&self.id);
        drop(tables);
        self.peer.answered.notify_waiters();
        self.is_answered = true;
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if !self.is_answered {
            self.answer("error", &RpcError::internal("The request was abandoned").to_json());
        }
    }
}
