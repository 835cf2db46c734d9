//! The protocol's closed sets for tool calls.

use proxy_config::tools::Action;

use super::peek::Json;

pub const START: &str = r#""tool_call""#;
pub const UPDATE: &str = r#""tool_call_update""#;

pub const KINDS: [&str; 10] = [
    "read",
    "edit",
    "delete",
    "move",
    "search",
    "execute",
    "think",
    "fetch",
    "switch_mode",
    "other",
];

/// One of [`KINDS`].
pub type Kind = &'static str;

pub fn kind(value: Json) -> Option<Kind> {
    let name = value.escaped()?;
    KINDS.into_iter().find(|kind| *kind == name)
}

pub fn kind_of(action: Action) -> Option<Kind> {
    Some(match action {
        Action::Read => "read",
        Action::Write | Action::Edit => "edit",
        Action::Delete => "delete",
        Action::Move => "move",
        Action::List | Action::Find | Action::Search => "search",
        Action::WebSearch | Action::Fetch => "fetch",
        Action::Shell => "execute",
        Action::Think => "think",
        Action::SwitchMode => "switch_mode",
        Action::Todo | Action::Subagent | Action::Other => return None,
    })
}

pub fn action_of(kind: Kind) -> Action {
    match kind {
        "read" => Action::Read,
        "edit" => Action::Edit,
        "delete" => Action::Delete,
        "move" => Action::Move,
        "search" => Action::Search,
        "execute" => Action::Shell,
        "fetch" => Action::Fetch,
        _ => Action::Other,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Failed,
}

impl Status {
    /// Reads the protocol's statuses and the words that agents use in their place.
    pub fn read(value: Json) -> Option<Self> {
        Some(match value.escaped()? {
            "pending" | "queued" => Self::Pending,
            "in_progress" | "inProgress" | "in-progress" | "running" => Self::InProgress,
            "completed" | "complete" | "done" | "success" | "succeeded" => Self::Completed,
            "failed" | "error" | "cancelled" | "canceled" | "rejected" | "denied" => Self::Failed,
            _ => return None,
        })
    }

    pub fn json(self) -> &'static str {
        match self {
            Self::Pending => r#""pending""#,
            Self::InProgress => r#""in_progress""#,
            Self::Completed => r#""completed""#,
            Self::Failed => r#""failed""#,
        }
    }

    pub fn is_final(self) -> bool {
        self >= Self::Completed
    }

    /// A plan entry cannot fail: one that was given up is no longer to do.
    pub fn of_plan_entry(value: Option<Json>) -> Self {
        value.and_then(Self::read).unwrap_or_default().min(Self::Completed)
    }
}

/// A plan entry's priority as JSON text.
pub fn priority<'a>(value: Option<Json<'a>>) -> &'a str {
    value
        .filter(|value| matches!(value.escaped(), Some("high" | "low")))
        .map_or(r#""medium""#, |v| v.0)
}
