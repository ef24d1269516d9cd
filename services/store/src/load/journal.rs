//! Reads and writes receipts, which make each load happen once and give it its place in the lane.

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use heptad_proto::v1::{Context, Place, Stored};
use heptad_proto::{MessageId, ReceiptId};
use prost::Message as _;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::incoming::{DuplicateKey, Incoming};
use super::{Judgement, LoadOutcome};
use crate::copy::{Micros, Rows};
use crate::reconciler::note_losses;
use crate::tables::Schema;

/// A lane's row in `heptad_lanes`.
#[derive(Debug)]
pub(super) struct LaneId {
    pub id: i32,
    pub key: String,
}

/// What is on record for a receipt.
#[derive(Debug, Clone, Copy)]
pub(super) struct Recorded {
    pub place: Place,
    pub message_id: Option<Uuid>,
    pub routed: bool,
}

impl Recorded {
    /// What the router is given.
    pub fn stored(self, incoming: &Incoming, context: Option<Context>) -> Stored {
        let receipt = &incoming.receipt;
        Stored {
            receipt_id: Bytes::copy_from_slice(incoming.id.as_bytes()),
            message_id: self.message_id.map(|id| MessageId(id).into()).unwrap_or_default(),
            place: Some(self.place),
            accepted_at: receipt.accepted_at,
            source: receipt.source.clone(),
            body: receipt.body.clone(),
            charset: receipt.charset.clone(),
            only: receipt.limited_to().cloned(),
            routed: None,
            format: receipt.format.clone(),
            origin: receipt.origin.clone(),
            context,
        }
    }
}

/// A receipt that is new to the journal.
pub(super) struct Entry<'a> {
    pub incoming: &'a Incoming,
    pub judgement: Judgement,
    pub reason: Option<&'a str>,
}

/// What earlier receipts, still held by a user's lock, keep later ones from doing.
#[derive(Default)]
pub(super) struct Holds {
    pub whole_lane: bool,
    pub keys: HashSet<DuplicateKey>,
}

impl Entry<'_> {
    /// Empty rows, for [`Entry::add_to`].
    pub fn rows() -> Rows {
        Rows::new(
            "heptad_receipts",
            "id, lane, serial, stored_at, accepted_at, source, origin, schema, size, charset, verdict, routed, reason, \
             message_id, revision, header, body, follows, only_destination, only_part, \
             message_type, control_id, patient_id, patient_name, terms, format",
        )
    }

    pub fn add_to(&self, rows: &mut Rows, lane: &LaneId, place: Place, schema: &Schema) {
        let Self { incoming, judgement: Judgement { verdict, kept_in, routed }, reason } = *self;
        let Incoming { id, receipt, summary, .. } = incoming;
        let only = receipt.limited_to();
        rows.row().add(*id).add(lane.id).add(place.serial.cast_signed()).add(Micros(place.stored_at));
        rows.add(Micros(receipt.accepted_at)).add(&*receipt.source).add(&*receipt.origin);
        rows.add(schema.prefix.as_str()).add(receipt.body.len() as i32).add(&*receipt.charset);
        rows.add(verdict.as_str()).add(routed).add(reason);
        rows.add(kept_in.map(|(id, _)| id)).add(kept_in.map(|(_, revision)| revision));
        rows.add(kept_in.map(|_| incoming.header())).add(kept_in.is_none().then_some(&receipt.body));
        rows.add(follows(incoming)).add(only.map(|only| &*only.destination));
        rows.add(only.and_then(|only| only.part).map(u32::cast_signed));
        rows.add(summary.message_type.as_deref()).add(summary.control_id.as_deref());
        rows.add(summary.patient_id.as_deref()).add(summary.patient_name.as_deref());
        rows.add((!summary.terms.is_empty()).then_some(&summary.terms[..]));
        rows.add(Some(&*receipt.format).filter(|format| !format.is_empty()));
    }
}

/// The place that comes `count` messages after `first`.
pub(super) fn later(first: Place, count: u32) -> Place {
    Place { stored_at: first.stored_at + i64::from(count), serial: first.serial + u64::from(count) }
}

impl LaneId {
    pub async fn of(pool: &PgPool, key: &str) -> Result<Self, sqlx::Error> {
        loop {
            let known = sqlx::query_scalar("SELECT id FROM heptad_lanes WHERE key = $1").bind(key);
            if let Some(id) = known.fetch_optional(pool).await? {
                return Ok(Self { id, key: key.to_owned() });
            }
            sqlx::query("INSERT INTO heptad_lanes (key) VALUES ($1) ON CONFLICT DO NOTHING")
                .bind(key)
                .execute(pool)
                .await?;
        }
    }

    /// Takes the next `count` places, and returns the first. The lane stays locked until the commit.
    ///
    /// `mark` is a place that is known to have been committed.
    async fn advance(
        &self,
        connection: &mut PgConnection,
        count: usize,
        mark: Place,
    ) -> Result<Place, sqlx::Error> {
        let advance = || {
            let update = "
                UPDATE heptad_lanes SET serial = serial + $2,
                    stored_at = greatest(stored_at, clock_timestamp()) + $2 * interval '1 microsecond'
                WHERE key = $4 AND id = $1 AND serial >= $3 RETURNING heptad_micros(stored_at) - $2 + 1, serial - $2 + 1";
            sqlx::query_as(update)
                .bind(self.id)
                .bind(count as i64)
                .bind(mark.serial.cast_signed())
                .bind(&self.key)
        };
        let (stored_at, serial): (i64, i64) = match advance().fetch_optional(&mut *connection).await? {
            Some(first) => first,
            None => {
                note_losses(connection, &[(self.key.clone(), mark)]).await?;
                advance().fetch_one(connection).await?
            }
        };
        Ok(Place { stored_at, serial: serial.cast_unsigned() })
    }

    pub async fn holds(
        &self,
        connection: &mut PgConnection,
        messages: &[&Incoming],
    ) -> Result<Holds, sqlx::Error> {
        let (any, whole_lane) = sqlx::query_as(
            "SELECT EXISTS (SELECT FROM heptad_held), EXISTS (SELECT FROM heptad_held WHERE lane = $1)",
        )
        .bind(self.id)
        .fetch_one(&mut *connection)
        .await?;
        let mut holds = Holds { whole_lane, ..Holds::default() };
        if any && !whole_lane {
            let keys: Vec<&[u8]> =
                messages.iter().filter_map(|message| Some(&message.loadable()?.key.as_ref()?[..])).collect();
            let held = "SELECT key FROM unnest($1::bytea[]) key WHERE EXISTS (SELECT FROM heptad_held WHERE duplicate_key = key)";
            holds
                .keys
                .extend(sqlx::query_scalar::<_, DuplicateKey>(held).bind(keys).fetch_all(connection).await?);
        }
        Ok(holds)
    }
}

pub(super) async fn recorded(
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, Recorded>, sqlx::Error> {
    let rows: Vec<(Uuid, i64, i64, Option<Uuid>, bool)> = sqlx::query_as(
        "SELECT id, heptad_micros(stored_at), serial, message_id, routed FROM heptad_receipts WHERE id = ANY ($1)",
    )
    .bind(ids)
    .fetch_all(connection)
    .await?;
    let entry = |(id, stored_at, serial, message_id, routed): (Uuid, i64, i64, Option<Uuid>, bool)| {
        (id, Recorded { place: Place { stored_at, serial: serial.cast_unsigned() }, message_id, routed })
    };
    Ok(rows.into_iter().map(entry).collect())
}

/// The MessageID and revision of each receipt that is resent.
pub(super) async fn originals(
    connection: &mut PgConnection,
    messages: &[&Incoming],
) -> Result<HashMap<Uuid, (Uuid, i32)>, sqlx::Error> {
    let ids: Vec<Uuid> = messages
        .iter()
        .filter(|message| message.receipt.resend.is_some())
        .filter_map(|m| follows(m))
        .collect();
    if ids.is_empty() {
        return Ok(HashMap::default());
    }
    let query =
        "SELECT id, message_id, revision FROM heptad_receipts WHERE id = ANY ($1) AND message_id IS NOT NULL";
    let rows: Vec<(Uuid, Uuid, i32)> = sqlx::query_as(query).bind(ids).fetch_all(connection).await?;
    Ok(rows.into_iter().map(|(id, message_id, revision)| (id, (message_id, revision))).collect())
}

/// The receipt that this one resends or fixes.
pub(super) fn follows(incoming: &Incoming) -> Option<Uuid> {
    let receipt = &incoming.receipt;
    let id: &Bytes = receipt.resend.as_ref().map_or(&receipt.replaces, |resend| &resend.of_receipt);
    ReceiptId::try_from(id).ok().map(|id| id.0)
}

/// Gives the entries the lane's next places, and writes them. Held ones may hold up the `whole_lane`.
pub(super) async fn record(
    connection: &mut PgConnection,
    lane: &LaneId,
    mark: Place,
    schema: &Schema,
    entries: &[Entry<'_>],
    whole_lane: bool,
) -> Result<Vec<(Uuid, Recorded)>, sqlx::Error> {
    if entries.is_empty() {
        return Ok(Vec::new());
    }
    let first = lane.advance(connection, entries.len(), mark).await?;
    let mut receipts = Entry::rows();
    let mut held = Rows::new("heptad_held", "receipt_id, schema, duplicate_key, lane, receipt");
    let mut recorded = Vec::with_capacity(entries.len());
    for (offset, entry @ Entry { incoming, judgement, .. }) in (0..).zip(entries) {
        let (Incoming { id, receipt, .. }, Judgement { verdict, kept_in, routed }) = (incoming, *judgement);
        let place = later(first, offset);
        entry.add_to(&mut receipts, lane, place, schema);
        if verdict == LoadOutcome::Held {
            let key = incoming.loadable().and_then(|content| content.key.as_ref());
            held.row().add(*id).add(schema.prefix.as_str()).add(key.map(|key| &key[..]));
            held.add(whole_lane.then_some(lane.id)).add(&receipt.encode_to_vec()[..]);
        }
        recorded.push((*id, Recorded { place, message_id: kept_in.map(|(id, _)| id), routed }));
    }
    receipts.send(connection).await?;
    held.send(connection).await?;

    let fixed: Vec<Uuid> = entries.iter().filter_map(|entry| follows(entry.incoming)).collect();
    if !fixed.is_empty() {
        let close = "UPDATE heptad_receipts SET closed_as = 'resent' WHERE id = ANY ($1) AND verdict IN ('rejected', 'parked')";
        sqlx::query(close).bind(fixed).execute(connection).await?;
    }
    Ok(recorded)
}
