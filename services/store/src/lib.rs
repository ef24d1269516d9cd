//! Loads messages into Postgres and records what became of them.
