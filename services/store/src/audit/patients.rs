//! Notes whose messages and records an entry names, since its detail has only their ids.

use foldhash::{HashMap, HashSet};
use heptad_hl7::Message;
use heptad_hl7::identity::Identifier;
use heptad_proto::v1::AuditEntry;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::copy::column;
use crate::{Error, Store, bodies, records};

const STEP_BYTES: usize = 8 << 20;

/// The entries are in the table already.
pub(super) async fn note(
    store: &Store,
    connection: &mut PgConnection,
    entries: &[AuditEntry],
) -> Result<(), Error> {
    let named = entries.iter().filter_map(|entry| Some((entry.id.parse::<Uuid>().ok()?, &entry.detail)));
    let named = named.flat_map(|(entry, detail)| {
        detail.split('"').filter_map(move |word| Some((entry, word.trim().parse::<Uuid>().ok()?)))
    });
    let named = Vec::from_iter(named);
    if named.is_empty() {
        return Ok(());
    }
    let patients = patients_of(store, connection, &column(&named, |(_, id)| *id)).await?;
    let rows = named
        .iter()
        .flat_map(|(entry, id)| patients.get(id).into_iter().flatten().map(move |number| (*entry, number)));
    let rows = Vec::from_iter(rows);
    sqlx::query("INSERT INTO heptad_audit_patients SELECT * FROM unnest($1::text[], $2::text[], $3::uuid[]) ON CONFLICT DO NOTHING")
        .bind(column(&rows, |(_, number)| number.value.to_lowercase()))
        .bind(column(&rows, |(_, number)| number.to_string()))
        .bind(column(&rows, |(entry, _)| *entry))
        .execute(connection)
        .await?;
    Ok(())
}

/// By the id of a receipt, a message or a record.
async fn patients_of(
    store: &Store,
    connection: &mut PgConnection,
    ids: &[Uuid],
) -> Result<HashMap<Uuid, HashSet<Identifier>>, Error> {
    let mut patients: HashMap<Uuid, HashSet<Identifier>> = HashMap::default();
    for (record, number) in records::identifiers_of(connection, ids).await? {
        patients.entry(record).or_default().insert(number);
    }
    // To open one receipt is to see every revision of its message.
    let receipts: Vec<(Uuid, Uuid, i32, String)> = sqlx::query_as(
        "SELECT DISTINCT ON (named, revision) named, id, size, charset FROM unnest($1::uuid[]) named, LATERAL (
            SELECT * FROM heptad_receipts WHERE id = named
            UNION ALL SELECT * FROM heptad_receipts
            WHERE message_id = coalesce((SELECT message_id FROM heptad_receipts WHERE id = named), named)) receipt",
    )
    .bind(ids)
    .fetch_all(&mut *connection)
    .await?;
    let mut rest = &receipts[..];
    while !rest.is_empty() {
        let (step, later) =
            rest.split_at(bodies::count_within(rest.iter().map(|receipt| receipt.2), STEP_BYTES));
        let fetched = bodies::fetch(store, connection, &column(step, |receipt| receipt.1)).await?;
        for (named, id, _, charset) in step {
            let text = bodies::joined(fetched.get(id).map_or(&[][..], |body| body), charset);
            patients
                .entry(*named)
                .or_default()
                .extend(Message::parse(&text).iter().flat_map(Message::patient_numbers));
        }
        rest = later;
    }
    Ok(patients)
}

/// Of the identifiers that entries were noted under, those that a person means by `typed`.
pub(crate) async fn meant_by(
    connection: &mut PgConnection,
    typed: &Identifier,
) -> Result<Vec<String>, sqlx::Error> {
    let noted =
        sqlx::query_scalar("SELECT DISTINCT identifier FROM heptad_audit_patients WHERE value = lower($1)");
    let mut noted: Vec<String> = noted.bind(&typed.value).fetch_all(connection).await?;
    noted.retain(|text| {
        Identifier { value: typed.value.clone(), ..Identifier::typed(text) }.is_meant_by(typed)
    });
    Ok(noted)
}
