//! Sends stored messages round again, as new receipts on a lane of their own.

use std::time::Duration;

use foldhash::HashMap;
use heptad_bus::{Lane, Subject, new_receipt};
use heptad_proto::ReceiptId;
use heptad_proto::v1::{DeliveryState, Only, Receipt, Resend, ResendRequest, ResendResponse, Resent};
use sqlx::{AssertSqlSafe, PgPool};
use uuid::Uuid;

use super::deliveries::{Chosen, chosen, close_parked};
use super::summary::{COLUMNS, Found};
use super::{MAX_BODY_BYTES, Refusal};
use crate::copy::{column, without_nul};
use crate::{Error, Store, bodies, terms};

/// A retry goes ahead of what still waits, which it can only once it is queued.
const QUEUED_WITHIN: Duration = Duration::from_secs(5);

pub(crate) async fn resend(store: &Store, request: ResendRequest) -> Result<ResendResponse, Refusal> {
    let mut chosen = chosen(request.targets)?;
    let pool = &store.database.readers();
    let query = format!("SELECT {COLUMNS} FROM heptad_journal WHERE id = ANY ($1)");
    let found: Vec<Found> =
        sqlx::query_as(AssertSqlSafe(query)).bind(column(&chosen, |(id, _)| *id)).fetch_all(pool).await?;
    let found: HashMap<Uuid, &Found> = found.iter().map(|found| (found.id, found)).collect();
    let originals = chosen.iter().map(|(id, _)| match found.get(id) {
        None => Err(Refusal::NotFound(format!("no receipt has the id {id}"))),
        Some(found) if found.verdict == "rejected" => Err(Refusal::Invalid(format!(
            "receipt {id} could not be read, so it must be read again: use `heptad messages resubmit`"
        ))),
        Some(found) => Ok(*found),
    });
    let originals: Vec<&Found> = originals.collect::<Result<_, _>>()?;

    let mut resent = Vec::new();
    let surroundings = look_around(pool, &originals, &chosen).await?;
    let were_parked = column(&surroundings, |(.., is_parked)| *is_parked);
    for (((_, only), original), (later, is_unsplit, _)) in chosen.iter_mut().zip(&originals).zip(surroundings)
    {
        // A copy that no rule was applied to has no destination.
        only.take_if(|only| only.destination.is_empty());
        if let Some(only) = only.as_mut().filter(|_| is_unsplit) {
            only.part = None;
        }
        resent.push(Resent {
            of_receipt: original.summary.receipt_id.clone(),
            receipt_id: String::new(),
            later_delivered: later as u32,
            patient_id: original.summary.patient_id.clone(),
            patient_name: original.summary.patient_name.clone(),
        });
    }
    if !request.dry_run {
        let mut done = 0;
        while done < chosen.len() {
            let sizes = originals[done..].iter().map(|original| original.summary.size.cast_signed());
            let step = done..done + bodies::count_within(sizes, MAX_BODY_BYTES);
            done = step.end;
            let parked = &were_parked[step.clone()];
            let ids = publish(store, &originals[step.clone()], &chosen[step.clone()], parked).await?;
            let retries =
                Vec::from_iter(ids.iter().zip(parked).filter(|(_, parked)| **parked).map(|(id, _)| id.0));
            let _ = tokio::time::timeout(QUEUED_WITHIN, until_routed(pool, &retries)).await;
            resent[step].iter_mut().zip(ids).for_each(|(resent, id)| resent.receipt_id = id.to_string());
        }
    }
    Ok(ResendResponse { resent })
}

async fn until_routed(pool: &PgPool, receipts: &[Uuid]) -> Result<(), sqlx::Error> {
    let query =
        "SELECT count(*) < cardinality($1) FROM heptad_journal WHERE id = ANY ($1) AND state <> 'stored'";
    while sqlx::query_scalar(query).bind(receipts).fetch_one(pool).await? {
        tokio::time::sleep(Duration::from_millis(30)).await;
    }
    Ok(())
}

/// For each: how many later messages of its patient have gone out, up to 100; whether the copy was parked by a
/// failed transform, before it could be split into parts; and whether it is parked at all.
async fn look_around(
    pool: &PgPool,
    originals: &[&Found],
    chosen: &[Chosen],
) -> Result<Vec<(i64, bool, bool)>, sqlx::Error> {
    sqlx::query_as(
        "SELECT (SELECT count(*) FROM (
                 SELECT FROM (SELECT * FROM heptad_receipts WHERE terms @> ARRAY[term] OFFSET 0) later
                 WHERE stored_at > heptad_time(stored) AND verdict <> 'resend' AND id <> ALL ($1) AND EXISTS (
                     SELECT FROM heptad_deliveries WHERE receipt_id = later.id AND state >= 'resent'
                          AND destination = coalesce(nullif(name, ''), destination))
                 LIMIT 100) delivered),
             EXISTS (SELECT FROM heptad_deliveries WHERE receipt_id = original AND destination = name AND number < 0),
                EXISTS (SELECT FROM heptad_deliveries
                        WHERE receipt_id = original AND destination = coalesce(name, destination) AND state = 'parked')
         FROM unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::text[]) WITH ORDINALITY
             chosen (original, stored, term, name, position)
         ORDER BY position",
    )
    .bind(column(originals, |original| original.id))
    .bind(first_stored(pool, originals).await?)
    .bind(column(originals, |original| terms::of_patient_id(&original.summary.patient_id)))
    .bind(column(chosen, |(_, only)| only.as_ref().map(|only| without_nul(&only.destination))))
    .fetch_all(pool)
    .await
}

/// When each message was stored at first. A retry that was parked again is still as old as that.
async fn first_stored(pool: &PgPool, originals: &[&Found]) -> Result<Vec<i64>, sqlx::Error> {
    let query = sqlx::query_scalar(
        "WITH RECURSIVE chain AS (
             SELECT position, follows, verdict, stored_at
             FROM unnest($1::uuid[]) WITH ORDINALITY chosen (id, position) JOIN heptad_receipts USING (id)
             UNION ALL
             SELECT position, earlier.follows, earlier.verdict, earlier.stored_at
             FROM chain JOIN heptad_receipts earlier ON earlier.id = chain.follows WHERE chain.verdict = 'resend')
         SELECT heptad_micros(min(stored_at)) FROM chain GROUP BY position ORDER BY position",
    );
    query.bind(column(originals, |original| original.id)).fetch_all(pool).await
}

async fn publish(
    store: &Store,
    originals: &[&Found],
    chosen: &[Chosen],
    were_parked: &[bool],
) -> Result<Vec<ReceiptId>, Refusal> {
    let mut connection = store.database.readers().acquire().await?;
    let bodies = bodies::fetch(store, &mut connection, &column(originals, |original| original.id)).await?;
    drop(connection);
    let ids: Vec<ReceiptId> = originals.iter().map(|_| ReceiptId::fresh()).collect();
    let mut receipts = Vec::new();
    for ((original, (_, only)), &id) in originals.iter().zip(chosen).zip(&ids) {
        let gone = || {
            Refusal::NotFound(format!("the message of receipt {} was deleted from its table", original.id))
        };
        let body = bodies.get(&original.id).ok_or_else(gone)?.clone();
        receipts.push(again(store, original, id, body, only.clone()));
    }
    let lane = |(receipt, parked): (&Receipt, &bool)| match parked {
        true => Lane::retries(&receipt.source),
        false => Lane::resends(&receipt.source),
    };
    let (lanes, mut rest) = (Vec::from_iter(receipts.iter().zip(were_parked).map(lane)), &receipts[..]);
    for run in lanes.chunk_by(Lane::eq) {
        let batch = rest.split_off(..run.len()).expect("each receipt has a lane");
        store.bus.publish(&Subject::received(&run[0]), batch).await.map_err(Error::from)?;
    }
    let details = column(&ids, |id| format!("resent as receipt {id}"));
    close_parked(&store.database.writers(), chosen, DeliveryState::Resent, &details).await?;
    Ok(ids)
}

/// A message that Postgres refused is loaded anew. Any other is only routed again.
fn again(store: &Store, original: &Found, id: ReceiptId, body: bytes::Bytes, only: Option<Only>) -> Receipt {
    let of_receipt = ReceiptId(original.id).into();
    let summary = &original.summary;
    let settings = store.process.config().sources.get(&summary.source).cloned().unwrap_or_default();
    let receipt =
        new_receipt(id, (&summary.source, &settings), summary.origin.clone(), body, &summary.charset);
    let receipt = Receipt { schema: summary.schema.clone(), format: summary.format.clone(), ..receipt };
    if original.verdict == "parked" {
        Receipt { replaces: of_receipt, ..receipt }
    } else {
        Receipt { resend: Some(Resend { of_receipt, only }), ..receipt }
    }
}
