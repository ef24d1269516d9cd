//! Sends stored messages round again, as new receipts on a lane of their own.

use foldhash::HashMap;
use heptad_bus::{Lane, Subject};
use heptad_proto::ReceiptId;
use heptad_proto::v1::{DeliveryState, Only, Receipt, Resend, ResendRequest, ResendResponse, Resent};
use sqlx::{AssertSqlSafe, PgPool};
use uuid::Uuid;

use super::deliveries::{Chosen, chosen, close_parked};
use super::summary::{COLUMNS, Found};
use super::{MAX_BODY_BYTES, Refusal};
use crate::copy::{column, without_nul};
use crate::{Error, Store, bodies, terms};

pub(super) async fn resend(store: &Store, request: ResendRequest) -> Result<ResendResponse, Refusal> {
    let mut chosen = chosen(request.targets)?;
    let pool = &store.database.readers;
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
    for (((_, only), original), (later, is_unsplit)) in chosen.iter_mut().zip(&originals).zip(surroundings) {
        if let Some(only) = only.as_mut().filter(|_| is_unsplit) {
            only.part = None;
        }
        let of_receipt = original.summary.receipt_id.clone();
        resent.push(Resent { of_receipt, receipt_id: String::new(), later_delivered: later as u32 });
    }
    if !request.dry_run {
        let mut done = 0;
        while done < chosen.len() {
            let sizes = originals[done..].iter().map(|original| original.summary.size.cast_signed());
            let step = done..done + bodies::count_within(sizes, MAX_BODY_BYTES);
            done = step.end;
            let ids = publish(store, &originals[step.clone()], &chosen[step.clone()]).await?;
            resent[step].iter_mut().zip(ids).for_each(|(resent, id)| resent.receipt_id = id.to_string());
        }
    }
    Ok(ResendResponse { resent })
}

/// For each: how many later messages of its patient have been delivered, up to 100; and whether the copy
/// was parked by a failed transform, before it could be split into parts.
async fn look_around(
    pool: &PgPool,
    originals: &[&Found],
    chosen: &[Chosen],
) -> Result<Vec<(i64, bool)>, sqlx::Error> {
    sqlx::query_as(
        "SELECT (SELECT count(*) FROM (
                 SELECT FROM (SELECT * FROM heptad_receipts WHERE terms @> ARRAY[term] OFFSET 0) later
                 WHERE stored_at > heptad_time(stored) AND verdict <> 'resend' AND EXISTS (
                     SELECT FROM heptad_deliveries WHERE receipt_id = later.id AND state = 'delivered'
                         AND destination = coalesce(name, destination))
                 LIMIT 100) delivered),
             EXISTS (SELECT FROM heptad_deliveries WHERE receipt_id = original AND destination = name AND number < 0)
         FROM unnest($1::uuid[], $2::bigint[], $3::bigint[], $4::text[]) WITH ORDINALITY
             chosen (original, stored, term, name, position)
         ORDER BY position",
    )
    .bind(column(originals, |original| original.id))
    .bind(column(originals, |original| original.summary.stored_at))
    .bind(column(originals, |original| terms::of_patient_id(&original.summary.patient_id)))
    .bind(column(chosen, |(_, only)| only.as_ref().map(|only| without_nul(&only.destination))))
    .fetch_all(pool)
    .await
}

async fn publish(store: &Store, originals: &[&Found], chosen: &[Chosen]) -> Result<Vec<ReceiptId>, Refusal> {
    let mut connection = store.database.readers.acquire().await?;
    let bodies = bodies::fetch(store, &mut connection, &column(originals, |original| original.id)).await?;
    drop(connection);
    let ids: Vec<ReceiptId> = originals.iter().map(|_| ReceiptId::fresh()).collect();
    let mut receipts = Vec::new();
    for ((original, (_, only)), &id) in originals.iter().zip(chosen).zip(&ids) {
        let gone = || {
            Refusal::NotFound(format!("the message of receipt {} was deleted from its table", original.id))
        };
        let body = bodies.get(&original.id).ok_or_else(gone)?.clone();
        receipts.push(Receipt { id: id.into(), body, ..again(store, original, only.clone()) });
    }
    for run in receipts.chunk_by(|a, b| a.source == b.source) {
        store
            .bus
            .publish(&Subject::received(&Lane::resends(&run[0].source)), run)
            .await
            .map_err(Error::from)?;
    }
    let details = column(&ids, |id| format!("resent as receipt {id}"));
    close_parked(&store.database.writers, chosen, DeliveryState::Resent, &details).await?;
    Ok(ids)
}

/// A message that Postgres refused is loaded anew. Any other is only routed again.
fn again(store: &Store, original: &Found, only: Option<Only>) -> Receipt {
    let of_receipt = ReceiptId(original.id).into();
    let summary = &original.summary;
    let receipt = Receipt {
        accepted_at: heptad_proto::time::now(),
        origin: summary.origin.clone(),
        schema: summary.schema.clone(),
        charset: summary.charset.clone(),
        ..crate::receipt_from(&store.process.config(), summary.source.clone())
    };
    if original.verdict == "parked" {
        Receipt { replaces: of_receipt, ..receipt }
    } else {
        Receipt { resend: Some(Resend { of_receipt, only }), ..receipt }
    }
}
