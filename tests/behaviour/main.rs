//! What the switchboard does, seen from outside: through the built binary, or where a timer is
//! involved, in memory on a paused clock.

#[path = "../support/mod.rs"]
mod support;

mod auth;
mod auth_status;
mod back_pressure;
mod cancel;
mod capabilities;
mod command_line;
mod config;
mod crashes;
mod durability;
mod failover;
mod handover;
mod handshake;
mod idle;
mod limits;
mod noise;
mod notices;
mod options;
mod projects;
mod relay;
mod restore;
mod secrets;
mod selector;
mod slash_commands;
mod startup;
mod subagents;
mod system_prompt;
mod threads;
mod tool_calls;
mod usage;
