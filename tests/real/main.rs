//! The switchboard with real agents behind it and a scripted model behind them.
//!
//! Run with `scripts/real-agents`; see docs/testing.md.

#![cfg(target_os = "linux")]

mod editor;
mod lab;
mod processes;
mod schema;
mod stage;

mod cards;
mod clients;
mod failures;
mod orphans;
mod threads;
mod timing;
