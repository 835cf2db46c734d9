//! Makes every agent's tool calls whole. Does no I/O and knows no agent by name.
//!
//! The `mapper` reads the facts of one message, by the rules of a profile. The [`Assembler`] merges
//! them into a `call`, which is a `heading` and a `body`, and `emit` repairs the message to match.
//! What comes out suits no editor in particular: `editor::fit` sees to that.

mod assembler;
pub(crate) mod blocks;
mod body;
mod call;
mod calls;
mod changes;
mod digest_map;
mod emit;
mod files;
mod heading;
mod ids;
mod mapper;
mod markup;
mod patch;
pub(crate) mod paths;
pub(crate) mod peek;
mod plan;
mod repair;
mod text;
mod thinning;
mod title;
pub(crate) mod vocabulary;

pub use assembler::{Assembler, Ending, Permission, Source};
pub use digest_map::DigestMap;
pub use ids::id_digest;
pub(crate) use mapper::OUTPUT_DELTAS;
pub use markup::protect_names;

/// Whole `update` objects as JSON text, in the order in which to send them.
pub type Out<'a> = Vec<std::borrow::Cow<'a, str>>;
