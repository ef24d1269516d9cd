//! Applies the rules and queues a copy for each destination.
//!
//! For each batch of a lane it writes, in this order: the links that it stops feeding, the copies, the
//! outcomes, and the settlement. After a crash it makes the same copies again, and readers drop them.

mod budget;
mod decision;
mod holds;
mod lane;
mod versions;

use std::sync::Arc;

use heptad_bus::{Bus, Overrides, Stream};
use heptad_fair::Limiter;
use heptad_runtime::{Process, ServeError};
use tokio::sync::watch;
use tonic::service::Routes;

use crate::budget::Budgets;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Bus(#[from] heptad_bus::Error),
    #[error(transparent)]
    Serve(#[from] ServeError),
}

/// What the lanes of one process share.
struct Router {
    process: Process,
    bus: Bus,
    budgets: Budgets,
    history: versions::History,
    /// Shares the router among sources by their priority, when more lanes are busy than it has places.
    limiter: Limiter<String>,
    overrides: watch::Receiver<Arc<Overrides>>,
}

pub async fn run(process: Process) -> Result<(), Error> {
    let bus = Bus::open(&process).await?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let router = Arc::new(Router {
        process: process.clone(),
        bus: bus.clone(),
        budgets: Budgets::default(),
        history: versions::History::default(),
        limiter: Limiter::new(cores.div_ceil(2)),
        overrides: bus.follow_overrides(),
    });
    let lanes = || async {
        let mut lanes = bus.lanes(Stream::Stored).await?;
        lanes.extend(bus.holding_lanes().await?);
        Ok(lanes.into_iter().collect())
    };
    let for_lanes = router.clone();
    let work = bus.share(lanes, move |lane, lease| lane::route(for_lanes.clone(), lane, lease));
    let backlog = {
        let bus = bus.clone();
        move || backlog(bus.clone())
    };
    tokio::select! {
        served = process.serve(Routes::default(), backlog, work) => Ok(served?),
        never = versions::follow(&router) => match never {},
    }
}

/// A hold is written before its batch is settled, so counting in this order misses neither.
async fn backlog(bus: Bus) -> Option<u64> {
    // On a new broker, the store has yet to say what the tables hold.
    bus.pairing().await.ok()?.value.filter(|pairing| !pairing.database_id.is_empty())?;
    let batches = bus.entries(Stream::Stored).await.ok()?;
    Some(batches + bus.holding_lanes().await.ok()?.len() as u64)
}
