//! Decides, with no I/O, what the handlers' answers change in one record.

use std::collections::BTreeMap;

use heptad_proto::v1::{DocumentWrite, Record, RunCounts, WriteDocumentsRequest};

use crate::{Answer, Content, Found, Refusal, Visit};

pub(super) struct Plan {
    /// Has no position when there is nothing to write.
    pub write: WriteDocumentsRequest,
    pub counts: RunCounts,
    /// Each with its handler.
    pub refusals: Vec<(String, Refusal)>,
}

impl Plan {
    pub fn new(record: &Record, revision: u64) -> Self {
        let write = WriteDocumentsRequest { record_id: record.id.clone(), revision, ..Default::default() };
        Self { write, counts: RunCounts::default(), refusals: Vec::new() }
    }

    pub fn add(&mut self, handler: &str, visit: &Visit, answer: Answer) {
        let Answer { found, mut refused, position, archive_missing } = answer;
        let mut found = distinct(found, &mut refused);
        // A source that follows a merge moves documents to the survivor's number, and withdraws none by that.
        if archive_missing && !found.is_empty() && refused.is_empty() && visit.record.merged_into.is_empty() {
            for known in
                visit.known.values().filter(|known| known.record_id == visit.record.id && !known.archived)
            {
                let missing =
                    || Found::new(&known.source_id, Content::Withdrawn, "no longer in the source's answer");
                found.entry(known.source_id.clone()).or_insert_with(|| (missing(), String::new()));
            }
        }

        let written_before = self.write.documents.len();
        for (source_id, (Found { content, source, memo, .. }, digest)) in found {
            let known = visit.known.get(&source_id);
            let counts = &mut self.counts;
            let (count, is_change) = match (&content, known) {
                (Content::Withdrawn, None) => continue,
                (Content::Withdrawn, Some(known)) if known.archived => (&mut counts.unchanged, false),
                (Content::Withdrawn, Some(_)) => (&mut counts.archived, true),
                (Content::Current(_), None) => (&mut counts.added, true),
                (_, Some(known)) if known.digest == digest && !known.archived => {
                    (&mut counts.unchanged, false)
                }
                (_, Some(_)) => (&mut counts.updated, true),
            };
            *count += 1;
            if is_change {
                let body = match content {
                    Content::Current(resource) => Some(resource.about(&visit.record.id).to_string()),
                    Content::Withdrawn => None,
                };
                let (handler, source) = (handler.to_owned(), source.replace('\0', ""));
                self.write.documents.push(DocumentWrite { handler, source_id, body, source, digest, memo });
            }
        }
        let position = position.unwrap_or_else(|| visit.position.to_owned());
        if position != visit.position || self.write.documents.len() > written_before {
            self.write.positions.insert(handler.to_owned(), position);
        }
        self.refusals.extend(refused.into_iter().map(|refusal| (handler.to_owned(), refusal)));
    }
}

/// Each source id's document with its digest. Of two that differ, neither may overwrite the other.
fn distinct(found: Vec<Found>, refused: &mut Vec<Refusal>) -> BTreeMap<String, (Found, String)> {
    let mut by_id = BTreeMap::new();
    let mut contested = Vec::new();
    for found in found {
        let digest = match &found.content {
            Content::Current(resource) => resource.digest(),
            Content::Withdrawn => String::new(),
        };
        if let Some((earlier, its_digest)) = by_id.insert(found.source_id.clone(), (found, digest.clone()))
            && its_digest != digest
        {
            contested.push(earlier.source_id);
        }
    }
    for id in contested {
        if by_id.remove(&id).is_some() {
            refused.push(Refusal::new("the source gave one id to documents that differ", &id));
        }
    }
    by_id
}
