//! Agent processes: start, restart, release, reap. Knows nothing of conversations.

pub mod launcher;
pub mod os;
pub mod status;
