//! Scenarios, the round engine and whole runs.
