//! Whether any message of a source is still between its acceptance and its delivery.

use std::time::Duration;

use heptad_proto::v1::{Holds, Queued};

use crate::consumer::Consumer;
use crate::publish::OBJECT_HEADER;
use crate::{Bus, Error, Item, Lane, Stream};

/// Silence for this long means that entries were removed during the search, which then starts anew.
const PATIENCE: Duration = Duration::from_secs(2);

impl Bus {
    /// The lanes that have stopped feeding a link. They need an owner even when their source has gone.
    pub async fn holding_lanes(&self) -> Result<Vec<Lane>, Error> {
        let records = self.state().list::<Holds>(Lane::HOLDS).await?;
        let holding = records.iter().filter(|(_, holds)| !holds.fed_until.is_empty());
        Ok(holding.filter_map(|(key, _)| Lane::from_key(key)).collect())
    }

    /// It looks in the order in which messages travel, so it misses none as long as the source accepts none.
    /// It may read all of QUEUED.
    pub async fn has_messages_of(&self, source: &str) -> Result<bool, Error> {
        let is_its = |lane: &Lane| lane.source() == source && *lane != Lane::resends(source);
        let is_its_key = |key: &String| Lane::from_key(key).as_ref().is_some_and(is_its);
        if self.occupied(Stream::Received).await?.iter().any(is_its_key)
            || self.occupied(Stream::Stored).await?.iter().any(is_its_key)
            || self.holding_lanes().await?.iter().any(is_its)
        {
            return Ok(true);
        }
        let everything = format!("{}>", Stream::Queued.prefix());
        let consumer = Consumer::create(self, Stream::Queued, &everything, false).await?;
        let mut cursor = consumer.cursor().await?;
        for _ in 0..consumer.entries_at_start() {
            let Ok(entry) = tokio::time::timeout(PATIENCE, cursor.next()).await else { return Ok(true) };
            let entry = entry?;
            let batch = match entry.header(OBJECT_HEADER) {
                Some(name) => consumer.place().get_object(name).await?,
                None => entry.message.payload.clone(),
            };
            if Queued::decode_batch(batch).unwrap_or_default().iter().any(|copy| is_its_key(&copy.lane)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
