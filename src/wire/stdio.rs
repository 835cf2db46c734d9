//! The editor's streams.
