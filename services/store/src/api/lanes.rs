//! Reads a lane back from the tables, for a router that catches a link up.

use foldhash::HashMap;
use heptad_proto::v1::{Only, Place, ReadLaneRequest, ReadLaneResponse, Routed, RoutedCopy, Stored};
use heptad_proto::{MessageId, ReceiptId};
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, Row};
use uuid::Uuid;

use super::{MAX_ITEMS, Refusal};
use crate::copy::{column, without_nul};
use crate::{Store, bodies, contexts};

const PAGE_BYTES: u64 = 1 << 20;

pub(super) async fn read(store: &Store, request: ReadLaneRequest) -> Result<ReadLaneResponse, Refusal> {
    let after = request.after.unwrap_or_default();
    let max_bytes = if request.max_bytes == 0 { PAGE_BYTES } else { request.max_bytes.min(PAGE_BYTES) };
    let mut connection = store.database.writers().acquire().await?;
    let mut rows: Vec<(Uuid, i32, Stored)> = sqlx::query(
        "SELECT id, message_id, heptad_micros(stored_at) AS stored, serial, heptad_micros(accepted_at) AS accepted,
             source, origin, coalesce(format, '') AS format, charset, size, only_destination, only_part, bin, rules_version
         FROM heptad_journal
         WHERE lane = (SELECT id FROM heptad_lanes WHERE key = $1) AND routed
           AND stored_at >= heptad_time($2) AND (stored_at > heptad_time($2) OR serial > $3)
         ORDER BY stored_at LIMIT $4",
    )
    .bind(without_nul(&request.lane))
    .bind(after.stored_at)
    .bind(i64::try_from(after.serial).unwrap_or(i64::MAX))
    .bind(MAX_ITEMS as i64)
    .try_map(|row: PgRow| Ok((row.try_get("id")?, row.try_get("size")?, stored(&row)?)))
    .fetch_all(&mut *connection)
    .await?;
    rows.truncate(bodies::count_within(rows.iter().map(|(_, size, _)| *size), max_bytes as usize));

    let ids = column(&rows, |(id, ..)| *id);
    let mut bodies = bodies::fetch(store, &mut connection, &ids).await?;
    let deleted: Vec<Uuid> = ids.iter().copied().filter(|id| !bodies.contains_key(id)).collect();
    park_deleted(&mut connection, &deleted).await?;
    let mut copies = queued_copies(&mut connection, &ids).await?;
    let mut contexts = contexts::read(&mut connection, &ids).await?;
    let complete = |(id, _, mut stored): (Uuid, i32, Stored)| {
        stored.context = contexts.remove(&id);
        match bodies.remove(&id) {
            Some(body) => stored.body = body,
            None => drop(stored.routed.get_or_insert_default()),
        }
        if let Some(routed) = &mut stored.routed {
            routed.copies = copies.remove(&id).unwrap_or_default();
        }
        stored
    };
    Ok(ReadLaneResponse { items: rows.into_iter().map(complete).collect() })
}

fn stored(row: &PgRow) -> Result<Stored, sqlx::Error> {
    let part = row.try_get::<Option<i32>, _>("only_part")?.map(i32::cast_unsigned);
    let bin = row.try_get("bin")?;
    Ok(Stored {
        receipt_id: ReceiptId(row.try_get("id")?).into(),
        message_id: row
            .try_get::<Option<Uuid>, _>("message_id")?
            .map(|id| MessageId(id).into())
            .unwrap_or_default(),
        place: Some(Place {
            stored_at: row.try_get("stored")?,
            serial: row.try_get::<i64, _>("serial")?.cast_unsigned(),
        }),
        accepted_at: row.try_get("accepted")?,
        source: row.try_get("source")?,
        body: bytes::Bytes::new(),
        context: None,
        origin: row.try_get("origin")?,
        format: row.try_get("format")?,
        charset: row.try_get("charset")?,
        only: row
            .try_get::<Option<String>, _>("only_destination")?
            .map(|destination| Only { destination, part }),
        routed: (row.try_get::<Option<String>, _>("rules_version")?).map(|rules_version| Routed {
            bin,
            rules_version,
            ..Routed::default()
        }),
    })
}

/// A user may delete a row of HL7Data while its copies wait in the tables.
async fn park_deleted(connection: &mut PgConnection, receipts: &[Uuid]) -> Result<(), sqlx::Error> {
    let park = "UPDATE heptad_deliveries
                SET state = 'parked', changed_at = now(), detail = 'the message was deleted from its table'
                WHERE receipt_id = ANY ($1) AND state = 'queued' AND body IS NULL";
    if !receipts.is_empty() {
        sqlx::query(park).bind(receipts).execute(connection).await?;
    }
    Ok(())
}

pub(super) async fn queued_copies(
    connection: &mut PgConnection,
    receipts: &[Uuid],
) -> Result<HashMap<Uuid, Vec<RoutedCopy>>, sqlx::Error> {
    let rows = sqlx::query(
        "SELECT receipt_id, destination, part, link, queue, number, coalesce(charset, '') AS charset, body,
             coalesce(format, '') AS format, coalesce(variables, '') AS variables
         FROM heptad_deliveries WHERE receipt_id = ANY ($1) AND state::text = 'queued' AND number >= 0 ORDER BY number",
    );
    let mut copies: HashMap<Uuid, Vec<RoutedCopy>> = HashMap::default();
    for row in rows.bind(receipts).fetch_all(connection).await? {
        copies.entry(row.try_get("receipt_id")?).or_default().push(RoutedCopy {
            destination: row.try_get("destination")?,
            part: row.try_get::<i32, _>("part")?.cast_unsigned(),
            link: row.try_get("link")?,
            queue: row.try_get("queue")?,
            body: row.try_get::<Option<Vec<u8>>, _>("body")?.map(Into::into),
            failure: None,
            format: row.try_get("format")?,
            variables: row.try_get("variables")?,
            number: row.try_get::<i32, _>("number")?.cast_unsigned(),
            charset: row.try_get("charset")?,
        });
    }
    Ok(copies)
}
