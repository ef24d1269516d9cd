//! Limits how often one address may show a wrong credential.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const ALLOWED: u32 = 10;

/// By address: when its first wrong attempt was, and how many there have been.
#[derive(Default)]
pub struct Attempts(Mutex<HashMap<IpAddr, (Instant, u32)>>);

impl Attempts {
    pub const WINDOW: Duration = Duration::from_secs(60);

    pub fn is_exhausted(&self, peer: IpAddr, now: Instant) -> bool {
        self.0.lock().get(&peer).is_some_and(|&(first, count)| count >= ALLOWED && now - first < Self::WINDOW)
    }

    /// Counts a wrong attempt, and says whether it was still within the limit.
    pub fn fail(&self, peer: IpAddr, now: Instant) -> bool {
        let mut peers = self.0.lock();
        peers.retain(|_, (first, _)| now - *first < Self::WINDOW);
        let (_, count) = peers.entry(peer).or_insert((now, 0));
        *count += 1;
        *count <= ALLOWED
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_waits_out_its_minute_and_others_do_not() {
        let (attempts, start) = (Attempts::default(), Instant::now());
        let [one, other] = [[127, 0, 0, 1], [127, 0, 0, 2]].map(IpAddr::from);
        for _ in 0..ALLOWED {
            assert!(!attempts.is_exhausted(one, start) && attempts.fail(one, start));
        }
        assert!(attempts.is_exhausted(one, start + Attempts::WINDOW / 2));
        assert!(!attempts.is_exhausted(other, start));
        assert!(!attempts.is_exhausted(one, start + Attempts::WINDOW));
    }
}
