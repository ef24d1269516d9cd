//! Keeps scripts' `state`, and the decisions that rest on it or on a connection.

use heptad_proto::v1::{
    CommitRunRequest, CommitRunResponse, ReadDecisionsRequest, ReadDecisionsResponse, ReadStateRequest,
    ReadStateResponse, Routed,
};
use uuid::Uuid;

use super::{Refusal, lanes, parse_id};
use crate::copy::{column, without_nul};
use crate::{Error, Store, outcomes};

pub(super) async fn read_state(
    store: &Store,
    request: ReadStateRequest,
) -> Result<ReadStateResponse, Refusal> {
    let query = sqlx::query_scalar("SELECT value::text FROM heptad_script_state WHERE key = $1")
        .bind(without_nul(&request.key));
    Ok(ReadStateResponse { json: query.fetch_optional(&store.database.writers()).await? })
}

pub(super) async fn commit(store: &Store, request: CommitRunRequest) -> Result<CommitRunResponse, Refusal> {
    let committed = store.database.in_time(Box::pin(try_commit(store, &request))).await;
    if committed.is_err() {
        store.database.evict_frozen().await?;
    }
    Ok(CommitRunResponse { committed: committed? })
}

async fn try_commit(
    store: &Store,
    CommitRunRequest { read, changes, outcomes }: &CommitRunRequest,
) -> Result<bool, Error> {
    let mut transaction = store.database.writers().begin().await?;
    if !changes.is_empty() {
        // A key that is not there yet has no row to lock. Readers are not held up.
        sqlx::query("LOCK heptad_script_state IN SHARE ROW EXCLUSIVE MODE")
            .execute(&mut *transaction)
            .await?;
        let has_changed = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM unnest($1::text[], $2::text[]) seen (key, json)
             WHERE json IS DISTINCT FROM (SELECT value::text FROM heptad_script_state WHERE key = seen.key COLLATE \"C\"))",
        );
        if has_changed
            .bind(column(read, |it| &*it.key))
            .bind(column(read, |it| it.json.as_deref()))
            .fetch_one(&mut *transaction)
            .await?
        {
            return Ok(false);
        }
        let change = sqlx::query(
            "WITH new AS (SELECT * FROM unnest($1::text[], $2::text[]) new (key, json)),
             deleted AS (DELETE FROM heptad_script_state WHERE key IN (SELECT key COLLATE \"C\" FROM new WHERE json IS NULL))
             INSERT INTO heptad_script_state SELECT key, new.json::json FROM new WHERE new.json IS NOT NULL
             ON CONFLICT (key) DO UPDATE SET value = excluded.value, changed_at = now()",
        );
        change
            .bind(column(changes, |it| &*it.key))
            .bind(column(changes, |it| it.json.as_deref()))
            .execute(&mut *transaction)
            .await?;
    }
    // A receipt that was erased meanwhile gets no decision, and is no conflict.
    let ids =
        Vec::from_iter(outcomes.iter().filter_map(|outcome| Uuid::from_slice(&outcome.receipt_id).ok()));
    let known: i64 = sqlx::query_scalar("SELECT count(*) FROM heptad_receipts WHERE id = ANY ($1)")
        .bind(ids)
        .fetch_one(&mut *transaction)
        .await?;
    if (outcomes::write(&mut transaction, outcomes).await? as i64) < known {
        return Ok(false);
    }
    transaction.commit().await?;
    Ok(true)
}

pub(super) async fn read_decisions(
    store: &Store,
    request: ReadDecisionsRequest,
) -> Result<ReadDecisionsResponse, Refusal> {
    let ids: Vec<Uuid> = request.receipt_ids.iter().map(|id| parse_id(id)).collect::<Result<_, _>>()?;
    let mut connection = store.database.writers().acquire().await?;
    let query = sqlx::query_as(
        "SELECT receipt_id, bin, rules_version FROM heptad_routings WHERE receipt_id = ANY ($1)",
    );
    let found: Vec<(Uuid, Option<String>, String)> = query.bind(ids).fetch_all(&mut *connection).await?;
    if found.is_empty() {
        return Ok(ReadDecisionsResponse::default());
    }
    let mut copies = lanes::queued_copies(&mut connection, &column(&found, |(id, ..)| *id)).await?;
    let decision = |(id, bin, rules_version): (Uuid, _, _)| {
        (
            id.to_string(),
            Routed {
                bin,
                rules_version,
                copies: copies.remove(&id).unwrap_or_default(),
                ..Routed::default()
            },
        )
    };
    Ok(ReadDecisionsResponse { decisions: found.into_iter().map(decision).collect() })
}
