//! The durable record of the links that a lane has stopped feeding.

use heptad_bus::{Bus, Error, Lane, Unit};
use heptad_proto::v1::{Holds, Place};

pub(crate) struct LaneHolds {
    key: String,
    holds: Holds,
    revision: u64,
}

impl LaneHolds {
    /// Writes the record back as it is, so that an earlier owner that wakes up can add no hold unseen.
    pub async fn take_over(bus: &Bus, lane: &Lane) -> Result<Self, Error> {
        let key = format!("{}.{}", Lane::HOLDS, lane.key());
        let found = bus.state().get(&key).await?;
        let mut holds = Self { key, holds: found.value.unwrap_or_default(), revision: found.revision };
        holds.save(bus).await?;
        Ok(holds)
    }

    pub fn has(&self, link: &str) -> bool {
        self.holds.fed_until.contains_key(link)
    }

    /// Each held link, with the place up to which it has been fed.
    pub fn all(&self) -> Vec<(String, Place)> {
        self.holds.fed_until.clone().into_iter().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.holds.fed_until.is_empty()
    }

    /// After a failure of this or of `release`, the record is unknown and must be taken over anew.
    pub async fn hold(&mut self, bus: &Bus, link: &str, fed_until: Place) -> Result<(), Error> {
        self.holds.fed_until.insert(link.to_owned(), fed_until);
        self.save(bus).await
    }

    pub async fn release(&mut self, bus: &Bus, link: &str) -> Result<(), Error> {
        self.holds.fed_until.remove(link);
        self.save(bus).await
    }

    async fn save(&mut self, bus: &Bus) -> Result<(), Error> {
        self.revision = bus.state().swap(&self.key, &self.holds, self.revision).await?;
        Ok(())
    }
}
