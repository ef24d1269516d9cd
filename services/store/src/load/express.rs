//! Loads the small batches of many lanes together, in one statement that commits itself.
//!
//! A transaction takes some 17 round trips however few messages it has, and most feeds send one at a time. This way
//! takes only new, ordinary messages. It turns down all else, and the lane then uses a transaction.

mod statement;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use heptad_config::schemas::Prefix;
use heptad_proto::v1::{Place, Stored};
use sqlx::PgConnection;
use tokio::sync::{mpsc, oneshot};

use super::incoming::Incoming;
use super::journal::{Recorded, later};
use super::lane::LaneWork;
use super::{Batch, LoadOutcome};
use crate::tables::Needs;
use crate::{Error, Store};

/// Past these, COPY is cheaper.
const MAX_BATCH_MESSAGES: usize = 32;
const MAX_BATCH_BYTES: usize = 64 << 10;
/// Postgres finds an array's nth text by counting from its start, so the arrays must stay short.
const MAX_SEGMENTS: usize = 1_000;
/// Each column is a parameter, which costs time even when it is empty.
const MAX_COLUMNS: usize = 1_000;

/// Each batch costs several synced writes on its way. When this many lanes have one at the same moment, the broker is
/// the limit, so the next round waits until the batches are larger. Below 500 batches a second, the waits die away.
const BUSY_LANES: usize = 16;
const GATHER_PER_LANE: Duration = Duration::from_millis(2);
const LONGEST_GATHER: Duration = Duration::from_millis(500);

/// How long a look at a schema's tables is trusted, and how long a failure keeps its batches away.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Express {
    offers: mpsc::UnboundedSender<Offer>,
    /// Whether an offer would have to wait for many others.
    is_busy: AtomicBool,
}

pub(crate) struct Offers(mpsc::UnboundedReceiver<Offer>);

struct Offer {
    lane: Arc<LaneWork>,
    batch: Arc<Batch>,
    now: i64,
    /// Takes the first message's place. Dropping it turns the batch down.
    loaded: oneshot::Sender<Place>,
}

impl Express {
    pub fn new() -> (Self, Offers) {
        let (express, offers) = mpsc::unbounded_channel();
        (Self { offers: express, is_busy: AtomicBool::new(false) }, Offers(offers))
    }

    /// The lane's earlier batches must have committed. After `None`, this one may or may not have.
    pub(super) async fn load(
        &self,
        lane: &Arc<LaneWork>,
        batch: &Arc<Batch>,
        now: i64,
    ) -> Option<Vec<Stored>> {
        let is_small = batch.messages.len() <= MAX_BATCH_MESSAGES
            && batch.messages.iter().map(|it| it.receipt.body.len()).sum::<usize>() <= MAX_BATCH_BYTES
            && segment_count(batch) <= MAX_SEGMENTS
            && column_count(&batch.needs) <= MAX_COLUMNS;
        let is_question = |it: &Incoming| it.receipt.context.as_ref().is_some_and(|it| it.question.is_some());
        let would_hold_sender =
            self.is_busy.load(Ordering::Relaxed) && batch.messages.iter().any(is_question);
        if !is_small || would_hold_sender || !batch.is_ordinary() {
            return None;
        }
        let (loaded, answer) = oneshot::channel();
        self.offers.send(Offer { lane: lane.clone(), batch: batch.clone(), now, loaded }).ok()?;
        let first = answer.await.ok()?;

        let (store, count) = (&lane.store, batch.messages.len());
        store.marks.raise(&lane.id.key, later(first, count as u32 - 1));
        store.process.report().add_handled(count);
        heptad_telemetry::metrics::stored(
            batch.messages.iter().map(|it| (&*it.receipt.source, LoadOutcome::New.as_str())),
        );
        let stored = (0..).zip(&batch.messages).map(|(offset, incoming)| {
            let message_id = incoming.loadable().map(|content| content.fresh_id);
            Recorded { place: later(first, offset), message_id, routed: true }
                .stored(incoming, incoming.receipt.context.clone())
        });
        Some(stored.collect())
    }
}

fn segment_count(batch: &Batch) -> usize {
    batch.messages.iter().filter_map(Incoming::loadable).map(|it| it.cells.segment_count() as usize).sum()
}

fn column_count(needs: &Needs) -> usize {
    needs.values().map(|columns| columns.len() + 1).sum()
}

impl Offers {
    /// Runs until it is dropped.
    pub async fn serve(mut self, store: Arc<Store>) {
        loop {
            let mut loader = Loader { store: &store, connection: None, schemas: HashMap::default() };
            let serve = async {
                let mut waiting = Vec::new();
                while let lanes @ 1.. = self.0.recv_many(&mut waiting, usize::MAX).await {
                    store.express.is_busy.store(lanes >= BUSY_LANES, Ordering::Relaxed);
                    while !waiting.is_empty() {
                        loader.load(next_group(&mut waiting)).await;
                    }
                    if lanes >= BUSY_LANES {
                        tokio::time::sleep(LONGEST_GATHER.min(GATHER_PER_LANE * lanes as u32)).await;
                    }
                    store.express.is_busy.store(self.0.len() >= BUSY_LANES, Ordering::Relaxed);
                }
                Ok(())
            };
            let _ = store.database.until_reconnected(serve).await;
        }
    }
}

/// Takes the oldest offer, and those that can share its statement.
fn next_group(waiting: &mut Vec<Offer>) -> Vec<Offer> {
    waiting.retain(|offer| !offer.loaded.is_closed());
    let Some(schema) = waiting.first().map(|offer| offer.batch.schema.clone()) else { return Vec::new() };
    let (mut claims, mut lanes, mut segments) = (HashSet::default(), HashSet::default(), 0);
    let joins = |offer: &mut Offer| {
        let joins = segments < MAX_SEGMENTS
            && Arc::ptr_eq(&offer.batch.schema, &schema)
            && lanes.insert(offer.lane.id.id)
            && offer.batch.claim(&mut claims);
        segments += if joins { segment_count(&offer.batch) } else { 0 };
        joins
    };
    waiting.extract_if(.., joins).collect()
}

struct Loader<'a> {
    store: &'a Store,
    connection: Option<PgConnection>,
    schemas: HashMap<Prefix, Tables>,
}

/// What is known of a schema's tables.
#[derive(Default)]
struct Tables {
    looked_at: Option<Instant>,
    are_plain: bool,
    /// Every column that was used of late. Naming them all keeps the statements few.
    columns: Needs,
}

impl Loader<'_> {
    async fn load(&mut self, group: Vec<Offer>) {
        let Some(prefix) = group.first().map(|offer| offer.batch.schema.prefix.clone()) else { return };
        // Each lane meets the same failure in its transaction, and deals with it there.
        if let Err(error) = self.store.database.in_time(self.try_load(group)).await {
            tracing::debug!("small batches of {prefix} take transactions for a moment: {error}");
            self.schemas.insert(prefix, Tables { looked_at: Some(Instant::now()), ..Tables::default() });
            self.connection = None;
        }
    }

    async fn try_load(&mut self, mut group: Vec<Offer>) -> Result<(), Error> {
        let schema = group[0].batch.schema.clone();
        let Some(catalog) = schema.catalog() else { return Ok(()) };
        let tables = self.schemas.entry(schema.prefix.clone()).or_default();
        let must_look = tables.looked_at.is_none_or(|then| then.elapsed() > LOOK_EVERY);
        group.retain(|offer| catalog.has_text_columns_for(&offer.batch.needs));
        if group.is_empty() || !(must_look || tables.are_plain) {
            return Ok(());
        }
        let connection = match &mut self.connection {
            Some(connection) => connection,
            none => none.insert(self.store.database.connect_for_express().await?),
        };
        if must_look {
            (tables.are_plain, tables.looked_at) =
                (catalog.is_plain(connection).await?, Some(Instant::now()));
        }
        if !tables.are_plain {
            return Ok(());
        }
        if column_count(&tables.columns) > 2 * MAX_COLUMNS {
            tables.columns.clear();
        }
        for (segment, columns) in group.iter().flat_map(|offer| &offer.batch.needs) {
            tables.columns.entry(*segment).or_default().extend(columns);
        }
        let places = statement::run(self.store, &catalog, &tables.columns, &group, connection).await?;
        for Offer { lane, loaded, .. } in group {
            places.get(&lane.id.id).map(|first| loaded.send(*first));
        }
        Ok(())
    }
}
