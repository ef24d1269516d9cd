//! Gives an agent one record's messages, without the segments of any other patient in them.

use heptad_hl7::Message;
use heptad_hl7::identity::Patient;
use heptad_proto::v1::{PatientMessage, ReadMessagesRequest, ReadMessagesResponse};

use super::credentials::Agent;
use super::directory::{Directory, Owner};
use super::sightings::{self, Receipt, STEP_MESSAGES};
use super::{Refusal, parse_record_id, parse_schema, subscriptions};
use crate::Store;
use crate::copy::column;

pub(super) async fn read(
    store: &Store,
    agent: &Agent,
    request: ReadMessagesRequest,
) -> Result<ReadMessagesResponse, Refusal> {
    let (id, schema) = (parse_record_id(&request.record_id)?, parse_schema(&request.schema)?);
    let mut connection = store.database.records().acquire().await?;
    let values: Vec<String> = sqlx::query_scalar(
        "SELECT value FROM heptad_identifiers JOIN heptad_subscriptions USING (record_id)
         WHERE record_id = $1 AND agent = $2 AND active",
    )
    .bind(id)
    .bind(agent.name())
    .fetch_all(&mut *connection)
    .await?;
    if values.is_empty() {
        return Err(subscriptions::not_subscribed());
    }
    // Messages that were once read for the record are among them, even if it has lost their number since.
    let receipts: Vec<Receipt> = sqlx::query_as(
        "SELECT id, size, charset, position FROM (
            SELECT position, receipt_id FROM heptad_sightings WHERE key = ANY ($1) AND position > $2
            UNION SELECT seen.position, receipt_id FROM heptad_excerpts JOIN heptad_sightings seen USING (receipt_id)
            WHERE record_id = $4 AND agent = $5 AND heptad_excerpts.position > $2 AND schema = $6) seen
         JOIN heptad_receipts ON id = receipt_id ORDER BY position LIMIT $3",
    )
    .bind(column(&values, |value| sightings::key(schema.as_str(), value)))
    .bind(request.after.cast_signed())
    .bind(STEP_MESSAGES as i64)
    .bind(id)
    .bind(agent.name())
    .bind(schema.as_str())
    .fetch_all(&mut *connection)
    .await?;
    let opened = sightings::open(store, &mut connection, &receipts).await?;

    let placeholders = store.process.config().patients.placeholders();
    let messages = opened.iter().filter_map(|opened| {
        let message = opened.message()?;
        Some((&opened.receipt, message.patients(&placeholders), message))
    });
    let messages = Vec::from_iter(messages);
    let people = messages.iter().flat_map(|(_, patients, _)| patients).map(|patient| &patient.person);
    let directory = Directory::of(&mut connection, Vec::from_iter(people)).await?;
    let mut response = ReadMessagesResponse {
        position: opened.last().map_or(request.after, |last| last.receipt.position.cast_unsigned()),
        more: opened.len() < receipts.len() || receipts.len() == STEP_MESSAGES,
        ..ReadMessagesResponse::default()
    };
    for (receipt, patients, message) in &messages {
        let own = Vec::from_iter(
            patients.iter().filter(|patient| directory.owner(&patient.person) == Owner::Record(id)),
        );
        if own.is_empty() {
            response.other_receipt_ids.push(receipt.id.into());
            continue;
        }
        response.messages.push(PatientMessage {
            position: receipt.position.cast_unsigned(),
            receipt_id: receipt.id.into(),
            text: cut(message, &own),
            charset: receipt.charset.clone(),
        });
    }
    Ok(response)
}

/// MSH and these patients' segments, with the lines that they were wrapped into.
fn cut(message: &Message, patients: &[&Patient]) -> String {
    let segments = Vec::from_iter(message.segments());
    let indexes = [0].into_iter().chain(patients.iter().flat_map(|patient| patient.segments.clone()));
    let lines = indexes.flat_map(|index| [segments[index].raw(), message.wrapped_lines(index)]);
    lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\r"]).collect()
}
