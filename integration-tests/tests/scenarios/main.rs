//! Scenarios: real processes against real Postgres and NATS, in a folder for each area.

#![allow(clippy::unwrap_used, reason = "all of this is test code")]

mod agents;
mod console;
mod ingest;
mod operations;
mod router;
mod scheduler;
mod spine;
mod store;
