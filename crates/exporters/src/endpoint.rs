//! The metrics port: `/metrics` for Prometheus, and `/livez` and `/readyz` for probes that lack gRPC or TLS.

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use heptad_runtime::Process;
use opentelemetry_prometheus::PrometheusExporter;
use prometheus::{Registry, TEXT_FORMAT, TextEncoder};
use tokio::net::TcpListener;

use super::Error;

/// Serves, for as long as the process lives, what the exporter is given.
pub async fn serve(process: &Process, host: &str, port: u16) -> Result<PrometheusExporter, Error> {
    let registry = Registry::new();
    let exporter = opentelemetry_prometheus::exporter()
        .with_registry(registry.clone())
        .scope_info_enabled(false)
        .build()?;
    let bound = TcpListener::bind((host, port)).await.and_then(|socket| Ok((socket.local_addr()?, socket)));
    let (address, socket) = bound.map_err(|error| Error::Listen(format!("{host}:{port}"), error))?;
    tracing::info!("metrics are at http://{address}/metrics");

    let metrics = move || {
        std::future::ready(match TextEncoder::new().encode_to_string(&registry.gather()) {
            Ok(text) => Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text)),
            Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        })
    };
    let process = process.clone();
    let readiness = move || {
        let is_ready = process.report().is_ready() && !process.shutdown().is_cancelled();
        std::future::ready(if is_ready { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE })
    };
    let routes = Router::new()
        .route("/metrics", get(metrics))
        .route("/livez", get(async || StatusCode::OK))
        .route("/readyz", get(readiness));
    tokio::spawn(axum::serve(socket, routes).into_future());
    Ok(exporter)
}
