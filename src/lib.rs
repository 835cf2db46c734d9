//! One Agent Client Protocol agent for an editor, with a pool of real agents behind it.

#![deny(clippy::disallowed_methods)]

pub mod cli;
mod demo;
mod diff;
mod digest;
pub mod editor;
mod escape;
mod leg;
mod logging;
pub mod normalize;
pub mod pool;
mod private;
pub mod recorder;
mod route;
pub mod secrets;
mod session;
mod setup;
mod timer;
pub mod trace;
pub mod transcript;
pub mod wire;

pub use editor::Switchboard;
