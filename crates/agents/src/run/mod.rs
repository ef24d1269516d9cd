//! One run: every handler on every subscribed record.

mod plan;
mod tally;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use heptad_proto::v1::*;
use heptad_runtime::{Backoff, failpoint};
use tonic::Code;

use self::plan::Plan;
pub use self::tally::Tally;
use crate::{Answer, Handler, Refusal, Session, SourceError, StoreError, Visit};

const PAGE: u32 = 1_000;

/// How often a record is begun anew because another writer came first.
const MAX_CONFLICTS: usize = 8;

/// A source that was away for this many records in a row is not asked again in this run.
const GIVE_UP_AFTER: u32 = 10;

/// One pass of some handlers over every subscribed record.
pub struct Run {
    /// Each is asked about each record, in this order.
    pub handlers: Vec<Box<dyn Handler>>,
    /// The schemas whose `latest_messages` the handlers want.
    pub schemas: Vec<String>,
    /// How many records are worked on side by side.
    pub concurrency: usize,
    /// For one try of one handler on one record.
    pub timeout: Duration,
    /// Further tries when a source is away or slow.
    pub retries: u32,
    /// Counts, and writes nothing.
    pub dry_run: bool,
}

impl Run {
    /// With the defaults of a configured agent.
    pub fn new(handlers: Vec<Box<dyn Handler>>) -> Self {
        let defaults = heptad_config::agents::Agent::default();
        Self {
            handlers,
            schemas: Vec::new(),
            concurrency: defaults.concurrency as usize,
            timeout: defaults.timeout.0,
            retries: defaults.retries,
            dry_run: false,
        }
    }

    /// Fails only when the store is lost or shuts the agent out; any other failure is counted in `tally`.
    ///
    /// It may be dropped at any point. Each record is written whole or not at all, so the next run goes on.
    pub async fn execute(&self, session: &Session, tally: &Tally) -> Result<(), StoreError> {
        let outages = self.handlers.iter().map(|_| AtomicU32::new(0)).collect();
        let worker = Worker { run: self, session, tally, outages };
        let mut request =
            ListSubscribedRequest { limit: PAGE, page: String::new(), schemas: self.schemas.clone() };
        loop {
            let page = session.list_subscribed(request.clone()).await?;
            let mut under_way = FuturesUnordered::new();
            for subscribed in page.records {
                under_way.push(worker.update(subscribed));
                if under_way.len() >= self.concurrency {
                    under_way.next().await.transpose()?;
                }
            }
            while under_way.next().await.transpose()?.is_some() {}
            if page.next_page.is_empty() {
                return Ok(());
            }
            request.page = page.next_page;
        }
    }
}

struct Worker<'a> {
    run: &'a Run,
    session: &'a Session,
    tally: &'a Tally,
    /// For each handler, for how many records in a row its source was away.
    outages: Vec<AtomicU32>,
}

impl Worker<'_> {
    async fn update(&self, subscribed: SubscribedRecord) -> Result<(), StoreError> {
        self.tally.add(RunCounts { records: 1, ..RunCounts::default() });
        let (Some(record), Some(listed)) = (&subscribed.record, &subscribed.subscription) else {
            return Ok(());
        };
        let handlers = &self.run.handlers;
        let due: Vec<usize> = (0..handlers.len())
            .filter(|&index| {
                !handlers[index].is_idle(&subscribed, position_in(listed, handlers[index].name()))
            })
            .collect();
        if due.is_empty() {
            return Ok(());
        }
        let mut is_new = listed.revision == 0;
        let mut conflicts = 0;
        while let Err(error) = self.try_update(record, &due, is_new).await {
            match error.code() {
                Code::Aborted if conflicts < MAX_CONFLICTS => (conflicts, is_new) = (conflicts + 1, false),
                // It was unsubscribed since it was listed.
                Code::PermissionDenied => break,
                Code::Unauthenticated | Code::Unavailable => return Err(error),
                _ => {
                    self.tally.fail(&record.id, "", Refusal::new(error.to_string(), ""));
                    break;
                }
            }
        }
        Ok(())
    }

    async fn try_update(&self, record: &Record, due: &[usize], is_new: bool) -> Result<(), StoreError> {
        let request = ReadSubscriptionRequest { record_id: record.id.clone() };
        let read = if is_new { Default::default() } else { self.session.read_subscription(request).await? };
        let ReadSubscriptionResponse { subscription, mut relationships } = read;
        let subscription = subscription.unwrap_or_default();

        let mut plan = Plan::new(record, subscription.revision);
        for &index in due {
            let name = self.run.handlers[index].name();
            let known: BTreeMap<String, Relationship> = relationships
                .extract_if(.., |relationship| relationship.handler == name)
                .map(|relationship| (relationship.source_id.clone(), relationship))
                .collect();
            let position = position_in(&subscription, name);
            let visit = Visit { record, position, known: &known, session: self.session };
            match self.fetch(index, &visit).await {
                Ok(answer) => plan.add(name, &visit, answer),
                Err(SourceError::Store(error)) => return Err(error),
                Err(error) => plan.refusals.push((name.to_owned(), Refusal::new(error.to_string(), ""))),
            }
        }
        if !self.run.dry_run && !plan.write.positions.is_empty() {
            self.session.write_documents(plan.write).await?;
            failpoint("agents.record_written");
        }
        self.tally.add(plan.counts);
        plan.refusals
            .into_iter()
            .for_each(|(handler, refusal)| self.tally.fail(&record.id, &handler, refusal));
        Ok(())
    }

    async fn fetch(&self, index: usize, visit: &Visit<'_>) -> Result<Answer, SourceError> {
        let outages = &self.outages[index];
        if outages.load(Ordering::Relaxed) >= GIVE_UP_AFTER {
            return Err(SourceError::Away(format!(
                "not asked, after it was away for {GIVE_UP_AFTER} records in a row"
            )));
        }
        let mut backoff = Backoff::default();
        let mut retries = self.run.retries;
        loop {
            let answer = tokio::time::timeout(self.run.timeout, self.run.handlers[index].fetch(visit)).await;
            let answer = answer.unwrap_or(Err(SourceError::Slow(self.run.timeout)));
            if !matches!(answer, Err(SourceError::Away(_) | SourceError::Slow(_))) {
                outages.store(0, Ordering::Relaxed);
                return answer;
            }
            if retries == 0 {
                outages.fetch_add(1, Ordering::Relaxed);
                return answer;
            }
            retries -= 1;
            backoff.wait().await;
        }
    }
}

fn position_in<'a>(subscription: &'a Subscription, handler: &str) -> &'a str {
    subscription.handlers.get(handler).map_or("", |state| &state.position)
}
