//! Tells why a turn failed.
