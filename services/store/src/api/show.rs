use foldhash::HashSet;
use heptad_config::Feeds;
use heptad_proto::v1::{Journey, MessageRow, ScriptLog, ShowRequest, ShowResponse};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::summary::{COLUMNS, Found, add_bodies};
use super::{Refusal, deliveries, parse_id};
use crate::copy::column;
use crate::{Error, Store, contexts};

const MAX_JOURNEYS: usize = 100;

pub(super) async fn show(
    store: &Store,
    feeds: &Feeds,
    request: ShowRequest,
) -> Result<ShowResponse, Refusal> {
    let id = parse_id(&request.id)?;
    let mut connection = store.database.readers().acquire().await?;
    // A receipt that is asked for by its own id is given however old it is.
    let query = format!(
        "SELECT * FROM (
             SELECT {COLUMNS} FROM heptad_journal
             WHERE (id = $1 OR message_id = coalesce((SELECT message_id FROM heptad_receipts WHERE id = $1), $1))
               AND ($2::text[] IS NULL OR source = ANY ($2))
             ORDER BY id = $1 DESC, stored_at DESC LIMIT {MAX_JOURNEYS}) found
         ORDER BY stored DESC"
    );
    let found: Vec<Found> = sqlx::query_as(AssertSqlSafe(query))
        .bind(id)
        .bind(feeds.sources())
        .fetch_all(&mut *connection)
        .await?;
    let Some(newest) = found.first() else {
        return Err(Refusal::NotFound(format!("no message or receipt has the id {id}")));
    };
    let message = match newest.message_id {
        Some(message_id) => message_row(store, &mut connection, &newest.summary.schema, message_id).await?,
        None => None,
    };

    let mut revisions = HashSet::default();
    let (mut with_body, rest): (Vec<Found>, Vec<Found>) =
        found.into_iter().partition(|found| revisions.insert(found.summary.revision) | (found.id == id));
    // If there is no room for all bodies, the one that was asked for comes first.
    with_body.sort_by_key(|found| found.id != id);
    add_bodies(store, &mut connection, &mut with_body).await?;
    let mut found: Vec<Found> = with_body.into_iter().chain(rest).collect();
    found.sort_by_key(|found| std::cmp::Reverse(found.summary.stored_at));

    let mut deliveries = deliveries::in_full(&mut connection, &column(&found, |found| found.id)).await?;
    let logs = sqlx::query_as(
        "SELECT receipt_id, destination, text FROM heptad_script_logs WHERE receipt_id = ANY ($1) ORDER BY position",
    );
    let mut logs: Vec<(Uuid, String, String)> =
        logs.bind(column(&found, |found| found.id)).fetch_all(&mut *connection).await?;
    let contexts = contexts::read(&mut connection, &column(&found, |found| found.id)).await?;
    let parent = |id| Some(Uuid::from_slice(&contexts.get(&id)?.parent).ok()?.to_string());
    let journey = |found: Found| Journey {
        parent: parent(found.id).unwrap_or_default(),
        logs: logs
            .extract_if(.., |(id, ..)| *id == found.id)
            .map(|(_, destination, text)| ScriptLog { destination, text })
            .collect(),
        deliveries: deliveries
            .extract_if(.., |delivery| delivery.receipt_id == found.summary.receipt_id)
            .collect(),
        routed_at: found.routed_at,
        rules_version: found.rules_version,
        receipt: Some(found.summary),
    };
    Ok(ShowResponse { message, journeys: found.into_iter().map(journey).collect() })
}

async fn message_row(
    store: &Store,
    connection: &mut PgConnection,
    schema: &str,
    id: Uuid,
) -> Result<Option<MessageRow>, Error> {
    let query = format!(
        "SELECT Revision, LoadCount, Loaded, Processed, Warnings, coalesce(StatusMessage, '') FROM {} WHERE MessageID = $1",
        store.schema_named(schema.to_owned())?.data_table()
    );
    let row: Option<(i32, i32, i32, i32, i32, String)> =
        sqlx::query_as(AssertSqlSafe(query)).bind(id).fetch_optional(connection).await?;
    Ok(row.map(|(revision, load_count, loaded, processed, warnings, status_message)| MessageRow {
        message_id: id.into(),
        schema: schema.to_owned(),
        revision: revision.cast_unsigned(),
        load_count: load_count.cast_unsigned(),
        loaded,
        processed,
        warnings: warnings.cast_unsigned(),
        status_message,
    }))
}
