//! One sender's connection: read what has come, have it accepted, answer, and again.

use std::io;

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use heptad_config::sources::{AckMode, WhenUnavailable};
use heptad_mllp::{COMMIT_ACK, COMMIT_NAK};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::codec::Encoder;

use super::Listener;
use super::exchange::Exchange;
use super::frames::Frames;
use crate::reception::{Reception, within};
use crate::socket::Socket;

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
    #[error(
        "it sent bytes outside any MLLP frame; a frame starts with 0x0B and ends with 0x1C 0x0D, unless `start_bytes` and `end_bytes` say otherwise"
    )]
    Unframed,
    #[error("its message could not be accepted within `hold`, and must be sent again")]
    Unavailable,
    #[error(transparent)]
    Framing(#[from] heptad_mllp::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

struct Connection<'a> {
    listener: &'a Listener,
    stream: Box<dyn Socket>,
    /// Framed, and not yet written.
    output: BytesMut,
}

pub async fn serve(listener: &Listener, stream: Box<dyn Socket>, peer: &str) -> Result<(), Closed> {
    let mut connection = Connection { listener, stream, output: BytesMut::new() };
    let outcome = connection.converse(peer).await;
    let Connection { mut stream, .. } = connection;
    let farewell = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = timeout(if listener.stop.is_cancelled() { LINGER / 10 } else { LINGER }, farewell).await;
    outcome
}

impl Connection<'_> {
    async fn converse(&mut self, peer: &str) -> Result<(), Closed> {
        let Listener { intake, source, settings, stop, .. } = self.listener;
        let (visit, mut frames, mut last_number) =
            (intake.activity(&source.name).visit(peer), Frames::new(self.listener), None);
        loop {
            let mut contents = Vec::new();
            let Some(read) = stop.run_until_cancelled(frames.read(&mut self.stream, &mut contents)).await
            else {
                return Ok(());
            };
            let mut reception = Reception::new(&**intake, source, peer, stop);
            let mut exchanges =
                Vec::from_iter(contents.into_iter().map(|content| Exchange::of(content, &mut reception)));
            if let Err(Closed::Framing(heptad_mllp::Error::TooLarge { start, .. })) = &read {
                exchanges.push(Exchange::too_large(start, &mut reception));
            }
            if exchanges.is_empty() {
                return read;
            }
            exchanges
                .iter()
                .for_each(|exchange| exchange.check_sequence(&mut last_number, &mut reception.arrivals));
            // A sender that gets no ACKs would never learn that it must send again.
            let is_deaf = settings.ack == AckMode::None && settings.release == 1;
            reception.accept(if is_deaf { Duration::MAX } else { settings.hold.0 }).await;
            visit.record(reception.accepted);
            self.answer(&exchanges, &mut reception).await?;
            if reception.accepted < reception.arrivals.len() {
                return Err(Closed::Unavailable);
            }
            read?;
        }
    }

    /// Up to the first frame that the broker lacks.
    async fn answer(&mut self, exchanges: &[Exchange], reception: &mut Reception<'_>) -> Result<(), Closed> {
        let (settings, has_questions) =
            (&self.listener.settings, self.listener.source.settings.reply.is_some());
        let (done, undone) =
            exchanges.split_at(exchanges.partition_point(|exchange| exchange.end <= reception.accepted));
        for exchange in done {
            if settings.release == 2 && exchange.is_framed() {
                self.add([Bytes::from_static(COMMIT_ACK)])?;
            }
            if has_questions {
                self.flush().await?;
            }
            self.add(exchange.answers(reception, settings.ack).await)?;
        }
        match undone.first() {
            Some(_) if settings.release == 2 => self.add([Bytes::from_static(COMMIT_NAK)])?,
            Some(exchange) if has_questions || settings.when_unavailable == WhenUnavailable::Reject => {
                self.add(exchange.answers(reception, settings.ack).await)?;
            }
            _ => {}
        }
        self.flush().await
    }

    fn add(&mut self, frames: impl IntoIterator<Item = Bytes>) -> Result<(), Closed> {
        let mut codec = self.listener.codec();
        Ok(frames.into_iter().try_for_each(|frame| codec.encode(frame, &mut self.output))?)
    }

    async fn flush(&mut self) -> Result<(), Closed> {
        let Listener { settings, stop, .. } = self.listener;
        let output = std::mem::take(&mut self.output);
        let write = async {
            self.stream.write_all(&output).await?;
            self.stream.flush().await
        };
        Ok(within(stop, settings.read_timeout.0, write).await.ok_or(Closed::Stalled)??)
    }
}
