//! The owner of one polled source: claim, read, publish, finish.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;
use heptad_bus::Lease;
use heptad_connectors::polled::{Condition, Item, Poll, PolledSource, SourceError};
use heptad_connectors::screening::screen;
use heptad_connectors::source::{Arrival, Source};
use heptad_proto::v1::Receipt;
use heptad_runtime::failpoint;
use tokio::task::block_in_place;
use tracing::Instrument;

use super::reader::Reader;
use crate::Ingest;
use crate::lanes::accepting;

/// A failure stops the source, which keeps its order, until its next poll.
pub(super) async fn work(ingest: Arc<Ingest>, source: Source, lease: Lease) {
    let Some(mut poller) = heptad_connectors::poller(&ingest.bus, &source) else { return };
    let worker = Worker { ingest: &ingest, source: &source, lease: &lease };
    worker.show(poller.condition());
    while worker.may_go_on().await {
        let outcome = worker.step(&mut *poller).await;
        let problem = worker.show(poller.condition());
        match outcome {
            Ok(idle) => {
                problem.map_or_else(
                    || lease.part().clear_problem(),
                    |problem| lease.part().set_problem(problem),
                );
                if let Some(wait) = idle {
                    lease.unless_ended(poller.rest(wait)).await;
                }
            }
            Err(SourceError { summary, in_full }) if !lease.is_over() => {
                lease.part().set_confidential_problem(summary, in_full);
                lease.unless_ended(tokio::time::sleep(poller.retry_after())).await;
            }
            Err(_) => {}
        }
    }
    worker.show(Condition::default());
    poller.stop();
}

struct Worker<'a> {
    ingest: &'a Ingest,
    source: &'a Source,
    lease: &'a Lease,
}

impl Worker<'_> {
    /// Waits out a pause. False once the lease has ended.
    async fn may_go_on(&self) -> bool {
        if self.ingest.pauses.is_paused(&self.source.name) {
            self.lease.part().set_detail("paused");
        }
        self.lease.unless_ended(self.ingest.open_for(self.source)).await.is_some()
    }

    /// Works through one claim, or says how long there is none.
    async fn step(&self, poller: &mut dyn PolledSource) -> Result<Option<std::time::Duration>, SourceError> {
        match poller.claim(self.lease).await? {
            Poll::Idle(wait) => Ok(Some(wait)),
            Poll::Claimed(items) => {
                self.show(poller.condition());
                self.accept(poller, items).await.map(|()| None)
            }
        }
    }

    /// Returns with items unfinished only when the lease has ended.
    async fn accept(&self, poller: &mut dyn PolledSource, items: Vec<Item>) -> Result<(), SourceError> {
        let mut reader = Reader::new(self.source, items);
        while !reader.is_done() && self.may_go_on().await {
            let mut batch = block_in_place(|| reader.next_batch(poller))?;
            if self.lease.unless_ended(screen(&self.ingest.bus, &mut batch.arrivals)).await.is_none() {
                break;
            }
            let span = accepting(&self.source.name, batch.arrivals.iter().map(|arrival| &arrival.receipt));
            if self.publish(batch.arrivals).instrument(span).await.is_err() {
                break;
            }
            failpoint("ingest.file_published");
            block_in_place(|| reader.note_progress(poller));
            if !batch.finished.is_empty() {
                poller.finish(&batch.finished).await?;
            }
        }
        Ok(())
    }

    /// Fails only after the lease has ended.
    async fn publish(&self, arrivals: Vec<Arrival>) -> Result<(), heptad_bus::Error> {
        let mut lanes: BTreeMap<u32, Vec<Receipt>> = BTreeMap::new();
        for Arrival { lane, receipt, .. } in arrivals {
            lanes.entry(lane).or_default().push(receipt);
        }
        let publish = lanes.into_iter().map(|(lane, receipts)| async move {
            self.ingest.bus.publish_patiently(&self.source.subject(lane), &receipts, self.lease).await?;
            self.ingest.record(self.source, &receipts);
            Ok(())
        });
        try_join_all(publish).await.map(drop)
    }

    fn show(&self, Condition { waiting, detail, problem }: Condition) -> Option<String> {
        *self.ingest.activities.of(&self.source.name).listed.lock() = Some(waiting);
        self.lease.part().set_detail(detail);
        problem
    }
}
