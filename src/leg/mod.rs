//! One agent's own session within a thread: its ids, options and restore.

mod adapt;
mod ids;
mod muted;
mod offer;
mod open;
mod options;

use std::collections::BTreeSet;
use std::sync::Arc;

use proxy_config::{Agent, Profile};
use tokio::time::Instant;

pub use self::adapt::{adapt_prompt, adapt_setup, takes_system_prompt, text_block};
pub use self::ids::{Tag, elicitation_id};
pub use self::muted::patched;
pub use self::offer::{AgentOption, Offer, plain};
pub use self::open::{Opened, Origin, ask, open, probe_offer};
pub use self::options::Options;
use crate::pool::Hold;
use crate::wire::{Message, RequestId, RpcError, json};

/// Why an agent cannot take a prompt.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// Its process would not start, hung or died. The text is a line for the user.
    Process(String),
    /// It answered with an error.
    Refused(RpcError),
    /// It would not run under the options that the editor shows.
    Options(String),
}

/// Absent, starting (its gate is held), ready (it has a link) or lost. Its options outlive it.
pub struct Leg {
    pub agent: Arc<Agent>,
    pub profile: Arc<Profile>,
    pub options: Options,
    pub link: Option<Link>,
    /// Held while the session is opened or an option is set. It is fair, which keeps the
    /// messages that wait for the agent in order.
    pub gate: Arc<tokio::sync::Mutex<()>>,
    /// The agent's latest `available_commands_update`.
    pub commands: Option<String>,
    /// Opens that have failed in a row, and the last one's trouble.
    pub failures: u32,
    pub trouble: Option<Trouble>,
    /// Restores in a row that killed or hung the agent.
    pub fatal_restores: u32,
    /// Why the last link's process ended.
    pub last_end: Option<String>,
    /// How many of the user's choices the agent has refused.
    pub refused_choices: u32,
}

/// A session that is live in a process.
pub struct Link {
    pub process: Hold,
    pub session: String,
    /// `session` as JSON text.
    pub session_json: String,
    /// Unique in the thread, so that nothing of an earlier link is taken for this one's.
    pub number: u32,
    pub origin: Origin,
    /// Whether it has been sent a prompt.
    pub prompted: bool,
    /// Whether it has been sent a hand-over, which then shapes the titles that it makes.
    pub handed_over: bool,
    /// Whether one of our requests is changing its options.
    pub setting: bool,
    pub tag: Tag,
    /// What the agent cannot take of the session's setup, until the user has been told.
    pub left_out: Vec<String>,
    /// Terminals that it made in the editor and has not released, by the feed of each.
    pub terminals: BTreeSet<(usize, String)>,
    pub asks: Vec<Ask>,
    pub last_used: Instant,
}

/// A request of the agent's that the editor has not answered.
pub struct Ask {
    /// Known before the request is sent, unlike its id.
    pub ticket: u32,
    pub id: RequestId,
    pub kind: AskKind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum AskKind {
    Permission,
    /// A subagent's, which the end of a turn leaves open.
    ChildPermission,
    Terminal,
    Other,
}

impl Leg {
    pub fn new(agent: Arc<Agent>, profile: Arc<Profile>, options: Options) -> Self {
        Self {
            agent,
            profile,
            options,
            link: None,
            gate: Arc::default(),
            commands: None,
            failures: 0,
            trouble: None,
            fatal_restores: 0,
            last_end: None,
            refused_choices: 0,
        }
    }

    /// The link, unless its process is gone or is to be replaced.
    pub fn ready(&self) -> Option<&Link> {
        self.link.as_ref().filter(|link| !link.process.is_spent())
    }
}

impl Link {
    pub fn new(process: Hold, opened: &Opened, number: u32) -> Self {
        Self {
            process,
            session: opened.session.clone(),
            session_json: json::encode(&opened.session),
            number,
            origin: opened.origin,
            prompted: false,
            handed_over: false,
            setting: false,
            tag: Tag::default(),
            left_out: opened.left_out.clone(),
            terminals: BTreeSet::new(),
            asks: Vec::new(),
            last_used: Instant::now(),
        }
    }

    /// Parameters that name only the session.
    pub fn params(&self) -> String {
        json::object([("sessionId", self.session_json.as_str())])
    }

    /// Sends `session/cancel`: the editor's own, if there is one.
    pub fn cancel(&self, message: Option<&Message>) {
        match message {
            Some(message) => self
                .process
                .peer
                .send(&[&message.with_params(&[("sessionId", Some(&self.session_json))])]),
            None => self.process.peer.notify("session/cancel", &self.params()),
        }
    }

    /// Stops the background work of an agent that [`Self::close`] cannot tell to.
    pub fn stop_unclosable_work(&self) {
        if self.prompted && !self.process.hello().can("sessionCapabilities.close") {
            self.cancel(None);
        }
    }

    pub fn close(&self) {
        self.process.close_session(&self.session);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.process.unbind(&self.session);
    }
}
