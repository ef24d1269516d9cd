use anyhow::{Context, Result};
use heptad_proto::v1::{Delivery, DeliveryState, Journey, ReceiptSummary, ShowRequest, ShowResponse};

use super::{Store, answered, as_text, local_time, search};
use crate::invocation::Invocation;
use crate::output::{self, counted, safe};

#[derive(clap::Args)]
pub struct Arguments {
    /// A receipt's id, or a MessageID
    id: String,
    /// Write only the bytes received, exactly
    #[arg(long)]
    raw: bool,
}

pub async fn run(arguments: Arguments, store: &mut Store, invocation: &Invocation) -> Result<()> {
    let mut shown = answered(store.show(ShowRequest { id: arguments.id.clone() }).await)?;
    if arguments.raw {
        return output::write(&receipt_for(&shown, &arguments.id)?.body);
    }
    for Journey { receipt, deliveries, .. } in &mut shown.journeys {
        let Some(receipt) = receipt else { continue };
        receipt.body = as_text(&receipt.body, &receipt.charset).into();
        for delivery in deliveries {
            delivery.body = delivery.body.take().map(|body| as_text(&body, &delivery.charset).into());
        }
    }
    invocation.answer(&shown, describe)
}

/// The receipt with that id or, for a MessageID, the message's newest.
pub fn receipt_for<'a>(shown: &'a ShowResponse, id: &str) -> Result<&'a ReceiptSummary> {
    let mut receipts = shown.journeys.iter().filter_map(|journey| journey.receipt.as_ref());
    let named = receipts.clone().find(|receipt| receipt.receipt_id.eq_ignore_ascii_case(id.trim()));
    named.or_else(|| receipts.next()).context("the store gave no receipt")
}

fn describe(shown: &ShowResponse) -> String {
    let mut lines = Vec::new();
    if let Some(row) = &shown.message {
        lines.push(format!(
            "Message {} in {}_HL7Data: LoadCount {}, Loaded {}, Processed {}, {}",
            row.message_id,
            row.schema,
            row.load_count,
            row.loaded,
            row.processed,
            counted(row.warnings as usize, "warning")
        ));
        lines.extend((!row.status_message.is_empty()).then(|| format!("  {}", safe(&row.status_message))));
        lines.push(String::new());
    }
    for journey in &shown.journeys {
        let Some(receipt) = &journey.receipt else { continue };
        let revision =
            if receipt.revision > 0 { format!(", revision {}", receipt.revision) } else { String::new() };
        lines.push(safe(&format!("Receipt {}{revision}: {}", receipt.receipt_id, search::state(receipt))));
        lines.extend(steps(journey, receipt));
        if !receipt.body.is_empty() {
            lines.extend([String::new(), segments(&receipt.body, "  ")]);
        }
        lines.push(String::new());
    }
    lines.join("\n").trim_end().to_owned()
}

fn steps(journey: &Journey, receipt: &ReceiptSummary) -> Vec<String> {
    let step = |at, what: String| format!("  {}  {}", local_time(at), safe(&what));
    let received = match &*receipt.follows {
        "" if !journey.parent.is_empty() => format!("handed to {} from {}", receipt.source, journey.parent),
        "" => format!("received from {} ({})", receipt.source, receipt.origin),
        earlier => format!("received in place of, or as a resend of, {earlier}"),
    };
    let mut lines = vec![step(receipt.accepted_at, received), step(receipt.stored_at, "stored".to_owned())];
    if journey.routed_at != 0 {
        lines.push(step(journey.routed_at, format!("routed by rules {}", journey.rules_version)));
    }
    lines.extend(
        journey.logs.iter().map(|line| {
            safe(&format!("  {}: {}", format!("Log {}", line.destination).trim_end(), line.text))
        }),
    );
    for delivery in &journey.deliveries {
        lines.push(safe(&format!("  To {}", target(delivery))));
        let earlier = delivery
            .tries
            .iter()
            .map(|tried| (tried.happened_at, tried.state(), &tried.detail, &tried.reply));
        for (at, state, detail, reply) in
            earlier.chain([(delivery.changed_at, delivery.state(), &delivery.detail, &delivery.reply)])
        {
            lines.push(format!("  {}", step(at, outcome(state, detail))));
            lines.extend((!reply.is_empty()).then(|| segments(reply, "      < ")));
        }
        lines.push(match &delivery.body {
            Some(body) => format!("    Its copy was changed to:\n{}", segments(body, "      > ")),
            None => "    Its copy is the bytes received.".to_owned(),
        });
    }
    lines
}

fn target(delivery: &Delivery) -> String {
    let part = if delivery.part > 0 { format!(", part {}", delivery.part + 1) } else { String::new() };
    format!("{}{part}, by link {}, queue {}", delivery.destination, delivery.link, delivery.queue)
}

fn outcome(state: DeliveryState, detail: &str) -> String {
    let state = state.as_str_name().trim_start_matches("DELIVERY_STATE_").to_ascii_lowercase();
    if detail.is_empty() { state } else { format!("{state}: {detail}") }
}

fn segments(body: &[u8], indent: &str) -> String {
    let text = String::from_utf8_lossy(body);
    text.split(['\r', '\n'])
        .filter(|line| !line.is_empty())
        .map(|segment| format!("{indent}{}", safe(segment)))
        .collect::<Vec<_>>()
        .join("\n")
}
