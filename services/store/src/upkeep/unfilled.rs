//! Writes the cells of messages that were stored with `Loaded` 0.

use bytes::Bytes;
use heptad_hl7::{Charset, Message};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::STEP_BYTES;
use crate::bodies::count_within;
use crate::copy::column;
use crate::load::{Cells, delete_cells, placement_warning, write_cells};
use crate::tables::{Needs, Schema};
use crate::{Error, Store};

/// Fills up to `limit` of the oldest or, given a refusal, gives up the oldest one. Says whether any was taken.
pub(super) async fn fill(
    store: &Store,
    schema: &Schema,
    limit: i64,
    refusal: Option<&str>,
) -> Result<bool, Error> {
    let pool = &store.database.writers();
    let (mut transaction, mut messages, mut needs);
    // Growing needs a connection of its own, and a message may be replaced meanwhile, so read them again after it.
    let catalog = loop {
        transaction = pool.begin().await?;
        messages = claim(&mut transaction, schema, limit).await?;
        needs = Needs::default();
        messages.iter().for_each(|(_, cells)| cells.add_needs_to(&mut needs));
        match schema.catalog().filter(|catalog| catalog.covers(&needs)) {
            None if refusal.is_none() => transaction.rollback().await?,
            catalog => break catalog.unwrap_or_default(),
        }
        schema.grow(pool, &needs).await?;
    };

    let ids = column(&messages, |(id, _)| *id);
    if refusal.is_some() {
        // `after_load` could rely on nothing.
        let cancel = sqlx::query("DELETE FROM heptad_calls WHERE schema = $1 AND message_id = ANY ($2)");
        cancel.bind(schema.prefix.as_str()).bind(&ids).execute(&mut *transaction).await?;
    } else {
        delete_cells(&mut transaction, schema, &ids).await?;
        let cells = column(&messages, |(id, cells)| (*id, cells));
        write_cells(&mut transaction, schema, &catalog, &needs, &cells).await?;
    }
    let warnings = column(&messages, |(_, cells)| {
        refusal.map(str::to_owned).or_else(|| placement_warning(&catalog, cells))
    });
    let finish = format!(
        "WITH unfilled AS (DELETE FROM heptad_unfilled WHERE message_id = ANY ($1)),
         filled AS (
             UPDATE {} SET Loaded = $3, Warnings = Warnings + (warning IS NOT NULL)::int,
                 StatusMessage = nullif(concat_ws('; ', StatusMessage, warning), '')
             FROM unnest($1::uuid[], $2::text[]) done (id, warning) WHERE MessageID = id)
         SELECT pg_notify(lower($4) || '_loaded', '') WHERE cardinality($1) > 0",
        schema.data_table()
    );
    let finish =
        sqlx::query(AssertSqlSafe(finish)).bind(&ids).bind(warnings).bind(i32::from(refusal.is_none()));
    finish.bind(schema.prefix.as_str()).execute(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(!ids.is_empty())
}

/// Locks and reads the oldest unfilled messages whose rows nobody else has locked.
async fn claim(
    connection: &mut PgConnection,
    schema: &Schema,
    limit: i64,
) -> Result<Vec<(Uuid, Cells)>, Error> {
    let data = schema.data_table();
    let oldest = format!(
        "WITH oldest AS (SELECT message_id FROM heptad_unfilled WHERE schema = $1 ORDER BY message_id LIMIT $2),
         deleted_by_users AS (
             DELETE FROM heptad_unfilled WHERE message_id IN (
                 SELECT message_id FROM oldest WHERE NOT EXISTS (SELECT FROM {data} WHERE MessageID = message_id)))
         SELECT MessageID, MessageSize FROM heptad_unfilled JOIN {data} ON MessageID = message_id
         WHERE schema = $1 ORDER BY message_id LIMIT $2 FOR NO KEY UPDATE OF {data} SKIP LOCKED"
    );
    let oldest = sqlx::query_as(AssertSqlSafe(oldest)).bind(schema.prefix.as_str()).bind(limit);
    let mut oldest: Vec<(Uuid, i32)> = oldest.fetch_all(&mut *connection).await?;
    oldest.truncate(count_within(oldest.iter().map(|(_, size)| *size), STEP_BYTES));

    let texts = format!(
        "SELECT MessageID, Charset, HL7Message FROM {data} WHERE MessageID = ANY ($1) ORDER BY MessageID"
    );
    let texts: Vec<(Uuid, String, String)> = sqlx::query_as(AssertSqlSafe(texts))
        .bind(column(&oldest, |(id, _)| *id))
        .fetch_all(connection)
        .await?;
    Ok(texts.into_iter().map(|(id, charset, text)| (id, cells_of(text, &charset))).collect())
}

/// A text that a user has overwritten with something else has no cells.
fn cells_of(text: String, charset: &str) -> Cells {
    let text = Bytes::from(text);
    let message = Message::parse_in(
        str::from_utf8(&text).expect("it was a string"),
        charset.parse().unwrap_or(Charset::UTF_8),
    );
    message.map(|message| Cells::of(&message, &text)).unwrap_or_default()
}
