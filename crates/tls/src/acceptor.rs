//! The listening end of TLS, for gRPC and the console.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use heptad_config::Tls;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::TlsError;

const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);

/// Shakes hands side by side, so that a silent peer holds up no other.
pub struct Acceptor {
    listener: TcpListener,
    files: Tls,
    protocol: &'static [u8],
    last_good: Arc<ServerConfig>,
    handshakes: JoinSet<Option<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl Acceptor {
    /// `protocol` is the name for ALPN, such as `h2`.
    pub fn new(listener: TcpListener, files: Tls, protocol: &'static [u8]) -> Result<Self, TlsError> {
        let last_good = load(&files, protocol)?;
        Ok(Self { listener, files, protocol, last_good, handshakes: JoinSet::new() })
    }
}

impl axum::serve::Listener for Acceptor {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                Some(done) = self.handshakes.join_next() => {
                    if let Ok(Some(accepted)) = done {
                        return accepted;
                    }
                }
                (stream, peer) = axum::serve::Listener::accept(&mut self.listener) => {
                    // The files are read for each connection, so a renewed certificate needs no restart.
                    if let Ok(config) = load(&self.files, self.protocol) {
                        self.last_good = config;
                    }
                    let _ = stream.set_nodelay(true);
                    let handshake = TlsAcceptor::from(self.last_good.clone()).accept(stream);
                    self.handshakes.spawn(async move {
                        Some((tokio::time::timeout(HANDSHAKE_WITHIN, handshake).await.ok()?.ok()?, peer))
                    });
                }
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

fn load(files: &Tls, protocol: &[u8]) -> Result<Arc<ServerConfig>, TlsError> {
    let mut config = super::server(files)?;
    config.alpn_protocols = vec![protocol.to_vec()];
    Ok(Arc::new(config))
}
