//! Logs, spans and metrics for the whole process, exported as the standard `OTEL_*` variables say.
//!
//! Exporters work on threads of their own and drop what they cannot send, so no collector slows a message.

mod endpoint;
mod otlp;
mod settings;
mod status;

use std::io::IsTerminal;
use std::time::Duration;

use heptad_runtime::{Causes, Process};
use heptad_telemetry::metrics;
use heptad_telemetry::span_layer;
use opentelemetry::{Key, KeyValue};
use opentelemetry_appender_tracing::layer::OpenTelemetryTracingBridge;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::logs::SdkLoggerProvider;
use opentelemetry_sdk::metrics::SdkMeterProvider;
use opentelemetry_sdk::resource::{EnvResourceDetector, ResourceDetector};
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Subscriber;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, fmt};

use self::settings::{Settings, variable};

/// Libraries stay quiet: their errors reach the log through ours, and their notices may quote data.
/// A failed export has no other voice.
const DEFAULT_FILTER: &str = "heptad=info,opentelemetry=warn";

/// How long a process that stops waits for its last export.
const FLUSH_WITHIN: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot set up the export by OTLP")]
    Otlp(#[from] opentelemetry_otlp::ExporterBuildError),
    #[error("cannot set up the Prometheus endpoint")]
    Prometheus(#[from] opentelemetry_sdk::error::OTelSdkError),
    #[error("cannot serve metrics on {0}; each process of a host needs a port of its own")]
    Listen(String, #[source] std::io::Error),
}

/// Logs to standard error, filtered by `HEPTAD_LOG`, and exports nothing.
pub fn plain_logs() -> impl Subscriber + Send + Sync + for<'a> LookupSpan<'a> {
    let logs = fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_filter(filter_fn(|metadata| metadata.is_event()))
        .with_filter(log_filter());
    tracing_subscriber::registry().with(logs)
}

/// For a process that is no service. Call it once.
pub fn init() {
    plain_logs().init();
}

/// A service's exporters.
pub struct Telemetry {
    spans: SdkTracerProvider,
    logs: Option<SdkLoggerProvider>,
    meters: Option<SdkMeterProvider>,
}

impl Telemetry {
    /// Call it once, in place of [`init`], and before any metric is recorded.
    pub async fn start(process: &Process) -> Result<Self, Error> {
        let mut settings = Settings::read(variable, process.service());
        let mut warnings = std::mem::take(&mut settings.warnings);
        let resource = resource(process);
        let mut spans = SdkTracerProvider::builder().with_resource(resource.clone());
        if let Some(exporter) = usable(settings.traces.map(otlp::spans), &mut warnings) {
            spans = spans.with_batch_exporter(exporter);
            heptad_telemetry::note_that_spans_are_exported();
        }
        let spans = spans.build();
        let logs = usable(settings.logs.map(otlp::logs), &mut warnings).map(|exporter| {
            SdkLoggerProvider::builder().with_resource(resource.clone()).with_batch_exporter(exporter).build()
        });
        // Ours alone: an exporter's complaint, exported, would call forth another.
        let exported_logs = logs.as_ref().map(|logs| {
            let ours = filter_fn(|metadata| metadata.is_event() && metadata.target().starts_with("heptad"));
            OpenTelemetryTracingBridge::new(logs).with_filter(ours).with_filter(log_filter())
        });
        plain_logs().with(span_layer(&spans)).with(exported_logs).init();
        let meters = start_meters(process, &settings, resource, &mut warnings).await?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(Self { spans, logs, meters })
    }

    /// Sends what is left, if the collector takes it soon.
    pub async fn finish(self) {
        let (done, finished) = tokio::sync::oneshot::channel();
        // The runtime would wait for a blocking task at exit, however long it took.
        std::thread::spawn(move || {
            let _ = self.spans.shutdown();
            let _ = self.logs.map(|logs| logs.shutdown());
            let _ = self.meters.map(|meters| meters.shutdown());
            let _ = done.send(());
        });
        let _ = tokio::time::timeout(FLUSH_WITHIN, finished).await;
    }
}

/// No setting of an exporter keeps messages from moving.
fn usable<T>(exporter: Option<Result<T, impl Into<Error>>>, warnings: &mut Vec<String>) -> Option<T> {
    exporter?.map_err(|error| warnings.push(Causes(&error.into()).to_string())).ok()
}

async fn start_meters(
    process: &Process,
    settings: &Settings,
    resource: Resource,
    warnings: &mut Vec<String>,
) -> Result<Option<SdkMeterProvider>, Error> {
    if let (None, Some((host, port))) = (&settings.prometheus, &settings.serves_probes) {
        endpoint::serve(process, host, *port).await?;
    }
    if settings.metrics.is_none() && settings.prometheus.is_none() {
        return Ok(None);
    }
    let mut meters = SdkMeterProvider::builder().with_resource(resource);
    if let Some(exporter) = usable(settings.metrics.map(otlp::metrics), warnings) {
        meters = meters.with_periodic_exporter(exporter);
    }
    if let Some((host, port)) = &settings.prometheus
        && let Some(reader) = usable(Some(endpoint::serve(process, host, *port).await), warnings)
    {
        meters = meters.with_reader(reader);
    }
    let meters = meters.build();
    opentelemetry::global::set_meter_provider(meters.clone());
    metrics::enable();
    status::observe_report(process);
    Ok(Some(meters))
}

/// What the environment says goes before our own description.
fn resource(process: &Process) -> Resource {
    let given = EnvResourceDetector::new().detect();
    let name = variable("OTEL_SERVICE_NAME")
        .or_else(|| given.get(&Key::new("service.name")).map(|name| name.to_string()))
        .unwrap_or_else(|| format!("heptad-{}", process.service()));
    Resource::builder()
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .with_attribute(KeyValue::new("service.instance.id", process.instance().to_owned()))
        .with_detector(Box::new(EnvResourceDetector::new()))
        .with_service_name(name)
        .build()
}

fn log_filter() -> EnvFilter {
    EnvFilter::try_from_env("HEPTAD_LOG").unwrap_or_else(|_| EnvFilter::new(DEFAULT_FILTER))
}
