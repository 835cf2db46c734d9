//! Every time limit and size limit.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Mistake;
use crate::units::{COUNT, SIZE, TIME, Text};

/// Declares each limit once: its type, unit, default and range.
macro_rules! limits {
    ($(#[doc = $doc:literal] $name:ident: $type:ty =
        $unit:ident $default:literal in $least:literal to $most:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct Limits {
            $(#[doc = $doc] pub $name: $type,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $unit.constant($default),)* }
            }
        }

        #[derive(Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a table")]
        pub(crate) struct LimitsTable {
            $(
                #[doc = $doc]
                #[schemars(extend("default" = $default, "x-range" = [$least, $most]))]
                $name: Option<Text>,
            )*
        }

        impl LimitsTable {
            pub(crate) fn resolve(&self) -> Result<Limits, Mistake> {
                let mut limits = Limits::default();
                $(if let Some(text) = &self.$name {
                    let name = stringify!($name);
                    limits.$name = $unit.read(text, $least, $most).map_err(|expected| {
                        Mistake::at(&["limits", name], format!("`{name}` must be {expected}"))
                            .help(concat!("the default is ", $default))
                    })?;
                })*
                Ok(limits)
            }
        }
    };
}

limits! {
    /// The largest message, in bytes.
    message_size: usize = SIZE "128MiB" in "1KiB" to "2GiB",
    /// Bytes that may wait for one agent, or in one thread.
    queue_size: usize = SIZE "4MiB" in "1KiB" to "1GiB",
    /// Bytes of history in one hand-over.
    handover_size: usize = SIZE "48KiB" in "1KiB" to "16MiB",
    /// Bytes in a log file before it is rotated.
    log_size: usize = SIZE "5MiB" in "1KiB" to "1GiB",
    /// Threads open at once in one editor.
    open_threads: usize = COUNT "10000" in "1" to "1000000",
    /// Unanswered requests on one connection, each way.
    pending_requests: usize = COUNT "10000" in "1" to "1000000",
    /// For an agent to answer `initialize`, and again to open a session or set an option.
    startup_timeout: Duration = TIME "2m" in "1ms" to "1h",
    /// How long a thread waits for an agent that has never been started, if there are others.
    first_run_wait: Duration = TIME "6s" in "0s" to "1h",
    /// How long a prompt waits for room in an agent's full queue.
    queue_wait: Duration = TIME "1s" in "0s" to "1h",
    /// Silence after a restore that shows the agent's replay to be over.
    replay_quiet: Duration = TIME "100ms" in "1ms" to "1m",
    /// For an agent to end a cancelled turn.
    cancel_grace: Duration = TIME "5s" in "1ms" to "1h",
    /// For an agent to exit once its stdin is closed.
    stop_grace: Duration = TIME "3s" in "1ms" to "1m",
    /// Silence in a turn before a notice says so.
    silence_notice: Duration = TIME "90s" in "1ms" to "30d",
    /// Before an unused agent session is released.
    idle_session: Duration = TIME "30m" in "1ms" to "30d",
    /// Before an agent process with no sessions is stopped.
    idle_process: Duration = TIME "5m" in "1ms" to "30d",
    /// Before a stored thread that never got a prompt may be removed.
    empty_thread_age: Duration = TIME "30d" in "1d" to "36500d",
    /// The longest wait before a crashed agent starts again.
    restart_backoff: Duration = TIME "30s" in "0s" to "1h",
    /// How long an agent out of quota is passed over when it names no reset.
    quota_pause: Duration = TIME "15m" in "0s" to "30d",
    /// After a thread is reopened, choices this soon are the editor's saved defaults.
    reopen_replay: Duration = TIME "1s" in "0s" to "1m",
    /// The most of a running turn that a kill can lose.
    journal_flush: Duration = TIME "200ms" in "1ms" to "1m",
    /// The least time between two snapshots of a growing tool output.
    snapshot_interval: Duration = TIME "100ms" in "0s" to "1m",
    /// For the login shell to report its PATH.
    shell_timeout: Duration = TIME "5s" in "1ms" to "5m",
}
