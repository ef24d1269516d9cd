//! Moves the queues of a link that has left the configuration to another link.

use heptad_bus::{Bus, Lease, Subject};
use heptad_connectors::link::{Batch, SendResult, Transport};
use heptad_proto::v1::Queued;

/// The other link drops repeats, so a move needs no small window.
pub const AT_ONCE: usize = 1000;

pub struct Relay {
    bus: Bus,
    link: String,
}

impl Relay {
    pub fn new(bus: &Bus, link: &str) -> Self {
        Self { bus: bus.clone(), link: link.to_owned() }
    }
}

#[tonic::async_trait]
impl Transport for Relay {
    async fn send(&mut self, batch: &Batch, _: &Lease) -> SendResult {
        let Some(to) = &batch.move_to else { return SendResult::Withheld };
        // The other link may be further on in the same lane, and would take these for repeats.
        let in_own_lane =
            |copy: &Queued| Queued { lane: format!("{} via {}", copy.lane, self.link), ..copy.clone() };
        let copies: Vec<Queued> = batch.copies.iter().map(in_own_lane).collect();
        match self.bus.publish(&Subject::queue(to, &batch.queue), &copies).await {
            Ok(()) => SendResult::Moved { to: to.clone() },
            Err(error) => SendResult::down(&error),
        }
    }
}
