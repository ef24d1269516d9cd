//! Removes receipts for good, and with them each body that no other receipt has.

use sqlx::{AssertSqlSafe, PgPool};
use uuid::Uuid;

use crate::Error;
use crate::load::delete_cells;
use crate::tables::Schema;

/// One transaction. Returns how many rows of HL7Data went.
pub(crate) async fn remove(pool: &PgPool, schema: &Schema, receipts: &[Uuid]) -> Result<usize, Error> {
    let mut transaction = pool.begin().await?;
    let messages: Vec<Uuid> = sqlx::query_scalar(
        "WITH routings AS (DELETE FROM heptad_routings WHERE receipt_id = ANY ($1)),
         deliveries AS (DELETE FROM heptad_deliveries WHERE receipt_id = ANY ($1)),
         documents AS (DELETE FROM heptad_bodies WHERE receipt_id = ANY ($1)),
         logs AS (DELETE FROM heptad_script_logs WHERE receipt_id = ANY ($1)),
         contexts AS (DELETE FROM heptad_contexts WHERE receipt_id = ANY ($1)),
         tries AS (DELETE FROM heptad_tries WHERE receipt_id = ANY ($1)),
         receipts AS (DELETE FROM heptad_receipts WHERE id = ANY ($1) RETURNING message_id)
         SELECT DISTINCT message_id FROM receipts WHERE message_id IS NOT NULL",
    )
    .bind(receipts)
    .fetch_all(&mut *transaction)
    .await?;

    // With the rows locked, no duplicate can arrive unseen by the statements that follow.
    let lock = format!("SELECT FROM {} WHERE MessageID = ANY ($1) FOR UPDATE", schema.data_table());
    sqlx::query(AssertSqlSafe(lock)).bind(&messages).execute(&mut *transaction).await?;
    let unneeded = |table: String| {
        format!(
            "FROM {table} body WHERE MessageID = ANY ($1) AND NOT EXISTS (
                 SELECT FROM heptad_receipts receipt WHERE message_id = MessageID AND receipt.revision = body.Revision)"
        )
    };
    let history = format!("DELETE {}", unneeded(schema.history_table()));
    sqlx::query(AssertSqlSafe(history)).bind(&messages).execute(&mut *transaction).await?;
    let rows = format!("SELECT MessageID {}", unneeded(schema.data_table()));
    let rows: Vec<Uuid> =
        sqlx::query_scalar(AssertSqlSafe(rows)).bind(&messages).fetch_all(&mut *transaction).await?;

    delete_cells(&mut transaction, schema, &rows).await?;
    let delete = format!(
        "WITH unfilled AS (DELETE FROM heptad_unfilled WHERE message_id = ANY ($1)),
         calls AS (DELETE FROM heptad_calls WHERE schema = $2 AND message_id = ANY ($1))
         DELETE FROM {} WHERE MessageID = ANY ($1)",
        schema.data_table()
    );
    sqlx::query(AssertSqlSafe(delete))
        .bind(&rows)
        .bind(schema.prefix.as_str())
        .execute(&mut *transaction)
        .await?;
    transaction.commit().await?;
    Ok(rows.len())
}
