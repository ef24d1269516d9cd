//! Keys and values, read from the stream's leader so that they are never stale.

use std::collections::BTreeMap;

use std::time::SystemTime;

use async_nats::jetstream::Context;
use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind};
use bytes::Bytes;
use futures::TryStreamExt;

use crate::Error;
use crate::error::Doing;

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
        for tail in self.keys(group).await? {
            if let Some(value) = self.get(&format!("{group}.{tail}")).await?.value {
                values.insert(tail, value);
            }
        }
        Ok(values)
    }

    /// The revision and time of the last write to any key `group.…`.
    pub async fn latest_write(&self, group: &str) -> Result<Option<(u64, SystemTime)>, Error> {
        match self.stream.get_last_raw_message_by_subject(&self.subject(&format!("{group}.>"))).await {
            Ok(entry) => Ok(Some((entry.sequence, entry.time.into()))),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(error).doing("read a key"),
        }
    }

    pub async fn keys(&self, group: &str) -> Result<Vec<String>, Error> {
        subjects_under(&self.stream, &self.subject(&format!("{group}."))).await
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.store.prefix)
    }
}

/// What follows `prefix` in each subject that has entries.
pub(crate) async fn subjects_under(stream: &stream::Stream<()>, prefix: &str) -> Result<Vec<String>, Error> {
    let subjects = stream.info_with_subjects(format!("{prefix}>")).await.doing("list subjects")?;
    subjects
        .map_ok(|(subject, _)| subject[prefix.len()..].to_owned())
        .try_collect()
        .await
        .doing("list subjects")
}
