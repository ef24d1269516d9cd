use std::collections::VecDeque;
use std::sync::Arc;

use heptad_telemetry::metrics;
use heptad_telemetry::trace::Trace;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

use crate::streams::consumer::{Consumer, RawEntry};
use crate::streams::entry::{MAX_ENTRY_BYTES, OBJECT_HEADER, SIZE_HEADER};
use crate::streams::trim::{Settler, Spent, Trimmer};
use crate::{Bus, Error, Item, Subject};

/// How far a reader fetches ahead of its owner, beside one pull.
const READ_AHEAD_BYTES: usize = 2 * MAX_ENTRY_BYTES;

/// The items of one or more consecutive entries.
#[derive(Debug)]
pub struct Entries<T> {
    pub items: Vec<T>,
    /// Their size on the broker.
    pub bytes: usize,
    /// Settles these and all before them.
    pub mark: Mark,
    /// For [`Trace::continue_in`].
    pub traces: Vec<Trace>,
}

/// A point in what one reader has given out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark(u64);

/// Reads a subject in order, from its oldest entry. After an error, drop it and read anew.
pub struct Reader<T> {
    fetched: mpsc::UnboundedReceiver<Fetched<T>>,
    failures: mpsc::Receiver<Error>,
    unsettled: VecDeque<Spent>,
    settler: Arc<Settler>,
    _fetching: AbortOnDropHandle<()>,
}

struct Fetched<T> {
    items: Vec<T>,
    trace: Trace,
    spent: Spent,
    _room: OwnedSemaphorePermit,
}

impl Bus {
    pub async fn read<T: Item>(&self, subject: &Subject<T>) -> Result<Reader<T>, Error> {
        let consumer = Consumer::create(self, T::STREAM, &subject.text, false).await?;
        let (give, fetched) = mpsc::unbounded_channel();
        let (fail, failures) = mpsc::channel(2);
        let settler = Arc::new(Settler { consumer, failures: fail });
        let _fetching = AbortOnDropHandle::new(tokio::spawn({
            let settler = settler.clone();
            async move {
                let Settler { consumer, failures } = &*settler;
                if let Err(error) = consumer.session.run(fetch(consumer, &give)).await {
                    let _ = failures.try_send(error);
                }
            }
        }));
        Ok(Reader { fetched, failures, unsettled: VecDeque::new(), settler, _fetching })
    }
}

impl<T: Item> Reader<T> {
    /// Waits for one entry, and adds those that are already here, until they reach `max_bytes`.
    ///
    /// Cancelling it loses nothing.
    pub async fn next(&mut self, max_bytes: usize) -> Result<Entries<T>, Error> {
        let mut entry = tokio::select! {
            biased;
            Some(error) = self.failures.recv() => return Err(error),
            entry = self.fetched.recv() => entry.ok_or(Error::Interrupted)?,
        };
        let (mut items, mut traces, mut bytes) = (Vec::new(), Vec::new(), 0);
        loop {
            let mark = Mark(entry.spent.sequence);
            items.append(&mut entry.items);
            traces.push(entry.trace);
            bytes += entry.spent.size;
            self.unsettled.push_back(entry.spent);
            match (bytes < max_bytes).then(|| self.fetched.try_recv()) {
                Some(Ok(following)) => entry = following,
                _ => {
                    metrics::consumed(T::STREAM.name(), items.len());
                    return Ok(Entries { items, bytes, mark, traces });
                }
            }
        }
    }

    /// Lets the broker forget everything up to `mark`, which it does shortly after.
    pub fn settle(&mut self, mark: Mark) {
        while let Some(spent) = self.unsettled.pop_front_if(|spent| spent.sequence <= mark.0) {
            metrics::settled(T::STREAM.name(), spent.published.elapsed().unwrap_or_default());
            // If trimming has failed, `next` says so.
            self.trimmer().remove(spent, &self.settler);
        }
    }

    /// Waits until what was settled has left the broker.
    pub async fn close(mut self) -> Result<(), Error> {
        self.trimmer().flush().await;
        self.failures.try_recv().map_or(Ok(()), Err)
    }

    fn trimmer(&self) -> &Trimmer {
        &self.settler.consumer.session.trimmers[T::STREAM as usize]
    }
}

async fn fetch<T: Item>(consumer: &Consumer, give: &mpsc::UnboundedSender<Fetched<T>>) -> Result<(), Error> {
    let room = Arc::new(Semaphore::new(READ_AHEAD_BYTES));
    let mut cursor = consumer.cursor().await?;
    loop {
        let entry = cursor.next().await?;
        let size = usize::try_from(entry.number(SIZE_HEADER)).unwrap_or(usize::MAX);
        let taken = room.clone().acquire_many_owned(size.clamp(1, READ_AHEAD_BYTES) as u32).await;
        let object = entry.header(OBJECT_HEADER).map(str::to_owned);
        let batch = match &object {
            Some(name) => Box::pin(consumer.place().get_object(name)).await?,
            None => entry.message.payload.clone(),
        };
        let items = match T::decode_batch(batch) {
            Ok(items) => items,
            Err(_) => Box::pin(set_aside(consumer, &entry)).await.map(|()| Vec::new())?,
        };
        let fetched = Fetched {
            items,
            trace: Trace::from_header(entry.header(Trace::HEADER)),
            spent: Spent { sequence: entry.sequence, size, published: entry.published, object },
            _room: taken.expect("the semaphore is never closed"),
        };
        if give.send(fetched).is_err() {
            return Ok(());
        }
    }
}

/// Keeps an entry that is no batch, as when another program published here, so that the rest go on.
async fn set_aside(consumer: &Consumer, entry: &RawEntry) -> Result<(), Error> {
    let key = format!("unreadable.{}.{}", consumer.stream, entry.sequence);
    consumer.session.layout.state.put(&key, entry.message.payload.clone()).await?;
    tracing::error!(
        "an entry of {} is not a batch; it is kept in the STATE bucket as {key}",
        consumer.stream
    );
    Ok(())
}
