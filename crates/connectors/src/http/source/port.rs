//! One address, and the sources that share it by path. It is open for as long as one of them is.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;

use heptad_config::Network;
use heptad_config::sources::HttpSource;
use heptad_runtime::{Backoff, Part};
use http::StatusCode;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{Route, plain};
use crate::reception::within;
use crate::socket::{self, PROBE_WHEN_IDLE};

/// For a request's line and headers, and for what is read ahead of its body.
const BUFFER_BYTES: usize = 64 << 10;

/// The process's open ports.
static PORTS: Mutex<Vec<Arc<Port>>> = Mutex::new(Vec::new());

pub struct Port {
    /// Its first source's, for all that they agree on.
    settings: HttpSource,
    routes: Mutex<Vec<Arc<Route>>>,
    /// Where it listens, or why it cannot.
    state: Mutex<Option<Result<SocketAddr, String>>>,
    closing: CancellationToken,
    connections: TaskTracker,
}

impl Port {
    pub fn join(route: &Arc<Route>) -> Arc<Self> {
        let mut ports = PORTS.lock();
        let port =
            ports.iter().find(|port| port.settings.can_share_with(&route.settings)).cloned().unwrap_or_else(
                || {
                    let port = Arc::new(Self {
                        settings: route.settings.clone(),
                        routes: Mutex::default(),
                        state: Mutex::default(),
                        closing: CancellationToken::new(),
                        connections: TaskTracker::new(),
                    });
                    tokio::spawn(port.closing.clone().run_until_cancelled_owned(port.clone().accept_all()));
                    ports.push(port.clone());
                    port
                },
            );
        port.routes.lock().push(route.clone());
        port.show(&route.part);
        port
    }

    /// The last to leave closes it, and waits for the answers that are due.
    pub async fn leave(self: Arc<Self>, route: &Arc<Route>) {
        {
            let (mut ports, mut routes) = (PORTS.lock(), self.routes.lock());
            routes.retain(|other| !Arc::ptr_eq(other, route));
            if !routes.is_empty() {
                return;
            }
            ports.retain(|other| !Arc::ptr_eq(other, &self));
        }
        self.closing.cancel();
        self.connections.close();
        self.connections.wait().await;
    }

    fn set_state(&self, state: Result<SocketAddr, String>) {
        if self.state.lock().replace(state.clone()) != Some(state) {
            self.routes.lock().iter().for_each(|route| self.show(&route.part));
        }
    }

    fn show(&self, part: &Part) {
        match self.state.lock().clone() {
            Some(Ok(address)) => {
                part.clear_problem();
                part.set_detail(format_args!("listening on {address}"));
            }
            Some(Err(problem)) => part.set_problem(problem),
            None => {}
        }
    }

    async fn accept_all(self: Arc<Self>) {
        let mut backoff = Backoff::default();
        let (listener, tls) = loop {
            match socket::listen(&self.settings.listen, self.settings.tls.as_ref()).await {
                Ok(opened) => break opened,
                Err(failure) => self.set_state(Err(format!("{failure}; trying again"))),
            }
            backoff.wait().await;
        };
        let listening = listener.local_addr().map_err(|error| error.to_string());
        listening.iter().for_each(|address| tracing::info!("listens for HTTP on {address}"));
        loop {
            self.set_state(listening.clone());
            match listener.accept().await {
                Ok((stream, peer)) if self.has_room_for(peer) => {
                    self.connections.spawn(self.clone().serve(stream, peer, tls.clone()));
                }
                Ok(_) => {}
                Err(error) => {
                    self.set_state(Err(format!("cannot accept a connection: {error}")));
                    backoff.wait().await;
                }
            }
        }
    }

    fn has_room_for(&self, peer: SocketAddr) -> bool {
        let routes = self.routes.lock();
        let reason =
            if !routes.iter().any(|route| Network::admits(route.settings.allow.as_deref(), peer.ip())) {
                "its address is not in `allow`"
            } else if self.connections.len() >= self.settings.max_connections.into() {
                "`max_connections` are open already"
            } else {
                return true;
            };
        let detail = format!(
            "listening on {}; last closed a connection from {}: {reason}",
            self.settings.listen,
            peer.ip()
        );
        routes.iter().for_each(|route| route.part.set_detail(&detail));
        false
    }

    /// The longest path wins, and of two alike the source that came last, as it does in a reload.
    fn route_for(&self, path: &str) -> Option<Arc<Route>> {
        let routes = self.routes.lock();
        routes
            .iter()
            .filter(|route| route.settings.takes(path))
            .max_by_key(|route| route.settings.path().len())
            .cloned()
    }

    async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, tls: Option<TlsAcceptor>) {
        let patience = self.settings.read_timeout.0;
        let welcome = timeout(patience, socket::welcome(stream, tls.as_ref(), PROBE_WHEN_IDLE));
        let Some(Ok(Ok(stream))) = self.closing.run_until_cancelled(welcome).await else { return };
        let service = service_fn(|request: http::Request<_>| {
            let route = self.route_for(request.uri().path());
            async move {
                Ok::<_, Infallible>(match route {
                    Some(route) => Box::pin(route.answer(request, peer)).await,
                    None => plain(StatusCode::NOT_FOUND, "no source has this path"),
                })
            }
        });
        let mut server = http1::Builder::new();
        server
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_buf_size(BUFFER_BYTES)
            .half_close(true);
        let mut connection = pin!(server.serve_connection(TokioIo::new(stream), service));
        if self.closing.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            within(&self.closing, patience, connection).await;
        }
    }
}
