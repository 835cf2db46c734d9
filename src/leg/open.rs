//! Opens an agent's session: resume, else load with its replay muted, else a new one.

use std::sync::Arc;

use tokio::time::Instant;

use super::muted::Muted;
use super::{Offer, Trouble, adapt_setup};
use crate::pool::{Listener, Opening, Pool, Process};
use crate::timer::sleep;
use crate::wire::RpcError;
use crate::wire::json::{self, Object};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    New,
    Restored,
    /// New, because the earlier session could not be restored.
    Rebuilt,
}

pub struct Opened {
    pub session: String,
    pub origin: Origin,
    /// The agent's answer, as JSON text.
    pub result: String,
    pub offer: Offer,
    pub left_out: Vec<String>,
    /// The latest commands, options and subagents that came with a restore, as whole messages.
    pub state_updates: Vec<String>,
    /// Early messages are kept until this is dropped.
    _opening: Option<Opening>,
}

impl Opened {
    /// Whether it was restored with no word of its options.
    pub fn is_silent(&self) -> bool {
        self.origin == Origin::Restored && self.offer.options.is_empty()
    }
}

/// Learns what the agent offers from a session that is closed again at once.
pub async fn probe_offer(process: &Arc<Process>, setup: &str) -> Result<Offer, Trouble> {
    let listener: Arc<dyn Listener> = Arc::new(Muted::default());
    let opened = climb(process, setup, None, &listener).await?;
    process.close_session(&opened.session);
    Ok(opened.offer)
}

/// Opens `earlier` again, or a new session. The caller then binds `listener` to it.
pub async fn open(
    pool: &Pool,
    process: &Arc<Process>,
    setup: &str,
    earlier: Option<&str>,
    listener: &Arc<dyn Listener>,
) -> Result<Opened, Trouble> {
    let is_logged_out = |opened: &Result<_, _>| {
        matches!(opened, Err(Trouble::Refused(RpcError { code: RpcError::AUTH_REQUIRED, .. })))
    };
    let mut opened = climb(process, setup, earlier, listener).await;
    if is_logged_out(&opened)
        && let Some(login) = pool.login(&process.agent)
        && ask(process, "authenticate", &login).await.is_ok()
    {
        opened = climb(process, setup, earlier, listener).await;
    }
    process.set_logged_out(is_logged_out(&opened));
    opened
}

async fn climb(
    process: &Arc<Process>,
    setup: &str,
    earlier: Option<&str>,
    listener: &Arc<dyn Listener>,
) -> Result<Opened, Trouble> {
    let (params, left_out) =
        adapt_setup(&Object::parse(setup).unwrap_or_default(), &process.agent, process.hello());
    let opened = |session: &str, origin, result: String, state_updates, _opening| Opened {
        session: session.to_owned(),
        origin,
        offer: Offer::from_setup(&Object::parse(&result).unwrap_or_default()),
        result,
        left_out: left_out.clone(),
        state_updates,
        _opening,
    };
    // An agent that counts its sessions from 1 may have given the same id to another thread.
    if let Some(session) = earlier.filter(|session| !process.is_bound(session)) {
        let params = Object::parse(&params)
            .unwrap_or_default()
            .with(&[("sessionId", Some(&json::encode(session)))]);
        for (capability, method) in
            [("sessionCapabilities.resume", "session/resume"), ("loadSession", "session/load")]
        {
            if !process.hello().can(capability) {
                continue;
            }
            match restore(process, method, session, &params).await {
                Ok((result, updates)) => {
                    return Ok(opened(session, Origin::Restored, result, updates, None));
                }
                Err(Trouble::Refused(error)) if error.code != RpcError::AUTH_REQUIRED => {
                    tracing::info!(agent = process.agent.name, "{method} failed: {error}");
                }
                Err(trouble) => return Err(trouble),
            }
        }
    }
    let opening = Opening::new(process, listener.clone());
    let result = ask(process, "session/new", &params).await?;
    let session =
        Object::parse(&result).and_then(|result| result.str("sessionId")).map(String::from);
    let Some(session) = session.filter(|session| !process.is_bound(session)) else {
        let label = &process.agent.label;
        return Err(Trouble::Process(format!(
            "{label} did not give the new session an id of its own."
        )));
    };
    Ok(opened(&session, Origin::New, result, Vec::new(), Some(opening)))
}

async fn restore(
    process: &Process,
    method: &str,
    session: &str,
    params: &str,
) -> Result<(String, Vec<String>), Trouble> {
    process.session_closed(session).await;
    let muted = Arc::new(Muted::default());
    muted.set_replaying(method == "session/load");
    process.bind(session, muted.clone());
    let result = ask(process, method, params).await;
    muted.set_replaying(false);
    // Some agents replay after they have answered.
    let limits = &process.config.limits;
    let (deadline, mut heard) = (Instant::now() + limits.startup_timeout, None);
    while result.is_ok() && Instant::now() < deadline && heard != Some(muted.swallowed()) {
        heard = Some(muted.swallowed());
        sleep(limits.replay_quiet).await;
        heard = heard.filter(|_| process.is_heard());
    }
    process.unbind(session);
    Ok((result?, muted.take_state_updates()))
}

/// A request that the agent must answer within `limits.startup_timeout`.
pub async fn ask(process: &Process, method: &str, params: &str) -> Result<String, Trouble> {
    let limit = process.config.limits.startup_timeout;
    match process.in_time(process.peer.call(method, params)).await {
        Some(Ok(result)) => Ok(result),
        Some(Err(error)) => Err(process.ended().map_or(Trouble::Refused(error), Trouble::Process)),
        None => {
            let why = process.explain(&format!(
                "did not answer `{method}` within {limit:?} (`limits.startup_timeout`)"
            ));
            process.retire(&why);
            Err(Trouble::Process(why))
        }
    }
}
