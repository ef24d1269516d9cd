//! Listens for a receiver that dials, and keeps its connection until the link has something to send.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use heptad_config::links::MllpLink;
use heptad_config::{Address, Network};
use heptad_proto::v1::Step;
use heptad_runtime::Backoff;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::connection_test::Failure;
use crate::socket::{self, CONNECT_WITHIN, PROBE_WHEN_IDLE, Socket};

/// Older ones are closed. A receiver dials again because it has given up on the last.
const MAX_WAITING: usize = 4;
const MAX_HANDSHAKES: usize = 64;
/// For a receiver that hangs up after each message, and dials again.
const CALLS_WITHIN: Duration = Duration::from_secs(1);

pub struct Callers {
    address: Address,
    room: Arc<Room>,
    _listening: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct Room {
    waiting: Mutex<VecDeque<Box<dyn Socket>>>,
    has_caller: Notify,
    /// Why nobody can call.
    failure: Mutex<Option<Failure>>,
}

impl Callers {
    pub fn listen(address: &Address, config: &MllpLink) -> Self {
        let room = Arc::new(Room::default());
        let listening = tokio::spawn(room.clone().admit_all(address.clone(), config.clone()));
        Self { address: address.clone(), room, _listening: AbortOnDropHandle::new(listening) }
    }

    pub fn has_one(&self) -> bool {
        !self.room.waiting.lock().is_empty()
    }

    pub async fn newest(&self) -> Result<Box<dyn Socket>, Failure> {
        let caller = async {
            loop {
                if let Some(socket) = self.room.waiting.lock().pop_back() {
                    return socket;
                }
                self.room.has_caller.notified().await;
            }
        };
        timeout(CALLS_WITHIN, caller).await.map_err(|_| {
            let nobody = || Failure::new(Step::Port, format!("no receiver is connected to {}", self.address));
            self.room.failure.lock().clone().unwrap_or_else(nobody)
        })
    }
}

impl Room {
    async fn admit_all(self: Arc<Self>, address: Address, config: MllpLink) {
        let mut backoff = Backoff::default();
        let (listener, tls) = loop {
            let opened = socket::listen(&address, config.tls.as_ref()).await;
            *self.failure.lock() = opened.as_ref().err().cloned();
            match opened {
                Ok(opened) => break opened,
                Err(_) => backoff.wait().await,
            }
        };
        let mut handshakes = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = listener.accept(), if handshakes.len() < MAX_HANDSHAKES => match accepted {
                    Ok((stream, peer)) if Network::admits(config.allow.as_deref(), peer.ip()) => {
                        handshakes.push(timeout(CONNECT_WITHIN, socket::welcome(stream, tls.as_ref(), PROBE_WHEN_IDLE)));
                    }
                    Ok((_, peer)) => tracing::warn!("closed a connection from {} to {address}: it is not in `allow`", peer.ip()),
                    Err(_) => backoff.wait().await,
                },
                Some(shaken) = handshakes.next() => {
                    if let Ok(Ok(socket)) = shaken {
                        self.admit(socket);
                    }
                }
            }
        }
    }

    fn admit(&self, socket: Box<dyn Socket>) {
        let mut waiting = self.waiting.lock();
        if waiting.len() == MAX_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(socket);
        self.has_caller.notify_one();
    }
}
