//! Editing a message, and sending the result as a new one.

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use heptad_client::repair;
use heptad_hl7::Message;
use heptad_proto::v1::{Delivery, DeliveryState, ReceiptSummary};
use maud::{Markup, html};
use serde::Deserialize;

use super::{LARGEST_HANDLED, actions, charset_of, compared, text_of};
use crate::pages::tester;
use crate::web::widgets::select;
use crate::web::{Context, Failure, Reply, Section};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Edit {
    text: String,
    /// A destination. Empty means all that match.
    to: String,
    /// Without it, the edit is only shown.
    send: bool,
}

pub async fn page(
    context: Context,
    Path(id): Path<String>,
    Query(Edit { mut to, .. }): Query<Edit>,
) -> Reply {
    let (receipt, deliveries) = repair::journey(&context.config, &id).await?;
    if receipt.body.len() > LARGEST_HANDLED {
        return Err(Failure::invalid(
            "This message is too large for a page. Download it, and use `heptad messages edit`.",
        ));
    }
    // The destinations that have the message already should not get it twice by default.
    if to.is_empty() {
        to = in_state(&deliveries, DeliveryState::Parked)
            .first()
            .map(|name| (*name).to_owned())
            .unwrap_or_default();
    }
    let edit = Edit { text: heptad_formats::text::with_line_feeds(&text_of(&receipt)), to, send: false };
    Ok(editor(&context, &receipt, &deliveries, &edit, html! {}))
}

pub async fn submit(context: Context, Path(id): Path<String>, Form(edit): Form<Edit>) -> Reply {
    let (receipt, deliveries) = repair::journey(&context.config, &id).await?;
    let outcome = if edit.send {
        match repair::edit(&context.config, &receipt, &edit.text.replace("\r\n", "\n"), &edit.to).await {
            Ok(new) => {
                let back = format!("/messages/{}", receipt.receipt_id);
                return Ok(actions::follow(
                    &context,
                    &new,
                    &back,
                    "Your edit was accepted as this new message.",
                )
                .await);
            }
            Err(status) => Err(Failure::from(status)),
        }
    } else {
        tokio::task::block_in_place(|| preview(&context, &receipt, &edit))
    };
    // A refusal gives the text back, so that no typing is lost.
    Ok(match outcome {
        Ok(preview) => editor(&context, &receipt, &deliveries, &edit, preview),
        Err(Failure { status, reason }) => {
            let refusal = html! { p.banner.bad role="alert" { (reason) } };
            (status, editor(&context, &receipt, &deliveries, &edit, refusal)).into_response()
        }
    })
}

fn preview(context: &Context, receipt: &ReceiptSummary, edit: &Edit) -> Result<Markup, Failure> {
    let (bytes, charset) = repair::encode(&context.config, receipt, &edit.text)?;
    let format = heptad_formats::Format::of_tag(&receipt.format);
    let edited = tester::read_one(&bytes, charset, format)?;
    let (before, after) = (text_of(receipt), edited.text());
    let before = Message::parse_in(&before, charset_of(receipt)).ok();
    Ok(html! {
        @if receipt.format.is_empty() {
            h2 { "Your changes" }
            .card.padded { (compared(before.as_ref(), Message::parse_in(&after, charset).ok().as_ref())) }
        }
        (tester::results(&context.config.rules, &context.feeds, &receipt.source, &edited, format, &edit.to)?)
    })
}

fn in_state(deliveries: &[Delivery], state: DeliveryState) -> Vec<&str> {
    let mut names: Vec<&str> =
        deliveries.iter().filter(|copy| copy.state() == state).map(|copy| &*copy.destination).collect();
    names.dedup();
    names
}

fn editor(
    context: &Context,
    receipt: &ReceiptSummary,
    deliveries: &[Delivery],
    edit: &Edit,
    below: Markup,
) -> Response {
    let path = format!("/messages/{}", receipt.receipt_id);
    let destinations = context.destinations().map(|destination| &*destination.name);
    let controls = html! { .card.stack {
        p.muted { "The original stays as it is. Your version becomes a new message that is linked to it, and takes the place of its parked copies." }
        @for copy in deliveries.iter().filter(|copy| copy.state() == DeliveryState::Parked).take(5) {
            p.banner.bad { strong { "Parked for " (copy.destination) ": " } (crate::web::widgets::value(&copy.detail)) }
        }
        @for (state, has) in [(DeliveryState::Delivered, "Already delivered to "), (DeliveryState::Queued, "Still queued for ")] {
            @let names = in_state(deliveries, state);
            @if !names.is_empty() { p.banner.warn { (has) strong { (names.join(", ")) } ". Sending there makes a second message." } }
        }
        (tester::text_area(&edit.text))
        .row.bottom {
            (select("to", "Send to", "Every destination that matches", destinations, &edit.to))
            button { "Preview" }
            button.primary name="send" value="true" { "Send as a new message" }
            a.button href=(path) { "Cancel" }
        }
    } };
    context.page(
        Section::Messages,
        "Edit and resend",
        html! { (context.form(&format!("{path}/edit"), &[], controls)) (below) },
    )
}
