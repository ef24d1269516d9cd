//! Opens and closes MLLP connections.

use std::io;
use std::time::Duration;

use futures::StreamExt;
use heptad_config::Address;
use heptad_config::links::MllpLink;
use heptad_mllp::Codec;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::codec::Framed;

use super::matching::Committed;

/// Room for a receiver that echoes a large message in its answer.
const MAX_ANSWER_BYTES: usize = 16 << 20;
const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub struct Connection {
    pub frames: Framed<Box<dyn Socket>, Codec>,
    pub committed: Committed,
}

impl Connection {
    /// Waits for the peer to close, and ignores what it says. A reset means that it did not read it all.
    pub async fn wait_for_close(&mut self, within: Duration) -> Result<(), heptad_mllp::Error> {
        let read_to_end = async {
            while self.frames.next().await.transpose()?.is_some() {}
            Ok(())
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
}

pub struct Dialer {
    config: MllpLink,
}

impl Dialer {
    pub fn new(config: &MllpLink) -> Self {
        Self { config: config.clone() }
    }

    pub async fn connect(&mut self) -> Result<Connection, ConnectError> {
        let address = &self.config.address;
        let open = async {
            let socket = TcpStream::connect(address.as_str()).await?;
            socket.set_nodelay(true)?;
            Ok(Box::new(socket) as Box<dyn Socket>)
        };
        let socket = timeout(CONNECT_WITHIN, open).await.unwrap_or_else(|late| Err(io::Error::from(late)));
        let socket = socket.map_err(|source| ConnectError::Connect { address: address.clone(), source })?;
        Ok(Connection {
            frames: Framed::new(socket, Codec::new(MAX_ANSWER_BYTES)),
            committed: Committed::default(),
        })
    }
}
