//! `keep`: removes old messages in small steps, and never one that is still on its way or parked.

use std::time::{Duration, Instant};

use heptad_runtime::Part;
use uuid::Uuid;

use super::STEP_MESSAGES;
use crate::error::Fault;
use crate::removal::remove;
use crate::tables::Schema;
use crate::{Error, Store};

/// Runs until it is dropped, or Postgres is away.
pub(crate) async fn prune(store: &Store, schema: &Schema, keep: Duration, part: &Part) -> Result<(), Error> {
    let mut removed = 0;
    loop {
        let (count, failure) = round(store, schema, keep).await?;
        removed += count;
        part.set_detail(format_args!("{removed} message(s) pruned"));
        failure.map_or_else(
            || part.clear_problem(),
            |error| part.set_problem(format_args!("some stay for now: {error}")),
        );
        tokio::time::sleep((keep / 10).clamp(Duration::from_secs(1), Duration::from_secs(5 * 60))).await;
    }
}

/// Goes once through what is old. A step that meets a user's lock or foreign key is passed over.
async fn round(store: &Store, schema: &Schema, keep: Duration) -> Result<(usize, Option<Error>), Error> {
    let pool = &store.database.writers();
    let cutoff =
        heptad_proto::time::now().saturating_sub(keep.as_micros().try_into().unwrap_or(i64::MAX)).max(0);
    crate::traffic::count_all_receipts(&store.database.readers()).await?;
    let (mut after, mut removed, mut failure) = ((0, Uuid::nil()), 0, None);
    loop {
        let began = Instant::now();
        let old: Vec<(i64, Uuid, bool)> = sqlx::query_as(
            "SELECT heptad_micros(stored_at), id,
                 state NOT IN ('stored', 'queued', 'parked') AND verdict <> 'held'
                 AND NOT EXISTS (SELECT FROM heptad_unfilled WHERE message_id = old.message_id)
                 AND coalesce(message_id NOT IN (SELECT message_id FROM heptad_calls WHERE schema = $1), true)
             FROM heptad_journal old
             WHERE schema = $1 AND stored_at < heptad_time($2)
               AND stored_at >= heptad_time($3) AND (stored_at, id) > (heptad_time($3), $4)
             ORDER BY stored_at, id LIMIT $5",
        )
        .bind(schema.prefix.as_str())
        .bind(cutoff)
        .bind(after.0)
        .bind(after.1)
        .bind(STEP_MESSAGES)
        .fetch_all(pool)
        .await?;
        let Some(&(stored_at, id, _)) = old.last() else { return Ok((removed, failure)) };
        after = (stored_at, id);

        let finished: Vec<Uuid> =
            old.iter().filter(|(.., is_finished)| *is_finished).map(|(_, id, _)| *id).collect();
        match remove(pool, schema, &finished).await {
            Ok(count) => removed += count,
            Err(error) if error.fault() == Fault::Outage => return Err(error),
            Err(error) => failure = Some(error),
        }
        // Live traffic keeps at least half of the time.
        tokio::time::sleep(began.elapsed()).await;
    }
}
