//! One source's socket: who may connect, or whom it dials.

mod connection;
mod exchange;
mod frames;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heptad_config::Address;
use heptad_config::sources::MllpSource;
use heptad_mllp::Codec;
use heptad_runtime::{Backoff, Causes, Part};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::connection::Closed;
use crate::socket::{self, Dialer};
use crate::source::{Intake, Source};

/// How many connections may be receiving a large frame at once. The others wait, which bounds memory.
const LARGE_FRAMES: usize = 8;
/// A dialled connection that lasted this long was a good one, and is dialled again at once.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);

pub struct Listener {
    pub intake: Arc<dyn Intake>,
    pub source: Source,
    pub settings: MllpSource,
    pub stop: CancellationToken,
    pub large_frames: Semaphore,
    part: Part,
    last_complaint: Mutex<String>,
}

impl Listener {
    pub fn new(
        intake: Arc<dyn Intake>,
        source: Source,
        settings: MllpSource,
        part: Part,
        stop: CancellationToken,
    ) -> Arc<Self> {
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
        if let Some(address) = &self.settings.connect {
            self.keep_dialling(address).await;
        } else if let Some(address) = &self.settings.listen {
            let connections = TaskTracker::new();
            self.stop.run_until_cancelled(self.accept_all(address, &connections)).await;
            connections.close();
            connections.wait().await;
        }
    }

    /// The exact limit is the splitter's, which does not count line ends and blank lines.
    pub fn codec(&self) -> Codec {
        let limit = self.source.settings.read_options().max_bytes;
        Codec::framed_by(&self.settings.start_bytes, &self.settings.end_bytes, limit + limit / 8)
    }

    async fn keep_dialling(&self, address: &Address) {
        let MllpSource { tls, server_name, greeting, .. } = &self.settings;
        let (mut dialer, mut backoff) =
            (Dialer::new(address, tls.as_ref(), server_name.as_deref()), Backoff::default());
        while let Some(dialled) = self.stop.run_until_cancelled(dialer.dial()).await {
            let began = Instant::now();
            let conversation = async {
                let mut stream = dialled.map_err(|failure| failure.text)?;
                self.part.clear_problem();
                self.part.set_detail(format_args!("connected to {address}"));
                let talk = async {
                    stream.write_all(greeting.as_deref().unwrap_or_default().as_bytes()).await?;
                    stream.flush().await?;
                    connection::serve(self, stream, address.as_str()).await
                };
                talk.await
                    .map_err(|reason| format!("closed the connection to {address}: {}", Causes(&reason)))
            };
            if let Err(problem) = conversation.await {
                dialer.forget_certificates();
                self.part.set_problem(format_args!("{problem}; trying again"));
            }
            if began.elapsed() > HEALTHY_AFTER {
                backoff.reset();
            }
            self.stop.run_until_cancelled(backoff.wait()).await;
        }
    }

    async fn accept_all(self: &Arc<Self>, address: &Address, connections: &TaskTracker) {
        let mut backoff = Backoff::default();
        let (socket, tls) = loop {
            match socket::listen(address, self.settings.tls.as_ref()).await {
                Ok(opened) => break opened,
                Err(failure) => self.part.set_problem(format_args!("{failure}; trying again")),
            }
            backoff.wait().await;
        };
        if let Ok(address) = socket.local_addr() {
            tracing::info!("source {} listens for MLLP on {address}", self.source);
            self.part.set_detail(format_args!("listening on {address}"));
        }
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

    async fn serve(
        &self,
        stream: TcpStream,
        peer: SocketAddr,
        tls: Option<TlsAcceptor>,
    ) -> Result<(), Closed> {
        let welcome = timeout(
            self.settings.read_timeout.0,
            socket::welcome(stream, tls.as_ref(), self.settings.keepalive.0),
        );
        let Some(stream) = self.stop.run_until_cancelled(welcome).await else { return Ok(()) };
        let stream = stream.map_err(|_| Closed::Stalled)?.map_err(if tls.is_some() {
            Closed::Handshake
        } else {
            Closed::Io
        })?;
        connection::serve(self, stream, &peer.to_string()).await
    }

    /// A sender that fails the same way again and again is logged once.
    fn complain(&self, peer: SocketAddr, reason: &Closed) {
        let complaint = format!("closed a connection from {}: {}", peer.ip(), Causes(reason));
        let mut last = self.last_complaint.lock();
        if *last != complaint {
            tracing::warn!("source {}: {complaint}", self.source);
            self.part.set_detail(format_args!("listening on {}; last {complaint}", self.settings.address()));
            *last = complaint;
        }
    }
}
