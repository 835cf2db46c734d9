//! The checks behind `doctor`. Each says what it saw, and the fix for each problem.

mod agent;
mod editor;
mod probe;

use serde::Serialize;

pub use self::agent::{AgentReport, Login, check_agent};
pub use self::editor::{EditorReport, check_editor};

#[derive(Debug, Serialize)]
pub struct Problem {
    pub problem: String,
    pub fix: String,
}

impl Problem {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into() }
    }
}
