//! Hands copies and answers to one of the engine's own sources.
//!
//! Their new receipts' ids derive from the old, so the store loads each once however often it is handed over.

use std::time::Duration;

use bytes::Bytes;
use heptad_bus::{Bus, Lease};
use heptad_client::services;
use heptad_proto::ReceiptId;
use heptad_proto::v1::{Answer, Context, HandOverRequest, Handed, Queued};
use heptad_runtime::failpoint;
use uuid::Uuid;
use xxhash_rust::xxh3::Xxh3;

use crate::link::{Batch, SendResult, Transport};
use crate::reply::Readable;

/// Of one call, unless a single copy is larger.
const CALL_BYTES: usize = 4 << 20;
/// Longer than ingest holds a caller.
const CALL_WITHIN: Duration = Duration::from_secs(40);

pub(crate) struct Onward {
    bus: Bus,
    source: String,
}

impl Onward {
    pub fn new(bus: &Bus, source: &str) -> Self {
        Self { bus: bus.clone(), source: source.to_owned() }
    }
}

#[async_trait::async_trait]
impl Transport for Onward {
    async fn send(&mut self, batch: &Batch, lease: &Lease) -> SendResult {
        let mut bytes = 0;
        let fitting = batch.copies.iter().take_while(|copy| {
            bytes += copy.body.len();
            bytes == copy.body.len() || bytes <= CALL_BYTES
        });
        let items = Vec::from_iter(
            fitting.map(|copy| handed(copy, b"copy", copy.body.clone(), &copy.format, &copy.charset)),
        );
        let ids = items.iter().filter_map(|item| ReceiptId::try_from(&item.receipt_id).ok());
        let details = ids.map(|id| format!("handed to source {} as {id}", self.source)).collect();
        match lease.unless_ended(hand_over(&self.bus, &self.source, items)).await {
            Some(Ok(())) => SendResult::Written(details),
            Some(Err(outage)) => SendResult::down_because(outage),
            None => SendResult::Withheld,
        }
    }
}

/// The first answer to a copy stands, should a crash have the copy sent again.
pub(crate) async fn hand_over_answer(
    bus: &Bus,
    source: &str,
    copy: &Queued,
    answer: &Answer,
) -> Result<(), String> {
    let readable = Readable::of(answer);
    let body = readable.body();
    let item =
        handed(copy, b"answer", Bytes::copy_from_slice(body.bytes), body.format.tag(), body.charset.name());
    hand_over(bus, source, vec![item]).await
}

fn handed(copy: &Queued, what: &[u8], body: Bytes, format: &str, charset: &str) -> Handed {
    Handed {
        receipt_id: derived_id(
            &copy.receipt_id,
            &[what, copy.destination.as_bytes(), &copy.part.to_be_bytes()].concat(),
        )
        .into(),
        body,
        format: format.to_owned(),
        charset: charset.to_owned(),
        origin: copy.origin.clone(),
        context: Some(Context {
            variables: copy.variables.clone(),
            parent: copy.receipt_id.clone(),
            question: None,
        }),
    }
}

/// It starts with the parent's time, so that the store's index grows near its end.
pub fn derived_id(parent: &[u8], salt: &[u8]) -> ReceiptId {
    let mut hasher = Xxh3::new();
    hasher.update(parent);
    hasher.update(salt);
    let mut id = hasher.digest128().to_be_bytes();
    id.iter_mut().zip(parent).take(6).for_each(|(byte, own)| *byte = *own);
    ReceiptId(Uuid::new_v8(id))
}

async fn hand_over(bus: &Bus, source: &str, items: Vec<Handed>) -> Result<(), String> {
    let (config, request) = (bus.process().config(), HandOverRequest { source: source.to_owned(), items });
    let call = async { services::ingest(&config).await?.hand_over(request).await };
    let answer =
        tokio::time::timeout(CALL_WITHIN, Box::pin(call)).await.map_err(|_| "ingest does not answer")?;
    answer.map_err(|status| status.message().to_owned())?;
    failpoint("scheduler.handed_over");
    Ok(())
}
