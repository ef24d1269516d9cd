//! Serves health, reflection and status beside a service's own routes, until its work has drained.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use futures::FutureExt;
use heptad_access::{Principal, layer};
use heptad_config::Tls;
use heptad_proto::v1::status_service_server::{StatusService, StatusServiceServer};
use heptad_proto::v1::{Role, StatusRequest, StatusResponse, Trouble};
use heptad_telemetry::trace::Trace;
use heptad_tls::{Acceptor, TlsError};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tonic::service::Routes;
use tonic::transport::server::{Server, TcpIncoming};
use tonic::{Request, Response, Status};
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

use crate::secret::SecretError;
use crate::{Process, addresses, reload};

/// Work that is still unfinished this long after the signal is cut off, as a crash would cut it.
const DRAIN_WITHIN: Duration = Duration::from_secs(45);

const BACKLOG_WITHIN: Duration = Duration::from_secs(3);

/// The name under which the health service reports readiness. The empty name reports liveness.
const READINESS: &str = "ready";

#[derive(Debug, thiserror::Error)]
pub enum ServeError {
    #[error("cannot listen for gRPC on {address}")]
    Listen { address: String, source: io::Error },
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("cannot use `services.tls`")]
    Tls(#[from] TlsError),
    #[error("cannot handle signals")]
    Signals(#[source] io::Error),
    #[error("cannot describe the gRPC services")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("the gRPC server failed")]
    Server(#[from] tonic::transport::Error),
    #[error("work was still unfinished {} s after the signal to stop", DRAIN_WITHIN.as_secs())]
    DrainTooSlow,
}

impl Process {
    /// Serves `routes` for as long as `work` runs. `work` ends soon after [`Process::shutdown`].
    ///
    /// `backlog` answers for all replicas, and `up --drain` relies on it: 0 means that everything
    /// given to this service has been handed on, and `None` that it cannot tell.
    pub async fn serve<B, F>(
        &self,
        routes: Routes,
        backlog: B,
        work: impl Future<Output = ()>,
    ) -> Result<(), ServeError>
    where
        B: Fn() -> F + Send + Sync + 'static,
        F: Future<Output = Option<u64>> + Send + 'static,
    {
        let stop_signal = stop_signal().map_err(ServeError::Signals)?;
        let guard = Arc::new(self.guard()?);
        let (listener, address) = self.bind().await?;
        let _announcement = addresses::announce(self, address)
            .inspect_err(|error| tracing::info!("cannot note the gRPC address in data_dir: {error}"));
        tracing::info!("{} {} serves gRPC on {address}", self.service(), self.instance());

        let (health, health_service) = tonic_health::server::health_reporter();
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(heptad_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let status = Reporter { process: self.clone(), started_at: heptad_proto::time::now(), backlog };
        let routes = (guard.registry().add_routes(routes))
            .add_service(health_service)
            .add_service(reflection().build_v1()?)
            .add_service(reflection().build_v1alpha()?)
            .add_service(StatusServiceServer::new(status));
        let server = Server::builder()
            .trace_fn(|request| {
                let span =
                    tracing::info_span!("grpc", otel.name = request.uri().path(), otel.kind = "server");
                let header = request.headers().get(Trace::HEADER).and_then(|value| value.to_str().ok());
                Trace::continue_in(&span, [&Trace::from_header(header)]);
                span
            })
            .add_routes(layer::protect(routes, guard.clone()));
        let server = match self.config().services.tls.clone() {
            None => server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))).boxed(),
            Some(files) => {
                // Callers prove themselves by their credentials, so `ca` asks no certificate of them.
                let acceptor = Acceptor::new(listener, Tls { ca: None, ..files }, b"h2")?;
                let incoming = futures::stream::unfold(acceptor, async |mut acceptor| {
                    Some((io::Result::Ok(acceptor.accept().await.0), acceptor))
                });
                server.serve_with_incoming(incoming).boxed()
            }
        };

        let deadline = async {
            self.shutdown().run_until_cancelled(stop_signal).await;
            tracing::info!("draining");
            self.shutdown().cancel();
            tokio::time::sleep(DRAIN_WITHIN).await;
        };
        let upkeep = async {
            tokio::join!(reload::follow_config(self), self.report_readiness(health), guard.stay_current())
        };
        tokio::select! {
            () = work => Ok(()),
            () = deadline => Err(ServeError::DrainTooSlow),
            served = server => Ok(served?),
            _ = upkeep => unreachable!("upkeep never ends"),
        }
    }

    /// When nobody chose an address and the default port is taken, as by another replica, any port does.
    async fn bind(&self) -> Result<(TcpListener, SocketAddr), ServeError> {
        let chosen = self.listen().map(|address| address.to_string());
        let address =
            chosen.clone().unwrap_or_else(|| format!("127.0.0.1:{}", self.service().default_port()));
        let bound = match TcpListener::bind(&address).await {
            Err(_) if chosen.is_none() => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await,
            bound => bound,
        };
        bound
            .and_then(|listener| listener.local_addr().map(|address| (listener, address)))
            .map_err(|source| ServeError::Listen { address, source })
    }

    async fn report_readiness(&self, health: HealthReporter) {
        let mut waits = self.report().waits();
        while !self.shutdown().is_cancelled() {
            let ready = waits.borrow_and_update().is_empty();
            let status = if ready { ServingStatus::Serving } else { ServingStatus::NotServing };
            health.set_service_status(READINESS, status).await;
            self.shutdown().run_until_cancelled(waits.changed()).await;
        }
        health.set_service_status(READINESS, ServingStatus::NotServing).await;
    }
}

fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

struct Reporter<B> {
    process: Process,
    started_at: i64,
    backlog: B,
}

#[tonic::async_trait]
impl<B, F> StatusService for Reporter<B>
where
    B: Fn() -> F + Send + Sync + 'static,
    F: Future<Output = Option<u64>> + Send + 'static,
{
    async fn status(&self, request: Request<StatusRequest>) -> Result<Response<StatusResponse>, Status> {
        // What the console is told, it shows to every role.
        let caller = request.extensions().get::<Principal>();
        let sees_patients = caller.is_some_and(|caller| {
            !caller.is_service() && caller.may(heptad_access::Need::Role(Role::Reader))
        });
        let backlog = tokio::time::timeout(BACKLOG_WITHIN, (self.backlog)()).await.ok().flatten();
        let report = self.process.report();
        let troubles = report.troubles(sees_patients);
        Ok(Response::new(StatusResponse {
            service: self.process.service().to_string(),
            instance: self.process.instance().to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            started_at: self.started_at,
            waiting_for: troubles.iter().filter(|trouble| trouble.is_wait()).map(Trouble::awaited).collect(),
            troubles,
            backlog,
            handled: report.handled(),
            parts: report.parts_for(sees_patients),
        }))
    }
}
