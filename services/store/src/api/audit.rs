//! Reads the audit trail.

use heptad_hl7::identity::Identifier;
use heptad_proto::v1::audit_service_server::AuditService;
use heptad_proto::v1::{AuditEntry, ListAuditRequest, ListAuditResponse, Role};
use sqlx::Row;
use sqlx::postgres::PgRow;
use tonic::Request;
use uuid::Uuid;

use super::{Answer, Api, Refusal, answer, page};
use crate::copy::without_nul;
use crate::{Error, Store, audit};

#[tonic::async_trait]
impl AuditService for Api {
    async fn list_audit(&self, request: Request<ListAuditRequest>) -> Answer<ListAuditResponse> {
        answer(list(&self.0, request.into_inner()).await)
    }
}

async fn list(store: &Store, request: ListAuditRequest) -> Result<ListAuditResponse, Refusal> {
    match audit::collect(store).await {
        Ok(()) | Err(Error::Bus(_)) => {}
        Err(error) => return Err(error.into()),
    }
    let before: Option<(i64, Uuid)> = page::key(&request.page)?;
    let limit = page::limit(request.limit);
    let mut connection = store.database.readers().acquire().await?;
    let typed = Identifier::typed(&without_nul(&request.text));
    let identifiers = audit::patients::meant_by(&mut connection, &typed).await?;
    let query = sqlx::query(
        "SELECT *, heptad_micros(happened_at) AS at FROM heptad_audit
         WHERE ($1 = '' OR lower($1) IN (lower(actor), split_part(actor, '(secret) ', 2))
                   OR $1 = '(secret)' AND starts_with(actor, $1))
           AND ($2 = '' OR action = lower($2)) AND (strpos(lower(detail), lower($3)) > 0 OR strpos(lower(detail), '\"' || lower($8) || '\"') > 0
                 OR id IN (SELECT entry_id FROM heptad_audit_patients WHERE value = lower($8) AND identifier = ANY ($9)))
           AND happened_at >= heptad_time($4) AND ($5::bigint IS NULL OR (happened_at, id) < (heptad_time($5), $6))
         ORDER BY happened_at DESC, id DESC LIMIT $7",
    );
    let mut entries: Vec<AuditEntry> = query
        .bind(without_nul(request.actor.trim()))
        .bind(without_nul(request.action.trim()))
        .bind(without_nul(request.text.trim()))
        .bind(request.since_at)
        .bind(before.map(|(at, _)| at))
        .bind(before.map(|(_, id)| id))
        .bind(limit as i64 + 1)
        .bind(&typed.value)
        .bind(identifiers)
        .try_map(entry)
        .fetch_all(&mut *connection)
        .await?;
    let mut next_page = String::new();
    if entries.len() > limit {
        entries.truncate(limit);
        next_page = page::token(&(entries[limit - 1].happened_at, &entries[limit - 1].id));
    }
    Ok(ListAuditResponse { entries, next_page })
}

fn entry(row: PgRow) -> Result<AuditEntry, sqlx::Error> {
    Ok(AuditEntry {
        id: row.try_get::<Uuid, _>("id")?.into(),
        happened_at: row.try_get("at")?,
        actor: row.try_get("actor")?,
        role: Role::from_word(row.try_get("role")?).unwrap_or_default().into(),
        action: row.try_get("action")?,
        operation: row.try_get("operation")?,
        detail: row.try_get("detail")?,
        peer: row.try_get("peer")?,
        denied: row.try_get("denied")?,
    })
}
