//! Records as people read them: each together with those that were merged into it.

use heptad_proto::v1::*;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::row::row;
use super::{Page, Refusal, operators, people, subscriptions};
use crate::Store;
use crate::copy::column;

/// The documents of the records `$1`, as the family `$2` shows them. Numbers stay in Postgres's hands, which
/// keep the zeros of `4.50`.
const DOCUMENTS: &str = "
    SELECT id, record_id, type AS resource_type, agent, handler, source_id, kept.version, kept.archived, author, source,
        heptad_micros(written_at) AS written_at,
        (body || jsonb_build_object(
            'id', id, 'meta', jsonb_build_object('versionId', kept.version::text, 'lastUpdated', written_at),
            CASE type WHEN 'Observation' THEN 'subject' ELSE 'patient' END,
            jsonb_build_object('reference', 'urn:uuid:' || $2::uuid)))::text AS body,
        coalesce(concept ->> 'text', concept #>> '{coding,0,display}', concept #>> '{coding,0,code}', '') AS title,
        left(concat_ws(' ', quantity ->> 'comparator', quantity ->> 'value', quantity ->> 'unit', body ->> 'valueString',
            body #>> '{valueCodeableConcept,text}', body ->> 'valueDateTime', body #>> '{reaction,0,manifestation,0,text}',
            '(' || (body #>> '{interpretation,0,coding,0,code}') || ')'), 200) AS value,
        coalesce(body ->> 'status', body #>> '{clinicalStatus,coding,0,code}', '') AS status,
        coalesce(body ->> 'effectiveDateTime', body ->> 'occurrenceDateTime', body ->> 'onsetDateTime',
            body ->> 'recordedDate', '') AS time
    FROM heptad_documents document JOIN heptad_document_versions kept ON document_id = id,
        LATERAL (SELECT coalesce(body -> 'code', body -> 'vaccineCode') AS concept,
            coalesce(body -> 'valueQuantity', body -> 'doseQuantity') AS quantity) parts
    WHERE record_id = ANY ($1) AND ($3 OR kept.version = document.version AND NOT document.archived)
    ORDER BY id, kept.version DESC";

row! {
    struct Row {
        id: Uuid,
        record_id: Uuid,
        resource_type: String,
        agent: String,
        handler: String,
        source_id: String,
        version: i32,
        archived: bool,
        author: String,
        source: String,
        written_at: i64,
        body: String,
        title: String,
        value: String,
        status: String,
        time: String,
    }
}

pub(super) async fn list(store: &Store, request: ListRecordsRequest) -> Result<ListRecordsResponse, Refusal> {
    let page = Page::new(&request.page, request.limit)?;
    let query = request.query.trim();
    let matches = if query.is_empty() {
        "merged_into IS NULL AND $1 = ''"
    } else {
        "id IN (SELECT record_id FROM heptad_identifiers WHERE value = $1
                UNION SELECT id FROM heptad_records WHERE starts_with(lower(family_name), lower($1)))"
    };
    let mut connection = store.database.readers().acquire().await?;
    let rows: Vec<(Uuid, i64, Vec<String>)> = sqlx::query_as(AssertSqlSafe(format!(
        "SELECT id,
             (SELECT count(*) FROM heptad_records member JOIN heptad_documents ON record_id = member.id
              WHERE member.family = record.family AND NOT archived),
             ARRAY(SELECT agent FROM heptad_subscriptions WHERE record_id = id AND active ORDER BY agent)
         FROM heptad_records record
         WHERE {matches} AND id > $3
           AND ($2 = '' OR EXISTS (SELECT FROM heptad_subscriptions WHERE agent = $2 AND record_id = id AND active))
         ORDER BY id LIMIT $4"
    )))
    .bind(query)
    .bind(&request.agent)
    .bind(page.after)
    .bind(page.limit)
    .fetch_all(&mut *connection)
    .await?;
    let ids = column(&rows, |row| row.0);
    let mut people = people::records(&mut connection, &ids).await?;
    let summary = |(id, documents, agents): (Uuid, i64, _)| RecordSummary {
        record: people.remove(&id),
        documents: documents.cast_unsigned(),
        agents,
    };
    Ok(ListRecordsResponse { records: rows.into_iter().map(summary).collect(), next_page: page.next(&ids) })
}

pub(super) async fn get(store: &Store, request: GetRecordRequest) -> Result<GetRecordResponse, Refusal> {
    let mut connection = store.database.readers().acquire().await?;
    let id = operators::resolve(&mut connection, &request.record).await?;
    let (survivor, members): (Uuid, Vec<Uuid>) = sqlx::query_as(
        "SELECT family, ARRAY(SELECT id FROM heptad_records WHERE family = record.family ORDER BY id)
         FROM heptad_records record WHERE id = $1",
    )
    .bind(id)
    .fetch_one(&mut *connection)
    .await?;
    let mut people = people::records(&mut connection, &members).await?;
    let subscriptions: Vec<subscriptions::Row> = sqlx::query_as(
        "SELECT * FROM heptad_subscriptions WHERE record_id = $1 AND (active OR chosen IS NOT NULL) ORDER BY agent",
    )
    .bind(survivor)
    .fetch_all(&mut *connection)
    .await?;
    Ok(GetRecordResponse {
        record: people.remove(&survivor),
        merged: members.iter().filter_map(|member| people.remove(member)).collect(),
        subscriptions: subscriptions.into_iter().map(Subscription::from).collect(),
        documents: documents(&mut connection, &members, survivor, request.versions).await?,
    })
}

async fn documents(
    connection: &mut PgConnection,
    members: &[Uuid],
    survivor: Uuid,
    all_versions: bool,
) -> Result<Vec<Document>, sqlx::Error> {
    let rows = sqlx::query_as(DOCUMENTS).bind(members).bind(survivor).bind(all_versions);
    let rows: Vec<Row> = rows.fetch_all(connection).await?;
    let mut documents: Vec<Document> = Vec::new();
    for row in rows {
        let Row {
            agent,
            handler,
            source_id,
            resource_type: r#type,
            archived,
            author,
            source,
            written_at,
            ..
        } = row;
        let Row { body, title, value, status, time, .. } = row;
        let number = row.version.cast_unsigned();
        let version = DocumentVersion {
            number,
            archived,
            author,
            source,
            written_at,
            body,
            title,
            value,
            status,
            time,
        };
        let (id, record_id) = (row.id.to_string(), row.record_id.to_string());
        match documents.last_mut().filter(|last| last.id == id) {
            Some(last) => last.versions.push(version),
            None => documents.push(Document {
                id,
                record_id,
                r#type,
                agent,
                handler,
                source_id,
                versions: vec![version],
            }),
        }
    }
    documents
        .sort_by(|a, b| a.r#type.cmp(&b.r#type).then_with(|| b.versions[0].time.cmp(&a.versions[0].time)));
    Ok(documents)
}
