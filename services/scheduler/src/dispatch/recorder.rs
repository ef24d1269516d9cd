//! Writes one record at a time beside the sending, and waits out a broker that is full or away.

use std::future::pending;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use heptad_bus::{Bus, Error};
use heptad_runtime::{Backoff, Causes};
use tokio::time::{Instant, sleep};
use tracing::{Instrument, Span};

use crate::record::Record;

/// How long a process that should stop waits for the broker, rather than have messages sent again.
const PATIENCE_AT_SHUTDOWN: Duration = Duration::from_secs(10);

pub struct Recorder {
    bus: Bus,
    link: String,
    span: Span,
    writing: Option<BoxFuture<'static, (Record, Result<(), Error>)>>,
    backoff: Backoff,
    problem: Option<String>,
    gives_up_at: Option<Instant>,
}

impl Recorder {
    pub fn new(bus: Bus, link: String) -> Self {
        let backoff = Backoff::default();
        Self { bus, link, span: Span::none(), writing: None, backoff, problem: None, gives_up_at: None }
    }

    /// Makes the next record a part of this span's trace.
    pub fn follow(&mut self, span: Span) {
        self.span = span;
    }

    pub fn is_idle(&self) -> bool {
        self.writing.is_none()
    }

    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    pub fn start(&mut self, record: Record) {
        self.write_after(None, record);
    }

    fn write_after(&mut self, wait: Option<Duration>, mut record: Record) {
        let (bus, link) = (self.bus.clone(), self.link.clone());
        let write = async move {
            match wait {
                Some(wait) if bus.is_ready() => sleep(wait).await,
                Some(wait) => drop(tokio::time::timeout(wait, bus.ready()).await),
                None => {}
            }
            let written = record.write(&bus, &link).await;
            (record, written)
        };
        self.writing = Some(write.instrument(std::mem::replace(&mut self.span, Span::none())).boxed());
    }

    /// Waits until the record is durable. Fails only at shutdown. Cancelling it loses nothing.
    pub async fn written(&mut self) -> Result<Record, Error> {
        loop {
            let Some(writing) = &mut self.writing else { return pending().await };
            let (record, written) = writing.await;
            self.writing = None;
            let Err(error) = written else {
                if self.problem.take().is_some() {
                    self.backoff.reset();
                }
                return Ok(record);
            };
            if self.bus.process().shutdown().is_cancelled() {
                let gives_up_at = *self.gives_up_at.get_or_insert(Instant::now() + PATIENCE_AT_SHUTDOWN);
                if !record.moves_checkpoints() {
                    return Ok(record);
                } else if Instant::now() > gives_up_at {
                    tracing::warn!(
                        "link {}: its last messages may be sent again: {}",
                        self.link,
                        Causes(&error)
                    );
                    return Err(error);
                }
            }
            self.problem = Some(format!("cannot record what was sent: {}", Causes(&error)));
            let wait = self.backoff.next_wait();
            self.write_after(Some(wait), record);
        }
    }
}
