//! Keeps a second engine off a broker that is in use. It would take the first one's messages.

use heptad_access as access;
use heptad_proto::v1::Pairing;
use heptad_runtime::{Process, Service};
use prost::Message;

use crate::error::Doing;
use crate::nats::bucket::Bucket;
use crate::{Error, Versioned};

pub(crate) const KEY: &str = "pairing";

/// What a process can tell of its engine without a database.
pub(crate) fn own(process: &Process) -> Result<Pairing, Error> {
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
pub(crate) fn is_same_engine(one: &Pairing, other: &Pairing) -> bool {
    let urls = [&one.database_url_digest, &other.database_url_digest];
    one.secret_digest == other.secret_digest && (urls[0] == urls[1] || urls.iter().any(|url| url.is_empty()))
}

/// Claims a broker that is new, and refuses one that is another engine's. The store decides by its database.
pub(crate) async fn check(process: &Process, state: &Bucket) -> Result<(), Error> {
    let own = own(process)?;
    let value = loop {
        let Versioned { value, revision } = state.get(KEY).await?;
        let Some(value) = value else {
            match state.swap(KEY, own.encode_to_vec().into(), revision).await {
                Err(Error::Conflict(_)) => continue,
                claimed => return claimed.map(drop),
            }
        };
        break value;
    };
    let found = Pairing::decode(value).doing("give a readable value")?;
    if process.service() == Service::Store || is_same_engine(&own, &found) {
        Ok(())
    } else {
        Err(Error::Foreign)
    }
}
