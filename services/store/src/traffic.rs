//! Counts what comes in and goes out, by the hour. Each receipt and each copy counts once.

use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::copy::column;

/// Of each lane, in one step.
const STEP_RECEIPTS: i64 = 5_000;

/// Counts some of the receipts that are new since the last time, and says whether there may be more.
///
/// A lane's receipts are committed in the order of `stored_at`, so a time marks how far the count has come.
pub(crate) async fn count_receipts(pool: &PgPool) -> Result<bool, sqlx::Error> {
    let mut transaction = pool.begin().await?;
    sqlx::query("SELECT pg_advisory_xact_lock('heptad_counted'::regclass::oid::bigint)")
        .execute(&mut *transaction)
        .await?;
    let count = sqlx::query_scalar(
        "WITH due AS (
             SELECT receipt.* FROM heptad_lanes lanes LEFT JOIN heptad_counted counted ON counted.lane = id, LATERAL (
                 SELECT lane, stored_at, accepted_at, source, verdict, follows IS NULL AS is_new FROM heptad_receipts
                 WHERE lane = lanes.id AND stored_at > coalesce(counted_until, '-infinity') ORDER BY stored_at LIMIT $1) receipt
             WHERE lanes.stored_at > coalesce(counted_until, '-infinity')),
         marked AS (
             INSERT INTO heptad_counted SELECT lane, max(stored_at) FROM due GROUP BY lane
             ON CONFLICT (lane) DO UPDATE SET counted_until = excluded.counted_until),
         added AS (
             INSERT INTO heptad_traffic AS old (hour, source, destination, received, duplicates, rejected, resent)
             SELECT date_trunc('hour', accepted_at), source, '', count(*) FILTER (WHERE is_new),
                 count(*) FILTER (WHERE is_new AND verdict IN ('repeat', 'revised', 'other_patient')),
                 count(*) FILTER (WHERE is_new AND verdict IN ('rejected', 'parked')), count(*) FILTER (WHERE NOT is_new)
             FROM due GROUP BY 1, 2
             ON CONFLICT (hour, source, destination) DO UPDATE
             SET received = old.received + excluded.received, duplicates = old.duplicates + excluded.duplicates,
                 rejected = old.rejected + excluded.rejected, resent = old.resent + excluded.resent)
         SELECT count(*) >= $1 FROM due",
    );
    let has_more = count.bind(STEP_RECEIPTS).fetch_one(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(has_more)
}

pub(crate) async fn count_all_receipts(pool: &PgPool) -> Result<(), sqlx::Error> {
    while count_receipts(pool).await? {}
    Ok(())
}

/// A copy that was delivered or parked.
pub(crate) struct Ending<'a> {
    pub receipt: Uuid,
    pub destination: std::borrow::Cow<'a, str>,
    pub part: i32,
    pub at: i64,
    pub is_delivered: bool,
}

/// Call it before the copies' rows change, which is how it knows an ending that it has seen.
///
/// A resend counts only if it is the first copy of its message to arrive.
pub(crate) async fn count_endings(
    connection: &mut PgConnection,
    endings: &[Ending<'_>],
) -> Result<(), sqlx::Error> {
    if endings.is_empty() {
        return Ok(());
    }
    let count = sqlx::query(
        "INSERT INTO heptad_traffic AS old (hour, source, destination, delivered, parked, total_delay, longest_delay)
         SELECT date_trunc('hour', at), source, name, count(delay), count(*) - count(delay), coalesce(sum(delay), 0), coalesce(max(delay), 0)
         FROM (
             SELECT heptad_time(micros) AS at, source, name,
                 CASE WHEN is_delivered THEN greatest(date_part('epoch', heptad_time(micros) - accepted_at), 0) END AS delay
             FROM unnest($1::uuid[], $2::text[], $3::int[], $4::bigint[], $5::boolean[]) ending (id, name, piece, micros, is_delivered)
             JOIN heptad_receipts receipt USING (id)
             LEFT JOIN heptad_deliveries copy ON (receipt_id, destination, part) = (id, name, piece)
             WHERE name <> '' AND (state IS NULL OR state = 'queued' OR is_delivered AND state <> 'delivered')
               AND (verdict <> 'resend' OR is_delivered AND NOT EXISTS (
                   SELECT FROM heptad_receipts other JOIN heptad_deliveries sent ON sent.receipt_id = other.id
                   WHERE (other.message_id = receipt.message_id OR other.id = receipt.follows)
                     AND (sent.destination, sent.part, sent.state) = (name, piece, 'delivered') OFFSET 0))) new
         GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
         ON CONFLICT (hour, source, destination) DO UPDATE
         SET delivered = old.delivered + excluded.delivered, parked = old.parked + excluded.parked,
             total_delay = old.total_delay + excluded.total_delay, longest_delay = greatest(old.longest_delay, excluded.longest_delay)",
    );
    count
        .bind(column(endings, |ending| ending.receipt))
        .bind(column(endings, |ending| &*ending.destination))
        .bind(column(endings, |ending| ending.part))
        .bind(column(endings, |ending| ending.at))
        .bind(column(endings, |ending| ending.is_delivered))
        .execute(connection)
        .await
        .map(drop)
}
