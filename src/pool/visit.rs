//! A short conversation with an agent outside the pool, for `doctor` and `login`.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use proxy_config::{Agent, Limits};

use super::launcher::Launched;
use super::{Hello, capacity, greeting};
use crate::timer::timeout;
use crate::wire::{Handler, Message, Peer, Responder, RpcError};

/// Why a request has no result.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    Refused(RpcError),
    #[error("it did not answer in time (`limits.startup_timeout`)")]
    Silent,
    #[error("it stopped")]
    Ended,
}

pub struct Visit {
    peer: Arc<Peer>,
    patience: Duration,
}

impl Visit {
    /// Runs `talk`, then stops the agent. `listen` gets what the agent itself sends meanwhile.
    pub async fn run<T>(
        Launched { stdin, stdout, child }: Launched,
        limits: &Limits,
        listen: fn(&str, &Message, Option<Responder>),
        talk: impl AsyncFnOnce(&Self) -> T,
    ) -> T {
        let peer = Arc::new(Peer::new(capacity(limits), None));
        let visit = Self { peer: peer.clone(), patience: limits.startup_timeout };
        let mut streams = Box::pin(async {
            let handler = Forward(listen);
            tokio::select! {
                biased;
                _ = peer.listen(stdout, None, &handler) => {}
                _ = peer.write_to(stdin) => {}
            }
            peer.close(&ended());
            pending().await
        });
        let outcome = tokio::select! {
            biased;
            outcome = talk(&visit) => outcome,
            never = &mut streams => never,
        };
        let stopped = child.stop();
        drop(streams);
        stopped.await;
        outcome
    }

    /// Sends `initialize` as the switchboard would for an editor that sent `params`.
    pub async fn greet(&self, agent: &Agent, params: &str) -> Result<Hello, Unanswered> {
        self.ask("initialize", &greeting(params, agent)).await.map(Hello::new)
    }

    pub async fn ask(&self, method: &str, params: &str) -> Result<String, Unanswered> {
        let answer = timeout(self.patience, self.ask_and_wait(method, params));
        answer.await.map_err(|_| Unanswered::Silent)?
    }

    /// With no time limit, for what waits on the user.
    pub async fn ask_and_wait(&self, method: &str, params: &str) -> Result<String, Unanswered> {
        self.peer.call(method, params).await.map_err(|error| match error == ended() {
            true => Unanswered::Ended,
            false => Unanswered::Refused(error),
        })
    }
}

fn ended() -> RpcError {
    RpcError::internal("The agent closed its input or output")
}

struct Forward(fn(&str, &Message, Option<Responder>));

impl Handler for Forward {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>) {
        self.0(method, message, responder);
    }

    fn lost(&self, _: &Message, _: &str) {}

    fn noise(&self, _: &str) {}
}
