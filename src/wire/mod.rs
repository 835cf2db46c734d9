//! Lines, envelopes and request tables. Knows JSON-RPC, not ACP.

mod buffer;
mod error;
mod frames;
pub mod json;
mod lines;
mod listen;
mod message;
mod outbox;
mod peer;
#[cfg(unix)]
pub mod pipe;
mod reply;
mod responder;
pub(crate) mod scan;
pub mod stdio;

pub use buffer::{Buffer, Kept};
pub use error::RpcError;
pub use frames::{Frame, Frames};
pub use listen::Handler;
pub use message::{Message, splice};
pub use peer::{Capacity, Peer, RequestId, Tap};
pub use reply::Reply;
pub use responder::Responder;
