//! What a source that is polled must do. Ownership, splitting, receipts, batching and recovery are done for it.

use std::ffi::OsString;
use std::io::Read;
use std::time::Duration;

use heptad_bus::Lease;
use heptad_proto::ReceiptId;
use uuid::Uuid;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

/// One replica at a time polls a source. It claims items, reads each, and finishes it once the broker has all its messages.
///
/// The process may die between any two calls, and a frozen owner may go on beside its successor. So an item that is
/// claimed and not finished must be given out again, before any other and under the same `claim` and `name`. Its
/// messages then get the same receipts, which the store loads once.
///
/// After an error the source is polled again later, and nothing is skipped.
#[async_trait::async_trait]
pub trait PolledSource: Send {
    /// The next items, in the order in which their messages are to be delivered. A claim is durable when this returns.
    async fn claim(&mut self, lease: &Lease) -> Result<Poll, SourceError>;

    /// Reading may block.
    fn open(&mut self, item: &Item) -> Result<Box<dyn Read + Send>, SourceError>;

    /// Takes the items that one batch has completed, in their order. There is at least one.
    async fn finish(&mut self, accepted: &[Accepted]) -> Result<(), SourceError>;

    /// May note that the item's first messages are accepted, for [`Item::accepted`]. It only saves work.
    fn note_progress(&mut self, _item: &Item, _accepted: u64) {}

    /// Waits before the next poll. It may end early when there is news.
    async fn rest(&mut self, at_most: Duration) {
        tokio::time::sleep(at_most).await;
    }

    /// How long to wait after an error.
    fn retry_after(&self) -> Duration;

    fn condition(&mut self) -> Condition;

    /// How many items will be read without anybody's help, claimed ones included. Any replica may ask, and it may
    /// block. `listed` is what the owner last gave as [`Condition::waiting`], if that is this replica. It is `None`
    /// in a process so new that nobody may have looked yet.
    fn backlog(&mut self, listed: Option<u64>) -> Option<u64> {
        listed.or(Some(1))
    }

    /// Called when this replica's lease has ended.
    fn stop(&mut self) {}
}

pub enum Poll {
    Claimed(Vec<Item>),
    /// There is nothing to do for this long.
    Idle(Duration),
}

/// A file, or whatever else holds some messages.
#[derive(Debug, Clone)]
pub struct Item {
    /// A UUID of version 7.
    pub claim: Uuid,
    /// Unique within the claim. It is its messages' origin.
    pub name: OsString,
    /// How many of its first messages are known to be accepted.
    pub accepted: u64,
    /// Set when it is not in its source's format. It is then UTF-8.
    pub format: Option<heptad_formats::Format>,
    /// Kept as warnings of its first message.
    pub notes: Vec<String>,
}

impl Item {
    /// One that is in its source's format, and is read from its start.
    pub fn new(claim: Uuid, name: impl Into<OsString>) -> Self {
        Self { claim, name: name.into(), accepted: 0, format: None, notes: Vec::new() }
    }

    /// It starts with the claim's time, so that the store's index grows at its end.
    pub fn receipt_id(&self, ordinal: u64, message: &[u8]) -> ReceiptId {
        let mut hasher = Xxh3::new();
        hasher.update(self.claim.as_bytes());
        hasher.update(&ordinal.to_be_bytes());
        hasher.update(&xxh3_128(message).to_be_bytes());
        hasher.update(self.name.as_encoded_bytes());
        let mut id = hasher.digest128().to_be_bytes();
        id[..6].copy_from_slice(&self.claim.as_bytes()[..6]);
        ReceiptId(Uuid::new_v8(id))
    }
}

/// An item whose messages are all on the broker.
pub struct Accepted {
    pub item: Item,
    /// Set when the receipts do not hold all of the item, so that it must be kept where a person finds it.
    pub keep_because: Option<String>,
}

/// The source's line in the status. It names no item.
#[derive(Debug, Default)]
pub struct Condition {
    /// Items that are listed and not yet claimed.
    pub waiting: u64,
    pub detail: String,
    pub problem: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{summary}")]
pub struct SourceError {
    /// Without an item's name, which may hold a patient's.
    pub summary: String,
    pub in_full: String,
}

impl SourceError {
    /// `action` is as in "cannot open a file". The error's own words name no item.
    pub fn about(item: &Item, action: &str, error: impl std::fmt::Display) -> Self {
        Self {
            summary: format!("cannot {action} a file: {error}"),
            in_full: format!("cannot {action} {:?}: {error}", item.name),
        }
    }

    /// For words that name no item.
    pub fn plain(reason: impl ToString) -> Self {
        Self { summary: reason.to_string(), in_full: reason.to_string() }
    }
}

impl From<heptad_bus::Error> for SourceError {
    fn from(error: heptad_bus::Error) -> Self {
        Self::plain(format_args!("cannot note how far it has read: {}", heptad_runtime::Causes(&error)))
    }
}

/// A claim that never changes, for a source that reads things again and must not load them again.
pub(crate) fn lasting_claim(basis: &str) -> Uuid {
    Uuid::from_u128(xxh3_128(basis.as_bytes()) >> 48)
}
