//! The built binary past its default limits, under a cap on memory and time.
//!
//! `tests/behaviour` shows what each limit does once it is set low.

#![cfg(target_os = "linux")]

mod capped;
mod counts;
mod nesting;
mod sizes;
