//! Recordings of ACP traffic.
