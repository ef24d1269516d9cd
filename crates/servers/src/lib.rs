//! A private Postgres and NATS under one folder.
