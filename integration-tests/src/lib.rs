//! Scenarios against real Postgres and NATS.
