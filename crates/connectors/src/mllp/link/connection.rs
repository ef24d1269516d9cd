//! Opens and closes MLLP connections.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, StreamExt};
use heptad_config::links::MllpLink;
use heptad_mllp::Codec;
use heptad_proto::v1::Step;
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::codec::Framed;

use super::callers::Callers;
use super::matching::Committed;
use crate::connection_test::{At, Failure};
use crate::link::MAX_ANSWER_BYTES;
use crate::mllp::ENDING_SILENCE;
use crate::socket::{Dialer, Socket};

const CLOSE_WITHIN: Duration = Duration::from_secs(1);

pub struct Connection {
    pub frames: Framed<Box<dyn Socket>, Codec>,
    pub committed: Committed,
    /// Whether the peer has confirmed a frame as MLLP release 2 does, and so expects the same.
    pub is_release_2: bool,
}

impl Connection {
    /// The next frame, or `None` at the connection's end. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Result<Bytes, heptad_mllp::Error>> {
        loop {
            let had = self.frames.read_buffer().len();
            match timeout(ENDING_SILENCE, self.frames.next()).await {
                Ok(next) => return next,
                Err(_) if self.frames.codec().is_open_ended() && self.frames.read_buffer().len() == had => {
                    let mut buffer = self.frames.read_buffer_mut().split();
                    return Some(Ok(self.frames.codec_mut().cut(&mut buffer)));
                }
                Err(_) => {}
            }
        }
    }

    /// Whether a receiver that dialled a while ago is still there. What it has said meanwhile answers nothing.
    fn is_open(&mut self) -> bool {
        loop {
            match tokio::task::unconstrained(self.frames.next()).now_or_never() {
                Some(Some(Ok(_))) => {}
                pending => return pending.is_none(),
            }
        }
    }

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

/// Where a link's connections come from.
pub enum Connector {
    Dials(Dialer),
    Listens(Callers),
}

impl Connector {
    pub fn new(config: &MllpLink) -> Self {
        match (&config.address, &config.listen) {
            (Some(address), _) => {
                Self::Dials(Dialer::new(address, config.tls.as_ref(), config.server_name.as_deref()))
            }
            (None, listen) => Self::Listens(Callers::listen(
                listen.as_ref().expect("a checked link has an address"),
                config,
            )),
        }
    }

    /// Has the certificates read again, as they may have been renewed.
    pub fn forget_certificates(&mut self) {
        if let Self::Dials(dialer) = self {
            dialer.forget_certificates();
        }
    }

    pub async fn connect(&mut self, config: &MllpLink) -> Result<Connection, Failure> {
        loop {
            let mut socket = match self {
                Self::Dials(dialer) => dialer.dial().await?,
                Self::Listens(callers) => callers.newest().await?,
            };
            if let Some(greeting) = &config.greeting {
                socket.write_all(greeting.as_bytes()).await.at(Step::Login, "cannot send the greeting")?;
            }
            let mut connection = Connection {
                frames: Framed::new(
                    socket,
                    Codec::framed_by(&config.start_bytes, &config.end_bytes, MAX_ANSWER_BYTES),
                ),
                committed: Committed::default(),
                is_release_2: config.release == 2,
            };
            if matches!(self, Self::Dials(_)) || connection.is_open() {
                return Ok(connection);
            }
        }
    }
}
