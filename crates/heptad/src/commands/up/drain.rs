//! Waits until the engine has nothing left to do.

use std::fmt;
use std::time::Duration;

use heptad_client as client;
use heptad_config::Config;
use heptad_runtime::{Backoff, Service};
use serde::Serialize;

use super::progress::Progress;
use crate::commands::status::Status;

/// The way that a message takes, and then its outcome. A service lets go of work only once the next one has
/// it, so asking in this order cannot miss work on the move.
const WAY: [Service; 5] =
    [Service::Ingest, Service::Store, Service::Router, Service::Scheduler, Service::Store];

/// Messages handled since the services started.
#[derive(Clone, Copy, Serialize)]
pub struct Totals {
    pub accepted: u64,
    pub stored: u64,
    pub routed: u64,
    pub delivered: u64,
}

pub async fn wait(config: &Config, progress: &Progress) -> Totals {
    let mut pause = Backoff::up_to(Duration::from_millis(250));
    loop {
        let drained = is_drained(config).await;
        let status = Status::ask(config).await;
        let [accepted, stored, routed, delivered] = Service::ALL.map(|service| status.handled(service));
        let totals = Totals { accepted, stored, routed, delivered };
        if drained {
            return totals;
        }
        // A service that is still starting is no news, and one that died has been logged.
        if status.is_complete() {
            progress.show(totals, &status.problems);
        }
        pause.wait().await;
    }
}

async fn is_drained(config: &Config) -> bool {
    for service in WAY {
        let answers = client::statuses(config, service).await;
        if !answers.iter().all(|answer| answer.as_ref().is_ok_and(|replica| replica.backlog == Some(0))) {
            return false;
        }
    }
    true
}

impl fmt::Display for Totals {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { accepted, stored, routed, delivered } = self;
        write!(formatter, "{accepted} accepted, {stored} stored, {routed} routed, {delivered} delivered")
    }
}
