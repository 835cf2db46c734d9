//! Lines, envelopes and request tables. Knows JSON-RPC, not ACP.

pub mod json;
pub mod stdio;
