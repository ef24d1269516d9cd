//! Puts the receipts of all lanes in one order, and notes which patients each of them names.
//!
//! A lane's receipts commit in the order of their `stored_at`, so a place in each lane misses none that
//! commits late. A lane is not read past a receipt that has yet to be routed, since that may be binned.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use heptad_config::schemas::Prefix;
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{IndexMessagesRequest, IndexMessagesResponse};
use sqlx::PgConnection;
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_64;

use super::row::row;
use super::{Refusal, Turn, parse_schema};
use crate::bodies::{self, count_within};
use crate::copy::column;
use crate::{Error, Store};

pub(super) const STEP_MESSAGES: usize = 1_000;
const STEP_BYTES: usize = 8 << 20;

/// The next receipts of each lane. A repeat or a resend is no news if its first receipt was: read again, it
/// would undo the corrections that came between them.
const UNREAD: &str = "
    SELECT receipt.id, receipt.lane, heptad_micros(receipt.stored_at) AS stored_at, size, charset,
        schema = $1 AND routed AND closed_as IS NULL AND routing.receipt_id IS NULL AS is_unrouted,
        schema = $1 AND routed AND verdict <> 'parked' AND bin IS NULL AND (
            verdict NOT IN ('repeat', 'resend') OR NOT EXISTS (
                SELECT FROM heptad_receipts earlier JOIN heptad_routings ON receipt_id = earlier.id
                WHERE earlier.message_id = receipt.message_id AND earlier.revision = receipt.revision
                  AND earlier.stored_at < receipt.stored_at AND bin IS NULL)) AS is_news
    FROM heptad_lanes, LATERAL (
        SELECT * FROM heptad_receipts
        WHERE lane = heptad_lanes.id AND stored_at > coalesce(
            (SELECT stored_at FROM heptad_sighted_lanes WHERE schema = $1 AND lane = heptad_lanes.id), '-infinity')
        ORDER BY stored_at LIMIT $2) receipt
    LEFT JOIN heptad_routings routing ON routing.receipt_id = receipt.id
    ORDER BY receipt.stored_at";

row! {
    struct Unread {
        id: Uuid,
        size: i32,
        charset: String,
        lane: i32,
        stored_at: i64,
        is_unrouted: bool,
        is_news: bool,
    }
}

row! {
    pub(super) struct Receipt {
        pub id: Uuid,
        size: i32,
        pub charset: String,
        pub position: i64,
    }
}

/// A receipt with its text.
pub(super) struct Opened {
    pub receipt: Receipt,
    text: String,
}

impl Opened {
    /// `None` if its message has been deleted from the tables.
    pub fn message(&self) -> Option<Message<'_>> {
        Message::parse_in(&self.text, self.receipt.charset.parse().unwrap_or(Charset::UTF_8)).ok()
    }
}

/// Reads as many of the first receipts as one step may hold.
pub(super) async fn open(
    store: &Store,
    connection: &mut PgConnection,
    receipts: &[Receipt],
) -> Result<Vec<Opened>, Error> {
    let receipts = &receipts[..count_within(receipts.iter().map(|receipt| receipt.size), STEP_BYTES)];
    if receipts.is_empty() {
        return Ok(Vec::new());
    }
    let mut bodies = bodies::fetch(store, connection, &column(receipts, |receipt| receipt.id)).await?;
    Ok(column(receipts, |receipt| {
        let body = bodies.remove(&receipt.id).unwrap_or_default();
        Opened { receipt: receipt.clone(), text: bodies::joined(&body, &receipt.charset).into_owned() }
    }))
}

/// Several patients may have numbers of one value, so a reader still checks who a message is about.
pub(super) fn key(schema: &str, value: &str) -> i64 {
    xxh3_64(format!("{schema}\0{value}").as_bytes()).cast_signed()
}

/// Has every agent enrol the messages from a position on once more.
pub(super) async fn enrol_again_from(
    connection: &mut PgConnection,
    position: Option<i64>,
) -> Result<(), sqlx::Error> {
    let rewind = sqlx::query("UPDATE heptad_enrolments SET position = $1 - 1 WHERE position >= $1");
    rewind.bind(position).execute(connection).await.map(drop)
}

/// The same, from the first message that has a number of this value.
pub(super) async fn enrol_again_from_value(
    connection: &mut PgConnection,
    value: &str,
) -> Result<(), sqlx::Error> {
    let schemas: Vec<String> =
        sqlx::query_scalar("SELECT prefix FROM heptad_schemas").fetch_all(&mut *connection).await?;
    let first = sqlx::query_scalar("SELECT min(position) FROM heptad_sightings WHERE key = ANY ($1)");
    let first = first.bind(column(&schemas, |schema| key(schema, value))).fetch_one(&mut *connection).await?;
    enrol_again_from(connection, first).await
}

pub(super) async fn advance(
    store: &Store,
    request: IndexMessagesRequest,
) -> Result<IndexMessagesResponse, Refusal> {
    let schema = parse_schema(&request.schema)?;
    let mut transaction = Turn::Sightings.take(store).await?;
    let unread = sqlx::query_as(UNREAD).bind(schema.as_str()).bind(STEP_MESSAGES as i64);
    let mut unread: Vec<Unread> = unread.fetch_all(&mut *transaction).await?;

    let unrouted_at = unread.iter().find(|unread| unread.is_unrouted).map_or(0, |first| first.stored_at);
    let mut waiting_lanes: HashSet<i32> = HashSet::default();
    unread.retain(|unread| {
        waiting_lanes.extend(unread.is_unrouted.then_some(unread.lane));
        !waiting_lanes.contains(&unread.lane)
    });
    let sizes = unread.iter().take(STEP_MESSAGES).map(|unread| unread.size * i32::from(unread.is_news));
    unread.truncate(count_within(sizes, STEP_BYTES));
    let Some(reached_at) = unread.last().map(|last| last.stored_at) else {
        return Ok(IndexMessagesResponse { reached_at: 0, unrouted_at });
    };

    let news = unread.iter().filter(|unread| unread.is_news).map(|unread| Receipt {
        id: unread.id,
        size: unread.size,
        charset: unread.charset.clone(),
        position: 0,
    });
    let opened = open(store, &mut transaction, &Vec::from_iter(news)).await?;
    note(&mut transaction, &schema, &opened).await?;
    let reached: HashMap<i32, i64> = unread.iter().map(|unread| (unread.lane, unread.stored_at)).collect();
    let (lanes, places): (Vec<i32>, Vec<i64>) = reached.into_iter().unzip();
    sqlx::query(
        "INSERT INTO heptad_sighted_lanes SELECT $1, lane, heptad_time(at) FROM unnest($2::int[], $3::bigint[]) new (lane, at)
         ON CONFLICT (schema, lane) DO UPDATE SET stored_at = excluded.stored_at",
    )
    .bind(schema.as_str())
    .bind(lanes)
    .bind(places)
    .execute(&mut *transaction)
    .await?;
    transaction.commit().await?;
    Ok(IndexMessagesResponse { reached_at, unrouted_at })
}

async fn note(connection: &mut PgConnection, schema: &Prefix, opened: &[Opened]) -> Result<(), sqlx::Error> {
    let first: i64 = sqlx::query_scalar(
        "SELECT setval('heptad_sighting_positions', nextval('heptad_sighting_positions') + $1) - $1",
    )
    .bind(opened.len() as i64)
    .fetch_one(&mut *connection)
    .await?;
    let mut rows = Vec::new();
    for (position, opened) in (first..).zip(opened) {
        let numbers = opened.message().map(|message| message.patient_numbers()).unwrap_or_default();
        let keys: BTreeSet<i64> = numbers.iter().map(|number| key(schema.as_str(), &number.value)).collect();
        rows.extend(keys.into_iter().map(|key| (key, position, opened.receipt.id)));
    }
    // The lock passes over a receipt that is being pruned or erased.
    sqlx::query(
        "INSERT INTO heptad_sightings
         SELECT key, position, id, $1 FROM unnest($2::bigint[], $3::bigint[], $4::uuid[]) new (key, position, id)
         JOIN heptad_receipts USING (id) FOR KEY SHARE OF heptad_receipts",
    )
    .bind(schema.as_str())
    .bind(column(&rows, |row| row.0))
    .bind(column(&rows, |row| row.1))
    .bind(column(&rows, |row| row.2))
    .execute(connection)
    .await
    .map(drop)
}

/// The last position of each key that has one.
pub(super) async fn latest(
    connection: &mut PgConnection,
    keys: &[i64],
) -> Result<HashMap<i64, i64>, sqlx::Error> {
    let rows: Vec<(i64, i64)> = sqlx::query_as(
        "SELECT wanted, position FROM unnest($1::bigint[]) wanted,
         LATERAL (SELECT position FROM heptad_sightings WHERE key = wanted ORDER BY position DESC LIMIT 1) last",
    )
    .bind(keys)
    .fetch_all(connection)
    .await?;
    Ok(rows.into_iter().collect())
}
