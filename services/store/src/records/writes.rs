//! An agent's documents and its subscription document, in one guarded transaction.

use std::collections::BTreeMap;

use foldhash::HashSet;
use heptad_config::agents::check_name;
use heptad_proto::v1::{DocumentWrite, WriteDocumentsRequest, WriteDocumentsResponse};
use serde::Deserialize;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::credentials::Agent;
use super::subscriptions::{Kept, not_subscribed};
use super::{FAMILY, Refusal, parse_record_id};
use crate::Store;
use crate::copy::column;

const MAX_SOURCE_ID_BYTES: usize = 1_000;

/// What the store checks of a body. The rest is the agent's to get right.
#[derive(Deserialize)]
#[serde(tag = "resourceType")]
enum Head {
    Observation { subject: Reference },
    AllergyIntolerance { patient: Reference },
    Immunization { patient: Reference },
}

#[derive(Deserialize)]
struct Reference {
    reference: String,
}

struct Checked<'a> {
    write: &'a DocumentWrite,
    /// `None` for one that archives.
    resource_type: Option<&'static str>,
}

pub(super) async fn write(
    store: &Store,
    agent: &Agent,
    request: WriteDocumentsRequest,
) -> Result<WriteDocumentsResponse, Refusal> {
    let id = parse_record_id(&request.record_id)?;
    let documents = check(&request, id).map_err(Refusal::Invalid)?;
    let ran_at = heptad_proto::time::now();
    let handlers: BTreeMap<&String, Kept> = request
        .positions
        .iter()
        .map(|(name, position)| (name, Kept { position: position.clone(), ran_at }))
        .collect();

    let mut transaction = store.database.records().begin().await?;
    // Records that are merged share their relationships, so a write to one is news to the writers of all.
    let advance = format!(
        "UPDATE heptad_subscriptions SET revision = revision + 1,
             handlers = CASE WHEN record_id = $1 THEN handlers || $3 ELSE handlers END
         WHERE agent = $2 AND record_id = ANY ({FAMILY}) AND active RETURNING record_id, revision"
    );
    let advance = sqlx::query_as(AssertSqlSafe(advance)).bind(id).bind(agent.name()).bind(Json(handlers));
    let family: Vec<(Uuid, i64)> = advance.fetch_all(&mut *transaction).await?;
    let (_, revision) = *family.iter().find(|(member, _)| *member == id).ok_or_else(not_subscribed)?;
    if (revision - 1).cast_unsigned() != request.revision {
        return Err(Refusal::Stale);
    }
    if !documents.is_empty() {
        add_versions(&mut transaction, agent, id, &column(&family, |(member, _)| *member), &documents)
            .await?;
    }
    transaction.commit().await?;
    Ok(WriteDocumentsResponse { revision: revision.cast_unsigned() })
}

fn check(request: &WriteDocumentsRequest, record: Uuid) -> Result<Vec<Checked<'_>>, String> {
    request.positions.keys().try_for_each(|name| check_name(name))?;
    let patient = format!("Patient/{record}");
    let mut seen = HashSet::default();
    let mut documents = Vec::new();
    for write in &request.documents {
        check_name(&write.handler)?;
        if !(1..=MAX_SOURCE_ID_BYTES).contains(&write.source_id.len()) {
            return Err(format!("a source id has 1 to {MAX_SOURCE_ID_BYTES} bytes"));
        }
        if !seen.insert((&write.handler, &write.source_id)) {
            return Err("a source id is given twice".to_owned());
        }
        let resource_type = write.body.as_deref().map(|body| type_of(body, &patient)).transpose()?;
        documents.push(Checked { write, resource_type });
    }
    Ok(documents)
}

fn type_of(body: &str, patient: &str) -> Result<&'static str, &'static str> {
    let (resource_type, about) = match serde_json::from_str(body) {
        Ok(Head::Observation { subject }) => ("Observation", subject),
        Ok(Head::AllergyIntolerance { patient }) => ("AllergyIntolerance", patient),
        Ok(Head::Immunization { patient }) => ("Immunization", patient),
        Err(_) => {
            return Err(
                "a body is an Observation, AllergyIntolerance or Immunization in JSON, with its patient",
            );
        }
    };
    (about.reference == patient).then_some(resource_type).ok_or("a document's patient is not the record's")
}

async fn add_versions(
    connection: &mut PgConnection,
    agent: &Agent,
    record: Uuid,
    family: &[Uuid],
    documents: &[Checked<'_>],
) -> Result<(), Refusal> {
    let written = sqlx::query(
        "WITH change AS (
             SELECT coalesce(known.id, new.id) AS id, coalesce(known.version, 0) + 1 AS version,
                 coalesce(known.type, new.type) AS type, new.body IS NULL AS archived,
                 new.handler, new.source_id, new.body, new.source, new.digest, new.memo
             FROM unnest($4::uuid[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[], $10::text[], $11::text[])
                 new (id, handler, source_id, type, body, source, digest, memo)
             LEFT JOIN LATERAL (
                 SELECT id, version, type FROM heptad_documents
                 WHERE record_id = ANY ($3) AND agent = $1 AND handler = new.handler AND source_id = new.source_id
                 ORDER BY record_id <> $2, id LIMIT 1) known ON true
             WHERE coalesce(new.type, known.type) = coalesce(known.type, new.type)),
         documents AS (
             INSERT INTO heptad_documents (id, record_id, version, archived, type, agent, handler, source_id)
             SELECT id, $2, version, archived, type, $1, handler, source_id FROM change
             ON CONFLICT (id) DO UPDATE SET version = excluded.version, archived = excluded.archived)
         INSERT INTO heptad_document_versions (document_id, version, written_for, archived, author, source, digest, memo, body)
         SELECT id, version, $2, archived, $1, source, digest, memo, coalesce(body::jsonb,
             (SELECT body FROM heptad_document_versions WHERE document_id = id AND version = change.version - 1))
         FROM change",
    )
    .bind(agent.name())
    .bind(record)
    .bind(family)
    .bind(column(documents, |_| Uuid::now_v7()))
    .bind(column(documents, |document| &*document.write.handler))
    .bind(column(documents, |document| &*document.write.source_id))
    .bind(column(documents, |document| document.resource_type))
    .bind(column(documents, |document| document.write.body.as_deref()))
    .bind(column(documents, |document| &*document.write.source))
    .bind(column(documents, |document| &*document.write.digest))
    .bind(column(documents, |document| &*document.write.memo))
    .execute(connection)
    .await?;
    if written.rows_affected() != documents.len() as u64 {
        return Err(Refusal::Invalid(
            "a write archives a document that is not there, or changes one's type".to_owned(),
        ));
    }
    Ok(())
}
