//! The console's socket, with or without TLS.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::serve::ListenerExt;
use heptad_tls::Acceptor;
use tokio::net::TcpListener;

use crate::{Console, Error};

const DEFAULT_ADDRESS: &str = "127.0.0.1:8470";

/// How long a request in hand may take once the console is told to stop.
const FINISH_WITHIN: Duration = Duration::from_secs(10);

pub struct Listener {
    address: SocketAddr,
    socket: Socket,
}

enum Socket {
    Plain(TcpListener),
    Encrypted(Box<Acceptor>),
}

impl Listener {
    /// When nobody chose an address and the default port is taken, as by another engine, any port does.
    pub async fn bind(settings: &heptad_config::console::Console) -> Result<Self, Error> {
        let wanted = settings.listen.as_ref().map_or(DEFAULT_ADDRESS, |address| address.as_str());
        let bound = match TcpListener::bind(wanted).await {
            Err(_) if settings.listen.is_none() => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await,
            bound => bound,
        };
        let (address, socket) = bound
            .and_then(|socket| Ok((socket.local_addr()?, socket)))
            .map_err(|source| Error::Listen { address: wanted.to_owned(), source })?;
        let socket = match settings.tls.clone() {
            Some(files) => Socket::Encrypted(Box::new(Acceptor::new(socket, files, b"http/1.1")?)),
            None => Socket::Plain(socket),
        };
        Ok(Self { address, socket })
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    pub fn url(&self) -> String {
        let scheme = if matches!(self.socket, Socket::Plain(_)) { "http" } else { "https" };
        if self.address.ip().is_unspecified() {
            format!("{scheme}://localhost:{}", self.port())
        } else {
            format!("{scheme}://{}", self.address)
        }
    }

    pub(crate) async fn serve(self, console: Arc<Console>) {
        match self.socket {
            Socket::Plain(socket) => serve_on(socket, console).await,
            Socket::Encrypted(socket) => serve_on(*socket, console).await,
        }
    }
}

async fn serve_on(socket: impl axum::serve::Listener<Addr = SocketAddr>, console: Arc<Console>) {
    let shutdown = console.process.shutdown().clone();
    let pages = super::routes::router(console).into_make_service_with_connect_info::<SocketAddr>();
    // axum tells the peers' addresses of any listener that is tapped.
    let server =
        axum::serve(socket.tap_io(|_| ()), pages).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let deadline = async {
        shutdown.cancelled().await;
        tokio::time::sleep(FINISH_WITHIN).await;
    };
    tokio::select! {
        _ = server => {}
        () = deadline => {}
    }
}
