//! Whether any message of a source is still between its acceptance and its delivery.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use heptad_proto::v1::{Activity, Holds, Queued};

use crate::streams::consumer::Consumer;
use crate::streams::entry::OBJECT_HEADER;
use crate::{Bus, Error, Item, Lane, Stream, name};

/// Silence for this long means that entries were removed during the search, which then starts anew.
const PATIENCE: Duration = Duration::from_secs(2);

/// The holds as they were last read, with the write that was then the latest. Each lane has a key, and few ever change.
#[derive(Default)]
pub(crate) struct KnownHolds {
    write: Option<(u64, SystemTime)>,
    lanes: BTreeMap<Lane, Holds>,
}

fn activity_key(link: &str) -> String {
    format!("activity.{}", name::encode(link))
}

impl Bus {
    /// What the lanes have left in the tables: copies for a link that they stopped feeding, or unrouted messages.
    pub async fn holds(&self) -> Result<BTreeMap<Lane, Holds>, Error> {
        let session = self.session()?;
        let mut known = session.holds.lock().await;
        let latest = session.run(session.layout.state.latest_write(Lane::HOLDS)).await?;
        if latest != known.write {
            let records = self.state().list::<Holds>(Lane::HOLDS).await?.into_iter();
            let holding =
                records.filter(|(_, holds)| !holds.fed_until.is_empty() || holds.unrouted_after.is_some());
            let lanes = holding.filter_map(|(key, holds)| Some((Lane::from_key(&key)?, holds))).collect();
            *known = KnownHolds { write: latest, lanes };
        }
        Ok(known.lanes.clone())
    }

    /// These need an owner even when their source has gone.
    pub async fn holding_lanes(&self) -> Result<Vec<Lane>, Error> {
        Ok(self.holds().await?.into_keys().collect())
    }

    /// What the link's owner last told of it.
    pub async fn activity(&self, link: &str) -> Result<Option<Activity>, Error> {
        Ok(self.state().get(&activity_key(link)).await?.value)
    }

    pub async fn tell_activity(&self, link: &str, activity: &Activity) -> Result<(), Error> {
        self.state().put(&activity_key(link), activity).await.map(drop)
    }

    /// It looks in the order in which messages travel, so it misses none as long as the source accepts none.
    /// It may read all of QUEUED.
    pub async fn has_messages_of(&self, source: &str) -> Result<bool, Error> {
        let is_its = |lane: &Lane| lane.source() == source && lane.is_first_hand();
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
