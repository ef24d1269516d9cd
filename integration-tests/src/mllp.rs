//! The engine's partners: an MLLP sender and receiver that share no code with it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::wait::in_time;
use crate::{Message, eventually, free_address};

const START: u8 = 0x0b;
const END: u8 = 0x1c;
const PAUSE: Duration = Duration::from_millis(5);

/// One connection to a source.
pub struct Sender(Connection);

impl Sender {
    /// Waits until something listens there.
    pub async fn connect(address: SocketAddr) -> Self {
        let stream = eventually("an MLLP listener", move || TcpStream::connect(address)).await;
        Self(Connection::new(stream))
    }

    /// Waits until a source dials, or a link.
    pub async fn accept(socket: &TcpListener) -> Self {
        Self(Connection::new(in_time("a call", socket.accept()).await.unwrap().0))
    }

    /// Sends each message until it gets AA, connecting again as often as it takes, like a real sender.
    pub async fn send_all(address: SocketAddr, messages: &[Message]) {
        let mut sender = Self::connect(address).await;
        for message in messages {
            let ack = loop {
                match sender.try_send(message).await {
                    Some(ack) => break ack,
                    None => sender = Self::connect(address).await,
                }
            };
            assert_eq!([ack.field("MSA", 1), ack.field("MSA", 2)], ["AA".to_owned(), message.control_id()]);
        }
    }

    /// Returns the reply.
    pub async fn send(&mut self, message: &Message) -> Message {
        self.try_send(message).await.expect("the connection ended before the reply")
    }

    /// `None` if the connection ends first.
    pub async fn try_send(&mut self, message: &Message) -> Option<Message> {
        self.write(message).await.ok()?;
        self.reply().await
    }

    /// Sends without waiting for the reply.
    pub async fn write(&mut self, message: &Message) -> io::Result<()> {
        self.write_raw(&frame(message)).await
    }

    /// Sends bytes with no framing added.
    pub async fn write_raw(&mut self, bytes: &[u8]) -> io::Result<()> {
        in_time("the source to read", self.0.write(bytes)).await
    }

    /// The next bytes, up to and including `last`.
    pub async fn read_until(&mut self, last: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        in_time("bytes", self.0.0.read_until(last, &mut bytes)).await.unwrap();
        bytes
    }

    /// `None` if the connection ends first.
    pub async fn reply(&mut self) -> Option<Message> {
        in_time("a reply", self.0.read()).await
    }
}

/// What a [`Receiver`] does about a message.
pub enum Reply {
    /// An ACK with this code.
    Ack(&'static str),
    Message(Message),
    /// Bytes with no framing added.
    Raw(Vec<u8>),
    /// Raw bytes, with a pause before each piece.
    Pieces(Vec<Vec<u8>>),
    /// Raw bytes, and then the connection is closed.
    Last(Vec<u8>),
    Silence,
    HangUp,
}

type Script = Box<dyn FnMut(&Message) -> Reply + Send>;

struct Shared {
    script: Mutex<Script>,
    received: Mutex<Vec<Message>>,
    connections: Mutex<usize>,
    /// How many messages, counted from the first, may be answered.
    allowance: watch::Sender<usize>,
}

/// Keeps every message in order of arrival, and answers AA unless told otherwise. Dropping it closes its
/// port and its connections.
pub struct Receiver {
    address: SocketAddr,
    shared: Arc<Shared>,
    _listener: JoinSet<()>,
}

impl Receiver {
    pub async fn start() -> Self {
        Self::at(free_address()).await
    }

    pub async fn at(address: SocketAddr) -> Self {
        let socket = eventually("the receiver's port", move || TcpListener::bind(address)).await;
        let shared = Arc::new(Shared {
            script: Mutex::new(Box::new(|_| Reply::Ack("AA"))),
            received: Mutex::default(),
            connections: Mutex::default(),
            allowance: watch::Sender::new(usize::MAX),
        });
        let mut listener = JoinSet::new();
        listener.spawn(accept(socket, shared.clone()));
        Self { address, shared, _listener: listener }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Decides every reply from now on.
    pub fn script(&self, script: impl FnMut(&Message) -> Reply + Send + 'static) {
        *self.shared.script.lock() = Box::new(script);
    }

    /// Answers the first `count` messages, and holds back later replies until more are allowed.
    pub fn answer_only(&self, count: usize) {
        self.shared.allowance.send_replace(count);
    }

    pub fn answer_all(&self) {
        self.answer_only(usize::MAX);
    }

    /// Everything so far, whatever was answered.
    pub fn received(&self) -> Vec<Message> {
        self.shared.received.lock().clone()
    }

    /// How many connections have been made so far.
    pub fn connections(&self) -> usize {
        *self.shared.connections.lock()
    }

    /// Waits for at least `count` messages, and returns all there are.
    pub async fn wait_for(&self, count: usize) -> Vec<Message> {
        let enough =
            async || Some(self.shared.received.lock().len()).filter(|&n| n < count).map_or(Ok(()), Err);
        eventually(&format!("{count} messages at the receiver"), enough).await;
        self.received()
    }
}

async fn accept(socket: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = socket.accept().await {
        *shared.connections.lock() += 1;
        connections.spawn(answer(Connection::new(stream), shared.clone()));
    }
}

async fn answer(mut connection: Connection, shared: Arc<Shared>) -> Option<()> {
    loop {
        let message = connection.read().await?;
        let number = {
            let mut received = shared.received.lock();
            received.push(message.clone());
            received.len()
        };
        shared.allowance.subscribe().wait_for(|&allowed| number <= allowed).await.ok()?;
        let reply = shared.script.lock()(&message);
        let bytes = match reply {
            Reply::Ack(code) => frame(&message.ack(code)),
            Reply::Message(reply) => frame(&reply),
            Reply::Raw(bytes) => bytes,
            Reply::Pieces(pieces) => {
                for piece in pieces {
                    tokio::time::sleep(PAUSE).await;
                    connection.write(&piece).await.ok()?;
                }
                continue;
            }
            Reply::Last(bytes) => return connection.write(&bytes).await.ok(),
            Reply::Silence => continue,
            Reply::HangUp => return None,
        };
        connection.write(&bytes).await.ok()?;
    }
}

struct Connection(BufReader<TcpStream>);

impl Connection {
    fn new(stream: TcpStream) -> Self {
        let _ = stream.set_nodelay(true);
        Self(BufReader::new(stream))
    }

    async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).await
    }

    async fn read(&mut self) -> Option<Message> {
        let mut bytes = Vec::new();
        self.0.read_until(END, &mut bytes).await.ok()?;
        let start = bytes.iter().position(|&byte| byte == START)?;
        Some(Message(bytes[start + 1..].strip_suffix(&[END])?.to_vec()))
    }
}

pub fn frame(message: &Message) -> Vec<u8> {
    [&[START], &message.0[..], &[END, b'\r']].concat()
}
