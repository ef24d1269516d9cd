//! Routes one lane. One task writes all of a lane's copies, new ones and those that waited in the tables,
//! which keeps them in order.

mod catch_up;
mod deciding;
mod edits;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, try_join_all};
use heptad_bus::{Entries, Error, Item, Lane, Lease, Mark, Probe, Reader, Subject, Unit};
use heptad_config::Config;
use heptad_fair::Slot;
use heptad_proto::v1::{Outcome, Place, Routed, Stored};
use heptad_runtime::{Backoff, failpoint};
use heptad_telemetry::trace::Trace;
use tokio::time::Instant;
use tracing::{Instrument, Span};

use crate::Router;
use crate::budget::budget;
use crate::decision::Outbox;
use crate::holds::LaneHolds;

const MAX_BATCH_BYTES: u64 = 1 << 20;
const STORE_LOOK: Duration = Duration::from_millis(100);
const LONGEST_TURN: Duration = Duration::from_millis(250);

/// The decisions for less than this wait a moment, to be reported with others.
const REPORT_AT_ONCE_BYTES: usize = 64 << 10;

/// Batches whose copies are queued, and whose decisions are yet to be reported.
struct Unsettled {
    mark: Mark,
    bytes: usize,
    due: Instant,
    span: Span,
}

struct Owner {
    unreported: Vec<Outcome>,
    router: Arc<Router>,
    lane: Lane,
    lease: Lease,
    slot: Slot<String>,
    holds: LaneHolds,
    /// The last place routed in this lease. The store repeats what may not have reached the broker.
    routed: Option<Place>,
    /// Until a batch is met of which an earlier owner has recorded nothing.
    may_be_repeating: bool,
    /// The configuration whose links and queues the lane has gone over to.
    followed: Option<Arc<Config>>,
    /// For each renamed link, what follows the messages of its old name.
    renames: HashMap<String, Probe>,
}

pub(crate) async fn route(router: Arc<Router>, lane: Lane, lease: Lease) -> Result<(), Error> {
    let holds = loop {
        if let Some(holds) = LaneHolds::take_over(&router.bus, &lane).await? {
            break holds;
        } else if lease.unless_ended(tokio::time::sleep(STORE_LOOK)).await.is_none() {
            return Ok(());
        }
    };
    let mut reader = router.bus.read(&Subject::stored(&lane)).await?;
    lease.part().clear_problem();
    let mut owner = Owner {
        slot: router.limiter.slot(),
        router,
        lane,
        lease: lease.clone(),
        holds,
        routed: None,
        unreported: Vec::new(),
        may_be_repeating: true,
        followed: None,
        renames: HashMap::new(),
    };
    owner.describe_holds();
    owner.route_from_tables().await?;

    let (mut next_catch_up, mut unsettled) = (Instant::now(), None::<Unsettled>);
    loop {
        let max_bytes = MAX_BATCH_BYTES.min(budget(&owner.router.process.config()) / 4) as usize;
        let catch_up_due = (!owner.holds.fed_until.is_empty()).then_some(next_catch_up);
        let alarm = catch_up_due.into_iter().chain(unsettled.as_ref().map(|it| it.due)).min();
        let next = async {
            tokio::select! {
                entries = reader.next(max_bytes) => Some(entries),
                Some(()) = OptionFuture::from(alarm.map(tokio::time::sleep_until)) => None,
            }
        };
        match lease.unless_ended(owner.slot.idle(next)).await {
            None => break,
            Some(None) if alarm == catch_up_due => next_catch_up = Instant::now() + owner.catch_up().await?,
            Some(None) => {}
            Some(Some(entries)) => {
                let Entries { items, mark, traces, bytes } = entries?;
                let span = tracing::info_span!("route", lane = %owner.lane, messages = items.len());
                Trace::continue_in(&span, &traces);
                owner.route_batch(items).instrument(span.clone()).await?;
                let all = unsettled.get_or_insert(Unsettled {
                    mark,
                    bytes: 0,
                    due: heptad_bus::next_report(),
                    span,
                });
                (all.mark, all.bytes) = (mark, all.bytes + bytes);
            }
        }
        if let Some(due) = unsettled
            .take_if(|it| it.bytes >= REPORT_AT_ONCE_BYTES.min(max_bytes) || it.due <= Instant::now())
        {
            owner.settle(due, &mut reader).await?;
        }
    }
    if let Some(last) = unsettled {
        owner.settle(last, &mut reader).await?;
    }
    drop(owner);
    reader.close().await
}

impl Owner {
    async fn route_batch(&mut self, mut items: Vec<Stored>) -> Result<(), Error> {
        items.retain(|item| {
            let is_new = item.place > self.routed;
            self.routed = self.routed.max(item.place);
            is_new
        });
        let (mut rest, mut backoff, mut is_waiting) = (&items[..], Backoff::default(), false);
        while let Some(first) = rest.first().and_then(|item| item.place) {
            let policy = self.policy(Some(first)).await?;
            match Box::pin(self.decide(&policy, rest)).await {
                Ok(decisions) => {
                    if std::mem::take(&mut is_waiting) {
                        self.lease.part().clear_problem();
                        backoff.reset();
                    }
                    let (decided, later) = rest.split_at(decisions.len());
                    self.act_on(first, decided, decisions).await?;
                    rest = later;
                }
                Err(outage) => {
                    is_waiting = true;
                    self.slot.leave();
                    self.report().await?;
                    self.lease.part().set_problem(format_args!("waiting: {outage}"));
                    self.lease.unless_ended(backoff.wait()).await;
                }
            }
            if self.lease.is_over() && !rest.is_empty() {
                return Err(Error::Interrupted);
            }
        }
        Ok(())
    }

    async fn act_on(
        &mut self,
        first: Place,
        items: &[Stored],
        mut decisions: Vec<Routed>,
    ) -> Result<(), Error> {
        Box::pin(self.pass_on_questions(items, &mut decisions)).await?;
        let (mut outbox, lane, now) = (Outbox::default(), self.lane.key(), heptad_proto::time::now());
        items.iter().zip(&decisions).for_each(|(stored, routed)| outbox.add(&lane, stored, routed));
        self.slot.charge(items.len());
        heptad_telemetry::metrics::routed(self.lane.source(), decisions.iter());
        self.unreported.extend(
            items.iter().zip(decisions).map(|(stored, routed)| deciding::outcome(stored, routed, now)),
        );

        let Router { bus, budgets, .. } = &*self.router;
        // Retries are few, and must not wait behind what has filled the budget.
        for link in outbox.0.keys().filter(|_| !self.lane.goes_ahead()) {
            if !self.holds.has(link) && !budgets.has_room(bus, link, outbox.bytes_for(link)).await? {
                tracing::info!(
                    "link {link} is past its budget; what {} has for it waits in the tables",
                    self.lane
                );
                self.holds.hold(bus, link, first.before()).await?;
                self.describe_holds();
                failpoint("router.held");
            }
        }
        outbox.0.retain(|link, _| !self.holds.has(link));
        self.queue(outbox, self.lane.goes_ahead()).await?;
        failpoint("router.queued");
        self.router.process.report().add_handled(items.len());
        Ok(())
    }

    async fn settle(
        &mut self,
        Unsettled { mark, bytes, span, .. }: Unsettled,
        reader: &mut Reader<Stored>,
    ) -> Result<(), Error> {
        // A lane that is behind keeps its turn.
        if bytes < REPORT_AT_ONCE_BYTES {
            self.slot.leave();
        }
        self.report().instrument(span).await?;
        reader.settle(mark);
        Ok(())
    }

    async fn report(&mut self) -> Result<(), Error> {
        let outcomes = std::mem::take(&mut self.unreported);
        let shared = tokio::time::timeout(LONGEST_TURN, self.router.bus.report_with_others(&outcomes));
        if shared.await != Ok(true) {
            self.publish(&[(Subject::outcomes(), outcomes)]).await?;
        }
        failpoint("router.recorded");
        Ok(())
    }

    /// A question goes ahead of whatever waits for its link, on the broker or in the tables.
    async fn pass_on_questions(&mut self, items: &[Stored], decisions: &mut [Routed]) -> Result<(), Error> {
        let (mut questions, lane) = (Outbox::default(), self.lane.key());
        for (stored, routed) in items.iter().zip(decisions) {
            questions.add_questions(&lane, stored, routed);
            if let Some(answer) = routed.answer.take() {
                self.router.bus.send_answer(&stored.receipt_id, answer).await;
            }
        }
        self.queue(questions, true).await
    }

    async fn take_turn(&mut self) {
        let source = self.lane.source();
        let priority = self.router.overrides.borrow().source_priority(&self.router.process.config(), source);
        self.slot.enter(source.to_owned(), priority).await;
    }

    async fn queue(&mut self, outbox: Outbox, goes_ahead: bool) -> Result<(), Error> {
        let mut batches = Vec::new();
        let subject = if goes_ahead { Subject::queue_front } else { Subject::queue };
        outbox.0.keys().for_each(|link| self.router.budgets.charge(link, outbox.bytes_for(link)));
        for (link, queues) in outbox.0 {
            batches.extend(queues.into_iter().map(|(queue, copies)| (subject(&link, &queue), copies)));
        }
        self.publish(&batches).await
    }

    /// Gives up the lane's turn if the broker keeps it waiting.
    async fn publish<T: Item>(&mut self, batches: &[(Subject<T>, Vec<T>)]) -> Result<(), Error> {
        let bus = &self.router.bus;
        let each = batches.iter().map(|(subject, items)| bus.publish_patiently(subject, items, &self.lease));
        let mut all = std::pin::pin!(try_join_all(each));
        if let Ok(published) = tokio::time::timeout(LONGEST_TURN, &mut all).await {
            return published.map(drop);
        }
        self.slot.leave();
        all.await.map(drop)
    }

    fn describe_holds(&self) {
        let links: Vec<String> = self.holds.all().into_iter().map(|(link, _)| link).collect();
        self.lease.part().set_detail(match links.as_slice() {
            [] => String::new(),
            links => format!("copies for {} wait in the tables", links.join(", ")),
        });
    }
}
