//! One source's socket: who may connect, and how.

mod connection;
mod exchange;
mod frames;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use heptad_config::sources::MllpSource;
use heptad_proto::v1::Component;
use heptad_runtime::{Backoff, Causes, Part};
use heptad_tls::{self as tls, TlsError};
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::connection::Closed;
use crate::source::{Intake, Source};

/// How many connections may be receiving a large frame at once. The others wait, which bounds memory.
const LARGE_FRAMES: usize = 8;
const ACCEPT_QUEUE: u32 = 4096;
const PROBE_EVERY: Duration = Duration::from_secs(10);

pub struct Listener {
    pub intake: Arc<dyn Intake>,
    pub source: Source,
    pub settings: MllpSource,
    pub stop: CancellationToken,
    pub large_frames: Semaphore,
    part: Part,
    last_complaint: Mutex<String>,
}

#[derive(Debug, thiserror::Error)]
enum OpenError {
    #[error("cannot listen on {0}")]
    Bind(String, #[source] io::Error),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

impl Listener {
    pub fn new(
        intake: Arc<dyn Intake>,
        source: Source,
        settings: MllpSource,
        stop: CancellationToken,
    ) -> Arc<Self> {
        let part = intake.report().part(Component::Source, &source);
        let large_frames = Semaphore::new(LARGE_FRAMES);
        Arc::new(Self {
            intake,
            source,
            settings,
            stop,
            large_frames,
            part,
            last_complaint: Mutex::default(),
        })
    }

    pub async fn run(self: Arc<Self>) {
        let connections = TaskTracker::new();
        self.stop.run_until_cancelled(self.accept_all(&connections)).await;
        connections.close();
        connections.wait().await;
    }

    async fn accept_all(self: &Arc<Self>, connections: &TaskTracker) {
        let mut backoff = Backoff::default();
        let (socket, tls) = loop {
            match self.open().await {
                Ok(opened) => break opened,
                Err(error) => self.part.set_problem(format_args!("{}; trying again", Causes(&error))),
            }
            backoff.wait().await;
        };
        loop {
            self.part.clear_problem();
            match socket.accept().await {
                Ok((_, peer)) if !self.settings.allows(peer.ip()) => self.complain(peer, &Closed::NotAllowed),
                Ok((_, peer)) if connections.len() >= self.settings.max_connections.into() => {
                    self.complain(peer, &Closed::TooMany);
                }
                Ok((stream, peer)) => {
                    let (listener, tls) = (self.clone(), tls.clone());
                    connections.spawn(async move {
                        if let Err(reason) = listener.serve(stream, peer, tls).await {
                            listener.complain(peer, &reason);
                        }
                    });
                }
                Err(error) => {
                    self.part.set_problem(format_args!("cannot accept a connection: {error}"));
                    backoff.wait().await;
                }
            }
        }
    }

    async fn open(&self) -> Result<(TcpListener, Option<TlsAcceptor>), OpenError> {
        let tls = self.settings.tls.as_ref().map(tls::server).transpose()?;
        let listen = self.settings.listen.as_str();
        let bind = async {
            let address =
                tokio::net::lookup_host(listen).await?.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            Ok((socket.local_addr()?, socket.listen(ACCEPT_QUEUE)?))
        };
        let (address, socket) = bind.await.map_err(|error| OpenError::Bind(listen.to_owned(), error))?;
        tracing::info!("source {} listens for MLLP on {address}", self.source);
        self.part.set_detail(format_args!("listening on {address}"));
        Ok((socket, tls.map(|config| Arc::new(config).into())))
    }

    async fn serve(
        &self,
        stream: TcpStream,
        peer: SocketAddr,
        tls: Option<TlsAcceptor>,
    ) -> Result<(), Closed> {
        stream.set_nodelay(true)?;
        let keepalive = TcpKeepalive::new().with_time(self.settings.keepalive.0).with_interval(PROBE_EVERY);
        SockRef::from(&stream).set_tcp_keepalive(&keepalive)?;
        let Some(tls) = tls else { return connection::serve(self, stream, peer).await };
        match self.stop.run_until_cancelled(timeout(self.settings.read_timeout.0, tls.accept(stream))).await {
            Some(shaken) => {
                connection::serve(
                    self,
                    shaken.map_err(|_| Closed::Stalled)?.map_err(Closed::Handshake)?,
                    peer,
                )
                .await
            }
            None => Ok(()),
        }
    }

    /// A sender that fails the same way again and again is logged once.
    fn complain(&self, peer: SocketAddr, reason: &Closed) {
        let complaint = format!("closed a connection from {}: {}", peer.ip(), Causes(reason));
        let mut last = self.last_complaint.lock();
        if *last != complaint {
            tracing::warn!("source {}: {complaint}", self.source);
            self.part.set_detail(format_args!("listening on {}; last {complaint}", self.settings.listen));
            *last = complaint;
        }
    }
}
