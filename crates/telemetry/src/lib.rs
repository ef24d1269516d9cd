//! What the engine measures and traces. Recording costs next to nothing until an exporter is set up.

pub mod metrics;
pub mod trace;

use std::sync::atomic::{AtomicBool, Ordering};

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;

static EXPORTS_SPANS: AtomicBool = AtomicBool::new(false);

/// Whether it is worth describing a span at length.
pub fn exports_spans() -> bool {
    EXPORTS_SPANS.load(Ordering::Relaxed)
}

pub fn note_that_spans_are_exported() {
    EXPORTS_SPANS.store(true, Ordering::Relaxed);
}

/// Turns the engine's own spans into OpenTelemetry's.
pub fn span_layer<S>(spans: &SdkTracerProvider) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    tracing_opentelemetry::layer()
        .with_tracer(spans.tracer("heptad"))
        .with_location(false)
        .with_threads(false)
        .with_filter(Targets::new().with_target("heptad", Level::INFO))
}
