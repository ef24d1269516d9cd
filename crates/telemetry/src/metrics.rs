//! Every metric that the engine records, each named once. `make reference` lists them in the manual.
//!
//! A label is a name from the configuration or a word from a fixed set, never anything from a message.

mod gauge;

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Duration;

use heptad_proto::time;
use heptad_proto::v1::{DeliveryState, Routed, Tried};
use opentelemetry::metrics::{Counter, Histogram, Meter};
use opentelemetry::{KeyValue, global};

pub use self::gauge::{Gauge, Reading, observe};

/// In seconds: from one fast hop to a link that was down for an hour.
const DURATIONS: [f64; 16] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0, 3600.0];
const BATCH_SIZES: [f64; 8] = [1.0, 2.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0];

/// Unset while nothing exports metrics, so that recording then costs nothing.
static INSTRUMENTS: OnceLock<Instruments> = OnceLock::new();

struct Instruments {
    accepted: Counter<u64>,
    stored: Counter<u64>,
    routed: Counter<u64>,
    tries: Counter<u64>,
    end_to_end: Histogram<f64>,
    sent: Counter<u64>,
    consumed: Counter<u64>,
    publishing: Histogram<f64>,
    batch_size: Histogram<f64>,
    hop: Histogram<f64>,
    takeovers: Counter<u64>,
    job_runs: Histogram<f64>,
    job_documents: Counter<u64>,
}

fn meter() -> Meter {
    global::meter("heptad")
}

/// Call it once a meter provider is in place.
pub fn enable() {
    let meter = meter();
    let counter = |name: &'static str, unit: &'static str, about: &'static str| {
        meter.u64_counter(name).with_unit(unit).with_description(about).build()
    };
    let histogram = |name: &'static str, unit: &'static str, about: &'static str| {
        let bounds = if unit == "s" { DURATIONS.to_vec() } else { BATCH_SIZES.to_vec() };
        meter.f64_histogram(name).with_unit(unit).with_description(about).with_boundaries(bounds).build()
    };
    INSTRUMENTS.get_or_init(|| Instruments {
        accepted: counter("heptad.messages.accepted", "{message}", "Messages that the broker took"),
        stored: counter("heptad.messages.stored", "{message}", "Receipts committed, by verdict"),
        routed: counter("heptad.messages.routed", "{message}", "Routing decisions"),
        tries: counter("heptad.delivery.tries", "{try}", "Tries at delivery, by outcome"),
        end_to_end: histogram("heptad.delivery.latency", "s", "From acceptance to delivery"),
        sent: counter("messaging.client.sent.messages", "{message}", "Items published"),
        consumed: counter("messaging.client.consumed.messages", "{message}", "Items read"),
        publishing: histogram("messaging.client.operation.duration", "s", "One synced publish"),
        batch_size: histogram("heptad.batch.size", "{message}", "Items that a reader took at once"),
        hop: histogram("heptad.hop.latency", "s", "From a batch's publication until its reader was done"),
        takeovers: counter("heptad.ownership.takeovers", "{unit}", "Units of work taken on"),
        job_runs: histogram("heptad.job.duration", "s", "Runs of agents"),
        job_documents: counter("heptad.job.documents", "{document}", "What runs did with documents"),
    });
}

/// Whether anything exports metrics. Whoever pays for a measurement asks first.
pub fn is_enabled() -> bool {
    INSTRUMENTS.get().is_some()
}

fn label(key: &'static str, value: &str) -> KeyValue {
    KeyValue::new(key, value.to_owned())
}

/// The attributes that the semantic conventions give an operation on a broker.
fn messaging(operation: &'static str, stream: &'static str) -> Vec<KeyValue> {
    vec![
        KeyValue::new("messaging.system", "nats"),
        KeyValue::new("messaging.operation.name", operation),
        KeyValue::new("messaging.destination.name", stream),
    ]
}

/// How often each key comes.
pub fn tally<K: Ord>(keys: impl IntoIterator<Item = K>) -> BTreeMap<K, u64> {
    let mut counts = BTreeMap::new();
    keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

pub fn accepted(source: &str, messages: usize) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    metrics.accepted.add(messages as u64, &[label("source", source)]);
}

/// Takes the source and verdict of each receipt.
pub fn stored<'a>(receipts: impl IntoIterator<Item = (&'a str, &'static str)>) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    for ((source, verdict), count) in tally(receipts) {
        metrics.stored.add(count, &[label("source", source), KeyValue::new("verdict", verdict)]);
    }
}

pub fn routed<'a>(source: &str, decisions: impl IntoIterator<Item = &'a Routed>) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    let word = |routed: &Routed| match (&routed.bin, routed.copies.as_slice()) {
        (Some(_), _) => "binned",
        (None, []) => "unmatched",
        (None, copies) if copies.iter().any(|copy| copy.failure.is_some()) => "transform_failed",
        (None, _) => "queued",
    };
    for (decision, count) in tally(decisions.into_iter().map(word)) {
        metrics.routed.add(count, &[label("source", source), KeyValue::new("decision", decision)]);
    }
}

/// One try at delivering a copy of a message that was accepted at `accepted_at`.
pub fn tried(tried: &Tried, accepted_at: i64) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    let outcome = match tried.state() {
        DeliveryState::Delivered => "delivered",
        DeliveryState::Parked => "parked",
        _ => "retry",
    };
    let labels =
        [label("link", &tried.link), label("queue", &tried.queue), KeyValue::new("outcome", outcome)];
    metrics.tries.add(1, &labels);
    if tried.state() == DeliveryState::Delivered {
        metrics.end_to_end.record(seconds_since(accepted_at), &labels[..2]);
    }
}

/// One publish of `items`, with a word for its failure if it failed.
pub fn published(stream: &'static str, items: usize, took: Duration, failure: Option<&'static str>) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    let mut labels = messaging("send", stream);
    labels.extend(failure.map(|failure| KeyValue::new("error.type", failure)));
    metrics.sent.add(items as u64, &labels);
    metrics.publishing.record(took.as_secs_f64(), &labels);
}

pub fn consumed(stream: &'static str, items: usize) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    metrics.consumed.add(items as u64, &messaging("receive", stream));
    metrics.batch_size.record(items as f64, &[KeyValue::new("stream", stream)]);
}

/// A reader is done with an entry that was published `age` ago.
pub fn settled(stream: &'static str, age: Duration) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    metrics.hop.record(age.as_secs_f64(), &[KeyValue::new("stream", stream)]);
}

/// This replica has become the owner of a folder, a lane or the like.
pub fn took_over(kind: &'static str) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    metrics.takeovers.add(1, &[KeyValue::new("kind", kind)]);
}

/// `documents` has counts such as `("added", 3)`.
pub fn job_ran(agent: &str, took: Duration, failed: bool, documents: &[(&'static str, u64)]) {
    let Some(metrics) = INSTRUMENTS.get() else { return };
    let outcome = KeyValue::new("outcome", if failed { "failed" } else { "succeeded" });
    metrics.job_runs.record(took.as_secs_f64(), &[label("agent", agent), outcome]);
    for &(result, count) in documents {
        metrics.job_documents.add(count, &[label("agent", agent), KeyValue::new("result", result)]);
    }
}

/// The age of an `_at` field. It is 0 for never, and for a time that another host's clock puts ahead.
pub fn seconds_since(at: i64) -> f64 {
    if at == 0 { 0.0 } else { (time::now() - at).max(0) as f64 / 1e6 }
}
