//! Opens and closes MLLP connections.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use heptad_config::Address;
use heptad_config::links::MllpLink;
use heptad_mllp::Codec;
use heptad_tls as tls;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_util::codec::Framed;

use super::matching::Committed;
use crate::link::CONNECT_WITHIN;

/// Room for a receiver that echoes a large message in its answer.
const MAX_ANSWER_BYTES: usize = 16 << 20;
/// Sooner than firewalls forget a quiet connection.
const PROBE_WHEN_IDLE: Duration = Duration::from_secs(60);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub struct Connection {
    pub frames: Framed<Box<dyn Socket>, Codec>,
    pub committed: Committed,
    /// Whether the peer has confirmed a frame as MLLP release 2 does, and so expects the same.
    pub is_release_2: bool,
}

impl Connection {
    /// Waits for the peer to close, and ignores what it says. A reset means that it did not read it all.
    pub async fn wait_for_close(&mut self, within: Duration) -> Result<(), heptad_mllp::Error> {
        let read_to_end = async {
            loop {
                match self.frames.next().await {
                    Some(Ok(_)) => {}
                    // Many TLS peers close without a goodbye.
                    Some(Err(heptad_mllp::Error::Io(error)))
                        if error.kind() == io::ErrorKind::UnexpectedEof =>
                    {
                        return Ok(());
                    }
                    Some(Err(error)) => return Err(error),
                    None => return Ok(()),
                }
            }
        };
        timeout(within, read_to_end).await.unwrap_or(Ok(()))
    }

    /// Where no ACK has shown that the peer has the message, waiting keeps the next from overtaking it.
    pub async fn close(mut self, wait_for_peer: bool) {
        let _ = timeout(CLOSE_WITHIN, self.frames.get_mut().shutdown()).await;
        if wait_for_peer {
            let _ = self.wait_for_close(CLOSE_WITHIN).await;
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot connect to {address}")]
    Connect { address: Address, source: io::Error },
    #[error("the TLS handshake with {address} failed")]
    Handshake { address: Address, source: io::Error },
    #[error(transparent)]
    Tls(#[from] tls::TlsError),
}

pub struct Dialer {
    config: MllpLink,
    connector: Option<TlsConnector>,
}

impl Dialer {
    pub fn new(config: &MllpLink) -> Self {
        Self { config: config.clone(), connector: None }
    }

    /// Has the certificates read again, as they may have been renewed.
    pub fn forget_certificates(&mut self) {
        self.connector = None;
    }

    pub async fn connect(&mut self) -> Result<Connection, ConnectError> {
        if let (None, Some(files)) = (&self.connector, &self.config.tls) {
            self.connector = Some(Arc::new(tls::client(files)?).into());
        }
        let address = &self.config.address;
        let open = async {
            let socket = TcpStream::connect(address.as_str()).await?;
            SockRef::from(&socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_WHEN_IDLE))?;
            socket.set_nodelay(true).map(|()| socket)
        };
        let socket = in_time(open)
            .await
            .map_err(|source| ConnectError::Connect { address: address.clone(), source })?;
        let socket: Box<dyn Socket> = match &self.connector {
            None => Box::new(socket),
            Some(connector) => {
                let name = self.config.server_name.as_deref().unwrap_or(address.host()).to_owned();
                let shake = async {
                    connector.connect(ServerName::try_from(name).map_err(io::Error::other)?, socket).await
                };
                let failed = |source| ConnectError::Handshake { address: address.clone(), source };
                Box::new(in_time(shake).await.map_err(failed)?)
            }
        };
        Ok(Connection {
            frames: Framed::new(socket, Codec::new(MAX_ANSWER_BYTES)),
            committed: Committed::default(),
            is_release_2: false,
        })
    }
}

async fn in_time<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(CONNECT_WITHIN, step).await?
}
