//! Runs the configured agents, on their schedules and on request.
//!
//! Every replica watches every agent's [`state`] on the broker. The one whose compare-and-set turns a firing or
//! a request into a run executes it, so each runs once and no two overlap. A run whose heartbeat stops is
//! taken up by whichever replica notices.

mod api;
mod state;
mod watcher;

use std::collections::HashMap;
use std::sync::Arc;

use heptad_bus::Bus;
use heptad_proto::v1::job_service_server::JobServiceServer;
use tokio::sync::Notify;
use tokio::task::{AbortHandle, JoinSet};

#[derive(Clone)]
pub struct Jobs {
    bus: Bus,
    /// Spares a request to this replica the wait for the next look.
    requested: Arc<Notify>,
}

impl Jobs {
    pub fn new(bus: Bus) -> Self {
        Self { bus, requested: Arc::default() }
    }

    pub fn service(&self) -> JobServiceServer<Self> {
        JobServiceServer::new(self.clone())
    }

    /// Runs until shutdown, and until the runs under way have been handed back.
    pub async fn work(&self) {
        let process = self.bus.process();
        let mut changes = process.config_changes();
        let mut watchers = JoinSet::new();
        let mut watched: HashMap<String, AbortHandle> = HashMap::new();
        while !process.shutdown().is_cancelled() {
            watched.retain(|_, watcher| !watcher.is_finished());
            for name in process.config().agents.keys() {
                watched
                    .entry(name.clone())
                    .or_insert_with(|| watchers.spawn(watcher::watch(self.clone(), name.clone())));
            }
            tokio::select! {
                _ = changes.changed() => {}
                Some(_) = watchers.join_next() => {}
                () = process.shutdown().cancelled() => {}
            }
        }
        while watchers.join_next().await.is_some() {}
    }
}
