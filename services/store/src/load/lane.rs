//! The owner of one lane. When it is behind, it keeps several transactions open, which commit in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use heptad_bus::{Bus, Entries, Lane, Lease, Mark, Overrides, Reader, Subject, Unit};
use heptad_fair::{Limiter, Slot};
use heptad_proto::v1::{Receipt, Stored};
use heptad_runtime::failpoint;
use heptad_telemetry::trace::Trace;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;
use tracing::{Instrument, Span};

use super::journal::LaneId;
use super::transaction::{Intent, Open};
use super::{Batch, Depth};
use crate::{Error, Store};

/// Some 400 everyday messages. A larger transaction is hardly cheaper per message, and takes more memory.
const BATCH_BYTES: usize = 480 << 10;

/// Up to this much is parsed in place, which is quicker than handing it to another thread.
const PARSE_IN_PLACE_BYTES: usize = 32 << 10;

/// How many of a lane's batches may be open at once.
const OPEN_BATCHES: usize = 3;

/// A commit costs as much as some ten messages in it. So after a batch of this many, which only a busy lane has, the
/// next one gathers a while. Otherwise a few hundred messages a second would fill a core.
const BUSY_MESSAGES: usize = 3;
/// Below 200 messages a second, each wait is shorter than the last.
const GATHER_PER_MESSAGE: Duration = Duration::from_millis(5);
const LONGEST_GATHER: Duration = Duration::from_millis(100);

/// A lane that is stuck for this long lets others have its place.
const PATIENCE: Duration = Duration::from_secs(2);

/// Shares a store that is behind among its sources, by their priorities.
pub(crate) struct Admission {
    limiter: Limiter<String>,
    overrides: watch::Receiver<Arc<Overrides>>,
}

impl Admission {
    pub fn new(bus: &Bus) -> Self {
        // Priorities only tell while lanes outnumber places, and one lane keeps two cores busy.
        let places = std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 3));
        Self { limiter: Limiter::new(places), overrides: bus.follow_overrides() }
    }
}

/// What a lane's batches share.
pub(super) struct LaneWork {
    pub store: Arc<Store>,
    pub lease: Lease,
    pub id: LaneId,
    pub clock: Clock,
    onward: Subject<Stored>,
}

/// Gives each message of a lane a later time than the one before.
#[derive(Default)]
pub(super) struct Clock(Mutex<i64>);

impl Clock {
    /// The first of `count` consecutive microseconds.
    pub fn reserve(&self, count: usize) -> i64 {
        let mut next = self.0.lock();
        let first = heptad_proto::time::now().max(*next);
        *next = first + count as i64;
        first
    }
}

pub(crate) async fn run_lane(store: Arc<Store>, lane: Lane, lease: Lease) -> Result<(), Error> {
    let find = async {
        store.marks.load(&store.bus).await?;
        Ok(LaneId::of(&store.database.writers(), &lane.key()).await?)
    };
    let Some(id) = lease.unless_ended(store.database.in_time(find)).await else { return Ok(()) };
    let mut owner = Owner {
        reader: store.bus.read(&Subject::received(&lane)).await?,
        slot: store.admission.limiter.slot(),
        running: VecDeque::new(),
        work: Arc::new(LaneWork {
            id: id?,
            clock: Clock::default(),
            onward: Subject::stored(&lane),
            store,
            lease,
        }),
        lane,
    };
    owner.work.lease.part().clear_problem();
    let read = owner.read().await;
    let finished = owner.finish_until(0).await;
    let closed = owner.reader.close().await;
    read.and(finished).and(closed.map_err(Error::from))
}

struct Owner {
    work: Arc<LaneWork>,
    lane: Lane,
    reader: Reader<Receipt>,
    slot: Slot<String>,
    running: VecDeque<Running>,
}

struct Running {
    batch: Arc<Batch>,
    task: AbortOnDropHandle<Result<(), Error>>,
    /// Set on the last batch of what was read together.
    mark: Option<Mark>,
    /// Taken by the next batch.
    signals: Option<Signals>,
}

/// How a batch tells the next one of its progress. A signal that is dropped unsent means no.
struct Signals {
    /// It committed on its first try, so what the next one has written meanwhile still holds.
    committed: oneshot::Receiver<()>,
    published: oneshot::Receiver<()>,
}

impl Owner {
    async fn read(&mut self) -> Result<(), Error> {
        let lease = self.work.lease.clone();
        let (mut is_behind, mut last_count) = (false, 0);
        while !lease.is_over() {
            // A lane that keeps up lets the next batch gather while the last one is written.
            self.finish_until(if is_behind { OPEN_BATCHES - 1 } else { 0 }).await?;
            if last_count >= BUSY_MESSAGES && !is_behind {
                tokio::time::sleep(LONGEST_GATHER.min(GATHER_PER_MESSAGE * last_count as u32)).await;
            }
            let oldest = self.running.front_mut().map(|running| &mut running.task);
            let Entries { items, bytes, mark, traces } = tokio::select! {
                biased;
                Some(done) = futures::future::OptionFuture::from(oldest) => {
                    self.settle_oldest(done.map_err(Error::from).flatten())?;
                    continue;
                }
                entries = self.slot.idle(self.reader.next(BATCH_BYTES)) => entries?,
                () = lease.ended() => break,
            };
            (is_behind, last_count) = (bytes >= BATCH_BYTES / 2, items.len());
            if !is_behind {
                self.slot.leave();
            } else if lease.unless_ended(self.take_turn(items.len())).await.is_none() {
                break;
            }

            let span = tracing::info_span!("store", lane = %self.lane, messages = items.len());
            Trace::continue_in(&span, &traces);
            let store = self.work.store.clone();
            let parse = move || Batch::read(&store, items);
            let batches = if bytes > PARSE_IN_PLACE_BYTES {
                tokio::task::spawn_blocking(parse).await?
            } else {
                parse()
            };
            for batch in batches {
                self.dispatch(Arc::new(batch), &span).await?;
            }
            match self.running.back_mut() {
                Some(last) => last.mark = Some(mark),
                None => self.reader.settle(mark),
            }
        }
        Ok(())
    }

    async fn take_turn(&mut self, messages: usize) {
        let (store, source) = (&self.work.store, self.lane.source());
        let priority = store.admission.overrides.borrow().source_priority(&store.process.config(), source);
        self.slot.enter(source.to_owned(), priority).await;
        self.slot.charge(messages);
    }

    async fn dispatch(&mut self, batch: Arc<Batch>, span: &Span) -> Result<(), Error> {
        // Growing a table needs it free of the lane's own open transactions.
        let must_grow = batch.schema.catalog().is_none_or(|catalog| !catalog.covers(&batch.needs));
        if must_grow || self.running.iter().any(|running| running.batch.overlaps(&batch)) {
            self.finish_until(0).await?;
        }
        let before = self.running.back_mut().and_then(|running| running.signals.take());
        let (tell_committed, committed) = oneshot::channel();
        let (tell_published, published) = oneshot::channel();
        let now = self.work.clock.reserve(batch.messages.len());
        let task = self.work.clone().carry(batch.clone(), now, before, tell_committed, tell_published);
        let task = AbortOnDropHandle::new(tokio::spawn(task.instrument(span.clone())));
        self.running.push_back(Running {
            batch,
            task,
            mark: None,
            signals: Some(Signals { committed, published }),
        });
        if must_grow { self.finish_until(0).await } else { Ok(()) }
    }

    /// Waits until at most `count` batches are running.
    async fn finish_until(&mut self, count: usize) -> Result<(), Error> {
        while self.running.len() > count {
            match tokio::time::timeout(PATIENCE, &mut self.running[0].task).await {
                Ok(done) => self.settle_oldest(done.map_err(Error::from).flatten())?,
                Err(_) => self.slot.leave(),
            }
        }
        Ok(())
    }

    fn settle_oldest(&mut self, done: Result<(), Error>) -> Result<(), Error> {
        let oldest = self.running.pop_front();
        done.inspect_err(|_| self.running.clear())?;
        if let Some(mark) = oldest.and_then(|running| running.mark) {
            self.reader.settle(mark);
        }
        Ok(())
    }
}

impl LaneWork {
    /// Takes one batch into the tables and on to STORED, each after the batch before it.
    async fn carry(
        self: Arc<Self>,
        batch: Arc<Batch>,
        now: i64,
        before: Option<Signals>,
        tell_committed: oneshot::Sender<()>,
        tell_published: oneshot::Sender<()>,
    ) -> Result<(), Error> {
        let (committed, published) = before.map(|signals| (signals.committed, signals.published)).unzip();
        let first_try = self.first_try(&batch, now, committed, tell_committed).await;
        if let Some(published) = published {
            published.await.map_err(|_| Error::Predecessor)?;
        }
        let stored = match first_try {
            Some(stored) => stored,
            None => self.retry(&batch).await?,
        };
        failpoint("store.committed");
        self.store.bus.publish_patiently(&self.onward, &stored, &self.lease).await?;
        failpoint("store.published");
        let _ = tell_published.send(());
        Ok(())
    }

    /// `None` calls for the retry, which meets any failure again and deals with it.
    async fn first_try(
        self: &Arc<Self>,
        batch: &Arc<Batch>,
        now: i64,
        committed_before: Option<oneshot::Receiver<()>>,
        tell_committed: oneshot::Sender<()>,
    ) -> Option<Vec<Stored>> {
        if batch.schema.depth_limit.get() < Depth::Cells {
            return None;
        }
        if committed_before.is_none()
            && let Some(stored) = self.store.express.load(self, batch, now).await
        {
            let _ = tell_committed.send(());
            return Some(stored);
        }
        let intent = Intent::Load(Depth::Cells);
        let open = Open::begin(&self.store, &self.id, batch, &batch.messages, intent, now);
        let open = self.store.database.in_time(open).await.ok()?;
        failpoint("store.written");
        if let Some(committed) = committed_before {
            committed.await.ok()?;
        }
        let holds_any = open.holds_any();
        let stored = self.store.database.in_time(open.commit(&self.store)).await.ok()?;
        if !holds_any {
            let _ = tell_committed.send(());
        }
        Some(stored)
    }
}
