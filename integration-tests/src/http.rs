//! A web server that shares no code with the engine.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use crate::{Message, eventually_eq};

#[derive(Clone)]
pub struct HttpRequest {
    pub line: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Message,
}

/// Gives the status, with any more header lines after it, and the body, for the nth request from 0.
type Script = Arc<dyn Fn(usize, &HttpRequest) -> Answer + Send + Sync>;
type Answer = (&'static str, Vec<u8>);

pub struct HttpServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
    _listener: JoinSet<()>,
}

impl HttpServer {
    pub async fn start(script: impl Fn(usize, &HttpRequest) -> Answer + Send + Sync + 'static) -> Self {
        let script: Script = Arc::new(script);
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, requests) = (socket.local_addr().unwrap(), Arc::<Mutex<Vec<HttpRequest>>>::default());
        let (mut listener, kept) = (JoinSet::new(), requests.clone());
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = socket.accept().await {
                connections.spawn(serve(BufReader::new(stream), kept.clone(), script.clone()));
            }
        });
        Self { address, requests, _listener: listener }
    }

    pub async fn wait_for(&self, count: usize) -> Vec<HttpRequest> {
        eventually_eq("requests", count, async || self.requests.lock().len()).await;
        self.requests.lock().clone()
    }
}

async fn serve(
    mut stream: BufReader<TcpStream>,
    requests: Arc<Mutex<Vec<HttpRequest>>>,
    script: Script,
) -> Option<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let pairs = head.lines().filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            pairs.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(Ok(0), |length| length.parse()).ok()?];
        stream.read_exact(&mut body).await.ok()?;
        let request = HttpRequest { line: head.lines().next()?.to_owned(), headers, body: Message(body) };
        let (status, body) = script(requests.lock().len(), &request);
        requests.lock().push(request);
        let head = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.write_all(&[head.as_bytes(), &body].concat()).await.ok()?;
    }
}
