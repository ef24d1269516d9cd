//! One sender's connection: read what has come, have it accepted, answer, and again.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use bytes::BytesMut;
use heptad_config::sources::{AckMode, WhenUnavailable};
use heptad_mllp::Codec;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{sleep, timeout};
use tokio_util::codec::Encoder;

use super::Listener;
use super::exchange::Exchange;
use super::frames::Frames;
use crate::activity::OpenConnection;
use crate::source::Arrival;

/// How long a publish or an ACK may still take once the listener is to stop.
const STOP_GRACE: Duration = Duration::from_secs(5);
/// Closing with bytes unread resets the connection, which can destroy the last ACK on its way.
const LINGER: Duration = Duration::from_secs(2);

/// Why a connection was closed, other than by an orderly end.
#[derive(Debug, thiserror::Error)]
pub enum Closed {
    #[error("its address is not in `allow`")]
    NotAllowed,
    #[error("`max_connections` are open already")]
    TooMany,
    #[error("the TLS handshake failed")]
    Handshake(#[source] io::Error),
    #[error("it stalled for longer than `read_timeout`")]
    Stalled,
    #[error("it sent bytes outside any MLLP frame; a frame starts with 0x0B and ends with 0x1C 0x0D")]
    Unframed,
    #[error("its message could not be accepted within `hold`, and must be sent again")]
    Unavailable,
    #[error(transparent)]
    Framing(#[from] heptad_mllp::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

struct Connection<'a, S> {
    listener: &'a Listener,
    stream: S,
    origin: String,
    visit: OpenConnection,
}

pub async fn serve<S>(listener: &Listener, stream: S, peer: SocketAddr) -> Result<(), Closed>
where
    S: AsyncRead + AsyncWrite + Unpin,
{
    let visit = listener.intake.activity(&listener.source.name).visit(peer);
    let mut connection = Connection { listener, stream, origin: peer.to_string(), visit };
    let outcome = connection.converse().await;
    let Connection { mut stream, .. } = connection;
    let farewell = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = timeout(if listener.stop.is_cancelled() { LINGER / 10 } else { LINGER }, farewell).await;
    outcome
}

impl<S: AsyncRead + AsyncWrite + Unpin> Connection<'_, S> {
    async fn converse(&mut self) -> Result<(), Closed> {
        let Listener { source, stop, .. } = self.listener;
        let mut frames = Frames::new(self.listener);
        let mut last_number = None;
        loop {
            let mut contents = Vec::new();
            let Some(read) = stop.run_until_cancelled(frames.read(&mut self.stream, &mut contents)).await
            else {
                return Ok(());
            };
            let mut arrivals = Vec::new();
            let mut exchanges: Vec<Exchange> = contents
                .into_iter()
                .map(|content| Exchange::of(source, &self.origin, content, &mut arrivals))
                .collect();
            if let Err(Closed::Framing(heptad_mllp::Error::TooLarge { start, .. })) = &read {
                exchanges.push(Exchange::too_large(source, &self.origin, start, &mut arrivals));
            }
            if exchanges.is_empty() {
                return read;
            }
            exchanges.iter().for_each(|exchange| exchange.check_sequence(&mut last_number, &mut arrivals));
            let accepted = self.accept(&arrivals).await;
            self.answer(&exchanges, accepted).await?;
            if accepted < arrivals.len() {
                return Err(Closed::Unavailable);
            }
            read?;
        }
    }

    /// How many of `arrivals`, from the first on, the broker got while the sender could be held.
    async fn accept(&mut self, arrivals: &[Arrival]) -> usize {
        let Listener { intake, source, settings, .. } = self.listener;
        let mut accepted = 0;
        // A sender that gets no ACKs would never learn that it must send again.
        let hold = if settings.ack == AckMode::None { Duration::MAX } else { settings.hold.0 };
        self.listener.within(hold, intake.accept(source, arrivals, &mut accepted)).await;
        self.visit.record(accepted);
        accepted
    }

    async fn answer(&mut self, exchanges: &[Exchange], accepted: usize) -> Result<(), Closed> {
        let settings = &self.listener.settings;
        let (done, undone) =
            exchanges.split_at(exchanges.partition_point(|exchange| exchange.end <= accepted));
        let refused = undone.first().filter(|_| settings.when_unavailable == WhenUnavailable::Reject);
        let answers = done.iter().flat_map(|exchange| exchange.answers(settings.ack));
        let mut output = BytesMut::new();
        for answer in answers.chain(refused.into_iter().flat_map(|exchange| exchange.refusals(settings.ack)))
        {
            Codec::new(0).encode(answer, &mut output)?;
        }
        let write = async {
            self.stream.write_all(&output).await?;
            self.stream.flush().await
        };
        Ok(self.listener.within(settings.read_timeout.0, write).await.ok_or(Closed::Stalled)??)
    }
}

impl Listener {
    /// Gives up on `work` after `limit`, or soon after the listener is told to stop.
    async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        let stopped = async {
            self.stop.cancelled().await;
            sleep(STOP_GRACE).await;
        };
        tokio::select! {
            biased;
            done = timeout(limit, work) => done.ok(),
            () = stopped => None,
        }
    }
}
