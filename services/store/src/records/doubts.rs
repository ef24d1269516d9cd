//! What enrolment would have had to guess. The messages of a doubt are in no record until it is settled.

use heptad_hl7::identity::Person;
use heptad_proto::v1::{
    Doubt, ListDoubtsRequest, ListDoubtsResponse, Record, SettleDoubtRequest, SettleDoubtResponse,
};
use prost::Message as _;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128;

use super::directory::{Directory, Owner};
use super::people::{self, Weight};
use super::row::row;
use super::sightings::{self, Receipt};
use super::{Page, Refusal, Turn, merges, operators, subscriptions};
use crate::Store;
use crate::copy::column;

/// A doubt about one message.
pub(super) struct Raised<'a> {
    pub receipt: &'a Receipt,
    pub patient: &'a Person,
    pub records: Vec<Uuid>,
    pub is_about_merge: bool,
    pub reason: String,
}

/// Returns the receipts that had none before. All messages that describe a patient alike share one doubt.
pub(super) async fn raise(
    connection: &mut PgConnection,
    raised: &[Raised<'_>],
) -> Result<Vec<Uuid>, sqlx::Error> {
    let id = |doubt: &Raised| {
        let merge = doubt.is_about_merge.then_some(&doubt.receipt.id);
        Uuid::new_v8(xxh3_128(format!("{} {merge:?}", doubt.patient).as_bytes()).to_be_bytes())
    };
    sqlx::query_scalar(
        "INSERT INTO heptad_doubts (id, receipt_id, position, is_about_merge, reason, patient, records)
         SELECT doubt, id, position, is_about_merge, new.reason, patient, string_to_array(records, ' ')::uuid[]
         FROM unnest($1::uuid[], $2::uuid[], $3::bigint[], $4::boolean[], $5::text[], $6::bytea[], $7::text[])
             new (doubt, id, position, is_about_merge, reason, patient, records)
         JOIN heptad_receipts USING (id) FOR KEY SHARE OF heptad_receipts
         ON CONFLICT DO NOTHING RETURNING receipt_id",
    )
    .bind(column(raised, id))
    .bind(column(raised, |doubt| doubt.receipt.id))
    .bind(column(raised, |doubt| doubt.receipt.position))
    .bind(column(raised, |doubt| doubt.is_about_merge))
    .bind(column(raised, |doubt| &*doubt.reason))
    .bind(column(raised, |doubt| Record::from(doubt.patient).encode_to_vec()))
    .bind(column(raised, |doubt| column(&doubt.records, Uuid::to_string).join(" ")))
    .fetch_all(connection)
    .await
}

/// Ends the doubts that a change to these records has cleared up, and has their messages enrolled again.
pub(super) async fn review(connection: &mut PgConnection, records: &[Uuid]) -> Result<(), sqlx::Error> {
    let open =
        "SELECT DISTINCT ON (id) id, patient FROM heptad_doubts WHERE records && $1 AND NOT is_about_merge";
    let open: Vec<(Uuid, Vec<u8>)> = sqlx::query_as(open).bind(records).fetch_all(&mut *connection).await?;
    if open.is_empty() {
        return Ok(());
    }
    let mut open = column(&open, |(id, patient)| (*id, Person::from(&decode(patient))));
    let directory = Directory::of(connection, column(&open, |(_, patient)| patient)).await?;
    open.retain(|(_, patient)| !matches!(directory.owner(patient), Owner::Doubtful(..)));
    let end = "WITH ended AS (DELETE FROM heptad_doubts WHERE id = ANY ($1) RETURNING position) SELECT min(position) FROM ended";
    let first =
        sqlx::query_scalar(end).bind(column(&open, |(id, _)| *id)).fetch_one(&mut *connection).await?;
    sightings::enrol_again_from(connection, first).await
}

pub(crate) async fn count_doubts(pool: &PgPool) -> Result<u64, sqlx::Error> {
    let count = sqlx::query_scalar("SELECT count(DISTINCT id) FROM heptad_doubts WHERE NOT dismissed");
    count.fetch_one(pool).await.map(i64::cast_unsigned)
}

row! {
    struct Row {
        id: Uuid,
        receipt_id: Uuid,
        raised_at: i64,
        is_about_merge: bool,
        reason: String,
        patient: Vec<u8>,
        records: Vec<Uuid>,
        messages: i64,
    }
}

async fn open(connection: &mut PgConnection, id: Option<Uuid>, limit: i64) -> Result<Vec<Row>, sqlx::Error> {
    let oldest = sqlx::query_as(
        "SELECT * FROM (
            SELECT DISTINCT ON (id) id, receipt_id, heptad_micros(raised_at) AS raised_at, is_about_merge, reason, patient,
                records, position, count(*) OVER (PARTITION BY id) AS messages
            FROM heptad_doubts WHERE NOT dismissed AND id = coalesce($1, id) ORDER BY id, position) doubts
         ORDER BY position LIMIT $2",
    );
    oldest.bind(id).bind(limit).fetch_all(connection).await
}

pub(super) async fn list(store: &Store, request: ListDoubtsRequest) -> Result<ListDoubtsResponse, Refusal> {
    let total = count_doubts(&store.database.readers()).await?;
    let mut connection = store.database.readers().acquire().await?;
    let rows = open(&mut connection, None, Page::new("", request.limit)?.limit).await?;
    let ids = Vec::from_iter(rows.iter().flat_map(|row| &row.records).copied());
    let records = people::records(&mut connection, &ids).await?;
    let doubt = |row: Row| Doubt {
        id: row.id.into(),
        reason: row.reason,
        patient: Some(decode(&row.patient)),
        records: row.records.iter().filter_map(|id| records.get(id).cloned()).collect(),
        is_about_merge: row.is_about_merge,
        messages: row.messages.cast_unsigned(),
        first_receipt_id: row.receipt_id.into(),
        raised_at: row.raised_at,
    };
    Ok(ListDoubtsResponse { doubts: rows.into_iter().map(doubt).collect(), total })
}

/// Either way the patient gets a record, so that `same_as` is a merge, which can be undone.
pub(super) async fn settle(
    store: &Store,
    request: SettleDoubtRequest,
) -> Result<SettleDoubtResponse, Refusal> {
    let invalid = |reason: &str| Err(Refusal::Invalid(reason.to_owned()));
    if [!request.same_as.is_empty(), request.apart, request.dismiss].iter().filter(|given| **given).count()
        != 1
    {
        return invalid("give one of `same_as`, `apart` and `dismiss`");
    }
    let mut transaction = Turn::Identities.take(store).await?;
    let id = request.id.trim().parse().unwrap_or_default();
    let doubt = open(&mut transaction, Some(id), 1).await?.pop();
    let doubt = doubt.ok_or_else(|| Refusal::NotFound("there is no such open doubt".to_owned()))?;
    if request.dismiss {
        sqlx::query("UPDATE heptad_doubts SET dismissed = true WHERE id = $1")
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        return Ok(SettleDoubtResponse::default());
    }
    if doubt.is_about_merge {
        return invalid(
            "this doubt is about a merge or a move; merge the records if that is right, then dismiss it",
        );
    }
    let patient = Person::from(&decode(&doubt.patient));
    let survivor = if request.apart {
        None
    } else {
        Some(operators::resolve(&mut transaction, &request.same_as).await?)
    };
    let mut directory = Directory::default();
    let record = directory.add(&patient, Weight::default());
    directory.save(&mut transaction).await?;
    if let Some(survivor) = survivor {
        merges::join(&mut transaction, record, survivor).await?;
    } else {
        for &other in &doubt.records {
            merges::keep_apart(&mut transaction, record, other).await?;
        }
    }
    if let Owner::Doubtful(..) = Directory::of(&mut transaction, [&patient]).await?.owner(&patient) {
        return invalid(
            "these messages say too little of the patient to be told from another's; dismiss the doubt",
        );
    }
    subscriptions::inherit(&mut transaction, record, &doubt.records).await?;
    review(&mut transaction, &doubt.records).await?;
    transaction.commit().await?;
    Ok(SettleDoubtResponse { record_id: record.into() })
}

fn decode(patient: &[u8]) -> Record {
    Record::decode(patient).unwrap_or_default()
}
