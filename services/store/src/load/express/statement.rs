//! The statement that loads a group of batches.

use foldhash::HashMap;
use heptad_proto::v1::Place;
use sqlx::PgConnection;

use super::Offer;
use crate::copy::{Statement, column};
use crate::load::incoming::{Content, Incoming};
use crate::load::journal::{Entry, later};
use crate::load::plan::Plan;
use crate::load::{messages, segments};
use crate::tables::{Catalog, Needs};
use crate::{Error, Store, contexts};

struct Message<'a> {
    offer: &'a Offer,
    /// Within its batch.
    position: u32,
    incoming: &'a Incoming,
    content: &'a Content,
}

/// Gives the first place of each lane whose batch it loaded. The batches are of one schema, and of different lanes.
pub(super) async fn run(
    store: &Store,
    catalog: &Catalog,
    columns: &Needs,
    group: &[Offer],
    connection: &mut PgConnection,
) -> Result<HashMap<i32, Place>, Error> {
    let schema = &group[0].batch.schema;
    let all = Vec::from_iter(group.iter().flat_map(|offer| {
        (0..).zip(&offer.batch.messages).filter_map(move |(position, incoming)| {
            Some(Message { offer, position, incoming, content: incoming.loadable()? })
        })
    }));
    let mut statement = Statement::default();
    take_places(&mut statement, store, group, &all);

    let (mut plan, mut receipts) = (Plan::default(), Entry::rows());
    for &Message { offer, position, incoming, content } in &all {
        let judgement = plan.add(incoming, content, offer.now + i64::from(position));
        let offset = later(Place::default(), position);
        Entry { incoming, judgement, reason: None }.add_to(&mut receipts, &offer.lane.id, offset, schema);
    }
    if let Some(mut receipts) = statement.bind_rows(receipts) {
        let (offset, lane) = (receipts.value("serial").clone(), receipts.value("lane").clone());
        *receipts.value("serial") = format!("first_serial + {offset}");
        *receipts.value("stored_at") = format!("first_at + {offset} * interval '1 microsecond'");
        statement.insert(receipts, &format!("JOIN placed ON lane = {lane}"));
    }

    let cells = column(&all, |it| (it.content.fresh_id, &it.content.cells));
    let cells = segments::text_rows(schema, catalog, columns, &cells).ok_or(Error::StaleCatalog)?;
    for rows in [messages::new_rows(schema, &plan.changes)].into_iter().chain(cells) {
        if let Some(mut rows) = statement.bind_rows(rows) {
            let filter =
                format!("WHERE {} <> ALL ((SELECT messages FROM refused)::uuid[])", rows.value("MessageID"));
            statement.insert(rows, &filter);
        }
    }
    let kept = all.iter().filter_map(|it| Some((it.incoming.id, it.incoming.receipt.context.as_ref()?)));
    if let Some(mut rows) = statement.bind_rows(contexts::rows(kept)) {
        let filter =
            format!("WHERE {} <> ALL ((SELECT receipts FROM refused)::uuid[])", rows.value("receipt_id"));
        statement.insert(rows, &filter);
    }
    let prefix = statement.bind(schema.prefix.as_str());
    if store.has_after_load(schema) {
        let calls = format!(
            "INSERT INTO heptad_calls (schema, message_id) SELECT {prefix}, message FROM offered
             WHERE message <> ALL ((SELECT messages FROM refused)::uuid[])"
        );
        statement.step("due", &calls);
    }
    let query = format!(
        "SELECT lane, heptad_micros(first_at), first_serial, pg_notify(lower({prefix}) || '_loaded', '') FROM placed"
    );
    let placed: Vec<(i32, i64, i64)> = statement.fetch(&query, connection).await?;
    let place = |(lane, stored_at, serial): (i32, i64, i64)| {
        (lane, Place { stored_at, serial: serial.cast_unsigned() })
    };
    Ok(placed.into_iter().map(place).collect())
}

/// Adds the steps `offered`, `placed` and `refused`.
///
/// A lane gets no places if a receipt is known, a message is a duplicate, any message is held, or its serial has gone
/// back. What another writer commits meanwhile fails the statement, by a unique index.
fn take_places(statement: &mut Statement, store: &Store, group: &[Offer], all: &[Message]) {
    let [lanes, receipts, messages, controls, keys] = [
        statement.bind(column(all, |it| it.offer.lane.id.id)),
        statement.bind(column(all, |it| it.incoming.id)),
        statement.bind(column(all, |it| it.content.fresh_id)),
        statement.bind(column(all, |it| it.incoming.summary.control_id.as_deref())),
        statement.bind(column(all, |it| it.content.key.as_ref().map(|key| &key[..]))),
    ];
    let offered = format!(
        "SELECT {lanes}[n] AS lane, {receipts}[n] AS receipt, {messages}[n] AS message, coalesce(
             (SELECT true FROM heptad_receipts WHERE id = {receipts}[n]),
             (SELECT true FROM {} WHERE MsgControl = {controls}[n] AND DuplicateKey = {keys}[n] LIMIT 1)) AS is_known
         FROM generate_series(1, cardinality({lanes})) n",
        group[0].batch.schema.data_table()
    );
    statement.step("offered", &offered);

    let [ids, names, counts, marks] = [
        statement.bind(column(group, |it| it.lane.id.id)),
        statement.bind(column(group, |it| &*it.lane.id.key)),
        statement.bind(column(group, |it| it.batch.messages.len() as i64)),
        statement.bind(column(group, |it| store.marks.of(&it.lane.id.key).serial.cast_signed())),
    ];
    let placed = format!(
        "UPDATE heptad_lanes SET serial = serial + {counts}[n],
             stored_at = greatest(stored_at, clock_timestamp()) + {counts}[n] * interval '1 microsecond'
         FROM generate_series(1, cardinality({ids})) n
         WHERE id = {ids}[n] AND key = {names}[n] AND serial >= {marks}[n] AND NOT EXISTS (SELECT FROM heptad_held)
           AND {ids}[n] <> ALL (array(SELECT lane FROM offered WHERE is_known))
         RETURNING id AS lane, serial - {counts}[n] + 1 AS first_serial,
             stored_at - ({counts}[n] - 1) * interval '1 microsecond' AS first_at"
    );
    statement.step("placed", &placed);
    statement.step(
        "refused",
        "SELECT coalesce(array_agg(receipt), '{}') AS receipts, coalesce(array_agg(message), '{}') AS messages
         FROM offered WHERE lane <> ALL (array(SELECT lane FROM placed))",
    );
}
