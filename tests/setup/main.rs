//! `install`, `uninstall`, `agents`, `doctor` and `completions`, through the built binary.
//!
//! Agents and package managers are shell scripts here, and the registry is served on loopback.
#![cfg(unix)]

mod agents;
mod doctor;
mod home;
mod install;
mod recipes;
mod registry;
mod starter;
mod usage;
