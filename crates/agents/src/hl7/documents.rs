//! From excerpts to the documents that change, with no I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use heptad_config::agents::Kind;
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{Excerpt, PatientMessage, Relationship};
use jiff::tz::TimeZone;

use super::fields::Reading;
use super::legacy::Legacy;
use super::{allergies, excerpt, immunizations, labs, segments_of};
use crate::fhir::Object;
use crate::{Content, Found, Refusal};

pub(super) struct Reader {
    pub kind: Kind,
    pub zone: TimeZone,
    /// Whether a message's AL1 are all that its sender knows of.
    pub lists_are_whole: bool,
}

/// The messages after a handler's position.
#[derive(Default)]
pub(super) struct News {
    /// Whether that was the start.
    pub is_everything: bool,
    pub excerpts: Vec<Excerpt>,
    /// Receipts that are another patient's, or have nothing for this handler.
    pub passed_over: HashSet<String>,
    pub refused: Vec<Refusal>,
}

/// One document, and the statements that made it what it is.
#[derive(Default)]
pub(super) struct Thread {
    /// Each statement's name, which starts with its receipt's id. A document is known by any one of them.
    pub names: Vec<String>,
    pub state: State,
    /// The message that had the last word.
    pub source: String,
}

#[derive(Clone, Default)]
pub(super) enum State {
    Stands(Object),
    #[default]
    Withdrawn,
    /// As an earlier release left it.
    Untouched,
}

impl Thread {
    pub fn set(&mut self, state: State, source: &str) {
        self.state = state;
        source.clone_into(&mut self.source);
    }
}

impl News {
    /// `None` stands for all.
    pub fn topics(&self) -> Option<BTreeSet<&str>> {
        let topics = self.excerpts.iter().flat_map(|excerpt| &excerpt.topics);
        (!self.is_everything).then(|| topics.map(String::as_str).collect())
    }
}

impl Reader {
    /// Adds a message of the record to the news.
    pub fn take(&self, stored: PatientMessage, record_id: &str, news: &mut News) {
        let Some(message) = parse(&stored) else { return };
        let text = excerpt::of(&message, segments_of(self.kind)).unwrap_or_default();
        let cut = PatientMessage {
            text,
            receipt_id: stored.receipt_id.clone(),
            charset: stored.charset.clone(),
            ..stored
        };
        let topics =
            parse(&cut).map(|cut_message| self.topics(&Reading::new(&cut_message, &cut, &self.zone)));
        let mut topics = Vec::from_iter(topics.unwrap_or_default());
        if !topics.is_empty() && message.is_fragment() {
            let reason = "a message is a fragment (DSC or ADD), so its values may be cut short";
            news.refused.push(Refusal::new(reason, &format!("receipt {}", cut.receipt_id)));
            topics.clear();
        }
        if topics.is_empty() {
            news.passed_over.insert(cut.receipt_id);
        } else {
            news.excerpts.push(Excerpt { message: Some(cut), topics, record_id: record_id.to_owned() });
        }
    }

    /// Statements of different topics have nothing to do with each other.
    fn topics(&self, reading: &Reading) -> BTreeSet<String> {
        let has_any = match self.kind {
            Kind::Labs => return labs::topics(reading),
            Kind::Allergies => true,
            Kind::Immunizations => immunizations::has_doses(reading),
        };
        has_any.then(|| reading.sender.clone()).into_iter().collect()
    }

    /// What the news changes in the documents of a record and those merged with it. `kept` has their excerpts on
    /// the news' topics.
    pub fn changes(
        &self,
        record_id: &str,
        known: &BTreeMap<String, Relationship>,
        kept: &[Excerpt],
        news: &News,
    ) -> Vec<Found> {
        let mut excerpts = BTreeMap::new();
        for excerpt in kept.iter().chain(&news.excerpts) {
            let Some(stored) = &excerpt.message else { continue };
            if excerpt.record_id != record_id || !news.passed_over.contains(&stored.receipt_id) {
                excerpts.insert((&*stored.receipt_id, &*excerpt.record_id), stored);
            }
        }
        let is_at_hand = |receipt: &str| {
            news.passed_over.contains(receipt)
                || excerpts.range((receipt, "")..).next().is_some_and(|((id, _), _)| *id == receipt)
        };
        let (mut documents, mut seeds) = (BTreeMap::<String, Vec<&Relationship>>::new(), Vec::new());
        for relationship in known.values().filter(|relationship| !relationship.memo.is_empty()) {
            let name = match Legacy::of(relationship, self.kind) {
                Ok(legacy) if is_at_hand(&legacy.receipt_id) => legacy.name,
                Ok(legacy) => seeds.push_mut(legacy).name.clone(),
                Err(Some(name)) => name.to_owned(),
                Err(None) => continue,
            };
            documents.entry(name).or_default().push(relationship);
        }

        let topics = news.topics();
        let is_topical = |topic: &str| topics.as_ref().is_none_or(|topics| topics.contains(topic));
        seeds.retain(|seed| is_topical(&seed.topic));
        let messages = Vec::from_iter(excerpts.values().filter_map(|stored| Some((parse(stored)?, *stored))));
        let readings = Vec::from_iter(
            messages.iter().map(|(message, stored)| Reading::new(message, stored, &self.zone)),
        );
        let threads = match self.kind {
            Kind::Labs => labs::threads(&readings, &seeds, is_topical, &self.zone),
            Kind::Allergies => allergies::threads(&readings, &seeds, self.lists_are_whole),
            Kind::Immunizations => immunizations::threads(&readings, &seeds),
        };

        let old: HashSet<&str> =
            kept.iter().filter_map(|excerpt| Some(&*excerpt.message.as_ref()?.receipt_id)).collect();
        let own: HashMap<&str, bool> = excerpts
            .keys()
            .filter(|(_, record)| *record == record_id)
            .map(|(id, _)| (*id, !old.contains(id)))
            .collect();
        let mut found = Vec::new();
        for thread in threads {
            settle(thread, &mut documents, &own, &mut found);
        }
        if news.is_everything {
            for (name, documents) in documents {
                found.extend(
                    documents.into_iter().filter_map(|document| withdrawal(document, &name, NO_LONGER)),
                );
            }
        }
        found
    }
}

const NO_LONGER: &str = "its message is no longer read as saying this of this patient";

/// Finds the thread's document, and adds what is to become of it. `own` has the record's own receipts, each with
/// whether it is new.
fn settle(
    thread: Thread,
    documents: &mut BTreeMap<String, Vec<&Relationship>>,
    own: &HashMap<&str, bool>,
    found: &mut Vec<Found>,
) {
    let mut held: Vec<(&String, &Relationship)> = Vec::new();
    for name in &thread.names {
        held.extend(documents.remove(name).into_iter().flatten().map(|document| (name, document)));
    }
    held.sort_by_key(|(_, document)| document.archived);
    let of_own = |name: &String| own.get(name.split('|').next().unwrap_or_default()).copied();
    let others = held.iter().skip(usize::from(!matches!(thread.state, State::Withdrawn)));
    found.extend(others.filter_map(|(name, document)| withdrawal(document, name, &thread.source)));

    let State::Stands(resource) = thread.state else { return };
    let (memo, source_id) = match held.first() {
        Some((name, document)) => {
            let is_said_again =
                thread.names.iter().any(|other| other != *name && of_own(other) == Some(true));
            if !document.archived && document.digest == resource.digest() && !is_said_again {
                return;
            }
            (*name, &document.source_id)
        }
        // A record that is merged with this one adds its own documents, so that they stay its own.
        None => match thread.names.iter().find(|name| of_own(name).is_some()) {
            Some(name) => (name, name),
            None => return,
        },
    };
    found.push(Found {
        source_id: source_id.clone(),
        content: Content::Current(resource),
        source: thread.source,
        memo: memo.clone(),
    });
}

fn withdrawal(document: &Relationship, name: &str, source: &str) -> Option<Found> {
    let (source_id, source, memo) = (document.source_id.clone(), source.to_owned(), name.to_owned());
    (!document.archived).then_some(Found { source_id, content: Content::Withdrawn, source, memo })
}

fn parse(stored: &PatientMessage) -> Option<Message<'_>> {
    Message::parse_in(&stored.text, stored.charset.parse().unwrap_or(Charset::UTF_8)).ok()
}
