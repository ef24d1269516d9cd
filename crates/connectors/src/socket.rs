//! Dials and listens, with or without TLS.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use heptad_config::{Address, Tls};
use heptad_proto::v1::Step;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::time::timeout;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::connection_test::{At, Failure};

pub const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Sooner than firewalls forget a quiet connection.
pub const PROBE_WHEN_IDLE: Duration = Duration::from_secs(60);
const PROBE_EVERY: Duration = Duration::from_secs(10);
const ACCEPT_QUEUE: u32 = 4096;

pub trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

pub async fn dial(address: &Address) -> Result<TcpStream, Failure> {
    let cannot = format!("cannot connect to {address}");
    let places = Vec::from_iter(in_time(lookup_host(address.as_str())).await.at(Step::Name, &cannot)?);
    let stream = in_time(TcpStream::connect(&places[..])).await.at(Step::Port, &cannot)?;
    tune(&stream, PROBE_WHEN_IDLE).at(Step::Port, &cannot)?;
    Ok(stream)
}

/// The certificates are read for each connection that follows a failure, so renewed ones are taken up.
pub struct Dialer {
    address: Address,
    tls: Option<Tls>,
    server_name: Option<String>,
    connector: Option<TlsConnector>,
}

impl Dialer {
    pub fn new(address: &Address, tls: Option<&Tls>, server_name: Option<&str>) -> Self {
        Self {
            address: address.clone(),
            tls: tls.cloned(),
            server_name: server_name.map(str::to_owned),
            connector: None,
        }
    }

    pub fn forget_certificates(&mut self) {
        self.connector = None;
    }

    pub async fn dial(&mut self) -> Result<Box<dyn Socket>, Failure> {
        let stream = dial(&self.address).await?;
        let Some(files) = &self.tls else { return Ok(Box::new(stream)) };
        let connector = match self.connector.take() {
            Some(connector) => connector,
            None => Arc::new(heptad_tls::client(files).at(Step::Tls, "")?).into(),
        };
        let name = self.server_name.as_deref().unwrap_or(self.address.host()).to_owned();
        let shake =
            async { connector.connect(ServerName::try_from(name).map_err(io::Error::other)?, stream).await };
        let secured = in_time(shake)
            .await
            .at(Step::Tls, format_args!("the TLS handshake with {} failed", self.address))?;
        self.connector = Some(connector);
        Ok(Box::new(secured))
    }
}

pub async fn listen(
    address: &Address,
    tls: Option<&Tls>,
) -> Result<(TcpListener, Option<TlsAcceptor>), Failure> {
    let cannot = format!("cannot listen on {address}");
    let place = lookup_host(address.as_str())
        .await
        .and_then(|mut all| Ok(all.next().ok_or(io::ErrorKind::AddrNotAvailable)?));
    let place = place.at(Step::Name, &cannot)?;
    let bind = || {
        let socket = if place.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(place)?;
        socket.listen(ACCEPT_QUEUE)
    };
    let listener = bind().at(Step::Port, &cannot)?;
    Ok((listener, acceptor(tls)?))
}

pub fn acceptor(tls: Option<&Tls>) -> Result<Option<TlsAcceptor>, Failure> {
    Ok(tls.map(heptad_tls::server).transpose().at(Step::Tls, "")?.map(|config| Arc::new(config).into()))
}

/// Makes an accepted connection ready for use. Give it a deadline.
pub async fn welcome(
    stream: TcpStream,
    tls: Option<&TlsAcceptor>,
    keepalive: Duration,
) -> io::Result<Box<dyn Socket>> {
    tune(&stream, keepalive)?;
    Ok(match tls {
        Some(tls) => Box::new(tls.accept(stream).await?),
        None => Box::new(stream),
    })
}

fn tune(stream: &TcpStream, keepalive: Duration) -> io::Result<()> {
    SockRef::from(stream)
        .set_tcp_keepalive(&TcpKeepalive::new().with_time(keepalive).with_interval(PROBE_EVERY))?;
    stream.set_nodelay(true)
}

async fn in_time<T>(step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    timeout(CONNECT_WITHIN, step).await?
}
