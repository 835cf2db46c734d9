//! The one agent that the editor sees.

pub mod fit;
