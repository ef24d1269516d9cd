//! The services' view of NATS JetStream: batches in order, shared state, and one owner at a time.
//!
//! Any writer may repeat itself, and every reader drops repeats. Each hop is the same loop:
//!
//! ```text
//! let mut reader = bus.read(&subject).await?;
//! while let Some(delivery) = lease.unless_ended(reader.next(MAX_BYTES)).await {
//!     let Entries { items, mark, .. } = delivery?;
//!     …make the items' effects durable…
//!     reader.settle(mark);
//! }
//! reader.close().await
//! ```
//!
//! What is not settled stays on the broker, and the next reader of that subject starts with it.

mod answers;
mod error;
pub mod name;
mod nats;
mod ownership;
mod state;
mod stream;
mod streams;

pub use answers::AwaitedAnswer;
pub use error::Error;
pub use nats::bucket::Versioned;
pub use nats::connection::Bus;
pub use ownership::{Lease, Unit};
pub use state::State;
pub use state::settings::Overrides;
pub use stream::Stream;
pub use streams::backlog::{Backlog, Usage};
pub use streams::lane::Lane;
pub use streams::outcomes::next_report;
pub use streams::probe::Probe;
pub use streams::reader::{Entries, Mark, Reader};
pub use streams::receipt::new_receipt;
pub use streams::subject::{Item, Subject};
