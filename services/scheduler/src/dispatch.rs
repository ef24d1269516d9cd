//! The loop of a link's owner. It is one task, so its state needs no locks.

mod commands;
mod recorder;
mod status;
mod throttle;

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use heptad_bus::{Error, Lease, Overrides};
use heptad_config::links::Link;
use heptad_connectors::link::{Batch, SendResult, Transport};
use heptad_fair::{FairQueue, Slot};
use heptad_proto::v1::Activity;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use self::recorder::Recorder;
use self::throttle::Throttle;
use crate::activity;
use crate::batching::Batching;
use crate::buffer::Round;
use crate::ownership::{LinkUnit, Replica};
use crate::queue::Queue;
use crate::record::{Record, checkpoint_key};
use crate::relay::Relay;

const TEND_EVERY: Duration = Duration::from_millis(200);
/// While a link has nothing to do and nothing to tell.
const TEND_IDLE_EVERY: Duration = Duration::from_secs(5);

/// After a restart of NATS, the last owner may be alive and about to record what it sent.
const LAST_OWNERS_GRACE: Duration = Duration::from_millis(1200);

/// Works on a link until its lease ends. Even after a failure, it first records what it has sent.
pub async fn run(replica: Replica, link: LinkUnit, lease: Lease) -> Result<(), Error> {
    let (bus, name) = (replica.bus.clone(), link.name.clone());
    let is_free = |last: Option<&Activity>| {
        last.is_none_or(|last| !activity::is_current(last) || last.owner == bus.process().instance())
    };
    activity::wait_until(&bus, &name, LAST_OWNERS_GRACE, is_free).await?;

    let (tell, told) = watch::channel(Activity::default());
    let dispatcher = Dispatcher::new(replica, link, lease, tell).await?;
    tokio::join!(dispatcher.run(), activity::publish(&bus, &name, told)).0
}

/// A connection, and its way to the replica's limited senders.
struct Connection {
    sender: Box<dyn Transport>,
    slot: Slot<(String, String)>,
}

struct Dispatcher {
    replica: Replica,
    lease: Lease,
    name: String,
    /// The defaults, for a link that has left the configuration.
    link: Link,
    batching: Batching,
    overrides: Arc<Overrides>,
    queues: BTreeMap<String, Queue>,
    fair_queue: FairQueue<String>,
    throttle: Throttle,
    /// The last to have been used comes last, and is used first.
    idle: Vec<Connection>,
    sending: FuturesUnordered<BoxFuture<'static, (Connection, Batch, SendResult)>>,
    recorder: Recorder,
    activity: watch::Sender<Activity>,
    /// What ends the work before its lease does.
    failure: Option<Error>,
}

impl Dispatcher {
    async fn new(
        mut replica: Replica,
        LinkUnit { name, config }: LinkUnit,
        lease: Lease,
        activity: watch::Sender<Activity>,
    ) -> Result<Self, Error> {
        // A pause or a hold must be known before the first send, so the follower's copy will not do.
        replica.overrides.mark_unchanged();
        let overrides = Arc::new(replica.bus.overrides().await?);
        if config.is_some() {
            commands::forget_moves(&replica.bus, &overrides, &name).await?;
        }
        let senders = match &config {
            Some(link) => heptad_connectors::transports(&replica.bus, &name, link),
            None => vec![Box::new(Relay::new(&replica.bus, &name)) as Box<dyn Transport>],
        };
        let batching = Batching::of(config.as_ref());
        let link = config.unwrap_or_default();
        Ok(Self {
            idle: senders
                .into_iter()
                .map(|sender| Connection { sender, slot: replica.senders.slot() })
                .collect(),
            recorder: Recorder::new(replica.bus.clone(), name.clone()),
            throttle: Throttle::new(&link),
            queues: BTreeMap::new(),
            fair_queue: FairQueue::default(),
            sending: FuturesUnordered::new(),
            failure: None,
            replica,
            lease,
            name,
            link,
            batching,
            overrides,
            activity,
        })
    }

    fn is_stopping(&self) -> bool {
        self.failure.is_some() || self.lease.is_over()
    }

    fn is_free(&self, now: Instant) -> bool {
        !self.idle.is_empty() && self.throttle.allows(now, self.sending.len())
    }

    async fn run(mut self) -> Result<(), Error> {
        let mut tend = std::pin::pin!(sleep_until(Instant::now()));
        let mut is_resting = false;
        loop {
            let (now, stopping) = (Instant::now(), self.is_stopping());
            let needs_record = !stopping && self.start_sends(now);
            if !needs_record || self.recorder.problem().is_some() {
                self.idle.iter_mut().for_each(|connection| connection.slot.leave());
            }
            let is_due = self.record_due(now).is_some_and(|due| due <= now);
            if needs_record || is_due || stopping {
                self.start_record();
            }
            if stopping && self.sending.is_empty() && self.recorder.is_idle() {
                return self.close().await;
            }

            let (alarm, is_free) = (self.next_alarm(now), self.is_free(now));
            tokio::select! {
                Some((connection, batch, result)) = self.sending.next() => self.conclude(connection, batch, result),
                written = self.recorder.written() => self.recorded(written?),
                read = read_any(&mut self.queues, now, is_free), if !stopping => self.failure = read.err(),
                Ok(()) = self.replica.overrides.changed() => self.take_overrides(),
                Ok(()) = self.replica.queue_names.changed(), if is_resting => {}
                () = &mut tend => {
                    self.tend().await;
                    is_resting = self.can_rest();
                    tend.as_mut().reset(heptad_runtime::next_tick(if is_resting { TEND_IDLE_EVERY } else { TEND_EVERY }));
                    continue;
                }
                () = ring(alarm) => {}
                () = self.lease.ended(), if !stopping => {}
            }
            if std::mem::take(&mut is_resting) {
                tend.as_mut().reset(Instant::now() + TEND_EVERY / 4);
            }
        }
    }

    fn can_rest(&self) -> bool {
        activity::is_idle(&self.activity.borrow())
            && self.recorder.is_idle()
            && self.record_due(Instant::now()).is_none()
    }

    /// Gives each idle connection a batch. Says whether the queue whose turn it is must be recorded first.
    ///
    /// The link then waits for that. If it went on with other queues, the speed of the broker's disk would
    /// decide the shares.
    fn start_sends(&mut self, now: Instant) -> bool {
        while self.is_free(now) {
            let Some((name, round)) = self.whose_turn(now) else { break };
            let queue = self.queue(&name);
            let priority = queue.priority;
            let Some(batch) = queue.take(round) else { return true };
            self.fair_queue.charge(&name, priority, batch.copies.len());
            self.throttle.spend(now, batch.copies.len());

            let mut connection = self.idle.pop().expect("the loop checks for one");
            let (key, lease, span) = ((self.name.clone(), name), self.lease.clone(), batch.span.clone());
            let send = async move {
                let result = match lease.unless_ended(connection.slot.enter(key, priority)).await {
                    Some(()) => connection.sender.send(&batch, &lease).await,
                    None => SendResult::Withheld,
                };
                connection.slot.charge(batch.copies.len());
                (connection, batch, result)
            };
            self.sending.push(send.instrument(span).boxed());
        }
        false
    }

    fn whose_turn(&mut self, now: Instant) -> Option<(String, Round)> {
        Round::both(now).into_iter().find_map(|round| {
            let busy = self.queues.iter().filter(|(_, queue)| queue.has_work(round)).map(|(name, _)| name);
            Some((self.fair_queue.choose(busy)?.clone(), round))
        })
    }

    fn conclude(&mut self, connection: Connection, batch: Batch, result: SendResult) {
        self.throttle.observe(&result);
        // A peer may take fewer connections than configured, so one that failed is the last to be tried.
        let place = if matches!(result, SendResult::Down { .. }) { 0 } else { self.idle.len() };
        self.idle.insert(place, connection);
        let queue = self.queues.get_mut(&batch.queue).expect("queues are never removed");
        self.replica.bus.process().report().add_handled(queue.conclude(&batch, result, &self.link));
        self.recorder.follow(batch.span);
        self.collect_late_acks();
    }

    fn collect_late_acks(&mut self) {
        let late_acks: Vec<_> =
            self.idle.iter_mut().flat_map(|connection| connection.sender.late_acks()).collect();
        for late_ack in late_acks {
            self.queue(&late_ack.queue).note(late_ack);
        }
    }

    fn record_due(&self, now: Instant) -> Option<Instant> {
        self.queues
            .values()
            .filter_map(|queue| queue.record_due(now))
            .min()
            .filter(|_| self.recorder.is_idle())
    }

    fn start_record(&mut self) {
        if self.record_due(Instant::now()).is_some() {
            let mut outcomes = Vec::new();
            let progress =
                self.queues.values_mut().filter_map(|queue| queue.start_record(&mut outcomes)).collect();
            self.recorder.start(Record { outcomes, progress });
        }
    }

    fn recorded(&mut self, record: Record) {
        for progress in record.progress {
            self.queue(&progress.queue).recorded(&progress);
            if progress.contested {
                self.failure = Some(Error::Conflict(checkpoint_key(&self.name, &progress.queue)));
            }
        }
    }

    /// When something that only time holds up can go on.
    fn next_alarm(&self, now: Instant) -> Option<Instant> {
        let rests = self.queues.values().filter_map(|queue| queue.next_wake(now));
        let sends = rests.chain(self.throttle.next_wake(now)).filter(|_| !self.idle.is_empty());
        sends.chain(self.record_due(now)).min()
    }

    async fn tend(&mut self) {
        if !self.is_stopping() {
            self.failure = self.open_new_queues().await.err();
        }
        self.follow_commands();
        self.throttle.look_at_the_clock();
        self.idle.iter_mut().for_each(|connection| connection.sender.listen());
        if self.idle.iter().any(|connection| connection.sender.is_called()) {
            self.throttle.wake();
        }
        self.collect_late_acks();
        self.show_status();
    }

    async fn open_new_queues(&mut self) -> Result<(), Error> {
        let names = self.replica.queue_names.borrow_and_update().get(&self.name).cloned().unwrap_or_default();
        for name in names {
            if self.queues.get(&name).is_none_or(|queue| queue.must_reopen() && self.recorder.is_idle()) {
                let queue = Queue::open(&self.replica.bus, &self.name, &name, self.batching).await?;
                if let Some(before) = self.queues.insert(name, queue) {
                    before.close().await?;
                }
            }
        }
        Ok(())
    }

    async fn close(self) -> Result<(), Error> {
        drop(self.idle);
        self.activity.send_modify(|activity| activity.released = true);
        let closed = futures::future::try_join_all(self.queues.into_values().map(Queue::close)).await;
        self.failure.map_or(closed.map(drop), Err)
    }

    fn queue(&mut self, name: &str) -> &mut Queue {
        self.queues.get_mut(name).expect("queues are never removed")
    }
}

/// Reads for the first of the queues that want more and have it. Cancelling it loses nothing.
async fn read_any(queues: &mut BTreeMap<String, Queue>, now: Instant, is_free: bool) -> Result<(), Error> {
    match queues
        .values_mut()
        .map(|queue| queue.read(now, is_free))
        .collect::<FuturesUnordered<_>>()
        .next()
        .await
    {
        Some(read) => read,
        None => pending().await,
    }
}

async fn ring(alarm: Option<Instant>) {
    match alarm {
        Some(at) => sleep_until(at).await,
        None => pending().await,
    }
}
