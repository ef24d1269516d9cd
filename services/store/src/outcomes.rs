//! Records what the router and the scheduler report. Outcomes may come twice, and in any order.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use heptad_bus::{Entries, Lease, Subject};
use heptad_proto::ReceiptId;
use heptad_proto::v1::outcome::Event;
use heptad_proto::v1::{DeliveryState, Outcome, Routed, RoutedCopy, Tried};
use heptad_runtime::failpoint;
use heptad_telemetry::trace::Trace;
use sqlx::PgConnection;
use tracing::Instrument;
use uuid::Uuid;

use crate::copy::{column, without_nul};
use crate::error::Fault;
use crate::traffic::{self, Ending};
use crate::{Error, Store};

const BATCH_BYTES: usize = 512 << 10;

/// Nothing waits for an outcome, so a trickle of them shares commits.
const GATHER: std::time::Duration = std::time::Duration::from_millis(100);

pub(crate) async fn run(store: Arc<Store>, lease: Lease) -> Result<(), Error> {
    let mut reader = store.bus.read(&Subject::outcomes()).await?;
    lease.part().clear_problem();
    while let Some(entries) = lease.unless_ended(reader.next(BATCH_BYTES)).await {
        let Entries { items, bytes, mark, traces } = entries?;
        let span = tracing::info_span!("record outcomes", outcomes = items.len());
        Trace::continue_in(&span, &traces);
        while let Err(error) = store.database.in_time(record(&store, &items)).instrument(span.clone()).await {
            match error.fault() {
                Fault::Race => {}
                Fault::Locked if store.database.evict_frozen().await? => {}
                _ => return Err(error),
            }
        }
        failpoint("store.outcomes_committed");
        reader.settle(mark);
        if bytes < BATCH_BYTES / 2 {
            tokio::time::sleep(GATHER).await;
        }
    }
    Ok(reader.close().await?)
}

/// An event, with its receipt and its time.
type Dated<'a, E> = (Uuid, i64, &'a E);

async fn record(store: &Store, outcomes: &[Outcome]) -> Result<(), Error> {
    let mut transaction = store.database.writers().begin().await?;
    write(&mut transaction, outcomes).await?;
    Ok(transaction.commit().await?)
}

/// Says how many of the decisions were new.
pub(crate) async fn write(transaction: &mut PgConnection, outcomes: &[Outcome]) -> Result<usize, Error> {
    let (mut routings, mut tries) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        let Ok(ReceiptId(id)) = ReceiptId::try_from(&outcome.receipt_id) else { continue };
        match &outcome.event {
            Some(Event::Routed(routed)) => routings.push((id, outcome.happened_at, routed)),
            Some(Event::Tried(tried)) => tries.push((id, outcome.happened_at, tried)),
            None => {}
        }
    }
    let mut first = insert_routings(transaction, &routings).await?;
    routings.retain(|(id, ..)| first.remove(id));
    insert_logs(transaction, &routings).await?;
    let mut deliveries = Deliveries::default();
    for &(id, at, routed) in &routings {
        routed.copies.iter().for_each(|copy| deliveries.add(Delivery::of_copy(id, at, copy)));
    }
    let steps: Vec<Delivery> = tries.into_iter().map(Delivery::of_try).collect();
    steps.iter().for_each(|step| deliveries.add(step.clone()));
    deliveries.upsert(transaction).await?;
    note_last_deliveries(transaction, &steps).await?;
    insert_tries(transaction, steps).await?;
    Ok(routings.len())
}

async fn insert_logs(connection: &mut PgConnection, routings: &[Dated<'_, Routed>]) -> Result<(), Error> {
    let mut rows = crate::copy::Rows::new("heptad_script_logs", "receipt_id, position, destination, text");
    for (id, _, routed) in routings {
        for (position, line) in (1i32..).zip(&routed.logs) {
            rows.row()
                .add(*id)
                .add(position)
                .add(&*without_nul(&line.destination))
                .add(&*without_nul(&line.text));
        }
    }
    Ok(Box::pin(rows.send(connection)).await?)
}

/// Returns the receipts that had no routing before. One that was erased meanwhile gets none.
async fn insert_routings(
    connection: &mut PgConnection,
    routings: &[Dated<'_, Routed>],
) -> Result<HashSet<Uuid>, Error> {
    if routings.is_empty() {
        return Ok(HashSet::default());
    }
    let inserted: Vec<Uuid> = sqlx::query_scalar(
        "INSERT INTO heptad_routings (receipt_id, routed_at, bin, rules_version, unmatched)
         SELECT receipt_id, heptad_time(at), bin, version, unmatched
         FROM unnest($1::uuid[], $2::bigint[], $3::text[], $4::text[], $5::boolean[])
             new (receipt_id, at, bin, version, unmatched)
         WHERE EXISTS (SELECT FROM heptad_receipts WHERE id = receipt_id)
         ON CONFLICT DO NOTHING RETURNING receipt_id",
    )
    .bind(column(routings, |(id, ..)| *id))
    .bind(column(routings, |(_, at, _)| *at))
    .bind(column(routings, |(.., routed)| routed.bin.as_deref().map(without_nul)))
    .bind(column(routings, |(.., routed)| without_nul(&routed.rules_version)))
    .bind(column(routings, |(.., routed)| routed.bin.is_none() && routed.copies.is_empty()))
    .fetch_all(connection)
    .await?;
    Ok(inserted.into_iter().collect())
}

/// A copy's state at one moment.
#[derive(Clone)]
struct Delivery<'a> {
    key: (Uuid, &'a str, u32),
    state: DeliveryState,
    at: i64,
    link: &'a str,
    queue: &'a str,
    detail: &'a str,
    reply: &'a [u8],
    copy: Option<&'a RoutedCopy>,
}

impl<'a> Delivery<'a> {
    fn of_copy(id: Uuid, at: i64, copy: &'a RoutedCopy) -> Self {
        Self {
            key: (id, &copy.destination, copy.part),
            state: if copy.failure.is_some() { DeliveryState::Parked } else { DeliveryState::Queued },
            at,
            link: &copy.link,
            queue: &copy.queue,
            detail: copy.failure.as_deref().unwrap_or_default(),
            reply: &[],
            copy: Some(copy),
        }
    }

    fn ending(&self) -> Option<Ending<'a>> {
        let ((receipt, destination, part), is_delivered) = (self.key, self.state == DeliveryState::Delivered);
        (is_delivered || self.state == DeliveryState::Parked).then(|| Ending {
            receipt,
            destination: without_nul(destination),
            part: part.cast_signed(),
            at: self.at,
            is_delivered,
        })
    }

    fn of_try((id, at, tried): Dated<'a, Tried>) -> Self {
        Self {
            key: (id, &tried.destination, tried.part),
            state: tried.state().max(DeliveryState::Queued),
            at,
            link: &tried.link,
            queue: &tried.queue,
            detail: &tried.detail,
            reply: &tried.reply,
            copy: None,
        }
    }
}

/// The furthest state of each copy, since one statement may change a row only once.
#[derive(Default)]
struct Deliveries<'a>(HashMap<(Uuid, &'a str, u32), Delivery<'a>>);

impl<'a> Deliveries<'a> {
    fn add(&mut self, delivery: Delivery<'a>) {
        let known = self.0.entry(delivery.key).or_insert_with(|| delivery.clone());
        let copy = known.copy.or(delivery.copy);
        if (delivery.state, delivery.at) > (known.state, known.at) {
            *known = delivery;
        }
        known.copy = copy;
    }

    async fn upsert(self, connection: &mut PgConnection) -> Result<(), Error> {
        let mut rows: Vec<Delivery> = self.0.into_values().collect();
        rows.sort_unstable_by_key(|row| row.key);
        traffic::count_endings(connection, &Vec::from_iter(rows.iter().filter_map(Delivery::ending))).await?;
        let upsert = "
            INSERT INTO heptad_deliveries AS old
                (receipt_id, destination, part, state, changed_at, detail, reply, link, queue, number, charset, body, format, variables)
            SELECT receipt_id, destination, part, state::heptad_delivery_state, heptad_time(at), nullif(detail, ''),
                nullif(reply, ''), link, queue, number, nullif(charset, ''), body, nullif(format, ''), nullif(variables, '')
            FROM unnest($1::uuid[], $2::text[], $3::int[], $4::text[], $5::bigint[], $6::text[], $7::bytea[], $8::text[],
                    $9::text[], $10::int[], $11::text[], $12::bytea[], $13::text[], $14::text[])
                new (receipt_id, destination, part, state, at, detail, reply, link, queue, number, charset, body, format, variables)
            WHERE EXISTS (SELECT FROM heptad_receipts WHERE id = receipt_id)
            ON CONFLICT (receipt_id, destination, part) DO UPDATE
            SET number = coalesce(old.number, excluded.number), charset = coalesce(old.charset, excluded.charset),
                format = coalesce(old.format, excluded.format), variables = coalesce(old.variables, excluded.variables),
body = coalesce(old.body, excluded.body), (state, changed_at, detail, reply, link, queue) = (
                SELECT excluded.state, excluded.changed_at, excluded.detail, excluded.reply, excluded.link, excluded.queue
                WHERE (excluded.state, excluded.changed_at) > (old.state, old.changed_at)
                UNION ALL SELECT old.state, old.changed_at, old.detail, old.reply, old.link, old.queue
                LIMIT 1)";
        if !rows.is_empty() {
            bind_steps(sqlx::query(upsert), &rows)
                .bind(column(&rows, |row| without_nul(row.link)))
                .bind(column(&rows, |row| without_nul(row.queue)))
                .bind(column(&rows, |row| {
                    row.copy.map(|copy| if copy.failure.is_some() { -1 } else { copy.number.cast_signed() })
                }))
                .bind(column(&rows, |row| row.copy.map(|copy| without_nul(&copy.charset))))
                .bind(column(&rows, |row| row.copy?.body.as_deref()))
                .bind(column(&rows, |row| row.copy.map(|copy| without_nul(&copy.format))))
                .bind(column(&rows, |row| row.copy.map(|copy| without_nul(&copy.variables))))
                .execute(connection)
                .await?;
        }
        Ok(())
    }
}

async fn note_last_deliveries(connection: &mut PgConnection, steps: &[Delivery<'_>]) -> Result<(), Error> {
    let delivered = steps.iter().filter(|step| step.state == DeliveryState::Delivered);
    let last = BTreeMap::from_iter(delivered.map(|step| (without_nul(step.key.1), step.at)));
    let (names, times): (Vec<_>, Vec<_>) = last.into_iter().unzip();
    let upsert = "
        INSERT INTO heptad_destinations AS old SELECT unnest($1::text[]), heptad_time(unnest($2::bigint[]))
        ON CONFLICT (name) DO UPDATE SET delivered_at = greatest(old.delivered_at, excluded.delivered_at)";
    if !names.is_empty() {
        sqlx::query(upsert).bind(names).bind(times).execute(connection).await?;
    }
    Ok(())
}

async fn insert_tries(connection: &mut PgConnection, mut steps: Vec<Delivery<'_>>) -> Result<(), Error> {
    steps.retain(|step| step.state != DeliveryState::Delivered);
    let insert = "
        INSERT INTO heptad_tries (receipt_id, destination, part, state, happened_at, detail, reply)
        SELECT receipt_id, destination, part, state::heptad_delivery_state, heptad_time(at), nullif(detail, ''), nullif(reply, '')
        FROM unnest($1::uuid[], $2::text[], $3::int[], $4::text[], $5::bigint[], $6::text[], $7::bytea[])
            new (receipt_id, destination, part, state, at, detail, reply)
        WHERE EXISTS (SELECT FROM heptad_receipts WHERE id = receipt_id)
        ON CONFLICT DO NOTHING";
    if !steps.is_empty() {
        bind_steps(sqlx::query(insert), &steps).execute(connection).await?;
    }
    Ok(())
}

type Query<'q> = sqlx::query::Query<'q, sqlx::Postgres, sqlx::postgres::PgArguments>;

/// Binds the seven arrays that deliveries and tries have in common.
fn bind_steps<'q>(query: Query<'q>, rows: &[Delivery]) -> Query<'q> {
    query
        .bind(column(rows, |row| row.key.0))
        .bind(column(rows, |row| without_nul(row.key.1)))
        .bind(column(rows, |row| row.key.2.cast_signed()))
        .bind(column(rows, |row| state_name(row.state)))
        .bind(column(rows, |row| row.at))
        .bind(column(rows, |row| without_nul(row.detail)))
        .bind(column(rows, |row| row.reply))
}

/// As `heptad_delivery_state` has it.
pub(crate) fn state_name(state: DeliveryState) -> &'static str {
    match state {
        DeliveryState::Unspecified | DeliveryState::Queued => "queued",
        DeliveryState::Parked => "parked",
        DeliveryState::Discarded => "discarded",
        DeliveryState::Resent => "resent",
        DeliveryState::Delivered => "delivered",
    }
}
