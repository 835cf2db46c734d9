//! Keeps secrets out of everything that the switchboard writes.
