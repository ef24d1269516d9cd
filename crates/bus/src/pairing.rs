//! Keeps a second engine off a broker that is in use. It would take the first one's messages.

use heptad_proto::v1::Pairing;
use heptad_runtime::{Process, Service, access};
use prost::Message;

use crate::bucket::Bucket;
use crate::error::Doing;
use crate::{Bus, Error, Versioned};

const KEY: &str = "pairing";

/// What a process can tell of its engine without a database.
fn own(process: &Process) -> Result<Pairing, Error> {
    let url = process.config().database_url.as_ref().map(|url| url.expose().to_owned()).unwrap_or_default();
    // Without the credentials and options, which may differ among services.
    let place = url.split_once("://").and_then(|(_, rest)| rest.split('?').next()?.rsplit('@').next());
    Ok(Pairing {
        secret_digest: process.secret_digest()?,
        database_url_digest: place.map(access::hash).unwrap_or_default(),
        ..Pairing::default()
    })
}

/// Whether two processes have one secret and, where both name a database, the same.
fn is_same_engine(one: &Pairing, other: &Pairing) -> bool {
    let urls = [&one.database_url_digest, &other.database_url_digest];
    one.secret_digest == other.secret_digest && (urls[0] == urls[1] || urls.iter().any(|url| url.is_empty()))
}

/// Claims a broker that is new, and refuses one that is another engine's. The store decides by its database.
pub(crate) async fn check(process: &Process, state: &Bucket) -> Result<(), Error> {
    let (own, Versioned { value, revision }) = (own(process)?, state.get(KEY).await?);
    let Some(value) = value else {
        return state.swap(KEY, own.encode_to_vec().into(), revision).await.map(drop);
    };
    let found = Pairing::decode(value).doing("give a readable value")?;
    if process.service() == Service::Store || is_same_engine(&own, &found) {
        Ok(())
    } else {
        Err(Error::Foreign)
    }
}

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
