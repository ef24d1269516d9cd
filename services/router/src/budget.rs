//! Keeps each link to its share of the QUEUED stream, so that a dead one leaves room for the others.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use heptad_bus::{Bus, Error, Stream, Subject};
use heptad_config::Config;
use parking_lot::Mutex;

/// How long a link counts as full before it is measured again.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Measuring costs requests, so between measurements a link is charged with what this process queues.
#[derive(Default)]
pub(crate) struct Budgets(Mutex<HashMap<String, Meter>>);

#[derive(Clone, Copy)]
struct Meter {
    measured: u64,
    measured_at: Instant,
    added: u64,
}

/// An even share, with one share spare for the batches that take links past theirs.
pub(crate) fn budget(config: &Config) -> u64 {
    config.broker.max_bytes.0 / (config.links.len().max(1) as u64 + 1)
}

impl Budgets {
    pub async fn has_room(&self, bus: &Bus, link: &str, budget: u64) -> Result<bool, Error> {
        match self.0.lock().get(link) {
            Some(meter) if meter.measured >= budget && meter.measured_at.elapsed() < LOOK_AGAIN => {
                return Ok(false);
            }
            // Other replicas queue too, so a meter is trusted for only a small part of the budget.
            Some(meter) if meter.measured + meter.added < budget && meter.added < budget / 8 => {
                return Ok(true);
            }
            _ => {}
        }
        // The whole stream is cheap to measure, and no link holds more than that.
        let mut measured = bus.usage(Stream::Queued).await?.bytes;
        if measured >= budget {
            measured = bus.backlog(&Subject::link(link)).await?.bytes;
        }
        self.0.lock().insert(link.to_owned(), Meter { measured, measured_at: Instant::now(), added: 0 });
        Ok(measured < budget)
    }

    pub fn charge(&self, link: &str, bytes: usize) {
        if let Some(meter) = self.0.lock().get_mut(link) {
            meter.added += bytes as u64;
        }
    }
}
