//! The streams and buckets that the engine keeps on NATS.

use std::time::Duration;

use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, StorageType};
use async_nats::jetstream::{Context, kv};
use heptad_config::broker::Broker;
use heptad_runtime::Causes;

use crate::error::Doing;
use crate::nats::bucket::Bucket;
use crate::{Error, Stream};

/// When NATS forgets a silent member, whose leases are then free.
const EXPIRES_AFTER: Duration = Duration::from_secs(6);

const STATE_BYTES: i64 = 256 << 20;
const OWNERSHIP_BYTES: i64 = 8 << 20;
/// Room for large messages that are being written when the budget is reached.
const LARGE_SPARE_BYTES: i64 = 256 << 20;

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
    pub async fn ensure_state(jetstream: &Context, broker: &Broker) -> Result<Bucket, Error> {
        ensure_bucket(jetstream, broker, "STATE", StorageType::File, Duration::ZERO, STATE_BYTES).await
    }

    /// Makes what is missing, and applies changed budgets.
    pub async fn ensure(jetstream: &Context, broker: &Broker, state: Bucket) -> Result<Self, Error> {
        // Ownership only saves work, so it is not worth an fsync. But a server may have no memory storage, and a
        // cluster loses what it keeps in memory when most of its nodes restart.
        let ownership = async |name, max_age| {
            let ensure = |storage| ensure_bucket(jetstream, broker, name, storage, max_age, OWNERSHIP_BYTES);
            let [first, second] = match broker.replicas {
                1 => [StorageType::Memory, StorageType::File],
                _ => [StorageType::File, StorageType::Memory],
            };
            // The second also serves a bucket that is there already, since its storage cannot be changed.
            match ensure(first).await {
                Err(error) => ensure(second).await.map_err(|_| error),
                made => made,
            }
        };
        let mut places = Vec::new();
        for stream in Stream::ALL {
            places.push(ensure_place(jetstream, stream, broker).await?);
        }
        Ok(Self {
            places,
            state,
            members: ownership("MEMBERS", EXPIRES_AFTER).await?,
            leases: ownership("LEASES", Duration::ZERO).await?,
        })
    }

    pub fn place(&self, stream: Stream) -> &Place {
        &self.places[stream as usize]
    }
}

/// An account may require a limit on every stream. Elsewhere it would only reserve space for nothing.
async fn limited_if_need_be<T, F>(limit: i64, make: impl Fn(i64) -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    match make(0).await {
        Err(error) if Causes(&error).to_string().contains("max bytes") => make(limit).await,
        made => made,
    }
}

async fn ensure_bucket(
    jetstream: &Context,
    broker: &Broker,
    name: &str,
    storage: StorageType,
    max_age: Duration,
    limit: i64,
) -> Result<Bucket, Error> {
    let config = kv::Config {
        bucket: name.to_owned(),
        history: 1,
        storage,
        max_age,
        num_replicas: broker.replicas,
        ..kv::Config::default()
    };
    limited_if_need_be(limit, |max_bytes| {
        Bucket::ensure(jetstream, kv::Config { max_bytes, ..config.clone() })
    })
    .await
}

async fn ensure_place(jetstream: &Context, stream: Stream, broker: &Broker) -> Result<Place, Error> {
    let budget = i64::try_from(broker.max_bytes.0).unwrap_or(i64::MAX);
    let config = stream::Config {
        name: stream.name().to_owned(),
        subjects: vec![format!("{}>", stream.prefix())],
        max_bytes: budget,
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
            let create = |max_bytes| {
                let config = object_store::Config { max_bytes, ..config.clone() };
                async move { jetstream.create_object_store(config).await.doing("set up an object store") }
            };
            limited_if_need_be(budget.saturating_add(LARGE_SPARE_BYTES), create).await?
        }
    };
    Ok(Place {
        entries: jetstream.get_stream_no_info(stream.name()).await.doing("open a stream")?,
        objects,
        object_chunks: jetstream.get_stream_no_info(format!("OBJ_{bucket}")).await.doing("open a stream")?,
    })
}
