//! The handlers that read the engine's own messages.

mod allergies;
mod fields;
mod immunizations;
mod labs;
mod ledger;
#[cfg(test)]
mod tests;

use heptad_config::agents::{self, Kind};
use heptad_config::schemas::Prefix;
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{PatientMessage, ReadMessagesRequest, SubscribedRecord};
use jiff::tz::TimeZone;

use self::fields::Reading;
use self::ledger::Ledger;
use crate::{Answer, Handler, SourceError, Visit};

pub(crate) struct Tables {
    name: String,
    kind: Kind,
    schema: String,
    zone: TimeZone,
    archive_missing: bool,
}

impl Tables {
    pub fn new(settings: &agents::Handler, schema: &Prefix, zone: TimeZone) -> Self {
        let archive_missing = settings.source().archive_missing;
        Self {
            name: settings.name(),
            kind: settings.kind(),
            schema: schema.to_string(),
            zone,
            archive_missing,
        }
    }

    /// A position in another schema, from before the handler was pointed at this one, counts as none.
    fn place(&self, position: &str) -> u64 {
        let own = position.split_once(' ').filter(|(schema, _)| *schema == self.schema);
        own.and_then(|(_, place)| place.parse().ok()).unwrap_or(0)
    }

    fn read(&self, stored: &PatientMessage, ledger: &mut Ledger) {
        let charset = stored.charset.parse().unwrap_or(Charset::UTF_8);
        let Ok(message) = Message::parse_in(&stored.text, charset) else { return };
        let reading = Reading::new(&message, stored, &self.zone);
        match self.kind {
            Kind::Labs => labs::read(&reading, ledger),
            Kind::Allergies => allergies::read(&reading, self.archive_missing, ledger),
            Kind::Immunizations => immunizations::read(&reading, ledger),
        }
    }
}

#[tonic::async_trait]
impl Handler for Tables {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_idle(&self, record: &SubscribedRecord, position: &str) -> bool {
        record.latest_messages.get(&self.schema).is_none_or(|latest| *latest <= self.place(position))
    }

    async fn fetch(&self, visit: &Visit<'_>) -> Result<Answer, SourceError> {
        let mut ledger = Ledger::new(visit.known);
        let (record_id, schema) = (visit.record.id.clone(), self.schema.clone());
        let mut request = ReadMessagesRequest { record_id, schema, after: self.place(visit.position) };
        loop {
            let page = visit.session.read_messages(request.clone()).await?;
            page.messages.iter().for_each(|message| self.read(message, &mut ledger));
            if !page.more {
                let position = Some(format!("{} {}", self.schema, page.position));
                return Ok(Answer { found: ledger.into_found(), position, ..Answer::default() });
            }
            request.after = page.position;
        }
    }
}
