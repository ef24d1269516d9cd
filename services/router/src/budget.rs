//! Keeps each link to its share of the QUEUED stream, so that a dead one leaves room for the others.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use heptad_bus::{Bus, Error, Stream, Subject};
use heptad_config::Config;
use parking_lot::Mutex;

/// How often a held link is looked at.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// Measuring costs requests, so between measurements a link is charged with what this process queues.
#[derive(Default)]
pub(crate) struct Budgets(Mutex<HashMap<String, Meter>>);

#[derive(Clone, Copy)]
struct Meter {
    measured: u64,
    /// Until then, a link that was found full is not measured again.
    fresh_until: Instant,
    added: u64,
}

/// An even share, with one share spare for what several lanes queue at the same moment.
pub(crate) fn budget(config: &Config) -> u64 {
    config.broker.max_bytes.0 / (config.links.len().max(1) as u64 + 1)
}

impl Budgets {
    /// Whether `wanted` more bytes fit. Anything fits an empty link, or a large message would never go.
    pub async fn has_room(&self, bus: &Bus, link: &str, wanted: u64) -> Result<bool, Error> {
        let budget = budget(&bus.process().config());
        let fits = |used: u64| used == 0 || used + wanted <= budget;
        match self.0.lock().get(link) {
            Some(meter) if !fits(meter.measured) && Instant::now() < meter.fresh_until => return Ok(false),
            // Other replicas queue too, so a meter is trusted for only a small part of the budget.
            Some(meter) if fits(meter.measured + meter.added) && meter.added < budget / 8 => return Ok(true),
            _ => {}
        }
        let began = Instant::now();
        // The whole stream is cheap to measure, and no link holds more than that.
        let mut measured = bus.usage(Stream::Queued).await?.bytes;
        if !fits(measured) {
            measured = bus.backlog(&Subject::link(link)).await?.bytes;
        }
        // A long backlog is slow to measure, and a dead link must not keep the broker busy with that.
        let fresh_until = Instant::now() + (began.elapsed() * 10).clamp(LOOK_AGAIN, LOOK_AGAIN * 10);
        self.0.lock().insert(link.to_owned(), Meter { measured, fresh_until, added: 0 });
        Ok(fits(measured))
    }

    pub fn charge(&self, link: &str, bytes: u64) {
        if let Some(meter) = self.0.lock().get_mut(link) {
            meter.added += bytes;
        }
    }
}
