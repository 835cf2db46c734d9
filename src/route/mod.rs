//! The selector, pins, projects and the choice of fallback. No I/O.

pub mod command;
pub mod failure;
mod fallback;
mod menu;
pub mod selector;

pub use fallback::permission_within;
pub use menu::Menu;
