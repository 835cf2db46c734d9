//! The built binary with real processes around it: orphans, finding commands, stdio, status, logs.
#![cfg(unix)]

mod finding;
mod logs;
mod orphans;
mod stage;
mod status;
mod stdio;
mod store;
