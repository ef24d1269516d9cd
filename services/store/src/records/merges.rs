//! Brings two records together, and apart again.

use heptad_proto::v1::{
    MergeRecordsRequest, MergeRecordsResponse, UnmergeRecordRequest, UnmergeRecordResponse,
};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::operators::resolve;
use super::{FAMILY, Refusal, Turn, doubts, subscriptions};
use crate::Store;

/// Gives each document of `$1` that another family's source changed the version that it had without that.
const RESTORE: &str = "
    WITH restored AS (
        INSERT INTO heptad_document_versions
            (document_id, version, written_for, archived, author, source, digest, memo, body)
        SELECT document.id, document.version + 1, own.written_for, own.archived, own.author,
            own.source || ', restored when a merge was undone', own.digest, own.memo, own.body
        FROM heptad_documents document JOIN heptad_records record ON record.id = record_id, LATERAL (
            SELECT version.* FROM heptad_document_versions version JOIN heptad_records writer ON writer.id = written_for
            WHERE document_id = document.id AND writer.family = record.family ORDER BY version.version DESC LIMIT 1) own
        WHERE record_id = ANY ($1) AND own.version < document.version
        RETURNING document_id, version, archived)
    UPDATE heptad_documents SET version = restored.version, archived = restored.archived
    FROM restored WHERE id = document_id";

pub(super) async fn merge(
    store: &Store,
    request: MergeRecordsRequest,
) -> Result<MergeRecordsResponse, Refusal> {
    let mut transaction = Turn::Identities.take(store).await?;
    let prior = resolve(&mut transaction, &request.record).await?;
    let survivor = resolve(&mut transaction, &request.into).await?;
    if !join(&mut transaction, prior, survivor).await? {
        return Err(Refusal::Invalid("these are one record already".to_owned()));
    }
    doubts::review(&mut transaction, &[prior, survivor]).await?;
    transaction.commit().await?;
    Ok(MergeRecordsResponse { record_id: prior.to_string(), into_id: survivor.to_string() })
}

/// Merges all of `prior`'s family into `survivor`. Says whether they were apart.
pub(super) async fn join(
    connection: &mut PgConnection,
    prior: Uuid,
    survivor: Uuid,
) -> Result<bool, sqlx::Error> {
    let joined = sqlx::query(
        "UPDATE heptad_records moved SET family = survivor.family, merged_into = coalesce(moved.merged_into, survivor.id)
         FROM heptad_records prior, heptad_records survivor
         WHERE prior.id = $1 AND survivor.id = $2 AND moved.family = prior.family AND prior.family <> survivor.family",
    );
    let were_apart = joined.bind(prior).bind(survivor).execute(&mut *connection).await?.rows_affected() > 0;
    if were_apart {
        subscriptions::settle(connection, survivor).await?;
        // What was said under one number may correct what was said under the other.
        subscriptions::rewind(connection, &[survivor]).await?;
    }
    Ok(were_apart)
}

/// Notes that no evidence is to join the two again, short of a merge.
pub(super) async fn keep_apart(
    connection: &mut PgConnection,
    one: Uuid,
    other: Uuid,
) -> Result<(), sqlx::Error> {
    let note =
        "INSERT INTO heptad_partings SELECT $1, id FROM heptad_records WHERE id = $2 ON CONFLICT DO NOTHING";
    sqlx::query(note).bind(one).bind(other).execute(connection).await.map(drop)
}

/// Whether an operator has parted any member of one's family from any of the other's.
pub(super) async fn are_kept_apart(
    connection: &mut PgConnection,
    one: Uuid,
    other: Uuid,
) -> Result<bool, sqlx::Error> {
    let others = FAMILY.replace("$1", "$2");
    let query = format!(
        "SELECT EXISTS (SELECT FROM heptad_partings WHERE one = ANY ({FAMILY}) AND other = ANY ({others})
            OR one = ANY ({others}) AND other = ANY ({FAMILY}))"
    );
    sqlx::query_scalar(AssertSqlSafe(query)).bind(one).bind(other).fetch_one(connection).await
}

pub(super) async fn unmerge(
    store: &Store,
    request: UnmergeRecordRequest,
) -> Result<UnmergeRecordResponse, Refusal> {
    let mut transaction = Turn::Identities.take(store).await?;
    let id = resolve(&mut transaction, &request.record).await?;
    let before = format!("SELECT merged_into, {FAMILY} FROM heptad_records WHERE id = $1");
    let (survivor, members): (Option<Uuid>, Vec<Uuid>) =
        sqlx::query_as(AssertSqlSafe(before)).bind(id).fetch_one(&mut *transaction).await?;
    let survivor = survivor.ok_or_else(|| {
        Refusal::Invalid(
            "that record was not merged into another; name the one that was merged away".to_owned(),
        )
    })?;
    // This also waits for the agents that are writing to the family, and shuts out those that are about to.
    subscriptions::rewind(&mut transaction, &members).await?;
    sqlx::query(
        "WITH RECURSIVE parting (id) AS (
             SELECT $1::uuid UNION SELECT member.id FROM heptad_records member JOIN parting ON merged_into = parting.id
             WHERE member.id = ANY ($2))
         UPDATE heptad_records record SET family = $1, merged_into = CASE WHEN record.id <> $1 THEN merged_into END
         FROM parting WHERE record.id = parting.id",
    )
    .bind(id)
    .bind(&members)
    .execute(&mut *transaction)
    .await?;
    keep_apart(&mut transaction, id, survivor).await?;
    sqlx::query(RESTORE).bind(&members).execute(&mut *transaction).await?;
    subscriptions::settle(&mut transaction, id).await?;
    subscriptions::settle(&mut transaction, survivor).await?;
    transaction.commit().await?;
    Ok(UnmergeRecordResponse { record_id: id.to_string(), from_id: survivor.to_string() })
}
