//! Batches too large for an entry lie in the object store, and the entry names them.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::object_store::ObjectMetadata;
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};
use bytes::Bytes;
use tokio::io::AsyncReadExt;
use uuid::Uuid;

use crate::Error;
use crate::error::Doing;
use crate::nats::layout::Place;

/// Far longer than any writer takes from the start of an object to its entry.
const ORPHANED_AFTER: Duration = Duration::from_secs(60 * 60);

impl Place {
    pub(crate) async fn put_object(&self, mut batch: &[u8], chunk_size: usize) -> Result<String, Error> {
        let name = Uuid::now_v7().to_string();
        let metadata =
            ObjectMetadata { name: name.clone(), chunk_size: Some(chunk_size), ..Default::default() };
        self.objects.put(metadata, &mut batch).await.doing("store a large message")?;
        Ok(name)
    }

    pub(crate) async fn get_object(&self, name: &str) -> Result<Bytes, Error> {
        let mut object = self.objects.get(name).await.doing("find a large message")?;
        let mut batch = Vec::with_capacity(object.info().size);
        object.read_to_end(&mut batch).await.doing("read a large message")?;
        Ok(batch.into())
    }

    pub(crate) async fn remove_object(&self, name: &str) -> Result<(), Error> {
        self.objects.delete(name).await.doing("remove a large message")
    }

    /// Removes what crashes left, and deletion markers: whatever is much older than every entry.
    pub(crate) async fn sweep_objects(&self) -> Result<(), Error> {
        while let Some(chunk) = oldest(&self.object_chunks).await? {
            let needed_since =
                oldest(&self.entries).await?.map_or_else(SystemTime::now, |entry| entry.time.into());
            if SystemTime::from(chunk.time) + ORPHANED_AFTER > needed_since {
                break;
            }
            self.object_chunks
                .purge()
                .filter(chunk.subject.as_str())
                .await
                .doing("remove a large message")?;
        }
        Ok(())
    }
}

async fn oldest(stream: &Stream<()>) -> Result<Option<StreamMessage>, Error> {
    match stream.get_first_raw_message_by_subject(">", 1).await {
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
        found => found.map(Some).doing("find the oldest entry"),
    }
}
