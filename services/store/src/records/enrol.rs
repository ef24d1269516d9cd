//! Makes and subscribes a record for each patient seen in a schema, and follows the merges there.

use std::collections::BTreeSet;

use heptad_config::schemas::Prefix;
use heptad_proto::v1::{EnrolRequest, EnrolResponse};
use sqlx::PgConnection;
use uuid::Uuid;

use super::directory::Directory;
use super::sightings::{self, Opened, Receipt, STEP_MESSAGES};
use super::{Refusal, Turn, credentials, merges, parse_schema, patients, subscriptions};
use crate::Store;

pub(super) async fn enrol(store: &Store, request: EnrolRequest) -> Result<EnrolResponse, Refusal> {
    let schema = parse_schema(&request.schema)?;
    let mut transaction = Turn::Identities.take(store).await?;
    credentials::require_known(store, &mut transaction, &request.agent).await?;
    let mut tally = EnrolResponse::default();
    loop {
        let opened = take_next(store, &mut transaction, &schema, &request).await?;
        tally.more = !opened.is_empty();
        if !tally.more {
            return Ok(tally);
        }
        apply(&mut transaction, &opened, &request, &mut tally).await?;
        // A dry run takes all its steps in this transaction, which is then dropped.
        if !request.dry_run {
            transaction.commit().await?;
            return Ok(tally);
        }
    }
}

/// The messages after the agent's position, which moves past them.
async fn take_next(
    store: &Store,
    connection: &mut PgConnection,
    schema: &Prefix,
    request: &EnrolRequest,
) -> Result<Vec<Opened>, Refusal> {
    let receipts: Vec<Receipt> = sqlx::query_as(
        "SELECT id, size, charset, position FROM (
             SELECT DISTINCT ON (position) position, receipt_id FROM heptad_sightings
             WHERE schema = $2 AND position > coalesce(
                 (SELECT position FROM heptad_enrolments WHERE (agent, schema, merges_only) = ($1, $2, $3)), 0)
             ORDER BY position LIMIT $4) seen
         JOIN heptad_receipts ON id = receipt_id ORDER BY position",
    )
    .bind(&request.agent)
    .bind(schema.as_str())
    .bind(request.merges_only)
    .bind(STEP_MESSAGES as i64)
    .fetch_all(&mut *connection)
    .await?;
    let opened = sightings::open(store, connection, &receipts).await?;
    if let Some(last) = opened.last() {
        sqlx::query(
            "INSERT INTO heptad_enrolments VALUES ($1, $2, $3, $4)
             ON CONFLICT (agent, schema, merges_only) DO UPDATE SET position = $4",
        )
        .bind(&request.agent)
        .bind(schema.as_str())
        .bind(request.merges_only)
        .bind(last.receipt.position)
        .execute(connection)
        .await?;
    }
    Ok(opened)
}

async fn apply(
    connection: &mut PgConnection,
    opened: &[Opened],
    request: &EnrolRequest,
    tally: &mut EnrolResponse,
) -> Result<(), sqlx::Error> {
    let mut seen = Vec::new();
    for (opened, message) in opened.iter().filter_map(|opened| Some((opened, opened.message()?))) {
        let is_adt = message.header().field(9).value().eq_ignore_ascii_case("ADT");
        seen.extend(
            patients::of_message(&message).into_iter().map(|patient| (opened.receipt.id, is_adt, patient)),
        );
    }
    seen.retain(|(.., patient)| !request.merges_only || !patient.priors.is_empty());
    let people = seen.iter().flat_map(|(.., patient)| patient.priors.iter().chain([&patient.person]));
    let mut directory = Directory::of(connection, &Vec::from_iter(people)).await?;

    let mut records = BTreeSet::new();
    let mut asked_merges: Vec<(Uuid, Uuid, Uuid)> = Vec::new();
    for (receipt, is_adt, patient) in &seen {
        let mut people = patient.priors.iter().chain([&patient.person]);
        if request.merges_only && !people.any(|person| directory.owner(person).is_some()) {
            continue;
        }
        let Some(survivor) = directory.place(&patient.person, *is_adt) else {
            tally.unplaced.push(receipt.to_string());
            continue;
        };
        records.insert(survivor);
        let priors = patient.priors.iter().filter_map(|prior| directory.place(prior, false));
        asked_merges.extend(priors.map(|prior| (*receipt, prior, survivor)));
    }
    directory.save(connection).await?;
    if !request.merges_only {
        tally.enrolled += subscriptions::enrol(connection, &request.agent, &Vec::from_iter(records)).await?;
    }
    for (receipt, prior, survivor) in asked_merges {
        let first_time = sqlx::query("INSERT INTO heptad_merges VALUES ($1, $2) ON CONFLICT DO NOTHING");
        if first_time.bind(prior).bind(receipt).execute(&mut *connection).await?.rows_affected() == 1 {
            tally.merged += u64::from(merges::join(connection, prior, survivor).await?);
        }
    }
    Ok(())
}
