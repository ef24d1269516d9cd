//! Finds out when all that was on some subjects at one moment has gone through, without reading any of it.

use async_nats::jetstream::stream::LastRawMessageErrorKind;

use crate::error::Doing;
use crate::{Bus, Error, Item, Stream, Subject};

/// Follows the way that messages take. At each hop it notes the stream's last entry, and goes on once the subject
/// has none that old. A reader settles an entry only after it has written the next hop's, so nothing slips past.
#[derive(Debug, Default)]
pub struct Probe {
    /// The next one comes first.
    hops: std::collections::VecDeque<(Stream, String)>,
    last_sequence: Option<u64>,
}

impl Probe {
    pub fn then<T: Item>(mut self, subject: &Subject<T>) -> Self {
        self.hops.push_back((T::STREAM, subject.text.clone()));
        self
    }

    /// Goes as far as it can now, and says whether that is the end.
    pub async fn advance(&mut self, bus: &Bus) -> Result<bool, Error> {
        while let Some((stream, subject)) = self.hops.front() {
            let last = match self.last_sequence {
                Some(noted) => noted,
                None => *self.last_sequence.insert(bus.last_sequence(*stream).await?),
            };
            if bus.oldest_on(*stream, subject).await?.is_some_and(|oldest| oldest <= last) {
                return Ok(false);
            }
            self.hops.pop_front();
            self.last_sequence = None;
        }
        Ok(true)
    }
}

impl Bus {
    /// 0 for a stream that has never had an entry.
    pub async fn last_sequence(&self, stream: Stream) -> Result<u64, Error> {
        let session = self.session()?;
        let entries = &session.layout.place(stream).entries;
        Ok(session
            .run(async { entries.get_info().await.doing("describe a stream") })
            .await?
            .state
            .last_sequence)
    }

    /// The sequence number of the subject's oldest entry.
    pub async fn oldest<T: Item>(&self, subject: &Subject<T>) -> Result<Option<u64>, Error> {
        self.oldest_on(T::STREAM, &subject.text).await
    }

    async fn oldest_on(&self, stream: Stream, subject: &str) -> Result<Option<u64>, Error> {
        let session = self.session()?;
        let find = async {
            match session.layout.place(stream).entries.get_first_raw_message_by_subject(subject, 1).await {
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                found => found.map(|entry| Some(entry.sequence)).doing("find the oldest entry"),
            }
        };
        session.run(find).await
    }
}
