//! What keeps a whole link from sending: an outage, its hours and its rate limit.

use std::time::Duration;

use heptad_config::links::{Hours, Link};
use heptad_connectors::link::SendResult;
use heptad_proto::v1::FlowState;
use heptad_runtime::Backoff;
use jiff::Timestamp;
use tokio::time::Instant;

/// A timer wakes a little late. Making up for this much keeps a fast link at its limit.
const TIMER_SLACK: Duration = Duration::from_millis(5);

pub struct Throttle {
    backoff: Backoff,
    outage: Option<Outage>,
    hours: Option<Hours>,
    is_open: bool,
    gap: Duration,
    next_slot: Instant,
}

struct Outage {
    reason: String,
    next_try: Instant,
}

impl Throttle {
    pub fn new(link: &Link) -> Self {
        let mut throttle = Self {
            backoff: Backoff::up_to(link.retry_max.0),
            outage: None,
            hours: link.hours.clone(),
            is_open: false,
            gap: link.rate_limit.map_or(Duration::ZERO, |limit| limit.gap),
            next_slot: Instant::now(),
        };
        throttle.look_at_the_clock();
        throttle
    }

    /// A link that is down is probed by one send at a time.
    pub fn allows(&self, now: Instant, in_flight: usize) -> bool {
        self.is_open && self.next_wake(now).is_none() && (self.outage.is_none() || in_flight == 0)
    }

    pub fn next_wake(&self, now: Instant) -> Option<Instant> {
        let next_try = self.outage.as_ref().map(|outage| outage.next_try);
        next_try.max(Some(self.next_slot)).filter(|at| *at > now)
    }

    pub fn spend(&mut self, now: Instant, messages: usize) {
        let start = if now - self.next_slot > TIMER_SLACK { now } else { self.next_slot };
        self.next_slot = start + self.gap * messages as u32;
    }

    pub fn observe(&mut self, result: &SendResult) {
        match result {
            SendResult::Down { attempt, not_for } => {
                let next_try = Instant::now() + self.backoff.next_wait().max(*not_for);
                self.outage = Some(Outage { reason: attempt.summary.clone(), next_try });
            }
            SendResult::Withheld | SendResult::Unsendable(_) => {}
            // A wait that the receiver asked for outlasts an answer on another connection.
            _ if self.outage.as_ref().is_some_and(|outage| outage.next_try > Instant::now()) => {}
            _ => {
                if self.outage.take().is_some() {
                    self.backoff.reset();
                }
            }
        }
    }

    /// Ends the wait for the next try.
    pub fn wake(&mut self) {
        if let Some(outage) = &mut self.outage {
            outage.next_try = Instant::now();
            self.backoff.reset();
        }
    }

    pub fn look_at_the_clock(&mut self) {
        self.is_open = self.hours.as_ref().is_none_or(|hours| hours.is_open(Timestamp::now()));
    }

    pub fn blockage(&self) -> Option<(FlowState, String)> {
        if !self.is_open {
            return Some((FlowState::Closed, "outside its hours".to_owned()));
        }
        self.outage.as_ref().map(|outage| (FlowState::Down, outage.reason.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use heptad_connectors::link::Attempt;

    #[test]
    fn a_rate_limit_is_kept_by_late_timers_and_saves_up_no_burst() {
        let rate_limit = Some("2000/s".to_owned().try_into().unwrap());
        let mut throttle = Throttle::new(&Link { rate_limit, ..Link::default() });
        let after_idling = Instant::now() + Duration::from_secs(60);
        let mut sent = 0;
        for now in (0..=500).map(|step| after_idling + Duration::from_millis(2 * step)) {
            while throttle.allows(now, 0) {
                throttle.spend(now, 1);
                sent += 1;
            }
        }
        assert_eq!(sent, 2001);
    }

    #[test]
    fn a_link_that_is_down_waits_as_asked_and_is_then_probed_by_one_send() {
        let mut throttle = Throttle::new(&Link::default());
        throttle.observe(&SendResult::Down {
            attempt: Attempt::plain("busy"),
            not_for: Duration::from_secs(120),
        });
        throttle.observe(&SendResult::Accepted(Attempt::plain("AA")));
        assert!(!throttle.allows(Instant::now() + Duration::from_secs(60), 0));
        throttle.wake();
        assert!(throttle.allows(Instant::now(), 0) && !throttle.allows(Instant::now(), 1));
        throttle.observe(&SendResult::Accepted(Attempt::plain("AA")));
        assert!(throttle.allows(Instant::now(), 1));
    }
}
