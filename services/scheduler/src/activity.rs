//! What a link's owner tells the other replicas, so that any of them can answer an operator.

use std::collections::VecDeque;
use std::time::Duration;

use heptad_bus::{Bus, Error};
use heptad_proto::time;
use heptad_proto::v1::{Activity, Condition, FlowState};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

const RATE_OVER: Duration = Duration::from_secs(5);
const WRITE_AT_MOST_EVERY: Duration = Duration::from_millis(400);
/// Each write is synced, so the links of a site take turns with what is only a figure.
const FIGURES_OF_ANY_LINK_EVERY: Duration = Duration::from_millis(30);
const WRITE_AT_LEAST_EVERY: Duration = Duration::from_secs(10);
/// An idle link excuses no wait, so nobody needs fresh word of it.
const WRITE_IDLE_EVERY: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// Whether its writer still works on the link.
pub fn is_current(activity: &Activity) -> bool {
    !activity.released && activity.written_at > time::ago(repeat_after(activity) * 5 / 2)
}

fn repeat_after(activity: &Activity) -> Duration {
    if is_idle(activity) { WRITE_IDLE_EVERY } else { WRITE_AT_LEAST_EVERY }
}

/// Whether the link has nothing to send, and has sent nothing of late.
pub fn is_idle(activity: &Activity) -> bool {
    activity.condition.as_ref().is_some_and(|it| it.state() == FlowState::Idle && it.rate == 0.0)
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
    let mut due = Instant::now() + WRITE_AT_LEAST_EVERY;
    while !matches!(timeout_at(due, activity.changed()).await, Ok(Err(_))) {
        let latest = activity.borrow_and_update().clone();
        due = Instant::now() + repeat_after(&latest);
        let news = without_figures(latest.clone());
        write(latest).await;
        let links = bus.process().config().links.len() as u32;
        let rest =
            (FIGURES_OF_ANY_LINK_EVERY * links).min(WRITE_AT_LEAST_EVERY).saturating_sub(WRITE_AT_MOST_EVERY);
        let mut later = activity.clone();
        let _ = timeout(WRITE_AT_MOST_EVERY, later.wait_for(|activity| activity.released)).await;
        let _ = timeout(rest, later.wait_for(|activity| without_figures(activity.clone()) != news)).await;
    }
}

/// Leaves out what changes all the time while messages flow.
fn without_figures(mut activity: Activity) -> Activity {
    let flows = |condition: &mut Option<Condition>| {
        let Some(condition) = condition else { return false };
        condition.rate = 0.0;
        if condition.state() == FlowState::Sending {
            condition.set_state(FlowState::Idle);
        }
        condition.state() == FlowState::Idle
    };
    flows(&mut activity.condition);
    for queue in activity.queues.values_mut() {
        if flows(&mut queue.condition) {
            queue.head = None;
        }
    }
    activity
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
