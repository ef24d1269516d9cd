//! The streams and buckets that the engine keeps on NATS.

use std::fmt;
use std::time::Duration;

use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, StorageType};
use async_nats::jetstream::{Context, kv};
use heptad_config::broker::Broker;

use crate::Error;
use crate::bucket::Bucket;
use crate::error::Doing;
use crate::membership::EXPIRES_AFTER;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Received,
    Stored,
    Queued,
    Outcomes,
}

impl Stream {
    pub const ALL: [Self; 4] = [Self::Received, Self::Stored, Self::Queued, Self::Outcomes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Received => "RECEIVED",
            Self::Stored => "STORED",
            Self::Queued => "QUEUED",
            Self::Outcomes => "OUTCOMES",
        }
    }

    /// What each of its subjects starts with.
    pub(crate) fn prefix(self) -> String {
        format!("heptad.{}.", self.name().to_ascii_lowercase())
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A stream, and the bucket for its entries that are too large to publish.
pub(crate) struct Place {
    pub entries: stream::Stream<()>,
    pub objects: ObjectStore,
    pub object_chunks: stream::Stream<()>,
}

/// Handles, which stay good when what they name is made anew.
pub(crate) struct Layout {
    places: Vec<Place>,
    pub state: Bucket,
    pub members: Bucket,
    pub leases: Bucket,
}

impl Layout {
    /// Makes what is missing, and applies changed budgets.
    pub async fn ensure(jetstream: &Context, broker: &Broker) -> Result<Self, Error> {
        let bucket = async |name: &str, storage, max_age| {
            let config = kv::Config {
                bucket: name.to_owned(),
                history: 1,
                storage,
                max_age,
                num_replicas: broker.replicas,
                ..kv::Config::default()
            };
            Bucket::ensure(jetstream, config).await
        };
        let mut places = Vec::new();
        for stream in Stream::ALL {
            places.push(ensure_place(jetstream, stream, broker).await?);
        }
        Ok(Self {
            places,
            state: bucket("STATE", StorageType::File, Duration::ZERO).await?,
            // Ownership only saves work, so it is not worth an fsync.
            members: bucket("MEMBERS", StorageType::Memory, EXPIRES_AFTER).await?,
            leases: bucket("LEASES", StorageType::Memory, Duration::ZERO).await?,
        })
    }

    pub fn place(&self, stream: Stream) -> &Place {
        &self.places[stream as usize]
    }
}

async fn ensure_place(jetstream: &Context, stream: Stream, broker: &Broker) -> Result<Place, Error> {
    let config = stream::Config {
        name: stream.name().to_owned(),
        subjects: vec![format!("{}>", stream.prefix())],
        max_bytes: i64::try_from(broker.max_bytes.0).unwrap_or(i64::MAX),
        discard: DiscardPolicy::New,
        storage: StorageType::File,
        num_replicas: broker.replicas,
        ..stream::Config::default()
    };
    jetstream.create_or_update_stream(config).await.doing("set up a stream")?;

    // The bucket's budget is kept by writers: a bucket that NATS itself holds full refuses deletions.
    let bucket = format!("{stream}_LARGE");
    let objects = match jetstream.get_object_store(&bucket).await {
        Ok(objects) => objects,
        Err(_) => {
            let config = object_store::Config {
                bucket: bucket.clone(),
                num_replicas: broker.replicas,
                ..object_store::Config::default()
            };
            jetstream.create_object_store(config).await.doing("set up an object store")?
        }
    };
    Ok(Place {
        entries: jetstream.get_stream_no_info(stream.name()).await.doing("open a stream")?,
        objects,
        object_chunks: jetstream.get_stream_no_info(format!("OBJ_{bucket}")).await.doing("open a stream")?,
    })
}
