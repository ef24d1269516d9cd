//! The durable record of the links that a lane has stopped feeding, and of where its copies go.

use std::ops::{Deref, DerefMut};

use heptad_bus::{Bus, Error, Lane};
use heptad_proto::v1::{Holds, Place};

/// A change counts only once it is saved.
pub(crate) struct LaneHolds {
    key: String,
    holds: Holds,
    revision: u64,
}

impl LaneHolds {
    /// Writes the record back as it is, so that an earlier owner that wakes up can add no hold unseen.
    ///
    /// `None` on a new broker, until the store has said what the tables hold for it.
    pub async fn take_over(bus: &Bus, lane: &Lane) -> Result<Option<Self>, Error> {
        let is_paired = bus.pairing().await?.value.is_some_and(|pairing| !pairing.database_id.is_empty());
        let found = bus.state().get(&lane.holds_key()).await?;
        if found.value.is_none() && !is_paired {
            return Ok(None);
        }
        let mut holds =
            Self { key: lane.holds_key(), holds: found.value.unwrap_or_default(), revision: found.revision };
        holds.save(bus).await?;
        Ok(Some(holds))
    }

    pub fn has(&self, link: &str) -> bool {
        self.fed_until.contains_key(link)
    }

    /// Each held link, with the place up to which it has been fed.
    pub fn all(&self) -> Vec<(String, Place)> {
        self.fed_until.clone().into_iter().collect()
    }

    pub async fn hold(&mut self, bus: &Bus, link: &str, fed_until: Place) -> Result<(), Error> {
        self.fed_until.insert(link.to_owned(), fed_until);
        self.save(bus).await
    }

    pub async fn release(&mut self, bus: &Bus, link: &str) -> Result<(), Error> {
        self.fed_until.remove(link);
        self.save(bus).await
    }

    /// After a failure, the record is unknown and must be taken over anew.
    pub async fn save(&mut self, bus: &Bus) -> Result<(), Error> {
        self.revision = bus.state().swap(&self.key, &self.holds, self.revision).await?;
        Ok(())
    }
}

impl Deref for LaneHolds {
    type Target = Holds;

    fn deref(&self) -> &Holds {
        &self.holds
    }
}

impl DerefMut for LaneHolds {
    fn deref_mut(&mut self) -> &mut Holds {
        &mut self.holds
    }
}
