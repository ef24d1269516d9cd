//! Patients' records, with their documents and each one's versions.

use axum::extract::{Path, Query};
use heptad_client::services;
use heptad_client::words::{counted, number};
use heptad_hl7::identity::Identifier;
use heptad_proto::v1::{Document, ExportRecordRequest, GetRecordRequest, ListRecordsRequest, Record};
use maud::{Markup, html};
use serde::Deserialize;

use crate::web::widgets::{download, empty, pill, segments, table, time, value};
use crate::web::{Context, Reply, Section, link};

const DOCUMENTS_A_PAGE: usize = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Search {
    q: String,
    agent: String,
    page: String,
    /// How many documents to pass over.
    skip: usize,
}

pub async fn list(context: Context, Query(Search { q, agent, page, .. }): Query<Search>) -> Reply {
    let request = ListRecordsRequest { query: q.trim().to_owned(), agent: agent.clone(), limit: 0, page };
    let found = services::records(&context.config).await?.list_records(request).await?.into_inner();
    let rows = html! { @for (summary, record) in found.records.iter().filter_map(|found| Some((found, found.record.as_ref()?))) {
        tr.openable {
            td { a href={ "/records/" (record.id) } { (name(record)) } }
            td { (identifiers(record)) }
            td.nowrap { (record.birth_date) }
            td.number { (number(summary.documents)) }
            td { (summary.agents.join(", ")) }
        }
    } };
    let doubts = context.console.latest_survey().await.tallies.as_ref().map_or(0, |tallies| tallies.doubts);
    let content = html! {
        @if doubts > 0 { p { a.button href="/doubts" { (counted(doubts, "doubt")) " about whose a message is →" } } }
        form.card.search action="/records" role="search" { .row {
            input type="search" name="q" value=(q) autocomplete="off" placeholder="Patient id, or the start of a family name" aria-label="Patient id or family name";
            button.primary { "Search" }
        } }
        @if found.records.is_empty() {
            (empty("No records found", html! { "An agent with " code { "enrol" } " makes a record for each patient that it sees." }))
        } @else { (table(&["Patient", "Identifiers", "Born", "#Documents", "Agents"], rows)) }
        @if !found.next_page.is_empty() {
            a.button rel="next" href=(link("/records", &[("q", &q), ("agent", &agent), ("page", &found.next_page)])) { "More →" }
        }
    };
    Ok(context.page(Section::Records, "Records", content))
}

pub(super) fn name(record: &Record) -> Markup {
    match format!("{}, {}", record.family_name, record.given_name).trim_matches([',', ' ']) {
        "" => html! { "No name" },
        name => value(name),
    }
}

pub(super) fn identifiers(record: &Record) -> Markup {
    html! { @for identifier in &record.identifiers {
        a href=(link("/messages", &[("q", &Identifier::from(identifier).to_string())])) title="This patient's messages" { code { (value(&identifier.value)) } }
        span.muted { " " (value(&identifier.authority)) " " }
    } }
}

pub async fn page(
    context: Context,
    Path(id): Path<String>,
    Query(Search { skip, .. }): Query<Search>,
) -> Reply {
    let request = GetRecordRequest { record: id, versions: true };
    let found = services::records(&context.config).await?.get_record(request).await?.into_inner();
    let record = found.record.unwrap_or_default();
    let shown: Vec<&Document> = found.documents.iter().skip(skip).take(DOCUMENTS_A_PAGE).collect();
    let heading = html! { h1 { (name(&record)) } a.button href={ "/records/" (record.id) "/bundle" } { "Export as FHIR" } };
    let content = html! {
        dl.card.facts {
            div { dt { "Identifiers" } dd { (identifiers(&record)) } }
            div { dt { "Born" } dd { (record.birth_date) } }
            div { dt { "Sex" } dd { (record.sex) } }
            div { dt { "Agents" } dd { @for subscription in &found.subscriptions {
                (subscription.agent) @if !subscription.active { span.muted { " (unsubscribed)" } } " "
            } } }
            @if !found.merged.is_empty() { div { dt { "Merged into this" } dd { @for other in &found.merged { (identifiers(other)) } } } }
        }
        @if found.documents.is_empty() { (empty("No documents yet", "They come with the next run of an agent that this record is subscribed to.")) }
        @for kind in shown.chunk_by(|one, next| one.r#type == next.r#type) {
            h2 { (kind[0].r#type) }
            (table(&["What", "Value", "Status", "When", "Versions"], html! { @for document in kind { (row(document)) } }))
        }
        @if found.documents.len() > skip.saturating_add(shown.len()) { a.button rel="next" href={ "?skip=" (skip + shown.len()) } { "More →" } }
    };
    Ok(context.page_under(Section::Records, "Record", heading, content))
}

fn row(document: &Document) -> Markup {
    html! { @if let Some(latest) = document.versions.first() { tr {
        td { strong { (value(&latest.title)) } }
        td { (value(&latest.value)) }
        td { (pill(if latest.archived { "archived" } else { &latest.status })) }
        td.nowrap { (value(&latest.time)) }
        td { details {
            summary { (counted(document.versions.len() as u64, "version")) }
            @for version in &document.versions { details {
                summary { (version.number) ". " (value(&version.value)) @if version.archived { " (archived)" }
                    span.muted { " · " (time(version.written_at)) " by " (version.author) } }
                p.muted { (value(&version.source)) }
                (segments(&indented(&version.body)))
            } }
        } }
    } } }
}

fn indented(json: &str) -> String {
    serde_json::from_str::<serde_json::Value>(json)
        .map_or_else(|_| json.to_owned(), |parsed| format!("{parsed:#}"))
}

pub async fn export(context: Context, Path(record): Path<String>) -> Reply {
    let exported =
        services::records(&context.config).await?.export_record(ExportRecordRequest { record }).await?;
    Ok(download("record.json", "application/fhir+json", exported.into_inner().bundle))
}
