//! Resending and discarding one message.

use std::time::Duration;

use axum::Form;
use axum::extract::Path;
use axum::response::Response;
use heptad_client::repair::{self, Consent, Retried};
use heptad_client::services;
use heptad_proto::v1::ShowRequest;
use maud::{Markup, html};
use serde::Deserialize;

use crate::web::widgets::value;
use crate::web::{Context, Failure, Reply, Section};

const STORED_WITHIN: Duration = Duration::from_secs(5);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    /// A destination. Empty means all.
    to: String,
    part: Option<u32>,
    anyway: bool,
    reason: String,
}

pub async fn resend(context: Context, Path(id): Path<String>, Form(fields): Form<Fields>) -> Reply {
    let (receipt, _) = repair::journey(&context.config, &id).await?;
    let targets = vec![repair::target(&receipt.receipt_id, &fields.to, fields.part)];
    let retried = match &*receipt.state {
        "rejected" => repair::reread(&context.config, targets).await?,
        _ => {
            repair::resend(
                &context.config,
                targets,
                if fields.anyway { &Consent::All } else { &Consent::NotAsked },
            )
            .await?
        }
    };
    let path = format!("/messages/{}", receipt.receipt_id);
    let Some(new) = retried.receipts.first() else {
        let part = fields.part.map(|part| part.to_string()).unwrap_or_default();
        return Ok(ask_first(
            &context,
            &retried,
            &format!("{path}/resend"),
            &[("to", &fields.to), ("part", &part)],
            &path,
        ));
    };
    Ok(follow(&context, new, &path, &retried.summary()).await)
}

/// Warns that a resend would change a patient's order of messages.
pub fn ask_first(
    context: &Context,
    retried: &Retried,
    action: &str,
    hidden: &[(&str, &str)],
    back: &str,
) -> Response {
    let content = html! { .card.stack {
            p.banner.warn role="alert" { (retried.summary()) " Nothing has been sent yet." }
            @if action == "/problems/retry" {
                (context.form(action, hidden, html! { .stack {
                    @for (number, patient) in retried.patients.iter().enumerate() {
                        label {
                            input type="checkbox" name={ (PATIENT_FIELD) (number) } value=(patient.patient_id);
                            " " (value(&patient.patient_id)) " " (value(&patient.patient_name))
                        }
                    }
                    div { button.primary name="has_chosen" value="true" { "Resend for the ticked patients, and all that is in order" } }
                } }))
            }
    .row {
                (context.form(action, hidden, html! { button.danger name="anyway" value="true" { "Resend anyway" } }))
                a.button href=(back) { "Cancel" }
            }
        } };
    context.page(Section::None, "Resend out of order?", content)
}

/// Goes to a new receipt's page once the store has it, or else back.
pub async fn follow(context: &Context, receipt_id: &str, back: &str, notice: &str) -> Response {
    let stored = async {
        let mut store = services::store(&context.config).await?;
        while store.show(ShowRequest { id: receipt_id.to_owned() }).await.is_err() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok::<_, tonic::Status>(())
    };
    match tokio::time::timeout(STORED_WITHIN, crate::registry::as_console(stored)).await {
        Ok(Ok(())) => context.done(&format!("/messages/{receipt_id}"), notice),
        _ => {
            context.done(back, &format!("{notice} It is accepted as {receipt_id}, and waits for the store."))
        }
    }
}

pub fn discard_controls(label: &str) -> Markup {
    html! {
        input name="reason" required placeholder="Why it need not go" aria-label="Why it need not go" autocomplete="off";
        button.danger { (label) }
    }
}

pub async fn discard(context: Context, Path(id): Path<String>, Form(fields): Form<Fields>) -> Reply {
    let (receipt, _) = repair::journey(&context.config, &id).await?;
    let targets = vec![repair::target(&receipt.receipt_id, &fields.to, fields.part)];
    if repair::discard(&context.config, targets, fields.reason).await? == 0 {
        return Err(Failure::invalid("Nothing there is parked or rejected any more."));
    }
    Ok(context.done(&format!("/messages/{}", receipt.receipt_id), "Discarded. The message itself is kept."))
}

/// Starts the name of each patient's checkbox in [`ask_first`].
pub const PATIENT_FIELD: &str = "patient-";
