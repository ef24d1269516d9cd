//! An OTLP exporter for each signal. Under https, either protocol trusts the system's authorities.

use std::sync::Arc;

use opentelemetry_otlp::{ExporterBuildError, LogExporter, MetricExporter, SpanExporter, WithTonicConfig};
use tonic::transport::ClientTlsConfig;

use super::settings::Protocol;

macro_rules! exporter {
    ($name:ident, $exporter:ty) => {
        pub fn $name(protocol: Protocol) -> Result<$exporter, ExporterBuildError> {
            // The HTTP client has no provider of its own. This fails only when there is one already.
            let _ = Arc::unwrap_or_clone(heptad_tls::provider()).install_default();
            let builder = <$exporter>::builder();
            match protocol {
                Protocol::Http => builder.with_http().build(),
                Protocol::Grpc => {
                    builder.with_tonic().with_tls_config(ClientTlsConfig::new().with_native_roots()).build()
                }
            }
        }
    };
}

exporter!(spans, SpanExporter);
exporter!(metrics, MetricExporter);
exporter!(logs, LogExporter);
