//! What `heptad queues` shows, as gauges. Each replica reports all links, so a link without an owner shows too.

use std::time::Duration;

use heptad_bus::Bus;
use heptad_proto::v1::{LinkSummary, Waiting};
use heptad_telemetry::metrics::{self, Gauge, Reading, seconds_since};

const MEASURE_EVERY: Duration = Duration::from_secs(10);

type Figure = fn(Waiting) -> Option<f64>;

pub async fn measure(bus: Bus) {
    if !metrics::is_enabled() {
        return;
    }
    let states = Gauge::new("heptad.link.state", "", "1 for the state that a link is in");
    let of_queues: [(Gauge, Figure); 3] = [
        (Gauge::new("heptad.queue.depth", "{message}", "Messages that wait"), |waiting| {
            Some(waiting.depth as f64)
        }),
        (Gauge::new("heptad.queue.age", "s", "The longest wait"), |waiting| {
            Some(seconds_since(waiting.oldest_at))
        }),
        (Gauge::new("heptad.queue.parked", "{message}", "Parked messages"), |waiting| {
            Some(waiting.parked? as f64)
        }),
    ];
    loop {
        let view = super::list::outgoing(&bus).await.unwrap_or_default();
        states.set(view.links.iter().filter_map(state));
        for (gauge, value) in &of_queues {
            gauge.set(view.queues.iter().filter_map(|queue| {
                Some(Reading::new(value(queue.waiting?)?, &[("link", &queue.link), ("queue", &queue.name)]))
            }));
        }
        bus.ready().await;
        tokio::time::sleep(MEASURE_EVERY).await;
    }
}

fn state(link: &LinkSummary) -> Option<Reading> {
    Some(Reading::new(1.0, &[("link", &link.name), ("state", &link.condition.as_ref()?.state().word())]))
}
