//! Removes every message that names one patient.

use std::collections::{BTreeMap, BTreeSet};

use heptad_hl7::Message;
use heptad_proto::v1::{EraseRequest, EraseResponse};
use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::summary::{COLUMNS, Found, add_bodies};
use super::{MAX_ITEMS, Refusal};
use crate::removal::remove;
use crate::{Store, bodies, records, terms};

pub(super) async fn erase(store: &Store, request: EraseRequest) -> Result<EraseResponse, Refusal> {
    let id = request.patient.trim();
    if !terms::has_value(id) {
        return Err(Refusal::Invalid("a patient id is needed".to_owned()));
    }
    let mut naming = receipts_naming(store, id).await?;
    let authorities: BTreeSet<&str> = naming
        .iter()
        .flat_map(|(_, authorities)| authorities)
        .map(String::as_str)
        .filter(|name| !name.is_empty())
        .collect();
    if request.authority.is_none() && authorities.len() > 1 {
        let names = Vec::from_iter(authorities).join(", ");
        return Err(Refusal::Invalid(format!(
            "that id was given out by several authorities ({names}), so it may be several patients; name one"
        )));
    }
    let all = naming.len();
    naming.retain(|(_, authorities)| {
        request.authority.as_ref().is_none_or(|wanted| authorities.contains(wanted))
    });
    let found: Vec<Found> = naming.into_iter().map(|(found, _)| found).collect();

    let mut out_of_reach = vec![
        "archive folders and files not yet read".to_owned(),
        "what receivers were sent, and tables that your own code filled".to_owned(),
        "backups, and the write-ahead log and dead rows of Postgres until it reuses them".to_owned(),
    ];
    let on_their_way =
        found.iter().filter(|found| matches!(&*found.summary.state, "stored" | "queued")).count();
    if on_their_way > 0 {
        out_of_reach.push(format!(
            "{on_their_way} message(s) that may be on the broker, and will then still be delivered"
        ));
    }
    if all > found.len() {
        out_of_reach
            .push(format!("{} receipt(s) with that id under another authority, or none", all - found.len()));
    }

    let mut by_schema: BTreeMap<&str, Vec<Uuid>> = BTreeMap::new();
    found.iter().for_each(|found| by_schema.entry(&found.summary.schema).or_default().push(found.id));
    if !request.dry_run {
        for (schema, receipts) in by_schema {
            let schema = store.schema_named(schema.to_owned())?;
            for step in receipts.chunks(MAX_ITEMS) {
                remove(&store.database.writers, &schema, step).await?;
            }
        }
        tracing::info!("erased {} receipt(s) of one patient", found.len());
    }
    out_of_reach.extend(records::erase(store, id, request.authority.as_deref(), request.dry_run).await?);
    let messages: BTreeSet<Uuid> = found.iter().map(|found| found.message_id.unwrap_or(found.id)).collect();
    Ok(EraseResponse {
        messages: messages.len() as u64,
        receipts: found.len() as u64,
        out_of_reach,
        dry_run: request.dry_run,
    })
}

/// The receipts that hold exactly this id, each with the authorities under which it does.
async fn receipts_naming(store: &Store, id: &str) -> Result<Vec<(Found, BTreeSet<String>)>, Refusal> {
    let mut connection = store.database.readers.acquire().await?;
    let query = format!("SELECT {COLUMNS} FROM heptad_journal WHERE terms @> $1");
    let mut candidates: Vec<Found> = sqlx::query_as(AssertSqlSafe(query))
        .bind([terms::of_patient_id(id)])
        .fetch_all(&mut *connection)
        .await?;
    let mut naming = Vec::new();
    while !candidates.is_empty() {
        let count = add_bodies(store, &mut connection, &mut candidates).await?;
        for mut found in candidates.drain(..count) {
            let body = std::mem::take(&mut found.summary.body);
            let authorities: BTreeSet<String> =
                match Message::parse(&bodies::readable(&body, &found.summary.charset)) {
                    Ok(message) => terms::identifiers(&message)
                        .filter(|held| held.id == id)
                        .map(|held| held.authority)
                        .collect(),
                    // A user has deleted its row, but the receipt still has the patient's id and name.
                    Err(_) => [String::new()].into(),
                };
            if !authorities.is_empty() {
                naming.push((found, authorities));
            }
        }
    }
    Ok(naming)
}
