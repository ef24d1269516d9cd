use std::error::Error as _;
use std::time::Instant;

use async_nats::HeaderMap;
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::{self, ErrorCode};
use heptad_runtime::{Backoff, Causes};
use heptad_telemetry::metrics;
use heptad_telemetry::trace::Trace;

use crate::error::Doing;
use crate::nats::connection::Session;
use crate::streams::entry::{COUNT_HEADER, HEADER_ROOM, MAX_ENTRY_BYTES, OBJECT_HEADER, SIZE_HEADER};
use crate::{Bus, Error, Item, Lease, Stream, Subject};

/// The protobuf key of `repeated … items = 1`, which every batch type has.
const ITEMS_KEY: u8 = 0x0A;

impl Bus {
    /// Returns once the broker has all `items` on disk, in order. They may be of any number and size.
    ///
    /// After a failure, some first part of them may be there. Have one publish in flight per subject.
    pub async fn publish<T: Item>(&self, subject: &Subject<T>, mut items: &[T]) -> Result<(), Error> {
        self.publish_rest(subject, &mut items).await
    }

    /// As [`Bus::publish`], but waits while the broker is full or away, and shows that as the lease's
    /// problem. Fails only after the lease has ended; even then it tries once.
    pub async fn publish_patiently<T: Item>(
        &self,
        subject: &Subject<T>,
        mut items: &[T],
        lease: &Lease,
    ) -> Result<(), Error> {
        let mut backoff = Backoff::default();
        let mut waited = false;
        while let Err(error) = self.publish_rest(subject, &mut items).await {
            if lease.is_over() {
                return Err(error);
            }
            lease.part().set_problem(Causes(&error));
            waited = true;
            lease.unless_ended(backoff.wait()).await;
        }
        if waited {
            lease.part().clear_problem();
        }
        Ok(())
    }

    /// Takes from the front of `items` what the broker has acknowledged.
    async fn publish_rest<T: Item>(&self, subject: &Subject<T>, items: &mut &[T]) -> Result<(), Error> {
        while !items.is_empty() {
            let session = self.session()?;
            let (count, batch) = encode_front(items, self.entry_limit());
            let began = Instant::now();
            let sent =
                session.run(self.publish_entry(&session, T::STREAM, &subject.text, count, batch)).await;
            let failure = sent.as_ref().err().map(|error| match error {
                Error::Full(_) => "full",
                Error::Unavailable => "unavailable",
                _ => "_OTHER",
            });
            metrics::published(T::STREAM.name(), count, began.elapsed(), failure);
            sent?;
            *items = &items[count..];
        }
        Ok(())
    }

    async fn publish_entry(
        &self,
        session: &Session,
        stream: Stream,
        subject: &str,
        count: usize,
        mut batch: Vec<u8>,
    ) -> Result<(), Error> {
        let place = session.layout.place(stream);
        let mut headers = HeaderMap::new();
        headers.insert(COUNT_HEADER, count.to_string());
        headers.insert(SIZE_HEADER, batch.len().to_string());
        if let Some(trace) = Trace::current().header() {
            headers.insert(Trace::HEADER, trace);
        }
        let mut object = None;
        if batch.len() > self.entry_limit() {
            if self.usage(stream).await?.is_full() {
                return Err(Error::Full(stream));
            }
            let name = Box::pin(place.put_object(&std::mem::take(&mut batch), self.entry_limit())).await?;
            headers.insert(OBJECT_HEADER, name.as_str());
            object = Some(name);
        }

        let sent = self.jetstream().publish_with_headers(subject.to_owned(), headers, batch.into());
        match async { sent.await?.await }.await {
            Ok(_) => Ok(()),
            Err(error) if is_full(&error) => {
                if let Some(name) = object {
                    Box::pin(place.remove_object(&name)).await?;
                }
                Err(Error::Full(stream))
            }
            Err(error) => {
                if error.kind() == PublishErrorKind::StreamNotFound {
                    self.check_layout();
                }
                Err(error).doing("store a batch")
            }
        }
    }

    /// A quarter of the budget at most, so that a small stream still holds several entries.
    pub(crate) fn entry_limit(&self) -> usize {
        let quarter = usize::try_from(self.process().config().broker.max_bytes.0 / 4).unwrap_or(usize::MAX);
        MAX_ENTRY_BYTES.min(self.client().max_payload()).min(quarter).saturating_sub(HEADER_ROOM).max(1)
    }
}

/// Encodes as many items as fit in `limit`, and at least one, as a batch.
fn encode_front<T: Item>(items: &[T], limit: usize) -> (usize, Vec<u8>) {
    let (mut count, mut size) = (0, 0);
    for length in items.iter().map(T::encoded_len) {
        let grown = size + 1 + prost::length_delimiter_len(length) + length;
        if count > 0 && grown > limit {
            break;
        }
        (count, size) = (count + 1, grown);
    }
    let mut batch = Vec::with_capacity(size);
    for item in &items[..count] {
        batch.push(ITEMS_KEY);
        item.encode_length_delimited(&mut batch).expect("a Vec has room");
    }
    (count, batch)
}

fn is_full(error: &PublishError) -> bool {
    let refusal = error.source().and_then(|source| source.downcast_ref::<jetstream::Error>());
    refusal.is_some_and(|refusal| {
        refusal.error_code() == ErrorCode::STREAM_STORE_FAILED
            && refusal.to_string().contains("maximum bytes")
    })
}

#[cfg(test)]
mod tests {
    use heptad_proto::v1::Receipt;

    use super::*;

    fn receipt(size: usize) -> Receipt {
        Receipt { body: vec![b'x'; size].into(), ..Receipt::default() }
    }

    #[test]
    fn an_entry_is_a_batch_of_the_items_that_fit() {
        let items = [receipt(400), receipt(401), receipt(402)];
        let (count, batch) = encode_front(&items, 1000);
        assert_eq!(count, 2);
        assert_eq!(Receipt::decode_batch(batch.into()).unwrap(), items[..2]);
    }

    #[test]
    fn an_oversized_item_goes_alone() {
        assert_eq!(encode_front(&[receipt(5000), receipt(1)], 1000).0, 1);
    }
}
