//! A web server and a mail server on loopback, which keep what they are sent.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Bytes;
use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone)]
pub struct Inbox {
    pub address: SocketAddr,
    received: Arc<Mutex<Vec<String>>>,
    refuses: Arc<AtomicBool>,
}

impl Inbox {
    /// Keeps the body of each request.
    pub async fn http() -> Self {
        let (inbox, listener) = Self::bind().await;
        let keeper = inbox.clone();
        let keep = async move |body: Bytes| {
            if keeper.refuses.load(Ordering::Relaxed) {
                return StatusCode::SERVICE_UNAVAILABLE;
            }
            keeper.received.lock().push(String::from_utf8_lossy(&body).into_owned());
            StatusCode::OK
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(keep)).into_future());
        inbox
    }

    /// Keeps each conversation.
    pub async fn smtp() -> Self {
        let (inbox, listener) = Self::bind().await;
        let keeper = inbox.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = keeper.take_mail(stream).await;
            }
        });
        inbox
    }

    pub fn received(&self) -> Vec<String> {
        self.received.lock().clone()
    }

    /// Makes the web server answer 503.
    pub fn refuse(&self, refuses: bool) {
        self.refuses.store(refuses, Ordering::Relaxed);
    }

    async fn bind() -> (Self, TcpListener) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        (
            Self {
                address: listener.local_addr().unwrap(),
                received: Arc::default(),
                refuses: Arc::default(),
            },
            listener,
        )
    }

    async fn take_mail(&self, mut stream: TcpStream) -> std::io::Result<()> {
        let (reader, mut writer) = stream.split();
        let (mut lines, mut said, mut in_data) = (BufReader::new(reader).lines(), String::new(), false);
        writer.write_all(b"220 ready\r\n").await?;
        while let Some(line) = lines.next_line().await? {
            said += &format!("{line}\n");
            let answer = match (in_data, &*line) {
                (false, "DATA") => "354 go on",
                (false, "QUIT") => "221 bye",
                (false, _) => "250 fine",
                (true, ".") => {
                    self.received.lock().push(std::mem::take(&mut said));
                    "250 kept"
                }
                (true, _) => continue,
            };
            in_data = line == "DATA";
            writer.write_all(format!("{answer}\r\n").as_bytes()).await?;
        }
        Ok(())
    }
}
