//! Logs and spans for the whole process.

use std::io::IsTerminal;

use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::{Level, Subscriber};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

/// Libraries stay quiet: their errors reach the log through ours, and their notices may quote data.
const DEFAULT_FILTER: &str = "heptad=info";

/// Logs to standard error, filtered by `HEPTAD_LOG`. Call it once.
pub fn init() {
    let filter = EnvFilter::try_from_env("HEPTAD_LOG").unwrap_or_else(|_| EnvFilter::new(DEFAULT_FILTER));
    let logs = fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_filter(filter_fn(|metadata| metadata.is_event()))
        .with_filter(filter);
    tracing_subscriber::registry().with(logs).with(spans()).init();
}

pub(crate) fn spans<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    tracing_opentelemetry::layer()
        .with_tracer(SdkTracerProvider::builder().build().tracer("heptad"))
        .with_filter(Targets::new().with_target("heptad", Level::INFO))
}
