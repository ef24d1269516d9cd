//! Sends messages to any MLLP listener, one at a time.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use futures::{SinkExt, StreamExt};
use heptad_config::{Address, TimeSpan, Tls};
use heptad_hl7::ack::{Acceptance, Reply, Request};
use heptad_hl7::{RawMessage, ReadOptions};
use heptad_mllp::Codec;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_util::codec::Framed;
use tokio_util::either::Either;

use super::files::{Found, Messages};
use super::{Outcome, Tally};

pub async fn send(
    mut messages: Messages,
    address: &Address,
    tls: Option<&Tls>,
    patience: TimeSpan,
    tally: &mut Tally,
) -> Result<()> {
    let silence = |_| anyhow!("no answer within {patience}");
    let stream = timeout(patience.0, connect(address, tls)).await.map_err(silence).flatten();
    let stream = stream.with_context(|| format!("cannot connect to {address}"))?;
    let mut link = Framed::new(stream, Codec::new(ReadOptions::default().max_bytes));
    let mut sent = HashSet::new();
    while let Some(found) = messages.recv().await {
        let outcome = match found? {
            Found { label, reading: Err(unreadable) } => {
                Outcome::new(label, Some(format!("not sent: {}", unreadable.error)))
            }
            Found { label, reading: Ok(message) } => {
                let exchange = exchange(&mut link, &message, &mut sent);
                let reply = timeout(patience.0, exchange).await.map_err(silence).flatten();
                match reply.with_context(|| format!("stopped at {label}"))? {
                    Some(reply) => {
                        Outcome { ack: Some(reply.code.to_string()), ..Outcome::new(label, reason(reply)) }
                    }
                    None => {
                        Outcome { ack: Some("it asks for no ACK".to_owned()), ..Outcome::new(label, None) }
                    }
                }
            }
        };
        tally.add(outcome)?;
    }
    // Every answer is in, so a peer that has closed first is no failure.
    let _ = timeout(patience.0, SinkExt::<&[u8]>::close(&mut link)).await;
    Ok(())
}

async fn connect(
    address: &Address,
    tls: Option<&Tls>,
) -> Result<impl AsyncRead + AsyncWrite + Unpin + use<>> {
    let stream = TcpStream::connect(address.as_str()).await?;
    stream.set_nodelay(true)?;
    let Some(tls) = tls else { return Ok(Either::Left(stream)) };
    let connector = TlsConnector::from(Arc::new(heptad_tls::client(tls)?));
    Ok(Either::Right(connector.connect(address.host().to_owned().try_into()?, stream).await?))
}

/// The first answer to `message`, or `None` when its MSH-15 and MSH-16 ask for none.
async fn exchange(
    link: &mut Framed<impl AsyncRead + AsyncWrite + Unpin, Codec>,
    message: &RawMessage,
    sent: &mut HashSet<String>,
) -> Result<Option<Reply>> {
    let request = Request::new(&message.bytes, Some(message.charset));
    link.send(&message.bytes).await?;
    sent.insert(request.control_id());
    if request.codes(&Acceptance::Accepted).is_empty() {
        return Ok(None);
    }
    loop {
        let reply = Reply::parse(&link.next().await.context("the connection closed before the ACK")??)?;
        if reply.control_id.is_empty() || reply.control_id == request.control_id() {
            return Ok(Some(reply));
        }
        // An earlier message may get a second answer, or one that it did not ask for.
        ensure!(sent.contains(&reply.control_id), "the ACK is for another message: {}", reply.control_id);
    }
}

fn reason(reply: Reply) -> Option<String> {
    let texts: Vec<String> =
        [reply.text].into_iter().chain(reply.errors).filter(|text| !text.is_empty()).collect();
    (!reply.code.is_accept())
        .then(|| if texts.is_empty() { "no reason given".to_owned() } else { texts.join("; ") })
}
