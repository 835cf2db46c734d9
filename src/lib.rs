//! One Agent Client Protocol agent for an editor, with a pool of real agents behind it.

pub mod cli;
pub mod demo;
pub mod editor;
pub mod leg;
pub mod logging;
pub mod normalize;
pub mod pool;
mod private;
pub mod route;
pub mod secrets;
pub mod session;
pub mod setup;
pub mod trace;
pub mod transcript;
pub mod wire;

pub use editor::Switchboard;
