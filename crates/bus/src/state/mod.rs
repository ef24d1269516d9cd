//! What replicas share on the broker, beside messages.

mod pairing;
mod registry;
pub(crate) mod settings;

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use crate::error::Doing;
use crate::{Bus, Error, Versioned};

/// Small durable values that replicas share, such as checkpoints and operators' settings.
///
/// A key is tokens joined by dots. Users' names go through [`crate::name::encode`].
#[derive(Clone, Copy)]
pub struct State<'a>(&'a Bus);

impl Bus {
    pub fn state(&self) -> State<'_> {
        State(self)
    }
}

impl State<'_> {
    pub async fn get<T: Message + Default>(self, key: &str) -> Result<Versioned<T>, Error> {
        let session = self.0.session()?;
        let Versioned { value, revision } = session.run(session.layout.state.get(key)).await?;
        Ok(Versioned { value: value.map(decode).transpose()?, revision })
    }

    /// Returns the new revision.
    pub async fn put(self, key: &str, value: &impl Message) -> Result<u64, Error> {
        let session = self.0.session()?;
        session.run(session.layout.state.put(key, value.encode_to_vec().into())).await
    }

    /// Writes only if the key is still at `revision`, and otherwise fails with [`Error::Conflict`].
    pub async fn swap(self, key: &str, value: &impl Message, revision: u64) -> Result<u64, Error> {
        let session = self.0.session()?;
        session.run(session.layout.state.swap(key, value.encode_to_vec().into(), revision)).await
    }

    pub async fn remove(self, key: &str) -> Result<(), Error> {
        let session = self.0.session()?;
        session.run(session.layout.state.remove(key)).await
    }

    /// The rest of each key `group.…`, in one request.
    pub async fn keys(self, group: &str) -> Result<Vec<String>, Error> {
        let session = self.0.session()?;
        session.run(session.layout.state.keys(group)).await
    }

    /// The values of the keys `group.…`, by the rest of the key. Costs one request, and one for each key.
    pub async fn list<T: Message + Default>(self, group: &str) -> Result<BTreeMap<String, T>, Error> {
        let session = self.0.session()?;
        let values = session.run(session.layout.state.list(group)).await?;
        values.into_iter().map(|(key, value)| Ok((key, decode(value)?))).collect()
    }
}

fn decode<T: Message + Default>(value: Bytes) -> Result<T, Error> {
    T::decode(value).doing("give a readable value")
}
