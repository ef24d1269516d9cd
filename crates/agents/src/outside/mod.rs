//! The handlers whose sources lie outside the engine, and know a patient by one authority's number.

mod ccr;
mod fhir_server;
mod json;
mod postgres;
mod row;
mod web;

use heptad_config::agents::{self, Agent, Ccr, Postgres, Web};
use heptad_proto::v1::SubscribedRecord;
use jiff::tz::TimeZone;

use self::row::Reader;
use crate::handler::numbers;
use crate::{Answer, Handler, Refusal, SourceError, Visit};

/// The most that a source may give for one patient.
const MAX_ITEMS: usize = 50_000;

type Made = Result<Box<dyn Handler>, SourceError>;

#[tonic::async_trait]
trait Lookup: Send + Sync + 'static {
    /// Adds all that the source has under one number. Where that may be only a part, it turns off `archive_missing`.
    async fn find(&self, number: &str, answer: &mut Answer) -> Result<(), SourceError>;

    /// Whether all of the source could be read.
    fn is_whole(&self) -> bool {
        true
    }
}

struct Outside<L> {
    name: String,
    authority: String,
    archive_missing: bool,
    lookup: L,
}

#[tonic::async_trait]
impl<L: Lookup> Handler for Outside<L> {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_idle(&self, subscribed: &SubscribedRecord, _: &str) -> bool {
        !subscribed.record.iter().any(|record| numbers(record, &self.authority).next().is_some())
    }

    async fn fetch(&self, visit: &Visit<'_>) -> Result<Answer, SourceError> {
        let mut answer =
            Answer { archive_missing: self.archive_missing && self.lookup.is_whole(), ..Answer::default() };
        for shared in numbers(visit.record, &self.authority).filter_map(Result::err) {
            answer.refused.push(Refusal::new(
                "another patient has this number too, so the source is not asked about it",
                shared,
            ));
        }
        for number in visit.numbers(&self.authority) {
            let found_before = answer.found.len();
            self.lookup.find(number, &mut answer).await?;
            // With nothing under one of several numbers, the whole answer may be partial.
            answer.archive_missing &= answer.found.len() > found_before;
        }
        Ok(answer)
    }
}

fn handler(settings: &agents::Handler, lookup: impl Lookup) -> Box<dyn Handler> {
    let source = settings.source();
    let (authority, archive_missing) = (source.authority.clone(), source.archive_missing);
    Box::new(Outside { name: settings.name(), authority, archive_missing, lookup })
}

fn check_count(count: usize) -> Result<(), SourceError> {
    let too_many = || SourceError::Unusable(format!("it gave more than {MAX_ITEMS} items for one patient"));
    (count <= MAX_ITEMS).then_some(()).ok_or_else(too_many)
}

pub(crate) fn postgres(settings: &agents::Handler, source: &Postgres, agent: &Agent) -> Made {
    let reader = Reader { kind: settings.kind(), zone: agent.zone() };
    Ok(handler(settings, postgres::Database::new(source, agent, reader)?))
}

pub(crate) fn fhir(settings: &agents::Handler, source: &Web) -> Made {
    Ok(handler(settings, fhir_server::FhirServer::new(source, settings.kind())?))
}

pub(crate) fn json(settings: &agents::Handler, source: &Web, zone: TimeZone) -> Made {
    Ok(handler(settings, json::JsonService::new(source, Reader { kind: settings.kind(), zone })?))
}

/// Reads the whole folder. The files that cannot be used go to `refused`.
pub(crate) async fn ccr(
    settings: &agents::Handler,
    source: &Ccr,
    zone: TimeZone,
    refused: &mut Vec<Refusal>,
) -> Made {
    let (source, authority) = (source.clone(), settings.source().authority.clone());
    let reader = Reader { kind: settings.kind(), zone };
    let read = tokio::task::spawn_blocking(move || ccr::Folder::read(&source, &authority, &reader)).await;
    let folder = read.map_err(|error| SourceError::Unusable(error.to_string()))??;
    refused.extend_from_slice(folder.refused());
    Ok(handler(settings, folder))
}
