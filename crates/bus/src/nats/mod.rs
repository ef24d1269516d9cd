//! The connection to NATS, and what the engine keeps there. Nothing here knows of batches or owners.

pub(crate) mod bucket;
pub(crate) mod connection;
pub(crate) mod layout;
mod objects;
pub(crate) mod pairing;
mod peers;
