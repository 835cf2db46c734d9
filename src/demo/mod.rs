//! Scripted agents and a client that show the switchboard at work.
