//! Lets the outcomes of all of a process's lanes or links share their synced writes.

use std::time::Duration;

use heptad_proto::v1::Outcome;
use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tracing::{Instrument, Span};

use crate::{Bus, Error, Subject};

const TICK: Duration = Duration::from_millis(100);

/// More than this fills a write well enough.
const MAX_SHARED_BYTES: usize = 16 << 10;

/// When outcomes that arise now should be reported, unless they are in a hurry. It is the same for a whole process.
pub fn next_report() -> Instant {
    heptad_runtime::next_tick(TICK)
}

pub(crate) struct Reporter(mpsc::UnboundedSender<Report>);

pub(crate) struct Reports(mpsc::UnboundedReceiver<Report>);

struct Report {
    outcomes: Vec<Outcome>,
    span: Span,
    published: oneshot::Sender<()>,
}

impl Reporter {
    pub fn new() -> (Self, Reports) {
        let (reporter, reports) = mpsc::unbounded_channel();
        (Self(reporter), Reports(reports))
    }
}

impl Reports {
    pub async fn publish(mut self, bus: Bus) {
        let mut reports = Vec::new();
        while self.0.recv_many(&mut reports, usize::MAX).await > 0 {
            let outcomes =
                Vec::from_iter(reports.iter_mut().flat_map(|report| std::mem::take(&mut report.outcomes)));
            let published =
                bus.publish(&Subject::outcomes(), &outcomes).instrument(reports[0].span.clone()).await;
            for report in reports.drain(..).filter(|_| published.is_ok()) {
                let _ = report.published.send(());
            }
        }
    }
}

impl Bus {
    /// As [`Bus::publish`] to [`Subject::outcomes`].
    pub async fn report(&self, outcomes: &[Outcome]) -> Result<(), Error> {
        if self.report_with_others(outcomes).await {
            Ok(())
        } else {
            self.publish(&Subject::outcomes(), outcomes).await
        }
    }

    /// Says whether they are on disk. If not, publish them alone, which also gives the reason.
    pub async fn report_with_others(&self, outcomes: &[Outcome]) -> bool {
        if outcomes.is_empty() || outcomes.iter().map(Message::encoded_len).sum::<usize>() > MAX_SHARED_BYTES
        {
            return false;
        }
        let (published, answer) = oneshot::channel();
        let _ =
            self.reporter().0.send(Report { outcomes: outcomes.to_vec(), span: Span::current(), published });
        answer.await.is_ok()
    }
}
