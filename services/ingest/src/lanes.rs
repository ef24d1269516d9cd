//! Shares batches among the connections and calls that feed one lane.
//!
//! A batch is whatever gathered while the last one was being published, so a lone message is not delayed.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use heptad_bus::{Bus, Lane, Subject};
use heptad_connectors::activity::Activity;
use heptad_connectors::source::{Arrival, Intake, Source};
use heptad_proto::ReceiptId;
use heptad_proto::v1::Component;
use heptad_proto::v1::Receipt;

use heptad_runtime::{Backoff, Causes, failpoint};
use heptad_telemetry::metrics;
use heptad_telemetry::trace::Trace;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::TaskTracker;
use tracing::{Instrument, Span};

use crate::Ingest;

/// The bodies of a batch. It fits one broker entry, and bounds the memory of each service that handles it.
pub const BATCH_BYTES: usize = 512 << 10;

pub struct Lanes {
    bus: Bus,
    /// A sender has one offer out at a time, which bounds these channels.
    publishers: Mutex<HashMap<Lane, mpsc::UnboundedSender<Offer>>>,
    senders: TaskTracker,
}

struct Offer {
    receipts: Vec<Receipt>,
    trace: Trace,
    /// Closed once the sender has given up, which withdraws the offer.
    accepted: oneshot::Sender<()>,
}

#[tonic::async_trait]
impl Intake for Ingest {
    async fn accept(&self, source: &Source, arrivals: &[Arrival], accepted: &mut usize) {
        let _waiting = self.lanes.senders.token();
        self.open_for(source).await;
        for run in arrivals.chunk_by(|one, next| one.lane == next.lane) {
            let receipts: Vec<Receipt> = run.iter().map(|arrival| arrival.receipt.clone()).collect();
            self.lanes.publish(source.lane(run[0].lane), receipts.clone()).await;
            self.record(source, &receipts);
            *accepted += run.len();
        }
    }

    fn activity(&self, source: &str) -> Arc<Activity> {
        self.activities.of(source)
    }

    fn bus(&self) -> &Bus {
        &self.bus
    }
}

impl Ingest {
    /// Waits while the source is paused, or its lanes are being changed.
    pub async fn open_for(&self, source: &Source) {
        self.pauses.resumed(&source.name).await;
        self.partitioning.in_force(source).await;
    }

    pub fn record(&self, source: &Source, receipts: &[Receipt]) {
        self.activities.of(&source.name).record(receipts);
        self.bus.process().report().add_handled(receipts.len());
        metrics::accepted(&source.name, receipts.len());
    }
}

impl Lanes {
    pub fn new(bus: &Bus) -> Self {
        Self { bus: bus.clone(), publishers: Mutex::default(), senders: TaskTracker::new() }
    }

    pub fn senders_waiting(&self) -> u64 {
        self.senders.len() as u64
    }

    pub async fn settled(&self) {
        self.senders.close();
        self.senders.wait().await;
    }

    async fn publish(&self, lane: Lane, receipts: Vec<Receipt>) {
        let (accepted, answer) = oneshot::channel();
        let offer = Offer { receipts, trace: Trace::current(), accepted };
        let start = |lane: &Lane| {
            let (offers, queue) = mpsc::unbounded_channel();
            tokio::spawn(publish_offers(self.bus.clone(), lane.clone(), queue));
            offers
        };
        let _ = self.publishers.lock().entry(lane).or_insert_with_key(start).send(offer);
        if answer.await.is_err() {
            // The publisher went with the runtime. Nothing was accepted, so this must not return.
            std::future::pending().await
        }
    }
}

async fn publish_offers(bus: Bus, lane: Lane, mut queue: mpsc::UnboundedReceiver<Offer>) {
    let subject = Subject::received(&lane);
    let mut offers = VecDeque::new();
    let mut backoff = Backoff::default();
    let mut trouble = None;
    loop {
        offers.extend(std::iter::from_fn(|| queue.try_recv().ok()));
        offers.retain(|offer: &Offer| !offer.accepted.is_closed());
        if offers.is_empty() {
            trouble = None;
            let Some(offer) = queue.recv().await else { return };
            offers.push_back(offer);
            continue;
        }
        let count = offers_in_batch(&offers);
        let receipts: Vec<Receipt> = offers.range(..count).flat_map(|offer| offer.receipts.clone()).collect();
        let span = accepting(lane.source(), receipts.iter());
        Trace::continue_in(&span, offers.range(..count).map(|offer| &offer.trace));
        match bus.publish(&subject, &receipts).instrument(span).await {
            Ok(()) => {
                failpoint("ingest.published");
                for offer in offers.drain(..count) {
                    let _ = offer.accepted.send(());
                }
                trouble = None;
                backoff.reset();
            }
            Err(error) => {
                let part = trouble.get_or_insert_with(|| bus.process().report().part(Component::Lane, &lane));
                part.set_problem(format_args!("holding its senders: {}", Causes(&error)));
                backoff.wait().await;
            }
        }
    }
}

/// The span that starts a batch's trace. It names the receipts, so that one message can be looked up.
pub fn accepting<'a>(source: &str, receipts: impl ExactSizeIterator<Item = &'a Receipt>) -> Span {
    let messages = receipts.len();
    let ids = heptad_telemetry::exports_spans().then(|| {
        let ids = receipts.filter_map(|receipt| ReceiptId::try_from(&receipt.id).ok());
        ids.map(|id| id.to_string()).collect::<Vec<_>>().join(" ")
    });
    tracing::info_span!("accept", source, messages, receipts = ids)
}

/// How many offers from the front fill a batch: at least one.
fn offers_in_batch(offers: &VecDeque<Offer>) -> usize {
    let mut bytes = 0;
    let fitting = offers.iter().take_while(|offer| {
        bytes += offer.receipts.iter().map(|receipt| receipt.body.len()).sum::<usize>();
        bytes <= BATCH_BYTES
    });
    fitting.count().max(1)
}
