use std::marker::PhantomData;

use heptad_proto::v1::{
    Outcome, OutcomeBatch, Queued, QueuedBatch, Receipt, ReceiptBatch, Stored, StoredBatch,
};
use prost::{DecodeError, Message};

use crate::{Bus, Error, Lane, Stream, Unit, name};

const FRONT: &str = "/front";

/// What the batches of one stream hold.
pub trait Item: Message + Sized + 'static {
    const STREAM: Stream;

    /// Bodies are slices of `batch`, not copies.
    fn decode_batch(batch: bytes::Bytes) -> Result<Vec<Self>, DecodeError>;
}

macro_rules! item {
    ($item:ty, $batch:ty, $stream:expr) => {
        impl Item for $item {
            const STREAM: Stream = $stream;

            fn decode_batch(batch: bytes::Bytes) -> Result<Vec<Self>, DecodeError> {
                Ok(<$batch>::decode(batch)?.items)
            }
        }
    };
}

item!(Receipt, ReceiptBatch, Stream::Received);
item!(Stored, StoredBatch, Stream::Stored);
item!(Queued, QueuedBatch, Stream::Queued);
item!(Outcome, OutcomeBatch, Stream::Outcomes);

/// A sequence of `T`, kept in order.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Subject<T> {
    pub(crate) text: String,
    item: PhantomData<fn() -> T>,
}

impl<T: Item> Subject<T> {
    fn new(tail: &str) -> Self {
        Self { text: format!("{}{tail}", T::STREAM.prefix()), item: PhantomData }
    }
}

impl Subject<Receipt> {
    pub fn received(lane: &Lane) -> Self {
        Self::new(&lane.key())
    }
}

impl Subject<Stored> {
    pub fn stored(lane: &Lane) -> Self {
        Self::new(&lane.key())
    }
}

impl Subject<Queued> {
    pub fn queue(link: &str, queue: &str) -> Self {
        Self::new(&format!("{}.{}", name::encode(link), name::encode(queue)))
    }

    /// Copies that go ahead of those in [`Subject::queue`].
    pub fn queue_front(link: &str, queue: &str) -> Self {
        Self::new(&format!("{}.{}{FRONT}", name::encode(link), name::encode(queue)))
    }

    /// All of a link's queues. Good for [`Bus::backlog`] alone.
    pub fn link(link: &str) -> Self {
        Self::new(&format!("{}.*", name::encode(link)))
    }
}

impl Subject<Outcome> {
    pub fn outcomes() -> Self {
        Self::new("all")
    }
}

impl Bus {
    /// The link and name of each queue that has entries, configured or not.
    pub async fn queues(&self) -> Result<std::collections::BTreeSet<(String, String)>, Error> {
        let tails = self.occupied(Stream::Queued).await?;
        let pairs = tails.iter().filter_map(|tail| tail.trim_end_matches(FRONT).split_once('.'));
        Ok(pairs.map(|(link, queue)| (name::decode(link), name::decode(queue))).collect())
    }
}
