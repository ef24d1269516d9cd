//! The services' view of NATS JetStream: batches in order, shared state, and one owner at a time.
//!
//! Any writer may repeat itself, and every reader drops repeats. Each hop is the same loop:
//!
//! ```text
//! let mut reader = bus.read(&subject).await?;
//! while let Some(delivery) = tenure.unless_ended(reader.next(MAX_BYTES)).await {
//!     let Entries { items, mark, .. } = delivery?;
//!     …make the items' effects durable…
//!     reader.settle(mark);
//! }
//! reader.close().await
//! ```
//!
//! What is not settled stays on the broker, and the next reader of that subject starts with it.

mod assignment;
mod backlog;
mod bucket;
mod connection;
mod consumer;
mod error;
mod gauges;
mod lane;
mod layout;
mod membership;
pub mod name;
mod objects;
mod ownership;
mod pairing;
mod peers;
mod probe;
mod publish;
mod reader;
mod registry;
mod settings;
mod subject;
mod tenure;
mod trim;
mod underway;

pub use backlog::{Backlog, Usage};
pub use bucket::{State, Versioned};
pub use connection::Bus;
pub use error::Error;
pub use lane::Lane;
pub use layout::Stream;
pub use ownership::Unit;
pub use probe::Probe;
pub use reader::{Entries, Mark, Reader};
pub use settings::Overrides;
pub use subject::{Item, Subject};
pub use tenure::Tenure;
