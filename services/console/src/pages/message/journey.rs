//! What happened to one receipt, step by step.

use heptad_access::Need;
use heptad_client::repair::explain;
use heptad_hl7::{Charset, Message};
use heptad_proto::ReceiptId;
use heptad_proto::v1::{Delivery, DeliveryState, Journey, ProblemKind, ReceiptSummary, Role};
use maud::{Markup, html};

use super::{charset_of, compared};
use crate::web::Context;
use crate::web::widgets::{pill, segments, time, value};

/// Copies past this many, as of a message that was split, are listed without their content.
const COPIES_IN_FULL: usize = 20;

pub fn render(
    context: &Context,
    receipt: &ReceiptSummary,
    journey: &Journey,
    message: Option<&Message>,
) -> Markup {
    let is_stored = super::is_stored(receipt);
    html! {
            ol.card.steps {
                (step(receipt.accepted_at, "good", html! {
                    "Accepted from " strong { (receipt.source) } " " span.muted { (value(&receipt.origin)) }
                    @if !receipt.follows.is_empty() { ", in place of " a href={ "/messages/" (receipt.follows) } { "an earlier message" } }
                    @if !journey.parent.is_empty() { ", handed on from " a href={ "/messages/" (journey.parent) } { "another message" } }
                }))
                @if is_stored {
                    (step(receipt.stored_at, "good", html! { "Stored under " (receipt.schema) }))
                    (step(journey.routed_at, if journey.deliveries.is_empty() { "warn" } else { "good" }, routing(context, receipt, journey)))
                } @else {
                    (step(receipt.stored_at, "bad", unstored(context, receipt)))
                }
            }
            (crate::pages::tester::logged(journey.logs.iter().map(|line| (&*line.destination, &*line.text))))
    @for (index, delivery) in journey.deliveries.iter().enumerate() {
                (copy(context, receipt, delivery, message.filter(|_| index < COPIES_IN_FULL)))
            }
        }
}

fn step(at: i64, tone: &str, content: Markup) -> Markup {
    html! { li.(tone) { span.muted { (time(at)) } div { (content) } } }
}

fn routing(context: &Context, receipt: &ReceiptSummary, journey: &Journey) -> Markup {
    html! { @match &*receipt.state {
        "stored" => { "Waits for the router" }
        "duplicate" => { "Not routed: it repeats a message that came shortly before" }
        "binned" => { "Taken by the bin " strong { (receipt.reason) } ", so it goes nowhere" }
        "unmatched" => { (if journey.logs.is_empty() { "Matched no destination. " } else { "No destination gets a copy. " }) a href={ "/tester?message=" (receipt.receipt_id) } { "See why" } }
        _ => { @if journey.deliveries.len() == 1 { "Routed as 1 copy" } @else { "Routed as " (journey.deliveries.len()) " copies" } }
    }
    @if !journey.rules_version.is_empty() {
        span.muted { " · rules " @if context.caller.may(Need::Role(Role::Reader)) {
            a href={ "/rules/versions/" (journey.rules_version) } { (journey.rules_version) }
        } @else { (journey.rules_version) } }
    } }
}

fn unstored(context: &Context, receipt: &ReceiptSummary) -> Markup {
    let kind = match &*receipt.state {
        "rejected" => Some(ProblemKind::Rejected),
        "parked" => Some(ProblemKind::Unstored),
        _ => None,
    };
    html! {
        strong { "Not stored: " } (value(&receipt.reason))
        @if let Some(kind) = kind { p.muted { (explain(kind).1) } (remedies(context, receipt, "", "")) }
    }
}

fn copy(
    context: &Context,
    receipt: &ReceiptSummary,
    delivery: &Delivery,
    message: Option<&Message>,
) -> Markup {
    let Delivery { destination, link, queue, part, .. } = delivery;
    html! {
        article.card.copy {
            header {
                h3 { (destination) @if *part > 0 { ", part " (part + 1) } " " (pill(&delivery.state().word())) }
                span.muted { "queue " (queue) " on link " a href=(crate::web::link("/queues", &[("name", link)])) { (link) } }
            }
            ol.steps {
                @for tried in &delivery.tries {
                    (attempt(tried.happened_at, tried.state(), &tried.detail, &tried.reply, false))
                }
                (attempt(delivery.changed_at, delivery.state(), &delivery.detail, &delivery.reply, true))
            }
            @if let Some((body, original)) = delivery.body.as_ref().zip(message) {
                @let text = sent_charset(receipt, original, body).decode_lossy(body);
                @if let Ok(sent) = Message::parse(&text) { details open { summary { "What the transform changed" } (compared(message, Some(&sent))) } }
                details { summary { "The message as sent" } (segments(&text)) }
            } @else if let Some(body) = delivery.body.as_ref().filter(|_| !receipt.format.is_empty()) {
                @let text = delivery.charset.parse::<Charset>().unwrap_or_default().decode_lossy(body);
                details open { summary { "The message as sent" } (segments(&text)) }
            }
            @if delivery.state() == DeliveryState::Parked {
                (remedies(context, receipt, destination, &part.to_string()))
            } @else if delivery.state() != DeliveryState::Queued && context.is_at_least(Role::Analyst) {
                (context.form(&format!("/messages/{}/resend", receipt.receipt_id), &[("to", destination)], html! {
                    button.small data-confirm={ "Send this message to " (destination) " again?" } { "Resend to " (destination) }
                }))
            }
        }
    }
}

/// A transform that changes the character set says so in MSH-18.
fn sent_charset(receipt: &ReceiptSummary, original: &Message, sent: &[u8]) -> Charset {
    let declared = Charset::declared_by(sent).ok();
    let is_changed = declared != Charset::declared_by(original.header().raw().as_bytes()).ok();
    declared.filter(|_| is_changed).unwrap_or_else(|| charset_of(receipt))
}

fn attempt(at: i64, state: DeliveryState, detail: &str, reply: &[u8], is_latest: bool) -> Markup {
    let (tone, what) = match state {
        DeliveryState::Delivered => ("good", "Delivered"),
        DeliveryState::Parked => ("bad", "Parked"),
        DeliveryState::Discarded => ("plain", "Closed"),
        DeliveryState::Resent => ("plain", "Resent"),
        _ if detail.is_empty() => ("plain", "Queued"),
        _ => ("warn", "Tried"),
    };
    let (words, successor) = match detail.rsplit_once(' ').map(|(words, id)| (words, id.parse::<ReceiptId>()))
    {
        Some((words, Ok(id))) => (words, Some(id)),
        _ => (detail, None),
    };
    step(
        at,
        tone,
        html! {
            strong { (what) } @if !detail.is_empty() { ": " (value(words)) }
            @if let Some(id) = successor { " " a href={ "/messages/" (id) } { (id) } }
            @if !reply.is_empty() {
                details open[is_latest && state == DeliveryState::Parked] {
                    summary { "The receiver's answer" } (segments(&String::from_utf8_lossy(reply)))
                }
            }
        },
    )
}

fn remedies(context: &Context, receipt: &ReceiptSummary, to: &str, part: &str) -> Markup {
    let (path, copy) = (format!("/messages/{}", receipt.receipt_id), [("to", to), ("part", part)]);
    if !context.is_at_least(Role::Analyst) {
        return html! {};
    }
    html! { .row {
        a.button.primary href=(crate::web::link(&format!("{path}/edit"), &[("to", to)])) { "Edit and resend" }
        (context.form(&format!("{path}/resend"), &copy, html! { button { "Retry as it is" } }))
        (context.form(&format!("{path}/discard"), &copy, super::actions::discard_controls("Discard")))
    } }
}
