//! Spreads a service's units of work evenly over its replicas, with one owner for each.

mod assignment;
mod lease;
mod membership;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use heptad_proto::v1::Component;
use heptad_runtime::{Backoff, Causes};
use heptad_telemetry::metrics;
use tokio::task::{self, JoinError, JoinSet};
use tokio_util::sync::CancellationToken;

pub use self::lease::Lease;
use crate::ownership::assignment::assign;
use crate::ownership::membership::Membership;
use crate::{Bus, Error};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Work that lasted this long before it failed starts again without a long wait.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);

/// What has one owner at a time: a folder, a lane, a link. It is displayed by the user's name for it.
///
/// Work starts anew when a unit no longer equals what it was, so a unit may carry its settings.
pub trait Unit: Clone + PartialEq + Display + Send + Sync + 'static {
    fn kind(&self) -> Component;

    /// Unique within the kind, and fit for a key: see [`crate::name::encode`].
    fn key(&self) -> String;
}

impl Bus {
    /// Runs `work` on this replica's share of `units`, until shutdown and the end of all that work.
    ///
    /// `units` is asked each second, and when the configuration changes. Work that fails or returns
    /// early is started again; a failure stays the unit's problem until the work clears it.
    /// A process calls this once. Safety must not rest on it: a frozen owner may wake up.
    pub async fn share<U, Units, Work, E>(
        &self,
        units: impl Fn() -> Units,
        work: impl Fn(U, Lease) -> Work + Send + Sync + 'static,
    ) where
        U: Unit,
        Units: Future<Output = Result<Vec<U>, Error>>,
        Work: Future<Output = Result<(), E>> + Send + 'static,
        E: std::error::Error + Send + 'static,
    {
        // Such futures are large, and a debug build copies them at each level that holds one.
        let work = Arc::new(move |unit, lease| Box::pin(work(unit, lease)));
        let start = |unit, lease| keep_working(work.clone(), unit, lease);
        let shutdown = self.process().shutdown();
        let mut config = self.process().config_changes();
        let mut owner = Owner { bus: self, membership: None, held: HashMap::new(), workers: JoinSet::new() };
        while !shutdown.is_cancelled() {
            let look = async {
                self.ready().await;
                let session = self.session()?;
                session.run(async { owner.rebalance(units().await?, &start).await }).await
            };
            match shutdown.run_until_cancelled(Box::pin(look)).await {
                None | Some(Ok(()) | Err(Error::Unavailable)) => {}
                Some(Err(error)) => {
                    tracing::warn!("cannot divide the work among replicas: {}", Causes(&error));
                    self.check_layout();
                }
            }
            tokio::select! {
                Some(ended) = owner.workers.join_next_with_id() => owner.release(ended).await,
                () = tokio::time::sleep(LOOK_EVERY) => {}
                () = shutdown.cancelled() => {}
                _ = config.changed() => {}
            }
        }
        owner.drain().await;
    }
}

struct Owner<'a, U> {
    bus: &'a Bus,
    membership: Option<Membership>,
    /// By lease name. A unit stays here until its work has returned.
    held: HashMap<String, Held<U>>,
    workers: JoinSet<()>,
}

struct Held<U> {
    unit: U,
    ended: CancellationToken,
    worker: task::Id,
}

impl<U: Unit> Owner<'_, U> {
    async fn rebalance<F>(&mut self, units: Vec<U>, start: &impl Fn(U, Lease) -> F) -> Result<(), Error>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        while let Some(ended) = self.workers.try_join_next_with_id() {
            self.release(ended).await;
        }
        let units: BTreeMap<String, U> =
            units.into_iter().map(|unit| (format!("{}.{}", unit.kind().word(), unit.key()), unit)).collect();
        let names: Vec<&str> = units.keys().map(String::as_str).collect();
        let view = Bytes::from(xxhash_rust::xxh3::xxh3_64(names.join(" ").as_bytes()).to_string());

        if let Some(lapsed) = self.membership.take_if(|membership| membership.is_over()) {
            lapsed.leave().await;
        }
        let membership = match &mut self.membership {
            Some(membership) => membership,
            none => none.insert(Membership::join(self.bus, view.clone()).await?),
        };
        membership.set_view(view.clone());

        // Units are shared only with replicas that know the same ones, so none is left to a replica
        // that has not heard of it. Between the others, the lease decides.
        let others = membership.others().await?;
        let mut peers: Vec<&str> =
            others.iter().filter(|(_, theirs)| **theirs == view).map(|(id, _)| &**id).collect();
        peers.push(&membership.id);
        let owners = assign(&names, &peers);
        let mine: BTreeMap<&String, &U> = units
            .iter()
            .zip(owners)
            .filter(|(_, owner)| *owner == peers.len() - 1)
            .map(|(unit, _)| unit)
            .collect();

        for (name, held) in &self.held {
            if mine.get(name) != Some(&&held.unit) {
                held.ended.cancel();
            }
        }
        for (name, unit) in mine {
            if !self.held.contains_key(name) && membership.acquire(name).await? {
                metrics::took_over(unit.kind().word());
                let ended = membership.ended.child_token();
                let part = self.bus.process().report().part(unit.kind(), unit);
                let lease = Lease { ended: ended.clone(), deadline: membership.deadline.clone(), part };
                let worker = self.workers.spawn(start(unit.clone(), lease)).id();
                self.held.insert(name.clone(), Held { unit: unit.clone(), ended, worker });
            }
        }
        Ok(())
    }

    async fn release(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        let worker = ended.map_or_else(|panic| panic.id(), |(worker, ())| worker);
        let Some((name, held)) = self.held.extract_if(|_, held| held.worker == worker).next() else { return };
        held.ended.cancel();
        if let Some(membership) = self.membership.as_ref().filter(|membership| !membership.is_over())
            && let Some(Err(_)) = membership.ended.run_until_cancelled(membership.release(&name)).await
        {
            // A lease that cannot be given back would be held for as long as the membership.
            membership.ended.cancel();
        }
    }

    async fn drain(mut self) {
        self.held.values().for_each(|held| held.ended.cancel());
        while let Some(ended) = self.workers.join_next_with_id().await {
            self.release(ended).await;
        }
        if let Some(membership) = self.membership {
            membership.leave().await;
        }
    }
}

async fn keep_working<U, Work, E>(work: Arc<impl Fn(U, Lease) -> Work>, unit: U, lease: Lease)
where
    U: Unit,
    Work: Future<Output = Result<(), E>>,
    E: std::error::Error + 'static,
{
    let mut backoff = Backoff::default();
    while !lease.is_over() {
        let began = Instant::now();
        if let Err(error) = work(unit.clone(), lease.clone()).await
            && !lease.is_over()
        {
            lease.part().set_problem(Causes(&error));
        }
        if began.elapsed() > HEALTHY_AFTER {
            backoff.reset();
        }
        lease.unless_ended(backoff.wait()).await;
    }
}
