//! How much waits on the broker.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::stream;

use crate::error::Doing;
use crate::nats::bucket::subjects_under;
use crate::streams::consumer::Consumer;
use crate::streams::entry::{COUNT_HEADER, SIZE_HEADER};
use crate::{Bus, Error, Item, Stream, Subject};

/// A longer backlog is estimated from this many entries.
const COUNTED_ENTRIES: u64 = 10_000;

/// Silence for this long means that the entries not yet counted have been removed meanwhile.
const COUNT_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Usage {
    pub entries: u64,
    /// Large messages included.
    pub bytes: u64,
    pub max_bytes: u64,
}

impl Usage {
    pub fn is_full(&self) -> bool {
        self.bytes >= self.max_bytes
    }
}

/// The unsettled entries of a subject. One that is partly worked through counts in full.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Backlog {
    pub items: u64,
    pub bytes: u64,
    pub oldest: Option<SystemTime>,
}

impl Bus {
    /// The stream's unsettled entries, in one request. This is what a service gives as its backlog.
    pub async fn entries(&self, stream: Stream) -> Result<u64, Error> {
        let session = self.session()?;
        Ok(session.run(state(&session.layout.place(stream).entries)).await?.messages)
    }

    /// Costs two requests.
    pub async fn usage(&self, stream: Stream) -> Result<Usage, Error> {
        let session = self.session()?;
        let place = session.layout.place(stream);
        let both = async { tokio::try_join!(state(&place.entries), state(&place.object_chunks)) };
        let (entries, objects) = session.run(both).await?;
        // With no entry, every object is an orphan that waits for the sweep.
        let bytes = if entries.messages == 0 { 0 } else { entries.bytes + objects.bytes };
        Ok(Usage { entries: entries.messages, bytes, max_bytes: self.process().config().broker.max_bytes.0 })
    }

    /// Reads the header of each entry, so it is no call to make for each batch.
    pub async fn backlog<T: Item>(&self, subject: &Subject<T>) -> Result<Backlog, Error> {
        let consumer = Consumer::create(self, T::STREAM, &subject.text, true).await?;
        let entries = consumer.entries_at_start();
        let mut cursor = consumer.cursor().await?;
        let mut backlog = Backlog::default();
        for _ in 0..entries.min(COUNTED_ENTRIES) {
            let Ok(entry) = tokio::time::timeout(COUNT_PATIENCE, cursor.next()).await else { break };
            let entry = entry?;
            backlog.items += entry.number(COUNT_HEADER);
            backlog.bytes += entry.number(SIZE_HEADER);
            backlog.oldest.get_or_insert(entry.published);
        }
        let scale = |counted: u64| counted * entries.max(COUNTED_ENTRIES) / COUNTED_ENTRIES;
        Ok(Backlog { items: scale(backlog.items), bytes: scale(backlog.bytes), ..backlog })
    }

    /// Removes large messages that no entry names. Any service may call it now and then.
    pub async fn sweep(&self) -> Result<(), Error> {
        let session = self.session()?;
        for stream in Stream::ALL {
            session.run(session.layout.place(stream).sweep_objects()).await?;
        }
        Ok(())
    }

    /// The stream's subjects that have entries, without their common start.
    pub(crate) async fn occupied(&self, stream: Stream) -> Result<Vec<String>, Error> {
        let session = self.session()?;
        session.run(subjects_under(&session.layout.place(stream).entries, &stream.prefix())).await
    }
}

async fn state(stream: &stream::Stream<()>) -> Result<stream::State, Error> {
    Ok(stream.get_info().await.doing("describe a stream")?.state)
}
