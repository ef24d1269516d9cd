//! Lists copies, and closes parked ones.

use heptad_config::Feeds;
use heptad_proto::v1::{
    Delivery, DeliveryCount, DeliveryState, DiscardRequest, DiscardResponse, ListDeliveriesRequest,
    ListDeliveriesResponse, Only, Target, Try,
};
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, PgConnection, PgPool, Row};
use uuid::Uuid;

use super::{Refusal, check_count, page, parse_id};
use crate::Store;
use crate::copy::{column, without_nul};
use crate::outcomes::state_name;

const COLUMNS: &str = "
    receipt_id, message_id, destination, part, link, queue, state::text, heptad_micros(changed_at) AS changed,
    coalesce(detail, '') AS detail, coalesce(control_id, '') AS control_id, heptad_micros(stored_at) AS stored";

/// A receipt, and perhaps one of its copies.
pub(super) type Chosen = (Uuid, Option<Only>);

pub(super) fn chosen(targets: Vec<Target>) -> Result<Vec<Chosen>, Refusal> {
    check_count(targets.len())?;
    targets.into_iter().map(|target| Ok((parse_id(&target.receipt_id)?, target.only))).collect()
}

pub(super) async fn list(
    store: &Store,
    feeds: &Feeds,
    request: ListDeliveriesRequest,
) -> Result<ListDeliveriesResponse, Refusal> {
    let state = request.state();
    if !matches!(state, DeliveryState::Queued | DeliveryState::Parked) {
        return Err(Refusal::Invalid("copies are listed by the state queued or parked".to_owned()));
    }
    let wanted = format!(
        "state = '{}' AND ($1 = '' OR link = $1) AND ($2 = '' OR queue = $2)
         AND ($3::text[] IS NULL OR (SELECT source FROM heptad_receipts own WHERE own.id = receipt_id) = ANY ($3))",
        state_name(state)
    );
    let (link, queue) = (without_nul(&request.link), without_nul(&request.queue));
    let pool = &store.database.readers();

    let counts = format!(
        "SELECT link, queue, count(*), heptad_micros(min(changed_at)) FROM heptad_deliveries WHERE {wanted}
         GROUP BY link, queue ORDER BY link, queue"
    );
    let counts: Vec<(String, String, i64, i64)> = sqlx::query_as(AssertSqlSafe(counts))
        .bind(&link)
        .bind(&queue)
        .bind(feeds.sources())
        .fetch_all(pool)
        .await?;
    let counts = (counts.into_iter())
        .map(|(link, queue, count, oldest_at)| DeliveryCount {
            link,
            queue,
            count: count.cast_unsigned(),
            oldest_at,
        })
        .collect();
    if request.counts_only {
        return Ok(ListDeliveriesResponse { counts, ..ListDeliveriesResponse::default() });
    }

    let after: (i64, Uuid, String, i32) = page::key(&request.page)?.unwrap_or_default();
    let limit = page::limit(request.limit);
    let query = format!(
        "SELECT {COLUMNS} FROM heptad_deliveries JOIN heptad_receipts ON id = receipt_id
         WHERE {wanted} AND (stored_at, id, destination, part) > (heptad_time($4), $5, $6, $7)
         ORDER BY stored_at, id, destination, part LIMIT {limit} + 1"
    );
    let query = sqlx::query(AssertSqlSafe(query)).bind(&link).bind(&queue).bind(feeds.sources());
    let rows = query.bind(after.0).bind(after.1).bind(after.2).bind(after.3).fetch_all(pool).await?;
    let mut next_page = String::new();
    if rows.len() > limit {
        let last = &rows[limit - 1];
        let key: (i64, Uuid, String, i32) = (
            last.try_get("stored")?,
            last.try_get("receipt_id")?,
            last.try_get("destination")?,
            last.try_get("part")?,
        );
        next_page = page::token(&key);
    }
    let deliveries = rows.iter().take(limit).map(delivery).collect::<Result<_, _>>()?;
    Ok(ListDeliveriesResponse { deliveries, next_page, counts })
}

/// The receipts' copies, with their bytes and tries.
pub(super) async fn in_full(
    connection: &mut PgConnection,
    receipts: &[Uuid],
) -> Result<Vec<Delivery>, sqlx::Error> {
    let query = format!(
        "SELECT {COLUMNS}, copy.body, coalesce(copy.charset, '') AS charset, coalesce(reply, '') AS reply, array(
             SELECT (heptad_micros(happened_at), try.state::text, coalesce(try.detail, ''), coalesce(try.reply, ''))
             FROM heptad_tries try
             WHERE (try.receipt_id, try.destination, try.part) = (copy.receipt_id, copy.destination, copy.part)
               AND happened_at <> changed_at
             ORDER BY happened_at DESC LIMIT 100) AS tries
         FROM heptad_deliveries copy JOIN heptad_receipts ON id = receipt_id
         WHERE id = ANY ($1) ORDER BY destination, part"
    );
    let read = |row: PgRow| {
        let tries: Vec<(i64, String, String, Vec<u8>)> = row.try_get("tries")?;
        let tries = (tries.into_iter().rev())
            .map(|(happened_at, state, detail, reply)| Try {
                happened_at,
                state: state_number(&state),
                detail,
                reply: reply.into(),
            })
            .collect();
        let body = row.try_get::<Option<Vec<u8>>, _>("body")?.map(Into::into);
        Ok(Delivery {
            body,
            reply: row.try_get::<Vec<u8>, _>("reply")?.into(),
            charset: row.try_get("charset")?,
            tries,
            ..delivery(&row)?
        })
    };
    sqlx::query(AssertSqlSafe(query)).bind(receipts).try_map(read).fetch_all(connection).await
}

pub(crate) async fn discard(store: &Store, request: DiscardRequest) -> Result<DiscardResponse, Refusal> {
    let chosen = chosen(request.targets)?;
    let pool = &store.database.writers();
    let reason = if request.reason.trim().is_empty() { "discarded by an operator" } else { &request.reason };
    let copies =
        close_parked(pool, &chosen, DeliveryState::Discarded, &vec![reason.to_owned(); chosen.len()]).await?;
    let whole: Vec<Uuid> = chosen.iter().filter(|(_, only)| only.is_none()).map(|(id, _)| *id).collect();
    let receipts = sqlx::query(
        "UPDATE heptad_receipts SET closed_as = 'discarded', reason = concat_ws('; ', reason, $2::text)
         WHERE id = ANY ($1) AND verdict IN ('rejected', 'parked') AND closed_as IS NULL",
    );
    let receipts = receipts.bind(whole).bind(without_nul(reason)).execute(pool).await?.rows_affected();
    Ok(DiscardResponse { discarded: copies + receipts })
}

/// Ends the chosen copies that are parked, each with its detail. Why it was parked stays among its tries.
pub(super) async fn close_parked(
    pool: &PgPool,
    chosen: &[Chosen],
    state: DeliveryState,
    details: &[String],
) -> Result<u64, sqlx::Error> {
    let statement = sqlx::query(
        "WITH parked AS (
             SELECT copy.*, note FROM heptad_deliveries copy
             JOIN unnest($1::uuid[], $2::text[], $3::int[], $4::text[]) chosen (id, name, piece, note)
               ON receipt_id = id AND destination = coalesce(name, destination) AND part = coalesce(piece, part)
             WHERE state = 'parked' FOR UPDATE OF copy),
         remembered AS (
             INSERT INTO heptad_tries (receipt_id, destination, part, happened_at, state, detail, reply)
             SELECT receipt_id, destination, part, changed_at, state, detail, reply FROM parked
             ON CONFLICT DO NOTHING)
         UPDATE heptad_deliveries copy
         SET state = $5::heptad_delivery_state, changed_at = now(), detail = note, reply = NULL FROM parked
         WHERE (copy.receipt_id, copy.destination, copy.part) = (parked.receipt_id, parked.destination, parked.part)",
    );
    let closed = statement
        .bind(column(chosen, |(id, _)| *id))
        .bind(column(chosen, |(_, only)| only.as_ref().map(|only| without_nul(&only.destination))))
        .bind(column(chosen, |(_, only)| only.as_ref()?.part.map(u32::cast_signed)))
        .bind(column(details, |detail| without_nul(detail)))
        .bind(state_name(state));
    Ok(closed.execute(pool).await?.rows_affected())
}

fn delivery(row: &PgRow) -> Result<Delivery, sqlx::Error> {
    Ok(Delivery {
        receipt_id: row.try_get::<Uuid, _>("receipt_id")?.into(),
        message_id: row.try_get::<Option<Uuid>, _>("message_id")?.map(String::from).unwrap_or_default(),
        destination: row.try_get("destination")?,
        part: row.try_get::<i32, _>("part")?.cast_unsigned(),
        link: row.try_get("link")?,
        queue: row.try_get("queue")?,
        state: state_number(row.try_get("state")?),
        changed_at: row.try_get("changed")?,
        detail: row.try_get("detail")?,
        control_id: row.try_get("control_id")?,
        ..Delivery::default()
    })
}

fn state_number(name: &str) -> i32 {
    DeliveryState::from_str_name(&format!("DELIVERY_STATE_{}", name.to_ascii_uppercase()))
        .unwrap_or_default()
        .into()
}
