//! Resending or exporting all the messages that a search finds.

use axum::Form;
use heptad_client::repair::{self, Consent, GROUP_LIMIT};
use heptad_client::stored::Pages;
use heptad_client::words::{counted, number};
use heptad_proto::time;
use heptad_proto::v1::Filter;
use maud::html;
use serde::Deserialize;

use super::Search;
use crate::pages::message::actions::ask_first;
use crate::web::widgets::{self, select};
use crate::web::{Context, Failure, Reply, Section};

pub const MAX_EXPORT_BYTES: usize = 64 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// A destination. Empty means all that match.
    to: String,
    /// When the person saw the count. What has come since is left out.
    seen_at: i64,
    anyway: bool,
}

/// Oldest first, without resends, duplicates and what could not be read.
async fn resendable(context: &Context, search: &Search, seen_at: i64) -> Result<Vec<String>, Failure> {
    let filter = search.filter()?;
    let filter = Filter {
        until_at: if filter.until_at == 0 { seen_at } else { filter.until_at.min(seen_at) },
        ..filter
    };
    let (mut pages, mut ids) = (Pages::new(&context.config, &filter).without_bodies(), Vec::new());
    while let Some(receipts) = pages.next().await? {
        ids.extend(receipts.into_iter().filter(|it| it.state != "rejected").map(|it| it.receipt_id));
        if ids.len() > GROUP_LIMIT as usize {
            let most = number(GROUP_LIMIT.into());
            return Err(Failure::invalid(format!(
                "A page resends {most} messages at most. Narrow the search, or use `heptad replay`."
            )));
        }
    }
    Ok(ids)
}

pub async fn page(context: Context, search: Search) -> Reply {
    let seen_at = time::now();
    let count = counted(resendable(&context, &search, seen_at).await?.len() as u64, "message");
    let controls = html! { .card.stack {
        p { "This routes " strong { (count) } " again under today's rules, oldest first. Their receivers may have them already." }
        (select("to", "Send to", "Every destination that matches", context.destinations().map(|it| &*it.name), search.get("destination")))
        .row { button.primary { "Resend " (count) } a href=(search.link("/messages")) { "Cancel" } }
    } };
    let form = context.form(&search.link("/messages/resend"), &[("seen_at", &seen_at.to_string())], controls);
    Ok(context.page(Section::Messages, "Resend these messages?", form))
}

pub async fn resend(
    context: Context,
    search: Search,
    Form(Choice { to, seen_at, anyway }): Form<Choice>,
) -> Reply {
    if seen_at == 0 {
        return Err(Failure::invalid("Choose Resend on a search's page first."));
    }
    let targets = resendable(&context, &search, seen_at)
        .await?
        .iter()
        .map(|id| repair::target(id, &to, None))
        .collect();
    let retried =
        repair::resend(&context.config, targets, if anyway { &Consent::All } else { &Consent::NotAsked })
            .await?;
    let (back, hidden) = (search.link("/messages"), [("to", &*to), ("seen_at", &seen_at.to_string())]);
    Ok(match retried.overtaken {
        0 => context.done(&back, &retried.summary()),
        _ => ask_first(&context, &retried, &search.link("/messages/resend"), &hidden, &back),
    })
}

/// The HL7 messages as they were received, oldest first.
pub async fn export(context: Context, search: Search) -> Reply {
    let (mut pages, mut file) = (Pages::new(&context.config, &search.filter()?), Vec::new());
    while let Some(receipts) = pages.next().await? {
        receipts
            .iter()
            .filter(|it| it.format.is_empty() && it.state != "rejected")
            .for_each(|it| file.extend_from_slice(&it.body));
        if file.len() > MAX_EXPORT_BYTES {
            return Err(Failure::invalid(
                "That is more than a page takes. Narrow the search, or use `heptad messages --raw`.",
            ));
        }
    }
    Ok(widgets::download("messages.hl7", "application/octet-stream", file))
}
