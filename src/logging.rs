//! Logs to stderr and a bounded file.
