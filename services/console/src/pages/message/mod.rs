//! One message: its journey, its fields, its bytes and its earlier versions.

pub mod actions;
pub mod edit;
mod fhir;
mod fields;
mod findings;
mod journey;
pub mod reports;

use std::borrow::Cow;

use axum::extract::{Path, Query};
use heptad_client::words::number;
use heptad_client::{repair, services};
use heptad_hl7::{Charset, Message};
use heptad_proto::v1::{Journey, ReceiptSummary, Role, ShowRequest, ShowResponse};
use maud::{Markup, html};
use serde::Deserialize;

use crate::web::widgets::{self, pill, segments, time, value};
use crate::web::{Context, Failure, Reply, Section, link};

/// Larger messages are neither compared nor edited in a page.
pub const LARGEST_HANDLED: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    /// How many segments to pass over.
    skip: usize,
    /// `fhir` or `findings`, which are shown in place of its fields and bytes.
    r#as: String,
}

pub fn charset_of(receipt: &ReceiptSummary) -> Charset {
    receipt.charset.parse().unwrap_or_default()
}

pub fn text_of(receipt: &ReceiptSummary) -> Cow<'_, str> {
    charset_of(receipt).decode_lossy(&receipt.body)
}

/// A message that is not HL7 has no MessageID, and has a reason only if it was turned away or binned.
fn is_stored(receipt: &ReceiptSummary) -> bool {
    !receipt.message_id.is_empty()
        || !receipt.format.is_empty() && (receipt.reason.is_empty() || receipt.state == "binned")
}

pub async fn page(context: Context, Path(id): Path<String>, Query(view): Query<View>) -> Reply {
    let shown =
        services::store(&context.config).await?.show(ShowRequest { id: id.clone() }).await?.into_inner();
    let (receipt, journey) = repair::chosen(&shown, &id)?;
    // Parsing a very large message would hold up the other pages.
    let content = tokio::task::block_in_place(|| content(&context, &shown, receipt, journey, view));
    Ok(context.page_under(Section::Messages, "Message", heading(&context, receipt), content))
}

fn heading(context: &Context, receipt: &ReceiptSummary) -> Markup {
    let path = format!("/messages/{}", receipt.receipt_id);
    let is_moving = matches!(&*receipt.state, "stored" | "queued");
    html! {
        h1 {
            @if receipt.r#type.is_empty() { "Message" } @else { (value(&receipt.r#type)) }
            " " span.muted { (value(&receipt.patient_name)) } " "
            // Each look is audited, so the page follows a moving message only for a while.
            span #state data-live data-refresh=[is_moving.then_some(2)] data-refresh-limit="30" { (pill(&receipt.state)) }
        }
        .row {
            a.button href={ (path) "/download" } { "Download" }
            @if receipt.state != "rejected" { a.button href={ "/tester?message=" (receipt.receipt_id) } { "Test routes" } }
            @if receipt.format.is_empty() && receipt.state != "rejected" {
                a.button href={ (path) "?as=findings#view" } { "Validate" }
                a.button href={ (path) "?as=fhir#view" } { "Show as FHIR" }
            }
            @if context.is_at_least(Role::Analyst) { a.button href={ (path) "/edit" } { "Edit and resend" } }
            @if context.is_at_least(Role::Analyst) && is_stored(receipt) {
                (context.form(&format!("{path}/resend"), &[], html! {
                    button data-confirm="Send this message again to every destination that it matches?" { "Resend to all" }
                }))
            }
        }
    }
}

fn content(
    context: &Context,
    shown: &ShowResponse,
    receipt: &ReceiptSummary,
    journey: &Journey,
    view: View,
) -> Markup {
    let text = text_of(receipt);
    let message = Message::parse_in(&text, charset_of(receipt)).ok();
    let path = format!("/messages/{}", receipt.receipt_id);
    let other_view = match &*view.r#as {
        "fhir" => Some(("As FHIR", fhir::render(&context.config, message.as_ref()))),
        "findings" => {
            Some(("Findings", findings::render(&context.config, &receipt.source, message.as_ref())))
        }
        _ => None,
    };
    html! {
        (facts(shown, receipt))
        h2 { "Journey" }
        #journey data-live { (journey::render(context, receipt, journey, message.as_ref())) }
        @if shown.journeys.len() > 1 { h2 { "Versions and resends" } (versions(shown, receipt, message.as_ref())) }
        @if let Some((title, content)) = other_view {
            h2 #view { (title) }
            p { a href={ (path) "#fields" } { "Show its fields and bytes" } }
            (content)
        } @else {
            @if let Some(message) = &message {
                (reports::render(&path, message))
                h2 #fields { "Fields" }
                (fields::render(message, view.skip))
            }
            h2 { "Original bytes" }
            .card { (segments(&text)) }
        }
    }
}

fn facts(shown: &ShowResponse, receipt: &ReceiptSummary) -> Markup {
    let fact = |name: &str, content: Markup| html! { div { dt { (name) } dd { (content) } } };
    html! {
        dl.card.facts {
            @if !receipt.patient_id.is_empty() {
                (fact("Patient id", html! { a href=(link("/messages", &[("q", &receipt.patient_id)])) { (value(&receipt.patient_id)) } }))
            }
            @if !receipt.control_id.is_empty() { (fact("Control id", value(&receipt.control_id))) }
            (fact("Source", html! { (receipt.source) }))
            (fact("Size", html! { (number(receipt.size.into())) " bytes, " (receipt.charset) }))
            @if let Some(row) = &shown.message {
                (fact(&format!("MessageID in {}_HL7Data", row.schema), html! {
                    button.path type="button" data-copy title="Copy" { (row.message_id) }
                }))
            }
        }
        @if let Some(row) = shown.message.as_ref().filter(|row| !row.status_message.is_empty()) {
            p.banner.warn { (value(&row.status_message)) }
        }
    }
}

fn versions(shown: &ShowResponse, current: &ReceiptSummary, message: Option<&Message>) -> Markup {
    let rows = html! { @for receipt in shown.journeys.iter().filter_map(|journey| journey.receipt.as_ref()) {
        @let is_current = receipt.receipt_id == current.receipt_id;
        tr {
            td.nowrap { @if is_current { strong { (time(receipt.accepted_at)) } } @else {
                a href={ "/messages/" (receipt.receipt_id) } { (time(receipt.accepted_at)) }
            } }
            td.number { (receipt.revision) }
            td { @if receipt.follows.is_empty() { (value(&receipt.origin)) } @else { "resent" } }
            td { (pill(&receipt.state)) }
            td {
                @if is_current { span.muted { "shown here" } }
                @else if receipt.revision != current.revision && !receipt.body.is_empty() {
                    details {
                        summary { "From that version to this" }
                        (compared(Message::parse_in(&text_of(receipt), charset_of(receipt)).ok().as_ref(), message))
                    }
                }
            }
        }
    } };
    widgets::table(&["Received", "#Version", "From", "State", "Differences"], rows)
}

pub fn compared(before: Option<&Message>, after: Option<&Message>) -> Markup {
    let is_small =
        |message: &&Message| message.as_str().len() <= LARGEST_HANDLED && message.segments().len() <= 2000;
    match before.filter(is_small).zip(after.filter(is_small)) {
        Some((before, after)) => widgets::changes(&heptad_rules::diff(before, after)),
        None => html! { p.muted { "One of the two is unreadable, or too large to compare here." } },
    }
}

pub async fn download(context: Context, Path(id): Path<String>) -> Reply {
    let (receipt, _) = repair::journey(&context.config, &id).await?;
    context.audit("exported", "/messages/ID/download", format!("id={id:?}")).await?;
    if receipt.body.is_empty() && receipt.size > 0 {
        return Err(Failure::invalid("The bytes of this message are no longer in its table."));
    }
    Ok(widgets::download(
        &format!("{}.{}", receipt.receipt_id, heptad_formats::Format::of_tag(&receipt.format).extension()),
        "application/octet-stream",
        receipt.body,
    ))
}
