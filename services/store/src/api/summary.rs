//! A row of `heptad_journal`, as the API gives it.

use heptad_proto::v1::ReceiptSummary;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, Row};
use uuid::Uuid;

use super::MAX_BODY_BYTES;
use crate::copy::column;
use crate::{Error, Store, bodies};

pub(super) const COLUMNS: &str = "
    id, message_id, revision, heptad_micros(accepted_at) AS accepted, heptad_micros(stored_at) AS stored, source,
    origin, schema, message_type, control_id, patient_id, patient_name, state, coalesce(reason, bin) AS why, follows,
    format, charset, size, verdict, heptad_micros(routed_at) AS decided, rules_version";

pub(super) struct Found {
    pub id: Uuid,
    pub message_id: Option<Uuid>,
    pub verdict: String,
    pub routed_at: i64,
    pub rules_version: String,
    pub summary: ReceiptSummary,
}

impl FromRow<'_, PgRow> for Found {
    fn from_row(row: &PgRow) -> Result<Self, sqlx::Error> {
        let text = |name| row.try_get::<Option<String>, _>(name).map(Option::unwrap_or_default);
        let number = |name| {
            row.try_get::<Option<i32>, _>(name).map(|number| number.unwrap_or_default().cast_unsigned())
        };
        let id_text =
            |name| row.try_get::<Option<Uuid>, _>(name).map(|id| id.map(String::from).unwrap_or_default());
        Ok(Self {
            id: row.try_get("id")?,
            message_id: row.try_get("message_id")?,
            verdict: text("verdict")?,
            routed_at: row.try_get::<Option<i64>, _>("decided")?.unwrap_or_default(),
            rules_version: text("rules_version")?,
            summary: ReceiptSummary {
                receipt_id: id_text("id")?,
                message_id: id_text("message_id")?,
                revision: number("revision")?,
                accepted_at: row.try_get("accepted")?,
                stored_at: row.try_get("stored")?,
                source: text("source")?,
                origin: text("origin")?,
                schema: text("schema")?,
                r#type: text("message_type")?,
                control_id: text("control_id")?,
                patient_id: text("patient_id")?,
                patient_name: text("patient_name")?,
                state: text("state")?,
                reason: text("why")?,
                follows: id_text("follows")?,
                body: bytes::Bytes::new(),
                charset: text("charset")?,
                size: number("size")?,
                format: text("format")?,
                columns: Default::default(),
            },
        })
    }
}

/// Fills in the bodies of as many first receipts as one answer has room for, and returns how many.
pub(super) async fn add_bodies(
    store: &Store,
    connection: &mut PgConnection,
    found: &mut [Found],
) -> Result<usize, Error> {
    let count =
        bodies::count_within(found.iter().map(|found| found.summary.size.cast_signed()), MAX_BODY_BYTES);
    let mut bodies = bodies::fetch(store, connection, &column(&found[..count], |found| found.id)).await?;
    for found in &mut found[..count] {
        found.summary.body = bodies.remove(&found.id).unwrap_or_default();
    }
    Ok(count)
}
