//! What a source has to provide.

use std::collections::BTreeMap;
use std::time::Duration;

use heptad_hl7::identity::Identifier;
use heptad_proto::v1::{Record, Relationship, SubscribedRecord};
use xxhash_rust::xxh3::xxh3_128;

use crate::fhir::Object;
use crate::{Session, StoreError};

/// Leaves room within the store's limit for what a handler adds to an id.
const MAX_ID_BYTES: usize = 400;

/// Says what one source holds for a record. A run calls it for several records at once, and again after a failure.
#[tonic::async_trait]
pub trait Handler: Send + Sync {
    /// What its relationships and its position are kept under. It never changes.
    fn name(&self) -> &str;

    /// What the source holds for one record: all of it, or what is new since `visit.position`.
    ///
    /// Any part may be asked for again, and an answer counts only once the run has written it.
    async fn fetch(&self, visit: &Visit<'_>) -> Result<Answer, SourceError>;

    /// Whether it is known, without asking the source, that there is nothing to fetch.
    fn is_idle(&self, _record: &SubscribedRecord, _position: &str) -> bool {
        false
    }
}

/// One handler's look at one record.
pub struct Visit<'a> {
    /// The patient to ask about.
    pub record: &'a Record,
    /// As the handler's last answer gave it, or empty.
    pub position: &'a str,
    /// The handler's relationships, by source id.
    pub known: &'a BTreeMap<String, Relationship>,
    /// For further calls to the store.
    pub session: &'a Session,
}

impl Visit<'_> {
    /// The patient's numbers from one authority, without any that another patient has too.
    ///
    /// `authority` is written as PID-3.4 is, and may go on with a type: `NORTH`, `MRN&2.999.1` or `NORTH^MR`.
    pub fn numbers(&self, authority: &str) -> Vec<&str> {
        let mut numbers = Vec::from_iter(numbers(self.record, authority).filter_map(Result::ok));
        numbers.dedup();
        numbers
    }
}

/// A record's numbers from one authority. One that another patient has too is an `Err`.
pub(crate) fn numbers<'a>(
    record: &'a Record,
    authority: &str,
) -> impl Iterator<Item = Result<&'a str, &'a str>> {
    let series = Identifier::typed(&format!("^^^{authority}"));
    record.identifiers.iter().filter_map(move |held| {
        let is_shared = held.also_held_as.iter().any(|other| Identifier::typed(other).is_of_series(&series));
        Identifier::from(held).is_of_series(&series).then_some(if is_shared {
            Err(&*held.value)
        } else {
            Ok(&*held.value)
        })
    })
}

/// What a source holds for one record.
#[derive(Debug, Default)]
pub struct Answer {
    /// Each source id once. Two that differ under one id are both refused.
    pub found: Vec<Found>,
    /// Items that are of no use. Each counts as a failure.
    pub refused: Vec<Refusal>,
    /// Replaces the handler's position.
    pub position: Option<String>,
    /// Archives the known documents that are not in `found`, unless that is empty or anything was refused.
    pub archive_missing: bool,
}

impl Answer {
    /// Puts an item under `found` or `refused`.
    pub fn add(&mut self, item: Result<Found, Refusal>) {
        match item {
            Ok(found) => self.found.push(found),
            Err(refusal) => self.refused.push(refusal),
        }
    }
}

/// One document, as its source has it now.
#[derive(Debug, Clone)]
pub struct Found {
    /// The source's own id, which a correction keeps.
    pub source_id: String,
    /// What the record is to show.
    pub content: Content,
    /// Where it came from, for people.
    pub source: String,
    /// Kept with a version, and given back in its relationship.
    pub memo: String,
}

impl Found {
    /// `source` says where it came from, for the version's history.
    pub fn new(source_id: &str, content: Content, source: impl Into<String>) -> Self {
        Self { source_id: shorten(source_id), content, source: source.into(), memo: String::new() }
    }
}

/// What a source says of a document.
#[derive(Debug, Clone)]
pub enum Content {
    /// A FHIR resource. The run makes the record its patient.
    Current(Object),
    /// The source took it back, so it is archived.
    Withdrawn,
}

/// An item that cannot be filed. The others go on.
#[derive(Debug, Clone)]
pub struct Refusal {
    /// Free of patient data.
    pub reason: String,
    /// The source's id for it, or its file's name.
    pub item: String,
}

impl Refusal {
    /// `reason` must hold no patient data. `item` says which one it was.
    pub fn new(reason: impl Into<String>, item: &str) -> Self {
        Self { reason: reason.into(), item: shorten(item) }
    }

    /// For an item that names another patient than the one asked about.
    pub fn of_other_patient(item: &str) -> Self {
        Self::new("a document's patient is not the record's", item)
    }
}

/// Its text must be free of patient data.
#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    /// Worth another try.
    #[error("{0}")]
    Away(String),
    /// It gave no answer within this time. It is tried again.
    #[error("no answer within {0:?}")]
    Slow(Duration),
    /// Its answer will not do, and trying again would not help.
    #[error("{0}")]
    Unusable(String),
    /// The store refused a call.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// An id of any length as one that the store takes, and that is still its own.
pub(crate) fn shorten(id: &str) -> String {
    if id.len() <= MAX_ID_BYTES && !id.contains('\0') {
        return id.to_owned();
    }
    let start = &id[..id.floor_char_boundary(MAX_ID_BYTES - 33)];
    format!("{}~{:032x}", start.replace('\0', ""), xxh3_128(id.as_bytes()))
}
