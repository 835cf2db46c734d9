//! The selector, pins, projects and the choice of fallback. No I/O.

pub mod failure;
