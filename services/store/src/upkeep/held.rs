//! Loads receipts that a lock on HL7Data, or on their row in it, kept out. They have been routed already.

use bytes::Bytes;
use heptad_proto::v1::Receipt;
use prost::Message;
use uuid::Uuid;

use super::STEP_BYTES;
use crate::bodies::count_within;
use crate::copy::column;
use crate::error::Fault;
use crate::load::{Depth, Incoming, LoadOutcome, write_messages};
use crate::tables::{Needs, Schema};
use crate::{Error, Store};

/// Loads up to `limit` of the oldest or, given a refusal, parks the oldest one. Says whether any was taken.
pub(super) async fn load(
    store: &Store,
    schema: &Schema,
    limit: i64,
    refusal: Option<&str>,
) -> Result<bool, Error> {
    let pool = &store.database.writers();
    let oldest =
        "SELECT receipt_id, octet_length(receipt) FROM heptad_held WHERE schema = $1 ORDER BY id LIMIT $2";
    let mut oldest: Vec<(Uuid, i32)> =
        sqlx::query_as(oldest).bind(schema.prefix.as_str()).bind(limit).fetch_all(pool).await?;
    oldest.truncate(count_within(oldest.iter().map(|(_, size)| *size), STEP_BYTES));
    let ids = column(&oldest, |(id, _)| *id);
    if let Some(reason) = refusal {
        let park = "WITH held AS (DELETE FROM heptad_held WHERE receipt_id = ANY ($1) RETURNING receipt_id)
                    UPDATE heptad_receipts SET verdict = 'parked', reason = $2 FROM held WHERE id = receipt_id";
        sqlx::query(park).bind(ids).bind(reason).execute(pool).await?;
        return Ok(true);
    }

    let receipts = "SELECT receipt FROM heptad_held WHERE receipt_id = ANY ($1) ORDER BY id";
    let receipts: Vec<Vec<u8>> = sqlx::query_scalar(receipts).bind(&ids).fetch_all(pool).await?;
    let receipts = receipts
        .into_iter()
        .map(|bytes| Receipt::decode(Bytes::from(bytes)).map(|receipt| Incoming::read(receipt, &[])));
    let incoming: Vec<Incoming> =
        receipts.collect::<Result<_, _>>().map_err(|error| sqlx::Error::Decode(error.into()))?;
    let mut needs = Needs::default();
    incoming.iter().filter_map(Incoming::loadable).for_each(|content| content.cells.add_needs_to(&mut needs));

    let depth = match schema.grow(pool, &needs).await {
        Err(error) if error.fault() == Fault::Locked => Depth::Row,
        grown => grown.map(|_| Depth::Cells)?,
    };
    match write(store, schema, &incoming, &needs, depth).await {
        Err(error) if error.fault() == Fault::Locked && depth == Depth::Cells => {
            write(store, schema, &incoming, &needs, Depth::Row).await
        }
        written => written,
    }
}

async fn write(
    store: &Store,
    schema: &Schema,
    incoming: &[Incoming],
    needs: &Needs,
    depth: Depth,
) -> Result<bool, Error> {
    let mut transaction = store.database.writers().begin().await?;
    // A former owner may have loaded some meanwhile.
    let claim = "SELECT receipt_id FROM heptad_held WHERE receipt_id = ANY ($1) FOR UPDATE";
    let claimed: Vec<Uuid> = sqlx::query_scalar(claim)
        .bind(column(incoming, |message| message.id))
        .fetch_all(&mut *transaction)
        .await?;
    let messages: Vec<_> = (incoming.iter().filter(|message| claimed.contains(&message.id)))
        .filter_map(|message| Some((message, message.loadable()?)))
        .collect();

    let written =
        write_messages(&mut transaction, schema, &messages, needs, depth, heptad_proto::time::now()).await?;
    let loaded: Vec<(&Incoming, LoadOutcome, (Uuid, i32))> = (messages.iter().zip(&written.judgements))
        .filter_map(|(&(message, _), judgement)| Some((message, judgement.verdict, judgement.kept_in?)))
        .collect();
    sqlx::query(
        "WITH held AS (DELETE FROM heptad_held WHERE receipt_id = ANY ($1))
         UPDATE heptad_receipts
         SET verdict = loaded.verdict, message_id = loaded.message_id, revision = loaded.revision,
             header = loaded.header, body = NULL
         FROM unnest($1::uuid[], $2::text[], $3::uuid[], $4::int[], $5::bytea[])
             loaded (id, verdict, message_id, revision, header)
         WHERE heptad_receipts.id = loaded.id",
    )
    .bind(column(&loaded, |(message, ..)| message.id))
    .bind(column(&loaded, |(_, verdict, _)| verdict.as_str()))
    .bind(column(&loaded, |(.., (id, _))| *id))
    .bind(column(&loaded, |(.., (_, revision))| *revision))
    .bind(column(&loaded, |(message, ..)| message.header()))
    .execute(&mut *transaction)
    .await?;
    // The table is open again, so what still waits is a locked row, which holds up only its own duplicates.
    sqlx::query("UPDATE heptad_held SET lane = NULL WHERE receipt_id = ANY ($1) AND lane IS NOT NULL")
        .bind(&claimed)
        .execute(&mut *transaction)
        .await?;
    written.announce(&mut transaction, schema, store.has_after_load(schema)).await?;
    transaction.commit().await?;
    Ok(!loaded.is_empty())
}
