//! Makes and subscribes a record for each patient seen in a schema, and follows the merges there.

use std::collections::BTreeSet;

use heptad_config::schemas::Prefix;
use heptad_proto::v1::{EnrolRequest, EnrolResponse};
use sqlx::PgConnection;

use super::directory::{Directory, Owner};
use super::filing::{Filing, Sighting};
use super::sightings::{self, Opened, Receipt, STEP_MESSAGES};
use super::{Refusal, Turn, credentials, doubts, merges, parse_schema, subscriptions};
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
        apply(store, &mut transaction, &opened, &request, &mut tally).await?;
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
    store: &Store,
    connection: &mut PgConnection,
    opened: &[Opened],
    request: &EnrolRequest,
    tally: &mut EnrolResponse,
) -> Result<(), sqlx::Error> {
    let placeholders = store.process.config().patients.placeholders();
    let mut seen = Vec::new();
    for (opened, message) in opened.iter().filter_map(|opened| Some((opened, opened.message()?))) {
        for patient in message.patients(&placeholders) {
            if patient.person.identifiers.is_empty() {
                let is_missed = !request.merges_only && !patient.numbers.is_empty();
                tally.unplaced.extend(is_missed.then(|| opened.receipt.id.to_string()));
            } else if !request.merges_only || !patient.formers.is_empty() {
                seen.push(Sighting::new(&opened.receipt, &message, patient));
            }
        }
    }
    let mut directory =
        Directory::of(connection, Vec::from_iter(seen.iter().flat_map(Sighting::people))).await?;
    let mut filing = Filing::default();
    for seen in &seen {
        if !request.merges_only || seen.people().any(|person| directory.owner(person) != Owner::Nobody) {
            filing.add(&mut directory, seen);
        }
    }
    let mut redefined = directory.save(connection).await?;
    if !request.merges_only {
        let records = Vec::from_iter(BTreeSet::from_iter(filing.records));
        tally.enrolled += subscriptions::enrol(connection, &request.agent, &records).await?;
    }
    for (receipt, prior, survivor) in filing.merges {
        let first_time = sqlx::query("INSERT INTO heptad_merges VALUES ($1, $2) ON CONFLICT DO NOTHING");
        if first_time.bind(prior).bind(receipt).execute(&mut *connection).await?.rows_affected() == 1 {
            tally.merged += u64::from(merges::join(connection, prior, survivor).await?);
            redefined.extend([prior, survivor]);
        }
    }
    for (record, other) in BTreeSet::from_iter(filing.links) {
        if !merges::are_kept_apart(connection, record, other).await? {
            // The older record survives.
            tally.merged += u64::from(merges::join(connection, record.max(other), record.min(other)).await?);
        }
    }
    tally.doubted.extend(doubts::raise(connection, &filing.doubts).await?.into_iter().map(String::from));
    doubts::review(connection, &redefined).await?;
    let still_open = sqlx::query_scalar(
        "SELECT DISTINCT receipt_id::text FROM heptad_doubts WHERE receipt_id = ANY ($1::text[]::uuid[])",
    );
    tally.doubted = still_open.bind(&tally.doubted).fetch_all(connection).await?;
    Ok(())
}
