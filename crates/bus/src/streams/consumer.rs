//! A consumer that gives one subject's entries in order, from the oldest, with no gap.
//!
//! It takes no acks and lives in memory, so it never redelivers, and it does not outlive a restart
//! of NATS or its stream. While it exists, the sequence numbers that it gave are good.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::pull::{self, BatchConfig};
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer};
use async_nats::{StatusCode, Subscriber};
use futures::StreamExt;
use uuid::Uuid;

use crate::error::Doing;
use crate::nats::connection::Session;
use crate::nats::layout::Place;
use crate::streams::entry::MAX_ENTRY_BYTES;
use crate::{Bus, Error, Stream};

const PULL_ENTRIES: usize = 256;
const PULL_BYTES: usize = 2 * MAX_ENTRY_BYTES;
const PULL_EXPIRES: Duration = Duration::from_secs(10);
/// After a pull that brought nothing. In a cluster, only a pull's end shows that its node has been lost.
const IDLE_PULL_EXPIRES: Duration = Duration::from_secs(45);
const PULL_PAUSE: Duration = Duration::from_millis(250);
const PULL_GRACE: Duration = Duration::from_secs(3);

/// When NATS removes the consumer of a crashed reader, or of one that has long been stuck.
const REMOVED_WHEN_IDLE: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Consumer {
    bus: Bus,
    pub session: Arc<Session>,
    pub stream: Stream,
    handle: PullConsumer,
}

pub(crate) struct RawEntry {
    pub message: async_nats::Message,
    pub sequence: u64,
    pub published: SystemTime,
}

impl RawEntry {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.message.headers.as_ref()?.get(name).map(|value| value.as_str())
    }

    pub fn number(&self, name: &str) -> u64 {
        self.header(name).and_then(|value| value.parse().ok()).unwrap_or_default()
    }
}

impl Consumer {
    pub async fn create(bus: &Bus, stream: Stream, subject: &str, headers_only: bool) -> Result<Self, Error> {
        let session = bus.session()?;
        let config = pull::Config {
            name: Some(format!("{}-{}", bus.process().service(), Uuid::new_v4().simple())),
            filter_subject: subject.to_owned(),
            ack_policy: AckPolicy::None,
            headers_only,
            memory_storage: true,
            num_replicas: 1,
            inactive_threshold: REMOVED_WHEN_IDLE,
            ..pull::Config::default()
        };
        let created = session.layout.place(stream).entries.create_consumer(config);
        let handle = session.run(async { created.await.doing("start a reader") }).await;
        let handle = handle.inspect_err(|_| bus.check_layout())?;
        Ok(Self { bus: bus.clone(), session, stream, handle })
    }

    pub fn bus(&self) -> &Bus {
        &self.bus
    }

    pub fn place(&self) -> &Place {
        self.session.layout.place(self.stream)
    }

    /// By the server's clock.
    pub fn created(&self) -> SystemTime {
        self.handle.cached_info().created.into()
    }

    /// How many entries there were when it was made.
    pub fn entries_at_start(&self) -> u64 {
        self.handle.cached_info().num_pending
    }

    /// How many entries NATS has given out. Fails when the consumer is gone.
    pub async fn delivered(&self) -> Result<u64, Error> {
        let info = Box::pin(self.handle.get_info()).await.map_err(|_| Error::Interrupted)?;
        Ok(info.delivered.consumer_sequence)
    }

    pub async fn cursor(&self) -> Result<Cursor<'_>, Error> {
        let inbox = self.bus.client().new_inbox();
        let answers = self.bus.client().subscribe(inbox.clone()).await.doing("start a reader")?;
        Ok(Cursor { consumer: self, inbox, answers, received: 0, awaited: 0, is_idle: false })
    }
}

impl Drop for Consumer {
    fn drop(&mut self) {
        let (session, stream, name) =
            (self.session.clone(), self.stream, self.handle.cached_info().name.clone());
        tokio::spawn(async move { session.layout.place(stream).entries.delete_consumer(&name).await });
    }
}

pub(crate) struct Cursor<'a> {
    consumer: &'a Consumer,
    inbox: String,
    answers: Subscriber,
    received: u64,
    /// What the open pull may still bring.
    awaited: usize,
    is_idle: bool,
}

impl Cursor<'_> {
    pub async fn next(&mut self) -> Result<RawEntry, Error> {
        loop {
            if self.awaited == 0 {
                self.pull().await?;
            }
            let Ok(answer) =
                tokio::time::timeout(self.pull_expires() + PULL_GRACE, self.answers.next()).await
            else {
                // A pull that used up its bytes exactly ends without a word, and so does a lost one.
                if self.consumer.delivered().await? != self.received {
                    return Err(Error::Interrupted);
                }
                self.awaited = 0;
                continue;
            };
            let message = answer.ok_or(Error::Unavailable)?;
            match message.status {
                None => return self.accept(message),
                Some(StatusCode::TIMEOUT) => {
                    self.awaited = 0;
                    self.is_idle = self.consumer.bus.client().server_info().cluster.is_none();
                }
                Some(StatusCode::REQUEST_TERMINATED) => {
                    self.awaited = 0;
                    match message.description.as_deref().unwrap_or_default() {
                        "Message Size Exceeds MaxBytes" | "Batch Completed" => {}
                        limit if limit.starts_with("Exceeded") => {
                            return Err(Error::PullRefused(limit.to_owned()));
                        }
                        // A new leader, or a shutdown. If the consumer was deleted, the next pull finds nobody.
                        _ => tokio::time::sleep(PULL_PAUSE).await,
                    }
                }
                Some(_) => return Err(Error::Interrupted),
            }
        }
    }

    fn pull_expires(&self) -> Duration {
        if self.is_idle { IDLE_PULL_EXPIRES } else { PULL_EXPIRES }
    }

    async fn pull(&mut self) -> Result<(), Error> {
        // A server with `max_request_batch` puts that limit on each consumer.
        let limit = self.consumer.handle.cached_info().config.max_batch;
        let batch = usize::try_from(limit)
            .ok()
            .filter(|limit| (1..PULL_ENTRIES).contains(limit))
            .unwrap_or(PULL_ENTRIES);
        // A long pull must not end without a word, so it asks for one entry.
        let batch = if self.is_idle { 1 } else { batch };
        let request = BatchConfig {
            batch,
            max_bytes: PULL_BYTES,
            expires: Some(self.pull_expires()),
            ..BatchConfig::default()
        };
        self.consumer
            .handle
            .request_batch(request, self.inbox.clone().into())
            .await
            .doing("ask for entries")?;
        self.awaited = batch;
        Ok(())
    }

    fn accept(&mut self, message: async_nats::Message) -> Result<RawEntry, Error> {
        let message = Message { message, context: self.consumer.bus.jetstream().clone() };
        let info = message.info().doing("number an entry")?;
        if info.consumer_sequence != self.received + 1 {
            return Err(Error::Interrupted);
        }
        self.received += 1;
        self.awaited -= 1;
        self.is_idle = false;
        let (sequence, published) = (info.stream_sequence, info.published.into());
        Ok(RawEntry { message: message.message, sequence, published })
    }
}
