//! Which agents may reach a record, and the subscription document that each keeps there.

use std::collections::BTreeMap;

use heptad_proto::v1::*;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::credentials::{self, Agent};
use super::row::row;
use super::{FAMILY, Page, Refusal, Turn, operators, parse_record_id, parse_schema, people, sightings};
use crate::Store;
use crate::copy::column;

const MAX_SCHEMAS: usize = 64;

/// One entry of the column `handlers`.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Kept {
    #[serde(default)]
    pub position: String,
    pub ran_at: i64,
}

row! {
    pub(super) struct Row {
        record_id: Uuid,
        agent: String,
        active: bool,
        revision: i64,
        handlers: Json<BTreeMap<String, Kept>>,
    }
}

impl From<Row> for Subscription {
    fn from(row: Row) -> Self {
        let state = |(name, Kept { position, ran_at })| (name, HandlerState { position, ran_at });
        Self {
            agent: row.agent,
            active: row.active,
            revision: row.revision.cast_unsigned(),
            handlers: row.handlers.0.into_iter().map(state).collect(),
        }
    }
}

/// The same for a record that does not exist, so that an agent learns nothing of it.
pub(super) fn not_subscribed() -> Refusal {
    Refusal::Denied("the record is not subscribed to this agent".to_owned())
}

pub(super) async fn set(
    store: &Store,
    request: SetSubscriptionRequest,
) -> Result<SetSubscriptionResponse, Refusal> {
    let mut transaction = Turn::Identities.take(store).await?;
    credentials::require_known(store, &mut transaction, &request.agent).await?;
    let id = operators::resolve(&mut transaction, &request.record).await?;
    let choose = format!(
        "INSERT INTO heptad_subscriptions AS old (agent, record_id, chosen, active) SELECT $2, unnest({FAMILY}), $3, $3
         ON CONFLICT (agent, record_id) DO UPDATE SET chosen = $3"
    );
    let choose = sqlx::query(AssertSqlSafe(choose)).bind(id).bind(&request.agent).bind(request.active);
    choose.execute(&mut *transaction).await?;
    settle(&mut transaction, id).await?;
    transaction.commit().await?;
    Ok(SetSubscriptionResponse { record_id: id.to_string() })
}

/// Subscribes the records for which nothing has been chosen, and returns how many those were.
pub(super) async fn enrol(
    connection: &mut PgConnection,
    agent: &str,
    records: &[Uuid],
) -> Result<u64, sqlx::Error> {
    let in_a_family: Vec<(Uuid, bool)> = sqlx::query_as(
        "WITH enrolled AS (
             INSERT INTO heptad_subscriptions AS old (agent, record_id, chosen, active) SELECT $1, unnest($2::uuid[]), true, true
             ON CONFLICT (agent, record_id) DO UPDATE SET chosen = true WHERE old.chosen IS NULL RETURNING record_id)
         SELECT id, EXISTS (SELECT FROM heptad_records other WHERE other.family = record.family AND other.id <> record.id)
         FROM enrolled JOIN heptad_records record ON id = record_id",
    )
    .bind(agent)
    .bind(records)
    .fetch_all(&mut *connection)
    .await?;
    for &(id, is_merged) in &in_a_family {
        if is_merged {
            settle(connection, id).await?;
        }
    }
    Ok(in_a_family.len() as u64)
}

/// Gives each record of a family the subscriptions that follow from the choices of them all.
pub(super) async fn settle(connection: &mut PgConnection, member: Uuid) -> Result<(), sqlx::Error> {
    let settle = format!(
        "INSERT INTO heptad_subscriptions AS old (agent, record_id, active, revision)
         SELECT agent, unnest({FAMILY}), active, 1 FROM (
             SELECT agent, coalesce(bool_and(chosen), false) AS active FROM heptad_subscriptions
             WHERE record_id = ANY ({FAMILY}) GROUP BY agent) choices
         ON CONFLICT (agent, record_id) DO UPDATE SET active = excluded.active, revision = old.revision + 1"
    );
    sqlx::query(AssertSqlSafe(settle)).bind(member).execute(connection).await.map(drop)
}

/// Gives a record that was divided from others what was chosen for them. A refusal wins.
pub(super) async fn inherit(
    connection: &mut PgConnection,
    record: Uuid,
    from: &[Uuid],
) -> Result<(), sqlx::Error> {
    let inherit = "INSERT INTO heptad_subscriptions (agent, record_id, chosen, active)
        SELECT agent, $1, bool_and(active), bool_and(active) FROM heptad_subscriptions WHERE record_id = ANY ($2)
        GROUP BY agent ON CONFLICT DO NOTHING";
    sqlx::query(inherit).bind(record).bind(from).execute(connection).await.map(drop)
}

/// Makes every handler read these records' sources from the start.
pub(super) async fn rewind(connection: &mut PgConnection, records: &[Uuid]) -> Result<(), sqlx::Error> {
    let rewind = "UPDATE heptad_subscriptions SET revision = revision + 1,
                      handlers = (SELECT coalesce(jsonb_object_agg(key, value - 'position'), '{}') FROM jsonb_each(handlers))
                  WHERE record_id = ANY ($1)";
    sqlx::query(rewind).bind(records).execute(connection).await.map(drop)
}

pub(super) async fn list(
    store: &Store,
    agent: &Agent,
    request: ListSubscribedRequest,
) -> Result<ListSubscribedResponse, Refusal> {
    if request.schemas.len() > MAX_SCHEMAS {
        return Err(Refusal::Invalid(format!("one call takes {MAX_SCHEMAS} schemas at most")));
    }
    let page = Page::new(&request.page, request.limit)?;
    let mut connection = store.database.records().acquire().await?;
    let rows: Vec<Row> = sqlx::query_as(
        "SELECT * FROM heptad_subscriptions WHERE agent = $1 AND active AND record_id > $2 ORDER BY record_id LIMIT $3",
    )
    .bind(agent.name())
    .bind(page.after)
    .bind(page.limit)
    .fetch_all(&mut *connection)
    .await?;
    let ids = column(&rows, |row| row.record_id);
    let mut people = people::records(&mut connection, &ids).await?;
    let subscribed = |row: Row| {
        let record = Some(people.remove(&row.record_id)?);
        Some(SubscribedRecord { record, subscription: Some(row.into()), latest_messages: BTreeMap::new() })
    };
    let mut records: Vec<SubscribedRecord> = rows.into_iter().filter_map(subscribed).collect();

    for name in &request.schemas {
        let schema = parse_schema(name)?;
        let keys: Vec<Vec<i64>> = column(&records, |subscribed| {
            let identifiers = subscribed.record.iter().flat_map(|record| &record.identifiers);
            identifiers.map(|identifier| sightings::key(schema.as_str(), &identifier.value)).collect()
        });
        let latest = sightings::latest(&mut connection, &keys.concat()).await?;
        for (subscribed, keys) in records.iter_mut().zip(keys) {
            let position = keys.iter().filter_map(|key| latest.get(key)).max();
            subscribed
                .latest_messages
                .extend(position.map(|position| (name.clone(), position.cast_unsigned())));
        }
    }
    // No outside source may be asked about a placeholder that an earlier release took for a number.
    let placeholders = store.process.config().patients.placeholders();
    for record in records.iter_mut().filter_map(|subscribed| subscribed.record.as_mut()) {
        record.identifiers.retain(|identifier| !placeholders.contains(&identifier.value));
    }
    Ok(ListSubscribedResponse { records, next_page: page.next(&ids) })
}

pub(super) async fn read(
    store: &Store,
    agent: &Agent,
    request: ReadSubscriptionRequest,
) -> Result<ReadSubscriptionResponse, Refusal> {
    let id = parse_record_id(&request.record_id)?;
    let mut connection = store.database.records().acquire().await?;
    // The revision is read first, so relationships that are newer than it fail the write that follows.
    let row: Option<Row> =
        sqlx::query_as("SELECT * FROM heptad_subscriptions WHERE record_id = $1 AND agent = $2 AND active")
            .bind(id)
            .bind(agent.name())
            .fetch_optional(&mut *connection)
            .await?;
    let subscription = Some(row.ok_or_else(not_subscribed)?.into());
    let query = format!(
        "SELECT DISTINCT ON (handler, source_id) handler, source_id, id::text, record_id::text, document.archived, digest, memo,
            source
         FROM heptad_documents document JOIN heptad_document_versions last ON (document_id, last.version) = (id, document.version)
         WHERE record_id = ANY ({FAMILY}) AND agent = $2 ORDER BY handler, source_id, document.record_id <> $1, document.id"
    );
    let rows =
        sqlx::query_as(AssertSqlSafe(query)).bind(id).bind(agent.name()).fetch_all(&mut *connection).await?;
    let relationship = |(handler, source_id, document_id, record_id, archived, digest, memo, source)| {
        Relationship { source, handler, source_id, document_id, record_id, archived, digest, memo }
    };
    Ok(ReadSubscriptionResponse { subscription, relationships: rows.into_iter().map(relationship).collect() })
}
