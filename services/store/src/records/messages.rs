//! Gives an agent one record's messages, without the segments of any other patient in them.

use heptad_proto::v1::{PatientIdentifier, PatientMessage, ReadMessagesRequest, ReadMessagesResponse};
use uuid::Uuid;

use super::credentials::Agent;
use super::directory::Directory;
use super::patients::{self, Patient};
use super::sightings::{self, Opened, Receipt, STEP_MESSAGES};
use super::{Refusal, parse_record_id, parse_schema, subscriptions};
use crate::Store;
use crate::copy::column;

pub(super) async fn read(
    store: &Store,
    agent: &Agent,
    request: ReadMessagesRequest,
) -> Result<ReadMessagesResponse, Refusal> {
    let (id, schema) = (parse_record_id(&request.record_id)?, parse_schema(&request.schema)?);
    let mut connection = store.database.records.acquire().await?;
    let identifiers: Vec<(String, String)> = sqlx::query_as(
        "SELECT authority, value FROM heptad_identifiers JOIN heptad_subscriptions USING (record_id)
         WHERE record_id = $1 AND agent = $2 AND active",
    )
    .bind(id)
    .bind(agent.name())
    .fetch_all(&mut *connection)
    .await?;
    if identifiers.is_empty() {
        return Err(subscriptions::not_subscribed());
    }
    let keys = (identifiers.into_iter())
        .map(|(authority, value)| sightings::key(&schema, &PatientIdentifier { authority, value }));
    let receipts: Vec<Receipt> = sqlx::query_as(
        "SELECT id, size, charset, position FROM (
             SELECT DISTINCT position, receipt_id FROM heptad_sightings WHERE key = ANY ($1) AND position > $2) seen
         JOIN heptad_receipts ON id = receipt_id ORDER BY position LIMIT $3",
    )
    .bind(Vec::from_iter(keys))
    .bind(request.after.cast_signed())
    .bind(STEP_MESSAGES as i64)
    .fetch_all(&mut *connection)
    .await?;
    let opened = sightings::open(store, &mut connection, &receipts).await?;

    let messages = column(&opened, |opened| {
        let message = opened.message()?;
        Some((opened, message.header().raw(), patients::of_message(&message)))
    });
    let people = messages.iter().flatten().flat_map(|(.., patients)| patients).map(|patient| &patient.person);
    let directory = Directory::of(&mut connection, &Vec::from_iter(people)).await?;
    Ok(ReadMessagesResponse {
        messages: messages.iter().flatten().filter_map(|message| cut(message, &directory, id)).collect(),
        position: opened.last().map_or(request.after, |last| last.receipt.position.cast_unsigned()),
        more: opened.len() < receipts.len() || receipts.len() == STEP_MESSAGES,
    })
}

fn cut(
    (opened, header, patients): &(&Opened, &str, Vec<Patient>),
    directory: &Directory,
    record: Uuid,
) -> Option<PatientMessage> {
    let own = patients.iter().filter(|patient| directory.owner(&patient.person) == Some(record));
    let segments: Vec<&str> =
        own.flat_map(|patient| &patient.segments).map(|segment| segment.raw()).collect();
    (!segments.is_empty()).then(|| PatientMessage {
        position: opened.receipt.position.cast_unsigned(),
        receipt_id: opened.receipt.id.to_string(),
        text: format!("{header}\r{}\r", segments.join("\r")),
        charset: opened.receipt.charset.clone(),
    })
}
