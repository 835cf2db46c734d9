//! The neutral model of a thread, its journal, hand-overs and export.
