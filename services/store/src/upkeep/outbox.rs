//! Takes what users' SQL has submitted to the broker, where it goes the way of any other message.

use bytes::Bytes;
use heptad_bus::{Lane, Subject, new_receipt};
use heptad_config::Config;
use heptad_hl7::{Charset, Piece, ReadOptions, split};
use heptad_proto::ReceiptId;
use heptad_proto::v1::Receipt;
use heptad_runtime::failpoint;
use uuid::Uuid;

use super::{STEP_BYTES, STEP_MESSAGES};
use crate::bodies::count_within;
use crate::copy::column;
use crate::{Error, Store};

struct Submitted {
    receipt_id: Uuid,
    submitted_at: i64,
    submitted_by: String,
    schema: String,
    source: String,
    message: String,
}

/// Says whether there was anything. A row keeps its receipt id, so one that is published twice loads once.
pub(super) async fn relay(store: &Store) -> Result<bool, Error> {
    let pool = &store.database.writers();
    let oldest = sqlx::query_as("SELECT id, octet_length(message) FROM heptad_outbox ORDER BY id LIMIT $1");
    let mut oldest: Vec<(i64, i32)> = oldest.bind(STEP_MESSAGES).fetch_all(pool).await?;
    oldest.truncate(count_within(oldest.iter().map(|(_, size)| *size), STEP_BYTES));
    let ids = column(&oldest, |(id, _)| *id);
    let rows = sqlx::query_as(
        "SELECT receipt_id, heptad_micros(submitted_at), submitted_by, schema, source, message
         FROM heptad_outbox WHERE id = ANY ($1) ORDER BY id",
    );
    let config = store.process.config();
    let receipts: Vec<Receipt> = (rows.bind(&ids).fetch_all(pool).await?.into_iter())
        .map(|(receipt_id, submitted_at, submitted_by, schema, source, message)| {
            Submitted { receipt_id, submitted_at, submitted_by, schema, source, message }
                .into_receipt(&config)
        })
        .collect();

    for run in receipts.chunk_by(|a, b| a.source == b.source) {
        store.bus.publish(&Subject::received(&Lane::new(&run[0].source, 0, 1)), run).await?;
    }
    failpoint("store.outbox_published");
    sqlx::query("DELETE FROM heptad_outbox WHERE id = ANY ($1)").bind(&ids).execute(pool).await?;
    Ok(!ids.is_empty())
}

impl Submitted {
    fn into_receipt(self, config: &Config) -> Receipt {
        let (body, charset, rejection) = match encode(&self.message) {
            Ok((body, charset)) => (body, charset, None),
            Err(reason) => (self.message.into(), Charset::UTF_8, Some(reason)),
        };
        let settings = config.sources.get(&self.source).cloned().unwrap_or_default();
        let origin = format!("SQL of {}", self.submitted_by);
        let receipt =
            new_receipt(ReceiptId(self.receipt_id), (&self.source, &settings), origin, body, charset.name());
        Receipt { accepted_at: self.submitted_at, schema: self.schema, rejection, outbound: true, ..receipt }
    }
}

/// Text from SQL has no bytes of its own, so it gets those of the charset that its MSH-18 declares.
fn encode(text: &str) -> Result<(Bytes, Charset), String> {
    let options = ReadOptions { charset: Some(Charset::UTF_8), max_bytes: usize::MAX };
    let mut pieces =
        split(text.as_bytes(), options).into_iter().filter(|piece| !matches!(piece, Piece::Warning(_)));
    let message = match (pieces.next(), pieces.next()) {
        (Some(Piece::Message(message)), None) => message,
        (Some(Piece::Unreadable(unreadable)), None) => return Err(unreadable.error.to_string()),
        _ => return Err("one call submits one message".to_owned()),
    };
    let charset = Charset::declared_by(&message.bytes).map_err(|error| error.to_string())?;
    let bytes = charset.encode(&message.text()).map_err(|error| error.to_string())?.into_owned();
    Ok((bytes.into(), charset))
}
