//! Messages that need a person, grouped by cause.

use std::collections::BTreeMap;

use axum::Form;
use axum::extract::Query;
use heptad_client::repair::{self, Consent, GROUP_LIMIT};
use heptad_client::services;
use heptad_client::words::{counted, number};
use heptad_proto::v1::{ListProblemsRequest, ListProblemsResponse, ProblemGroup, ProblemKind, Role};
use heptad_rules::Failure;
use maud::{Markup, html};
use serde::Deserialize;

use super::message::actions::{PATIENT_FIELD, ask_first, discard_controls};
use super::rules::{self, Saved};
use crate::web::widgets::{ago, empty, time, value};
use crate::web::{self, Context, Reply, Section, link};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    key: String,
    until: i64,
    reason: String,
}

pub async fn page(context: Context, Query(Choice { key, .. }): Query<Choice>) -> Reply {
    let is_single = !key.is_empty();
    let key = if is_single && groups_of(&context, &key).await? == 0 { String::new() } else { key };
    let is_single = !key.is_empty();
    let survey = context.survey().await;
    let is_calm =
        crate::alerts::within(context.console.alerts.lock().beyond_problems(), &context.feeds).is_empty();
    let request = ListProblemsRequest { key, limit: if is_single { GROUP_LIMIT } else { 0 } };
    let ListProblemsResponse { groups, total } =
        services::problems(&context.config).await?.list_problems(request).await?.into_inner();
    let heading = html! {
        h1 { "Problems" }
        @if is_single { a href="/problems" { "All problems" } } @else if total > 0 { span.muted { (counted(total, "message")) " in all" } }
    };
    let content = html! {
        @if !is_calm { (super::overview::alerts(&context, &survey)) }
        @if groups.is_empty() && is_calm { (empty("Nothing needs you", "Messages that are rejected, parked or failed gather here, by cause.")) }
        @for group in &groups { (card(&context, group, is_single)) }
    };
    Ok(context.page_under(Section::Problems, "Problems", heading, content))
}

/// A group that was retried is gone, or is back under another key if its messages failed in another way.
async fn groups_of(context: &Context, key: &str) -> Result<usize, tonic::Status> {
    let request = ListProblemsRequest { key: key.to_owned(), limit: 1 };
    Ok(services::problems(&context.config).await?.list_problems(request).await?.into_inner().groups.len())
}

fn card(context: &Context, group: &ProblemGroup, is_single: bool) -> Markup {
    let (what, advice) = repair::explain(group.kind());
    let until = group.newest_at.to_string();
    let chosen = [("key", &*group.key), ("until", &until)];
    let which = match group.count {
        1 => "it".to_owned(),
        count if count > u64::from(GROUP_LIMIT) => format!("the oldest {}", number(GROUP_LIMIT.into())),
        count => format!("all {count}"),
    };
    html! {
        article.card.copy {
            header {
                h3 { span.count { (number(group.count)) } " " (what) span.muted { " · " (group.place) } }
                span.muted { "the latest " (ago(group.newest_at)) }
            }
            p.cause { (value(&group.cause)) }
            p.muted { (advice) }
            table { tbody {
                @for (message, target) in group.messages.iter().filter_map(|message| Some((message, message.target.as_ref()?))) {
                    tr.openable {
                        td.nowrap { a href={ "/messages/" (target.receipt_id) } { (time(message.happened_at)) } }
                        td { (value(&message.patient)) }
                        td { code { (value(&message.control_id)) } }
                    }
                }
            } }
            @if let Some((lookup, key)) = Failure::missing_key(&group.cause).filter(|_| context.may_edit_rules()) {
                (context.form("/problems/add-value", &[chosen[0], chosen[1], ("lookup", lookup), ("entry", key)], html! { .row.bottom {
                    label { span { "What " code { (value(key)) } " stands for in " (lookup) } input name="value" required autocomplete="off"; }
                    button.primary { "Add it, and retry " (which) }
                } }))
            }
            @if context.is_at_least(Role::Analyst) { .row {
                (context.form("/problems/retry", &chosen, html! { button.primary { "Retry " (which) } }))
                @if group.kind() != ProblemKind::Unprocessed {
                    (context.form("/problems/discard", &chosen, discard_controls(&format!("Discard {which}"))))
                }
                } }
            @if !is_single && group.count > group.messages.len() as u64 { a href=(link("/problems", &chosen[..1])) { "List " (which) } }
        }
    }
}

pub async fn retry(context: Context, Form(mut fields): Form<BTreeMap<String, String>>) -> Reply {
    let key = fields.remove("key").unwrap_or_default();
    let until: i64 = fields.get("until").and_then(|until| until.parse().ok()).unwrap_or_default();
    let is_set = |name| fields.get(name).is_some_and(|value| value == "true");
    let ticked = fields.iter().filter(|(name, _)| name.starts_with(PATIENT_FIELD)).map(|(_, id)| id.clone());
    let consent = match (is_set("anyway"), is_set("has_chosen")) {
        (true, _) => Consent::All,
        (_, true) => Consent::For(ticked.collect()),
        _ => Consent::NotAsked,
    };
    let retried = repair::retry_group(&context.config, &key, until, &consent).await?;
    Ok(match retried.overtaken {
        0 => context.done("/problems", &retried.summary()),
        _ => ask_first(
            &context,
            &retried,
            "/problems/retry",
            &[("key", &key), ("until", &until.to_string())],
            "/problems",
        ),
    })
}

/// Adds a lookup's missing entry, and retries the group once the router has it.
pub async fn add_value(context: Context, Form(fields): Form<BTreeMap<String, String>>) -> Reply {
    let field = |name| fields.get(name).map_or("", String::as_str);
    let added = context.config.add_to_lookup(
        field("lookup"),
        field("entry"),
        field("value").trim(),
        rules::editor(&context),
    );
    let revision = added.map_err(web::Failure::invalid)?;
    match rules::save(&context, &revision, "/problems/add-value", field("lookup")).await? {
        Saved::Running => retry(context, Form(fields)).await,
        other => Ok(other.response(&context, &revision, "/problems")),
    }
}

pub async fn discard(context: Context, Form(Choice { key, until, reason, .. }): Form<Choice>) -> Reply {
    let discarded = repair::discard_group(&context.config, &key, until, reason).await?;
    Ok(context.done("/problems", &format!("Discarded {}.", counted(discarded, "message"))))
}
