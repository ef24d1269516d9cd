//! Keys and values, read from the stream's leader so that they are never stale.

use std::collections::BTreeMap;

use async_nats::jetstream::Context;
use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind};
use bytes::Bytes;
use prost::Message;

use crate::backlog::subjects_under;
use crate::error::Doing;
use crate::{Bus, Error};

/// A key's value, if it has one, and the revision that a swap must name.
#[derive(Debug, Clone, Default)]
pub struct Versioned<T> {
    pub value: Option<T>,
    pub revision: u64,
}

pub(crate) struct Bucket {
    store: kv::Store,
    stream: stream::Stream<()>,
}

impl Bucket {
    pub async fn ensure(jetstream: &Context, config: kv::Config) -> Result<Self, Error> {
        let store = jetstream.create_or_update_key_value(config).await.doing("set up a bucket")?;
        let stream = jetstream.get_stream_no_info(&store.stream_name).await.doing("open a bucket")?;
        Ok(Self { store, stream })
    }

    pub async fn get(&self, key: &str) -> Result<Versioned<Bytes>, Error> {
        match self.stream.get_last_raw_message_by_subject(&self.subject(key)).await {
            Ok(entry) => {
                let deleted = entry.headers.get("KV-Operation").is_some();
                Ok(Versioned { value: (!deleted).then_some(entry.payload), revision: entry.sequence })
            }
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(Versioned::default()),
            Err(error) => Err(error).doing("read a key"),
        }
    }

    pub async fn put(&self, key: &str, value: Bytes) -> Result<u64, Error> {
        self.store.put(key, value).await.doing("write a key")
    }

    pub async fn swap(&self, key: &str, value: Bytes, revision: u64) -> Result<u64, Error> {
        match self.store.update(key, value, revision).await {
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => {
                Err(Error::Conflict(key.to_owned()))
            }
            written => written.doing("write a key"),
        }
    }

    /// Leaves no marker, so the key is as if it had never been.
    pub async fn remove(&self, key: &str) -> Result<(), Error> {
        self.stream.purge().filter(self.subject(key)).await.map(drop).doing("remove a key")
    }

    /// The values of the keys `group.…`, by the rest of the key.
    pub async fn list(&self, group: &str) -> Result<BTreeMap<String, Bytes>, Error> {
        let mut values = BTreeMap::new();
        for tail in subjects_under(&self.stream, &self.subject(&format!("{group}."))).await? {
            if let Some(value) = self.get(&format!("{group}.{tail}")).await?.value {
                values.insert(tail, value);
            }
        }
        Ok(values)
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.store.prefix)
    }
}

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
        let state = &session.layout.state;
        session.run(subjects_under(&state.stream, &state.subject(&format!("{group}.")))).await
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
