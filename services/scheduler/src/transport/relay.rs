//! Moves the queues of a link that has left the configuration to another link.

use heptad_bus::{Bus, Subject};
use heptad_proto::v1::Queued;

use super::{Parcel, Verdict};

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

    pub async fn send(&self, parcel: &Parcel) -> Verdict {
        let Some(to) = &parcel.move_to else { return Verdict::Withheld };
        // The other link may be further on in the same lane, and would take these for repeats.
        let in_own_lane =
            |copy: &Queued| Queued { lane: format!("{} via {}", copy.lane, self.link), ..copy.clone() };
        let copies: Vec<Queued> = parcel.copies.iter().map(in_own_lane).collect();
        match self.bus.publish(&Subject::queue(to, &parcel.queue), &copies).await {
            Ok(()) => Verdict::Moved { to: to.clone() },
            Err(error) => Verdict::down(&error),
        }
    }
}
