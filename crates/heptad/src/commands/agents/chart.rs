//! One record, for people and for scripts.

use anyhow::Result;
use heptad_hl7::identity::Identifier;
use heptad_proto::v1::{Document, GetRecordResponse, Record, Subscription};
use serde::Serialize;
use serde_json::value::RawValue;

use super::local_time;
use crate::output::{Table, safe};

pub fn name(record: &Record) -> String {
    let names = [&*record.family_name, &*record.given_name];
    Vec::from_iter(names.into_iter().filter(|name| !name.is_empty())).join(", ")
}

pub fn identifiers(record: &Record) -> String {
    Vec::from_iter(record.identifiers.iter().map(|id| Identifier::from(id).to_string())).join("~")
}

pub fn as_text(view: &GetRecordResponse, all_versions: bool) -> String {
    let mut lines = Vec::new();
    if let Some(record) = &view.record {
        lines.push(format!("{}  {}  {}", name(record), record.birth_date, record.sex));
        lines.push(format!("Record {}: {}", record.id, identifiers(record)));
    }
    lines.extend(view.merged.iter().map(|prior| format!("Merged with {}: {}", prior.id, identifiers(prior))));
    for Subscription { agent, active, handlers, .. } in &view.subscriptions {
        lines.push(format!("{} {agent}", if *active { "Subscribed to" } else { "Unsubscribed from" }));
        lines.extend(
            handlers.iter().map(|(name, state)| format!("  {name} last ran at {}", local_time(state.ran_at))),
        );
    }
    let mut text: String = lines.iter().map(|line| safe(line.trim_end()) + "\n").collect();
    for documents in view.documents.chunk_by(|a, b| a.r#type == b.r#type) {
        text += &format!("\n{}", table(documents, all_versions));
    }
    if view.documents.is_empty() { text + "\nIt has no documents." } else { text }
}

fn table(documents: &[Document], all_versions: bool) -> Table {
    let kind = match &*documents[0].r#type {
        "Observation" => ["RESULT", "VALUE"],
        "AllergyIntolerance" => ["ALLERGY", "REACTION"],
        _ => ["IMMUNIZATION", "DOSE"],
    };
    let headings = [kind[0], kind[1], "STATUS", "TIME", "VERSION", "WRITTEN", "BY", "SOURCE"];
    let shown = if all_versions { headings.len() } else { 5 };
    let mut table = Table::new(&headings[..shown]);
    for (index, version) in documents.iter().flat_map(|document| document.versions.iter().enumerate()) {
        let title = if index == 0 { &version.title } else { "  before that" };
        let status = if version.archived { "archived" } else { &version.status };
        let (number, written) = (version.number.to_string(), local_time(version.written_at));
        let cells = [
            title,
            &version.value,
            status,
            &version.time,
            &number,
            &written,
            &version.author,
            &version.source,
        ];
        table.row(&cells[..shown]);
    }
    table
}

/// As the store's answer, but with each body as JSON and not as a string.
#[derive(Serialize)]
pub struct Chart<'a> {
    record: &'a Option<Record>,
    merged: &'a [Record],
    subscriptions: &'a [Subscription],
    documents: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: &'a str,
    record_id: &'a str,
    r#type: &'a str,
    handler: &'a str,
    source_id: &'a str,
    versions: Vec<Version<'a>>,
}

#[derive(Serialize)]
struct Version<'a> {
    number: u32,
    archived: bool,
    author: &'a str,
    source: &'a str,
    written_at: Option<jiff::Timestamp>,
    body: &'a RawValue,
}

pub fn as_json(view: &GetRecordResponse) -> Result<Chart<'_>> {
    let mut documents = Vec::new();
    for Document { id, record_id, r#type, handler, source_id, versions: kept, .. } in &view.documents {
        let mut versions = Vec::new();
        for version in kept {
            versions.push(Version {
                number: version.number,
                archived: version.archived,
                author: &version.author,
                source: &version.source,
                written_at: heptad_proto::time::timestamp(version.written_at),
                body: serde_json::from_str(&version.body)?,
            });
        }
        documents.push(Entry { id, record_id, r#type, handler, source_id, versions });
    }
    Ok(Chart { record: &view.record, merged: &view.merged, subscriptions: &view.subscriptions, documents })
}
