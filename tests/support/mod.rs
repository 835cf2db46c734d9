//! A rig in which a test plays the editor and the agents around a real switchboard.
//!
//! ```ignore
//! let rig = Rig::binary(TWO_AGENTS);
//! let thread = rig.thread();
//! let turn = thread.turn("ash", "Hello");
//! turn.finish("Hi");
//! assert_eq!(thread.view().text, "Hi");
//! ```
//!
//! Agents answer the handshake by themselves, as their [`Script`] says; the test does the rest.
//! Nothing runs until the test waits for something, and a wait ends on an event, never on a sleep.
//! Every message from the switchboard is checked against JSON-RPC and what editors require. A
//! failing test prints the last 40 messages, or as many as `HISTORY` says.

// Each test binary uses its own part of the rig.
#![allow(dead_code, unused_imports)]

mod binary;
mod bridge;
mod editor;
mod link;
mod memory;
mod peer;
mod rig;
mod screen;
mod script;
mod shapes;
mod state;

pub use std::time::Duration;

pub use editor::{Editor, SELECTOR, Thread, Turn};
pub use peer::{Incoming, Peer, Pending};
pub use rig::Rig;
pub use screen::View;
pub use script::{Offers, Reaction, Script};
pub use serde_json::{Value, json};
pub use shapes::*;

pub const ONE_AGENT: &str = "[agents.ash]\n";
pub const TWO_AGENTS: &str = "[agents.ash]\n[agents.birch]\n";

pub fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
