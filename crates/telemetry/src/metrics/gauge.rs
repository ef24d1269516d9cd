use std::sync::Arc;

use opentelemetry::KeyValue;
use parking_lot::Mutex;

/// A value and its labels.
#[derive(Debug, Clone)]
pub struct Reading(f64, Vec<KeyValue>);

impl Reading {
    pub fn new(value: f64, labels: &[(&'static str, &str)]) -> Self {
        Self(value, labels.iter().map(|(key, value)| super::label(key, value)).collect())
    }
}

/// Shows the readings last set, and no others: what has gone, or could not be measured, leaves no stale value.
pub struct Gauge(Arc<Mutex<Vec<Reading>>>);

impl Gauge {
    pub fn new(name: &'static str, unit: &'static str, about: &'static str) -> Self {
        let readings = Arc::new(Mutex::new(Vec::new()));
        let shown = readings.clone();
        observe(name, unit, about, move || shown.lock().clone());
        Self(readings)
    }

    pub fn set(&self, readings: impl IntoIterator<Item = Reading>) {
        *self.0.lock() = readings.into_iter().collect();
    }
}

/// Has `read` called at each export.
pub fn observe(
    name: &'static str,
    unit: &'static str,
    about: &'static str,
    read: impl Fn() -> Vec<Reading> + Send + Sync + 'static,
) {
    super::meter()
        .f64_observable_gauge(name)
        .with_unit(unit)
        .with_description(about)
        .with_callback(move |gauge| {
            read().iter().for_each(|Reading(value, labels)| gauge.observe(*value, labels))
        })
        .build();
}
