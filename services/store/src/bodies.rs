//! Finds the exact bytes that a receipt brought.
//!
//! A body is kept once: in HL7Data, in the history once it is replaced, or on the receipt if it is in
//! neither. Repeats of one revision may differ in MSH-7, so each receipt keeps its own header.

use std::borrow::Cow;

use bytes::Bytes;
use foldhash::HashMap;
use heptad_hl7::{Charset, Message};
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use crate::{Error, Store};

/// The first segment, and all that follows it. CR is part of no character in any charset that is read.
pub(crate) fn split_header(body: &[u8]) -> (&[u8], &[u8]) {
    body.split_at(body.iter().position(|&byte| byte == b'\r').unwrap_or(body.len()))
}

/// Text from any bytes, those of a rejected message included.
pub(crate) fn readable<'a>(body: &'a [u8], charset: &str) -> Cow<'a, str> {
    charset.parse().unwrap_or(Charset::UTF_8).decode_lossy(body)
}

/// As [`readable`], with each ADD joined to its segment.
pub(crate) fn joined<'a>(body: &'a [u8], charset: &str) -> Cow<'a, str> {
    let text = readable(body, charset);
    Message::parse(&text).ok().and_then(|message| message.joined()).map_or(text, Cow::Owned)
}

/// How many of the first items make up `max_bytes`. At least one, if there is one.
pub(crate) fn count_within(sizes: impl IntoIterator<Item = i32>, max_bytes: usize) -> usize {
    let mut total = 0;
    let fits = |size: &i32| {
        let had_room = total < max_bytes;
        total += size.unsigned_abs() as usize;
        had_room
    };
    sizes.into_iter().take_while(fits).count()
}

/// A receipt is left out if its message has been deleted from the tables.
pub(crate) async fn fetch(
    store: &Store,
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, Bytes>, Error> {
    let kept: Vec<(Uuid, String, Option<Vec<u8>>)> =
        sqlx::query_as("SELECT id, schema, body FROM heptad_receipts WHERE id = ANY ($1)")
            .bind(ids)
            .fetch_all(&mut *connection)
            .await?;
    let mut bodies = HashMap::default();
    let mut by_schema: HashMap<String, Vec<Uuid>> = HashMap::default();
    for (id, schema, body) in kept {
        match body {
            Some(body) => drop(bodies.insert(id, body.into())),
            None => by_schema.entry(schema).or_default().push(id),
        }
    }
    for (schema, ids) in by_schema {
        let schema = store.schema_named(schema)?;
        let from = |table| {
            format!(
                "SELECT coalesce(OriginalBytes, convert_to(HL7Message, 'UTF8')) AS bytes FROM {table} message
                 WHERE MessageID = receipt.message_id AND message.Revision = receipt.revision"
            )
        };
        let query = format!(
            "SELECT id, header, bytes FROM heptad_receipts receipt, LATERAL ({} UNION ALL {} LIMIT 1) found
             WHERE id = ANY ($1)",
            from(schema.data_table()),
            from(schema.history_table())
        );
        let found: Vec<(Uuid, Vec<u8>, Vec<u8>)> =
            sqlx::query_as(AssertSqlSafe(query)).bind(ids).fetch_all(&mut *connection).await?;
        for (id, header, mut bytes) in found {
            bytes.splice(..split_header(&bytes).0.len(), header);
            bodies.insert(id, bytes.into());
        }
    }
    Ok(bodies)
}
