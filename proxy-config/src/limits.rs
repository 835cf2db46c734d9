//! Every time limit and size limit.

use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Limits {
    /// The largest message, in bytes. Default 128 MiB.
    pub message_size: usize,
    /// Bytes that may wait for the editor or for one agent. Default 4 MiB.
    pub queue_size: usize,
    /// Bytes of history in one hand-over. Default 48 KiB.
    pub handover_size: usize,
    /// Bytes in a log file before it is rotated. Default 5 MiB.
    pub log_size: usize,
    /// Threads open at once in one editor. Default 10,000.
    pub open_threads: usize,
    /// Unanswered requests on one connection, each way. Default 10,000.
    pub pending_requests: usize,
    /// For an agent to answer `initialize`, and again to open a session or set an option. Default 2 m.
    pub startup_timeout: Duration,
    /// For an agent to end a cancelled turn. Default 5 s.
    pub cancel_grace: Duration,
    /// For an agent to exit once its stdin is closed. Default 3 s.
    pub stop_grace: Duration,
    /// Silence in a turn before a notice says so. Default 90 s.
    pub silence_notice: Duration,
    /// Before an unused agent session is released. Default 30 m.
    pub idle_session: Duration,
    /// Before an agent process with no sessions is stopped. Default 5 m.
    pub idle_process: Duration,
    /// The longest wait before a crashed agent starts again. Default 30 s.
    pub restart_backoff: Duration,
    /// How long an agent out of quota is passed over when it names no reset. Default 15 m.
    pub quota_pause: Duration,
    /// After a thread is reopened, choices this soon are the editor's saved defaults. Default 1 s.
    pub reopen_replay: Duration,
    /// The most of a running turn that a kill can lose. Default 200 ms.
    pub journal_flush: Duration,
    /// The least time between two snapshots of a growing tool output. Default 100 ms.
    pub snapshot_interval: Duration,
    /// For the login shell to report its PATH. Default 5 s.
    pub shell_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            message_size: 128 << 20,
            queue_size: 4 << 20,
            handover_size: 48 << 10,
            log_size: 5 << 20,
            open_threads: 10_000,
            pending_requests: 10_000,
            startup_timeout: Duration::from_secs(120),
            cancel_grace: Duration::from_secs(5),
            stop_grace: Duration::from_secs(3),
            silence_notice: Duration::from_secs(90),
            idle_session: Duration::from_mins(30),
            idle_process: Duration::from_mins(5),
            restart_backoff: Duration::from_secs(30),
            quota_pause: Duration::from_mins(15),
            reopen_replay: Duration::from_secs(1),
            journal_flush: Duration::from_millis(200),
            snapshot_interval: Duration::from_millis(100),
            shell_timeout: Duration::from_secs(5),
        }
    }
}
