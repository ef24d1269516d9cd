//! A replica's proof of life. Its leases hold for as long as this does, so one heartbeat serves them all.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::client::RequestErrorKind;
use async_nats::{Request, Subscriber};
use bytes::Bytes;
use futures::StreamExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use crate::error::Doing;
use crate::nats::connection::Session;
use crate::{Bus, Error};

/// When the member gives up by its own clock, which is sooner.
const TRUSTED_FOR: Duration = Duration::from_secs(5);
const BEAT_EVERY: Duration = Duration::from_secs(1);
const PING_WITHIN: Duration = Duration::from_millis(250);

pub(crate) struct Membership {
    bus: Bus,
    session: Arc<Session>,
    /// Never used twice: a replica that was given up for dead comes back as a new member.
    pub id: String,
    pub ended: CancellationToken,
    pub deadline: watch::Receiver<Instant>,
    view: watch::Sender<Bytes>,
    _beating: AbortOnDropHandle<()>,
}

impl Membership {
    /// `view` sums up the units that this replica knows.
    pub async fn join(bus: &Bus, view: Bytes) -> Result<Self, Error> {
        let session = bus.session()?;
        let id = Uuid::new_v4().simple().to_string();
        let pings = bus.client().subscribe(ping_subject(&id)).await.doing("answer other replicas")?;
        let key = key(bus, &id);
        let (deadline_sender, deadline) = watch::channel(Instant::now() + TRUSTED_FOR);
        let revision = session.run(session.layout.members.swap(&key, view.clone(), 0)).await?;
        let (view, view_receiver) = watch::channel(view);
        let ended = session.ended.child_token();

        let heart =
            Heart { session: session.clone(), key, revision, view: view_receiver, deadline: deadline_sender };
        let beating = tokio::spawn({
            let (bus, ended) = (bus.clone(), ended.clone());
            async move {
                tokio::select! {
                    () = heart.beat() => tracing::warn!("lost touch with NATS for too long; giving up all ownership"),
                    () = answer(&bus, pings) => {}
                    () = ended.cancelled() => {}
                }
                ended.cancel();
            }
        });
        Ok(Self {
            bus: bus.clone(),
            session,
            id,
            ended,
            deadline,
            view,
            _beating: AbortOnDropHandle::new(beating),
        })
    }

    pub fn is_over(&self) -> bool {
        self.ended.is_cancelled() || Instant::now() > *self.deadline.borrow()
    }

    pub fn set_view(&self, view: Bytes) {
        self.view.send_replace(view);
    }

    /// The service's other members, with their views. One whose connection has closed is removed at once.
    pub async fn others(&self) -> Result<BTreeMap<String, Bytes>, Error> {
        let members = &self.session.layout.members;
        let mut others = members.list(self.bus.process().service().name()).await?;
        others.remove(&self.id);
        let gone = others.keys().map(async |id| self.is_gone(id).await.then(|| id.clone()));
        for id in futures::future::join_all(gone).await.into_iter().flatten() {
            members.remove(&key(&self.bus, &id)).await?;
            others.remove(&id);
        }
        Ok(others)
    }

    /// Takes the unit's lease, unless a living member has it.
    pub async fn acquire(&self, unit: &str) -> Result<bool, Error> {
        let layout = &self.session.layout;
        let lease = layout.leases.get(&key(&self.bus, unit)).await?;
        if let Some(holder) = lease.value.filter(|holder| !holder.is_empty() && *holder != self.id)
            && layout.members.get(&key(&self.bus, &String::from_utf8_lossy(&holder))).await?.value.is_some()
        {
            return Ok(false);
        }
        match layout.leases.swap(&key(&self.bus, unit), self.id.clone().into(), lease.revision).await {
            Err(Error::Conflict(_)) => Ok(false),
            taken => taken.map(|_| true),
        }
    }

    pub async fn release(&self, unit: &str) -> Result<(), Error> {
        let (leases, key) = (&self.session.layout.leases, key(&self.bus, unit));
        let lease = leases.get(&key).await?;
        if lease.value.is_some_and(|holder| holder == self.id) {
            leases.swap(&key, Bytes::new(), lease.revision).await?;
        }
        Ok(())
    }

    /// Frees every lease. If NATS cannot be told, they expire.
    pub async fn leave(self) {
        self.ended.cancel();
        let _ = self.session.run(self.session.layout.members.remove(&key(&self.bus, &self.id))).await;
    }

    async fn is_gone(&self, id: &str) -> bool {
        let ping =
            self.bus.client().send_request(ping_subject(id), Request::new().timeout(Some(PING_WITHIN)));
        ping.await.is_err_and(|error| error.kind() == RequestErrorKind::NoResponders)
    }
}

struct Heart {
    session: Arc<Session>,
    key: String,
    revision: u64,
    view: watch::Receiver<Bytes>,
    deadline: watch::Sender<Instant>,
}

impl Heart {
    /// Returns when a beat fails or comes too late.
    async fn beat(mut self) {
        loop {
            tokio::time::sleep(BEAT_EVERY).await;
            let (began, deadline, view) =
                (Instant::now(), *self.deadline.borrow(), self.view.borrow().clone());
            let beat = self.session.layout.members.swap(&self.key, view, self.revision);
            match tokio::time::timeout_at(deadline.into(), beat).await {
                Ok(Ok(revision)) if Instant::now() < deadline => self.revision = revision,
                _ => return,
            }
            self.deadline.send_replace(began + TRUSTED_FOR);
        }
    }
}

async fn answer(bus: &Bus, mut pings: Subscriber) {
    while let Some(ping) = pings.next().await {
        if let Some(reply) = ping.reply {
            let _ = bus.client().publish(reply, Bytes::new()).await;
        }
    }
}

fn key(bus: &Bus, name: &str) -> String {
    format!("{}.{name}", bus.process().service())
}

fn ping_subject(id: &str) -> String {
    format!("heptad.alive.{id}")
}
