//! A store's claim to the broker, which goes by its database.

use heptad_proto::v1::Pairing;
use heptad_runtime::Service;

use crate::nats::pairing::{KEY, is_same_engine, own};
use crate::{Bus, Error, Versioned};

impl Bus {
    pub async fn pairing(&self) -> Result<Versioned<Pairing>, Error> {
        self.state().get(KEY).await
    }

    /// What a store with this database would write in place of `found`, if it may. One that `has_run` on this
    /// broker follows its database through a failover.
    pub async fn pairing_for(
        &self,
        found: &Pairing,
        database_id: String,
        database_instance: String,
        has_run: bool,
    ) -> Result<Pairing, Error> {
        let own = Pairing { database_id, database_instance, ..own(self.process())? };
        let is_other_copy = !found.database_id.is_empty() && found.database_instance != own.database_instance;
        if is_other_copy && !has_run && self.has_replicas_of(Service::Store).await? {
            return Err(Error::Foreign);
        }
        let is_allowed = own.database_id == found.database_id
            || is_same_engine(&own, found)
            || self.process().config().broker.adopt
            || own.secret_digest == found.secret_digest && self.is_empty().await?;
        if is_allowed { Ok(own) } else { Err(Error::Foreign) }
    }

    pub async fn pair(&self, pairing: &Pairing, revision: u64) -> Result<(), Error> {
        self.state().swap(KEY, pairing, revision).await.map(drop)
    }

    async fn has_replicas_of(&self, service: Service) -> Result<bool, Error> {
        let session = self.session()?;
        Ok(!session.run(session.layout.members.list(service.name())).await?.is_empty())
    }

    async fn is_empty(&self) -> Result<bool, Error> {
        for stream in crate::Stream::ALL {
            if self.entries(stream).await? > 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
