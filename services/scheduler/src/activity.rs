//! What a link's owner tells the other replicas, so that any of them can answer an operator.

use std::collections::VecDeque;
use std::time::Duration;

use heptad_bus::{Bus, Error};
use heptad_proto::time;
use heptad_proto::v1::{Activity, Condition, FlowState};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

const RATE_OVER: Duration = Duration::from_secs(5);
const WRITE_AT_MOST_EVERY: Duration = Duration::from_millis(400);
const WRITE_AT_LEAST_EVERY: Duration = Duration::from_secs(10);
const STALE_AFTER: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Whether its writer still works on the link.
pub fn is_current(activity: &Activity) -> bool {
    !activity.released && time::now() - activity.written_at < STALE_AFTER.as_micros() as i64
}

/// Waits until `holds` is true of the link's activity. Says whether that happened in time.
pub async fn wait_until(
    bus: &Bus,
    link: &str,
    within: Duration,
    holds: impl Fn(Option<&Activity>) -> bool,
) -> Result<bool, Error> {
    let wait = async {
        while !holds(bus.activity(link).await?.as_ref()) {
            sleep(LOOK_EVERY).await;
        }
        Ok(true)
    };
    timeout(within, wait).await.unwrap_or(Ok(false))
}

/// Writes each change, until the sender is dropped. Nothing rests on these writes, so they may fail.
pub async fn publish(bus: &Bus, link: &str, mut activity: watch::Receiver<Activity>) {
    let write = async |activity: Activity| {
        let _ = bus.tell_activity(link, &Activity { written_at: time::now(), ..activity }).await;
    };
    while !matches!(timeout(WRITE_AT_LEAST_EVERY, activity.changed()).await, Ok(Err(_))) {
        let latest = activity.borrow_and_update().clone();
        write(latest).await;
        let mut ending = activity.clone();
        let _ = timeout(WRITE_AT_MOST_EVERY, ending.wait_for(|activity| activity.released)).await;
    }
}

/// Keeps a queue's rate and its last error.
#[derive(Default)]
pub struct Gauge {
    finished: u64,
    samples: VecDeque<(Instant, u64)>,
    last_error: String,
    last_error_at: i64,
}

impl Gauge {
    pub fn count(&mut self, finished: usize) {
        self.finished += finished as u64;
    }

    pub fn note_error(&mut self, error: String) {
        (self.last_error, self.last_error_at) = (error, time::now());
    }

    /// Also takes a sample, so call it a few times a second.
    pub fn condition(&mut self, state: FlowState, reason: String) -> Condition {
        let now = Instant::now();
        self.samples.push_back((now, self.finished));
        while self.samples.pop_front_if(|(at, _)| now - *at > RATE_OVER).is_some() {}
        let (since, before) = self.samples[0];
        let rate = (self.finished - before) as f64 / (now - since).as_secs_f64().max(1.0);
        let (last_error, last_error_at) = (self.last_error.clone(), self.last_error_at);
        Condition {
            state: state.into(),
            reason,
            rate: (rate * 10.0).round() / 10.0,
            last_error,
            last_error_at,
        }
    }
}
