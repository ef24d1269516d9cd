//! The store's units of work, each of which has one owner among the replicas.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use heptad_bus::{Lane, Lease, Stream, Unit};
use heptad_config::schemas::Prefix;
use heptad_hl7::Path;
use heptad_proto::v1::Component;

use crate::calls::{self, AfterLoad};
use crate::{Error, Store, audit, load, outcomes, reconciler, upkeep};

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(30);
const FINISH_WITHIN: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq)]
enum Work {
    Lane(Lane),
    Outcomes,
    Upkeep,
    Audit,
    Reconciler,
    Indexing(Vec<Path>),
    Calls(Prefix, AfterLoad),
    Pruning(Prefix, Duration),
}

pub(crate) async fn share(store: &Arc<Store>) {
    if store.process.shutdown().run_until_cancelled(store.pairing.wait(store)).await.is_none() {
        return;
    }
    let for_workers = store.clone();
    store.bus.share(|| list(store), move |work, lease| run(for_workers.clone(), work, lease)).await;
}

async fn list(store: &Store) -> Result<Vec<Work>, heptad_bus::Error> {
    let mut work = vec![Work::Outcomes, Work::Upkeep, Work::Audit, Work::Reconciler];
    work.push(Work::Indexing(store.process.config().search.paths()));
    work.extend(store.bus.lanes(Stream::Received).await?.into_iter().map(Work::Lane));
    for (prefix, schema) in &store.process.config().schemas {
        if let Some(procedure) = schema.after_load.clone() {
            let timeout = schema.after_load_timeout.map_or(DEFAULT_CALL_TIMEOUT, |timeout| timeout.0);
            work.push(Work::Calls(prefix.clone(), AfterLoad { procedure, timeout }));
        }
        work.extend(schema.keep.map(|keep| Work::Pruning(prefix.clone(), keep.0)));
    }
    Ok(work)
}

async fn run(store: Arc<Store>, work: Work, lease: Lease) -> Result<(), Error> {
    let paired = async {
        // Either server may have been replaced since the work last ran.
        let Some(paired) = lease.unless_ended(store.pairing.ensure(&store)).await else { return Ok(()) };
        paired?;
        Box::pin(run_paired(store.clone(), work, lease.clone())).await
    };
    store.database.until_reconnected(Box::pin(paired)).await
}

async fn run_paired(store: Arc<Store>, work: Work, lease: Lease) -> Result<(), Error> {
    match work {
        Work::Lane(lane) => unless_stuck(&lease, load::run_lane(store, lane, lease.clone())).await,
        Work::Outcomes => unless_stuck(&lease, outcomes::run(store, lease.clone())).await,
        // Each step of these is one transaction, so they can stop anywhere.
        Work::Upkeep => lease.unless_ended(upkeep::run(&store, lease.part())).await.unwrap_or(Ok(())),
        Work::Audit => lease.unless_ended(audit::run(&store, lease.part())).await.unwrap_or(Ok(())),
        Work::Reconciler => lease.unless_ended(reconciler::run(&store, lease.part())).await.unwrap_or(Ok(())),
        Work::Indexing(fields) => {
            lease.unless_ended(upkeep::index(&store, &fields, lease.part())).await.unwrap_or(Ok(()))
        }
        Work::Pruning(prefix, keep) => {
            let schema = store.schemas.get(&prefix);
            lease.unless_ended(upkeep::prune(&store, &schema, keep, lease.part())).await.unwrap_or(Ok(()))
        }
        Work::Calls(prefix, after_load) => {
            calls::run(&store, &store.schemas.get(&prefix), &after_load, &lease).await
        }
    }
}

/// Drops work that an absent Postgres keeps from ending with its lease. That is as safe as a crash.
async fn unless_stuck(lease: &Lease, work: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    let overdue = async {
        lease.ended().await;
        tokio::time::sleep(FINISH_WITHIN).await;
    };
    tokio::select! {
        done = work => done,
        () = overdue => Ok(()),
    }
}

impl Unit for Work {
    fn kind(&self) -> Component {
        match self {
            Self::Lane(lane) => lane.kind(),
            Self::Outcomes | Self::Upkeep | Self::Audit | Self::Reconciler | Self::Indexing(_) => {
                Component::Task
            }
            Self::Calls(..) => Component::AfterLoad,
            Self::Pruning(..) => Component::Keep,
        }
    }

    fn key(&self) -> String {
        match self {
            Self::Lane(lane) => lane.key(),
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Work {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lane(lane) => lane.fmt(formatter),
            Self::Outcomes => formatter.write_str("outcomes"),
            Self::Upkeep => formatter.write_str("upkeep"),
            Self::Audit => formatter.write_str("audit"),
            Self::Reconciler => formatter.write_str("reconciler"),
            Self::Indexing(_) => formatter.write_str("indexing"),
            Self::Calls(prefix, _) | Self::Pruning(prefix, _) => prefix.fmt(formatter),
        }
    }
}
