//! What a message carries for people to read: text reports, and embedded documents.

use axum::extract::{Path, Query};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use heptad_client::repair;
use heptad_client::words::number;
use heptad_hl7::{Message, Segment, SegmentName};

use maud::{Markup, html};
use serde::Deserialize;

use super::{LARGEST_HANDLED, charset_of, text_of};
use crate::web::widgets::{self, value};
use crate::web::{Context, Failure, Reply};

/// One shorter line reads well enough among the fields.
const SHORTEST_REPORT: usize = 120;
const MOST_DOCUMENTS: usize = 50;

/// The only types that a browser is let to show, as none runs a script in the console's origin. A document is
/// known by its first bytes, whatever its sender calls it.
const VIEWABLE: [(&[u8], &str, &str); 4] = [
    (b"%PDF-", "application/pdf", "pdf"),
    (b"\x89PNG\r\n\x1a\n", "image/png", "png"),
    (b"\xff\xd8\xff", "image/jpeg", "jpg"),
    (b"GIF8", "image/gif", "gif"),
];

/// Its media type and extension.
fn viewable(document: &[u8]) -> Option<(&'static str, &'static str)> {
    let known = VIEWABLE.iter().find(|(start, ..)| document.starts_with(start));
    known.map(|&(_, media_type, extension)| (media_type, extension))
}

pub fn render(path: &str, message: &Message) -> Markup {
    html! { (texts(message)) (documents(path, message)) }
}

/// A report is a run of OBX segments of text with one code and one status.
fn texts(message: &Message) -> Markup {
    let segments = Vec::from_iter(message.segments());
    let is_text = |segment: &Segment| segment.name() == SegmentName::OBX && segment.is_prose(5);
    let is_one_report = |one: &Segment, next: &Segment| {
        is_text(one)
            && is_text(next)
            && [3, 11].iter().all(|&field| one.field(field).raw() == next.field(field).raw())
    };
    let reports = segments.chunk_by(is_one_report).filter(|run| is_text(&run[0])).filter_map(|run| {
        let lines = run.iter().flat_map(|segment| segment.field(5).parts()).map(|line| line.decoded());
        let text = Vec::from_iter(lines).join("\n").replace("\r\n", "\n");
        (text.trim().contains(['\n', '\r']) || text.len() >= SHORTEST_REPORT).then_some((run[0], text))
    });
    let reports = Vec::from_iter(reports);
    html! {
        @if !reports.is_empty() { h2 { "Report" } }
        @for (first, text) in &reports { .card.report {
            h3 { (value(&first.field(3).decoded())) " " span.muted { "status " (value(&first.field(11).value())) } }
            pre { (widgets::limited(text, LARGEST_HANDLED)) }
        } }
    }
}

fn documents(path: &str, message: &Message) -> Markup {
    let is_embedded = |segment: Segment| {
        segment.name() == SegmentName::OBX && segment.field(2).value().eq_ignore_ascii_case("ED")
    };
    if !message.segments().any(is_embedded) {
        return html! {};
    }
    html! {
        h2 { "Documents" }
        @match heptad_rules::embedded_documents(message) {
            Err(cause) => (widgets::missing(&cause)),
            Ok(documents) => {
                @for (document, place) in documents.iter().zip(1..=MOST_DOCUMENTS) {
                    @let (address, kind) = (format!("{path}/document?number={place}"), viewable(document.bytes()));
                    .card.stack.document {
                        .row {
                            strong { "Document " (place) }
                            span.muted { (kind.map_or("of a type that can only be saved", |kind| kind.0)) ", " (number(document.bytes().len() as u64)) " bytes" }
                            @if kind.is_some() { a.button.small href=(address) target="_blank" { "View" } }
                            a.button.small href={ (address) "&save=true" } { "Save" }
                        }
                        @if kind.is_some_and(|kind| kind.0.starts_with("image/")) { img src=(address) loading="lazy" alt={ "Document " (place) }; }
                    }
                }
                @if documents.len() > MOST_DOCUMENTS { p.muted { "And " (documents.len() - MOST_DOCUMENTS) " more." } }
            }
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    /// From 1.
    number: usize,
    save: bool,
}

pub async fn document(
    context: Context,
    Path(id): Path<String>,
    Query(Wanted { number, save }): Query<Wanted>,
) -> Reply {
    let (receipt, _) = repair::journey(&context.config, &id).await?;
    let document = tokio::task::block_in_place(|| {
        let text = text_of(&receipt);
        let documents =
            heptad_rules::embedded_documents(&Message::parse_in(&text, charset_of(&receipt)).ok()?);
        Some(documents.ok()?.get(number.checked_sub(1)?)?.bytes().to_vec())
    });
    let document =
        document.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "The message has no such document."))?;
    let action = if save { "exported" } else { "viewed" };
    context.audit(action, "/messages/ID/document", format!("id={id:?} number={number}")).await?;

    Ok(match viewable(&document) {
        Some((media_type, _)) if !save => ([(header::CONTENT_TYPE, media_type)], document).into_response(),
        kind => {
            let name = format!("{}-{number}.{}", receipt.receipt_id, kind.map_or("bin", |kind| kind.1));
            widgets::download(&name, "application/octet-stream", document)
        }
    })
}
