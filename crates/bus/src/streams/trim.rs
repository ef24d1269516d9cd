//! Removes settled entries from their stream, off the path that messages take.
//!
//! Each removal is a synced write, and holds up publishes. But one purge takes any number of entries from the front of
//! a stream. So all of a process's readers of a stream share one trimmer, which sees their entries together.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use futures::future::join_all;
use serde::de::IgnoredAny;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout_at};

use crate::Error;
use crate::error::Doing;
use crate::streams::consumer::Consumer;

/// A trickle of entries shares a removal. While small entries keep coming, they gather up to this many times.
const GATHER: Duration = Duration::from_millis(50);
const MOST_GATHERS: usize = 8;
const BUSY_ENTRIES: usize = 3;

/// How long a small entry waits for those before it to be settled, until it is removed on its own.
const PATIENCE: Duration = Duration::from_secs(1);

/// Past this many, the gaps that were left are forgotten. One costs a purge its reach, and no more.
const MAX_GAPS: usize = 100_000;

pub(crate) struct Spent {
    pub sequence: u64,
    pub size: usize,
    pub published: SystemTime,
    pub object: Option<String>,
}

/// A reader, as far as the trimmer needs it.
pub(crate) struct Settler {
    pub consumer: Consumer,
    pub failures: mpsc::Sender<Error>,
}

pub(crate) struct Trimmer(mpsc::UnboundedSender<Order>);

enum Order {
    Remove(Settled),
    Flush(oneshot::Sender<()>),
}

struct Settled {
    spent: Spent,
    by: Arc<Settler>,
    due: Instant,
}

impl Trimmer {
    pub fn start() -> Self {
        let (trimmer, orders) = mpsc::unbounded_channel();
        tokio::spawn(work(orders));
        Self(trimmer)
    }

    /// If that fails, the settler is told.
    pub fn remove(&self, spent: Spent, by: &Arc<Settler>) {
        let is_small = spent.size < by.consumer.bus().entry_limit() / 16;
        let due = Instant::now() + if is_small { PATIENCE } else { Duration::ZERO };
        let _ = self.0.send(Order::Remove(Settled { spent, by: by.clone(), due }));
    }

    /// Waits until all that it was given has been removed, or has failed.
    pub async fn flush(&self) {
        let (tell, done) = oneshot::channel();
        let _ = self.0.send(Order::Flush(tell));
        let _ = done.await;
    }
}

#[derive(Default)]
struct Trimming {
    /// By sequence number. A subject that is read anew may have an entry settled twice.
    waiting: BTreeMap<u64, Settled>,
    /// What was removed from behind the stream's first entry, and when it had been published.
    gaps: BTreeMap<u64, SystemTime>,
    flushes: Vec<oneshot::Sender<()>>,
}

async fn work(mut orders: mpsc::UnboundedReceiver<Order>) {
    let mut trimming = Trimming::default();
    loop {
        let order = match trimming.waiting.values().map(|entry| entry.due).min() {
            Some(due) => timeout_at(due, orders.recv()).await.ok(),
            None => Some(orders.recv().await),
        };
        match order {
            Some(Some(order)) => trimming.take(order),
            Some(None) => return,
            None => {}
        }
        for _ in 0..MOST_GATHERS {
            if trimming.flushes.is_empty() {
                sleep(GATHER).await;
            }
            let is_busy = orders.len() >= BUSY_ENTRIES;
            std::iter::from_fn(|| orders.try_recv().ok()).for_each(|order| trimming.take(order));
            if !is_busy || trimming.takes_much_room() {
                break;
            }
        }
        trimming.trim().await;
        trimming.flushes.clear();
    }
}

impl Trimming {
    fn take(&mut self, order: Order) {
        match order {
            Order::Remove(new) => {
                let is_newer = |old: &Settled| old.by.consumer.created() <= new.by.consumer.created();
                if self.waiting.get(&new.spent.sequence).is_none_or(is_newer) {
                    self.waiting.insert(new.spent.sequence, new);
                }
            }
            Order::Flush(tell) => self.flushes.push(tell),
        }
    }

    fn takes_much_room(&self) -> bool {
        let much = self.waiting.values().next().map_or(0, |entry| entry.by.consumer.bus().entry_limit());
        self.waiting.values().map(|entry| entry.spent.size).sum::<usize>() >= much
    }

    /// After a failure, each reader starts anew, and settles its entries again.
    async fn trim(&mut self) {
        let settlers = self.waiting.values().map(|entry| &entry.by);
        let Some(oldest) = settlers.min_by_key(|by| by.consumer.created()).cloned() else { return };
        match oldest.consumer.session.run(self.purge_front(&oldest.consumer)).await {
            Ok(last) => {
                let (now, is_flush) = (Instant::now(), !self.flushes.is_empty());
                self.remove_singly(|entry| is_flush || entry.spent.sequence == last || entry.due <= now)
                    .await;
            }
            Err(error) => {
                let _ = oldest.failures.try_send(error);
                for entry in std::mem::take(&mut self.waiting).into_values() {
                    let _ = entry.by.failures.try_send(Error::Interrupted);
                }
                self.gaps.clear();
            }
        }
    }

    /// Purges the run of settled entries at the stream's front, and gives the number of the last, which it leaves.
    ///
    /// NATS 2.10 turns a purge past a stream's end into a full one, which would take a concurrent publish with it.
    async fn purge_front(&mut self, witness: &Consumer) -> Result<u64, Error> {
        let place = witness.place();
        let state = place.entries.get_info().await.doing("describe a stream")?.state;
        // In a stream that was made anew or restored, these numbers would name other entries. Its consumers would be
        // gone too, so a living one vouches for all that has been read or published since it was made.
        witness.delivered().await?;
        if witness.bus().is_fragile_cluster() {
            let lasts = BTreeMap::from_iter(
                self.waiting.values().map(|entry| (entry.by.consumer.created(), &entry.spent)),
            );
            for last in lasts.into_values() {
                confirm_number(witness, last).await?;
            }
        }
        if self.gaps.len() > MAX_GAPS {
            self.gaps.clear();
        }
        self.gaps = self.gaps.split_off(&state.first_sequence);
        let is_gap =
            |number: &u64| self.gaps.get(number).is_some_and(|published| *published > witness.created());
        let run =
            (state.first_sequence..).take_while(|number| self.waiting.contains_key(number) || is_gap(number));
        let Some(last) = run.filter(|number| self.waiting.contains_key(number)).last() else { return Ok(0) };
        if last > state.first_sequence {
            place.entries.purge().sequence(last).await.doing("remove settled entries")?;
        }
        let rest = self.waiting.split_off(&last);
        for entry in std::mem::replace(&mut self.waiting, rest).into_values() {
            remove_object(&entry).await;
        }
        Ok(last)
    }

    /// Each reader's entries go in order, and side by side with the others'.
    async fn remove_singly(&mut self, is_due: impl Fn(&Settled) -> bool) {
        let mut by_reader: BTreeMap<usize, Vec<Settled>> = BTreeMap::new();
        for (_, entry) in self.waiting.extract_if(.., |_, entry| is_due(entry)) {
            by_reader.entry(Arc::as_ptr(&entry.by).addr()).or_default().push(entry);
        }
        let remove_all = async |entries: Vec<Settled>| {
            let mut removed = Vec::new();
            for entry in entries {
                let Settler { consumer, failures } = &*entry.by;
                if let Err(error) = consumer.session.run(remove(consumer, entry.spent.sequence)).await {
                    let _ = failures.try_send(error);
                    break;
                }
                remove_object(&entry).await;
                removed.push((entry.spent.sequence, entry.spent.published));
            }
            removed
        };
        self.gaps.extend(join_all(by_reader.into_values().map(remove_all)).await.into_iter().flatten());
    }
}

/// The sweep takes whatever is left here.
async fn remove_object(entry: &Settled) {
    if let Some(name) = &entry.spent.object {
        let consumer = &entry.by.consumer;
        let _ = consumer.session.run(consumer.place().remove_object(name)).await;
    }
}

/// Fails unless the stream's leader has this very entry under its number.
///
/// A reader may be served by any node, and one whose disk was full can come back with its entries numbered
/// differently. Removing by those numbers would take entries that nobody has read.
async fn confirm_number(consumer: &Consumer, entry: &Spent) -> Result<(), Error> {
    let found = consumer.place().entries.get_raw_message(entry.sequence).await;
    let published = SystemTime::from(found.doing("confirm an entry's number")?.time);
    if published == entry.published { Ok(()) } else { Err(Error::Interrupted) }
}

/// The client library's own call would first overwrite the entry with random bytes.
async fn remove(consumer: &Consumer, sequence: u64) -> Result<(), Error> {
    let request = serde_json::json!({ "seq": sequence, "no_erase": true });
    let subject = format!("STREAM.MSG.DELETE.{}", consumer.stream);
    let answer =
        consumer.bus().jetstream().request(subject, &request).await.doing("remove a settled entry")?;
    match answer {
        Response::<IgnoredAny>::Ok(_) => Ok(()),
        Response::Err { error } => match consumer.place().entries.get_raw_message(sequence).await {
            // Another reader was first.
            Err(absent) if absent.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(()),
            _ => Err(error).doing("remove a settled entry"),
        },
    }
}
