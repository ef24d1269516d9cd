//! What handlers keep of a record's messages, so that a late one can be weighed against them.

use heptad_config::agents::check_name;
use heptad_proto::v1::*;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::credentials::Agent;
use super::subscriptions::not_subscribed;
use super::{FAMILY, Refusal, parse_record_id};
use crate::Store;
use crate::bodies::count_within;
use crate::copy::{column, without_nul};

const PAGE_EXCERPTS: usize = 5_000;
const PAGE_BYTES: usize = 8 << 20;

pub(super) async fn read(
    store: &Store,
    agent: &Agent,
    request: ReadExcerptsRequest,
) -> Result<ReadExcerptsResponse, Refusal> {
    let mut connection = store.database.records().acquire().await?;
    let id = admitted(&mut connection, agent, &request.record_id, &request.handler).await?;
    let after =
        request.page.split_once(' ').map_or(Ok((Uuid::nil(), Uuid::nil())), |(record, receipt)| {
            Ok::<_, Refusal>((parse_record_id(record)?, parse_record_id(receipt)?))
        })?;
    let query = format!(
        "SELECT record_id, receipt_id, octet_length(text) FROM heptad_excerpts
         WHERE record_id = ANY ({FAMILY}) AND agent = $2 AND handler = $3 AND (cardinality($4) = 0 OR topics && $4)
             AND (record_id, receipt_id) > ($5, $6)
         ORDER BY record_id, receipt_id LIMIT {PAGE_EXCERPTS}"
    );
    let query = sqlx::query_as(AssertSqlSafe(query)).bind(id).bind(agent.name()).bind(&request.handler);
    let topics = column(&request.topics, |topic| without_nul(topic).into_owned());
    let found: Vec<(Uuid, Uuid, i32)> =
        query.bind(topics).bind(after.0).bind(after.1).fetch_all(&mut *connection).await?;
    let page = &found[..count_within(found.iter().map(|(.., size)| *size), PAGE_BYTES)];

    let rows = sqlx::query_as(
        "SELECT record_id::text, receipt_id::text, position, topics, charset, text
         FROM unnest($1::uuid[], $2::uuid[]) page (record_id, receipt_id) JOIN heptad_excerpts USING (record_id, receipt_id)
         WHERE agent = $3 AND handler = $4",
    );
    let rows = rows
        .bind(column(page, |key| key.0))
        .bind(column(page, |key| key.1))
        .bind(agent.name())
        .bind(&request.handler);
    let excerpt = |(record_id, receipt_id, position, topics, charset, text): (_, _, i64, _, _, _)| Excerpt {
        message: Some(PatientMessage { position: position.cast_unsigned(), receipt_id, text, charset }),
        topics,
        record_id,
    };
    let last = page.last().filter(|_| page.len() < found.len() || found.len() == PAGE_EXCERPTS);
    Ok(ReadExcerptsResponse {
        excerpts: rows.fetch_all(&mut *connection).await?.into_iter().map(excerpt).collect(),
        next_page: last.map(|(record, receipt, _)| format!("{record} {receipt}")).unwrap_or_default(),
    })
}

pub(super) async fn save(
    store: &Store,
    agent: &Agent,
    request: SaveExcerptsRequest,
) -> Result<SaveExcerptsResponse, Refusal> {
    let mut connection = store.database.records().acquire().await?;
    let id = admitted(&mut connection, agent, &request.record_id, &request.handler).await?;
    let kept = Vec::from_iter(
        request.excerpts.iter().filter_map(|kept| Some((kept.message.as_ref()?, &kept.topics))),
    );
    sqlx::query(
        "WITH dropped AS (
            DELETE FROM heptad_excerpts
            WHERE (record_id, agent, handler) = ($1, $2, $3) AND receipt_id = ANY ($4::text[]::uuid[]))
         INSERT INTO heptad_excerpts AS old
         SELECT $1, $2, $3, receipt_id::uuid, position, ARRAY(SELECT jsonb_array_elements_text(topics)), charset, text
         FROM unnest($5::text[], $6::bigint[], $7::jsonb[], $8::text[], $9::text[]) new (receipt_id, position, topics, charset, text)
         ON CONFLICT (record_id, agent, handler, receipt_id) DO UPDATE
         SET position = excluded.position, topics = excluded.topics, text = excluded.text
         WHERE (old.position, old.topics, old.text) <> (excluded.position, excluded.topics, excluded.text)",
    )
    .bind(id)
    .bind(agent.name())
    .bind(&request.handler)
    .bind(&request.dropped_receipt_ids)
    .bind(column(&kept, |(message, _)| &*message.receipt_id))
    .bind(column(&kept, |(message, _)| message.position.cast_signed()))
    .bind(column(&kept, |(_, topics)| Json(column(topics, |topic| without_nul(topic)))))
    .bind(column(&kept, |(message, _)| &*message.charset))
    .bind(column(&kept, |(message, _)| without_nul(&message.text)))
    .execute(&mut *connection)
    .await?;
    Ok(SaveExcerptsResponse {})
}

async fn admitted(
    connection: &mut PgConnection,
    agent: &Agent,
    record_id: &str,
    handler: &str,
) -> Result<Uuid, Refusal> {
    check_name(handler).map_err(Refusal::Invalid)?;
    let subscribed = sqlx::query_scalar(
        "SELECT record_id FROM heptad_subscriptions WHERE record_id = $1 AND agent = $2 AND active",
    );
    subscribed
        .bind(parse_record_id(record_id)?)
        .bind(agent.name())
        .fetch_optional(connection)
        .await?
        .ok_or_else(not_subscribed)
}
