//! Calls to a running engine, and the workflows that the command line and the console share.
//!
//! Connect anew for each piece of work: a service may come back at another address.

pub mod compare;
mod connect;
pub mod export;
mod metadata;
pub mod repair;
pub mod services;
pub mod stored;
pub mod survey;
pub mod versions;
pub mod words;

pub use connect::{ClientError, Connection, any, channel, connect, first_of, replicas, statuses, store};
pub use metadata::{Metadata, with_credential};
