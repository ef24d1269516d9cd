//! Writes messages to a schema's tables.

use foldhash::HashMap;
use sqlx::{AssertSqlSafe, PgConnection};
use uuid::Uuid;

use super::incoming::{Content, Digest, DuplicateKey, Incoming};
use super::plan::{Change, Judgement, LoadOutcome, Plan, RowState};
use super::{Cells, Depth, delete_cells, placement_warning, write_cells};
use crate::Error;
use crate::copy::{Micros, Rows, Shared, column, without_nul};
use crate::tables::{Catalog, Needs, Schema};

/// What [`write_messages`] did.
#[derive(Default)]
pub(crate) struct Written {
    /// One for each message.
    pub judgements: Vec<Judgement>,
    /// The MessageIDs that are new or revised, in order.
    news: Vec<Uuid>,
}

/// Checks for duplicates, and writes the rows. The first message is loaded at `now`, and each further one a
/// microsecond later, so that `DateLoaded` gives their order. `needs` has at least their columns.
pub(crate) async fn write_messages(
    connection: &mut PgConnection,
    schema: &Schema,
    messages: &[(&Incoming, &Content)],
    needs: &Needs,
    depth: Depth,
    now: i64,
) -> Result<Written, Error> {
    if depth == Depth::Receipt || messages.is_empty() {
        return Ok(Written {
            judgements: vec![Judgement::aside(LoadOutcome::Held); messages.len()],
            news: Vec::new(),
        });
    }
    let catalog = match depth {
        Depth::Cells => {
            Some(schema.catalog().filter(|catalog| catalog.covers(needs)).ok_or(Error::StaleCatalog)?)
        }
        _ => None,
    };
    let mut plan = Plan::new(lock_duplicates(connection, schema, messages).await?);
    let judgements =
        (now..).zip(messages).map(|(now, (incoming, content))| plan.add(incoming, content, now)).collect();
    let mut changes = plan.changes;
    changes.retain(|change| !change.row.is_locked);

    // Only a limit on tables leaves a value without a place, so most batches need not look for one.
    let crowded = catalog.as_deref().filter(|catalog| !catalog.has_room_for(needs));
    let writer = Writer { schema, is_loaded: catalog.is_some(), crowded };
    let (new, known): (Vec<&Change>, Vec<&Change>) =
        changes.iter().partition(|change| change.stored_revision.is_none());
    writer.keep_history(connection, &changes).await?;
    writer.rows_of(new).send(connection).await?;
    writer.count_loads(connection, &known).await?;
    let replaced = writer.replace(connection, &known).await?;

    let cells: Vec<(Uuid, &Cells)> =
        changes.iter().filter_map(|change| Some((change.row.id, &change.body?.1.cells))).collect();
    if let Some(catalog) = &catalog {
        delete_cells(connection, schema, &replaced).await?;
        write_cells(connection, schema, catalog, needs, &cells).await?;
    } else {
        schema.catalog().ok_or(Error::StaleCatalog)?.confirm(connection, &schema.own_tables()).await?;
        sqlx::query("INSERT INTO heptad_unfilled SELECT unnest($1::uuid[]), $2 ON CONFLICT DO NOTHING")
            .bind(column(&cells, |(id, _)| *id))
            .bind(schema.prefix.as_str())
            .execute(connection)
            .await?;
    }
    let news = changes.iter().filter(|change| change.is_news()).map(|change| change.row.id).collect();
    Ok(Written { judgements, news })
}

/// The rows of HL7Data for new messages, all of whose cells are written with them.
pub(super) fn new_rows(schema: &Schema, changes: &[Change]) -> Rows {
    Writer { schema, is_loaded: true, crowded: None }.rows_of(changes)
}

impl Written {
    /// Wakes listeners, and queues the calls of `after_load`. Do it last, so that calls are in commit order.
    pub async fn announce(
        &self,
        connection: &mut PgConnection,
        schema: &Schema,
        calls: bool,
    ) -> Result<(), Error> {
        if self.news.is_empty() {
            return Ok(());
        }
        sqlx::query(
            "WITH due AS (INSERT INTO heptad_calls (schema, message_id) SELECT $1, unnest($2::uuid[]))
             SELECT pg_notify(lower($1) || '_loaded', '')",
        )
        .bind(schema.prefix.as_str())
        .bind(if calls { &self.news[..] } else { &[] })
        .execute(connection)
        .await?;
        Ok(())
    }
}

/// Finds the rows that the messages duplicate, and locks those that nobody else has.
async fn lock_duplicates(
    connection: &mut PgConnection,
    schema: &Schema,
    messages: &[(&Incoming, &Content)],
) -> Result<HashMap<DuplicateKey, RowState>, Error> {
    let keyed: HashMap<&DuplicateKey, &str> = (messages.iter())
        .filter_map(|(incoming, content)| {
            Some((content.key.as_ref()?, incoming.summary.control_id.as_deref()?))
        })
        .collect();
    if keyed.is_empty() {
        return Ok(HashMap::default());
    }
    let (keys, controls): (Vec<&[u8]>, Vec<&str>) =
        keyed.into_iter().map(|(key, control)| (&key[..], control)).unzip();
    // Without the cast, a user's change of that column's type would break the prepared statement for good.
    let columns = "MessageID, Revision, Digest, PatientID::text, heptad_micros(LastRouted)";
    let table = schema.data_table();
    // A locked row is read as the lock found it, which may be newer than the statement's snapshot.
    let query = format!(
        "SELECT wanted.key, state.*
         FROM unnest($1::text[], $2::bytea[]) wanted (control, key),
         LATERAL (SELECT MessageID AS id FROM {table} WHERE MsgControl = control AND DuplicateKey = key LIMIT 1) found,
         LATERAL (
             SELECT * FROM (SELECT {columns}, false FROM {table} WHERE MessageID = id FOR NO KEY UPDATE SKIP LOCKED) free
             UNION ALL SELECT {columns}, true FROM {table} WHERE MessageID = id
             LIMIT 1) state"
    );
    type Found = (DuplicateKey, Uuid, i32, Vec<u8>, Option<String>, i64, bool);
    let found: Vec<Found> =
        sqlx::query_as(AssertSqlSafe(query)).bind(controls).bind(keys).fetch_all(connection).await?;
    let row = |(key, id, revision, digest, patient_id, last_routed, is_locked): Found| {
        (
            key,
            RowState {
                id,
                revision,
                digest: Digest::from_bytes(&digest),
                patient_id,
                last_routed,
                is_locked,
            },
        )
    };
    Ok(found.into_iter().map(row).collect())
}

struct Writer<'a> {
    schema: &'a Schema,
    is_loaded: bool,
    crowded: Option<&'a Catalog>,
}

impl Writer<'_> {
    fn rows_of<'a>(&self, changes: impl IntoIterator<Item = &'a Change<'a>>) -> Rows {
        let mut rows = Rows::new(
            &self.schema.data_table(),
            "MessageID, DateLoaded, LastLoaded, LastRouted, LoadCount, Revision, Inbound, Outbound, Loaded, Processed, \
             Warnings, StatusMessage, SegmentCount, MessageSize, MsgControl, PartnerAPP, MsgType, MsgEvent, PatientID, \
             Source, Charset, DuplicateKey, Digest, HL7Message, OriginalBytes",
        );
        for change in changes {
            let Some((incoming, content)) = change.body else { continue };
            let (receipt, (warnings, status)) = (&incoming.receipt, self.warnings(change, content));
            rows.row().add(change.row.id);
            rows.add(Micros(change.first_loaded))
                .add(Micros(change.last_loaded))
                .add(Micros(change.row.last_routed));
            rows.add(change.loads).add(change.row.revision);
            rows.add(i32::from(!receipt.outbound))
                .add(i32::from(receipt.outbound))
                .add(i32::from(self.is_loaded))
                .add(0);
            rows.add(warnings)
                .add(status.as_deref())
                .add(content.cells.segment_count())
                .add(receipt.body.len() as i32);
            rows.add(incoming.summary.control_id.as_deref()).add(&*content.partner);
            rows.add(content.message_type.as_deref())
                .add(content.event.as_deref())
                .add(change.row.patient_id.as_deref());
            rows.add(&*receipt.source).add(&*receipt.charset);
            rows.add(content.key.as_ref().map(|key| &key[..])).add(&content.digest.to_bytes()[..]);
            rows.add(Shared(&content.text, 0..content.text.len())).add(incoming.bytes_unlike_text());
        }
        rows
    }

    async fn count_loads(
        &self,
        connection: &mut PgConnection,
        changes: &[&Change<'_>],
    ) -> Result<(), sqlx::Error> {
        if changes.is_empty() {
            return Ok(());
        }
        let update = format!(
            "UPDATE {} SET LoadCount = LoadCount + loads, LastLoaded = heptad_time(loaded_at), LastRouted = heptad_time(routed_at)
             FROM unnest($1::uuid[], $2::int[], $3::bigint[], $4::bigint[]) again (id, loads, loaded_at, routed_at)
             WHERE MessageID = again.id",
            self.schema.data_table()
        );
        sqlx::query(AssertSqlSafe(update))
            .bind(column(changes, |change| change.row.id))
            .bind(column(changes, |change| change.loads))
            .bind(column(changes, |change| change.last_loaded))
            .bind(column(changes, |change| change.row.last_routed))
            .execute(connection)
            .await
            .map(drop)
    }

    /// Puts in the new bodies of known rows, and returns those rows' ids.
    async fn replace(
        &self,
        connection: &mut PgConnection,
        changes: &[&Change<'_>],
    ) -> Result<Vec<Uuid>, sqlx::Error> {
        let replaced: Vec<(&Change, &Incoming, &Content)> = changes
            .iter()
            .filter_map(|&change| change.body.map(|(incoming, content)| (change, incoming, content)))
            .collect();
        let ids: Vec<Uuid> = replaced.iter().map(|(change, ..)| change.row.id).collect();
        if ids.is_empty() {
            return Ok(ids);
        }
        // A change in MSH-7 alone leaves what the user's code has noted on the row.
        let update = format!(
            "UPDATE {} SET Loaded = $2, Revision = new.number, Digest = new.hash, PatientID = new.patient,
                 Charset = new.encoding, HL7Message = convert_from(new.body, 'UTF8'), OriginalBytes = new.bytes,
                 MessageSize = octet_length(coalesce(new.bytes, new.body)), SegmentCount = new.segments,
                 Warnings = new.count,
                 Processed = CASE WHEN Revision = new.number THEN Processed ELSE 0 END,
                 StatusMessage = CASE WHEN Revision = new.number THEN StatusMessage ELSE new.status END
             FROM unnest($1::uuid[], $3::int[], $4::bytea[], $5::text[], $6::text[], $7::bytea[], $8::bytea[], $9::int[],
                     $10::int[], $11::text[])
                 new (id, number, hash, patient, encoding, body, bytes, segments, count, status)
             WHERE MessageID = new.id",
            self.schema.data_table()
        );
        let (counts, statuses): (Vec<i32>, Vec<Option<String>>) =
            replaced.iter().map(|(change, _, content)| self.warnings(change, content)).unzip();
        sqlx::query(AssertSqlSafe(update))
            .bind(&ids)
            .bind(i32::from(self.is_loaded))
            .bind(column(&replaced, |(change, ..)| change.row.revision))
            .bind(column(&replaced, |(.., content)| content.digest.to_bytes()))
            .bind(column(&replaced, |(change, ..)| change.row.patient_id.as_deref()))
            .bind(column(&replaced, |(_, incoming, _)| &*incoming.receipt.charset))
            .bind(column(&replaced, |(.., content)| &content.text[..]))
            .bind(column(&replaced, |(_, incoming, _)| incoming.bytes_unlike_text().map(|bytes| &bytes[..])))
            .bind(column(&replaced, |(.., content)| content.cells.segment_count()))
            .bind(counts)
            .bind(statuses)
            .execute(connection)
            .await?;
        Ok(ids)
    }

    async fn keep_history(
        &self,
        connection: &mut PgConnection,
        changes: &[Change<'_>],
    ) -> Result<(), sqlx::Error> {
        let columns = "MessageID, Revision, PatientID, Charset, HL7Message, OriginalBytes";
        let (history, data) = (self.schema.history_table(), self.schema.data_table());
        let revised = changes.iter().filter(|change| change.stored_revision.is_some() && change.is_news());
        let revised: Vec<Uuid> = revised.map(|change| change.row.id).collect();
        if !revised.is_empty() {
            let insert = format!(
                "INSERT INTO {history} ({columns}, DateReplaced) SELECT {columns}, now() FROM {data} WHERE MessageID = ANY ($1)"
            );
            sqlx::query(AssertSqlSafe(insert)).bind(revised).execute(&mut *connection).await?;
        }
        let mut rows = Rows::new(&history, &format!("{columns}, DateReplaced"));
        for change in changes {
            for &(revision, incoming, content) in &change.superseded {
                rows.row().add(change.row.id).add(revision).add(incoming.summary.patient_id.as_deref());
                rows.add(&*incoming.receipt.charset).add(&content.text).add(incoming.bytes_unlike_text());
                rows.add(Micros(change.last_loaded));
            }
        }
        rows.send(connection).await
    }

    /// `Warnings` and `StatusMessage`. Each earlier revision counts as a warning.
    fn warnings(&self, change: &Change, content: &Content) -> (i32, Option<String>) {
        let mut texts = content.warnings.clone();
        texts.extend(self.crowded.and_then(|catalog| placement_warning(catalog, &content.cells)));
        let earlier = change.row.revision - 1;
        let count = texts.len() as i32 + earlier;
        if earlier > 0 {
            texts.push(format!(
                "replaced {earlier} different message(s) with this key; see {}",
                self.schema.history_table()
            ));
        }
        (count, (!texts.is_empty()).then(|| without_nul(&texts.join("; ")).into_owned()))
    }
}
