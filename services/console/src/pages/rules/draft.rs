//! One text of the rules, and a draft of it with its faults, its result on a message, and its effect on past traffic.

use axum::Form;
use axum::extract::Query;
use heptad_client::{repair, services};
use heptad_config::editing::{Refusal, Remark, Revision};
use heptad_formats::text::with_line_feeds;
use heptad_proto::v1::{ReceiptSummary, SearchRequest};
use maud::{Markup, html};
use serde::Deserialize;

use crate::pages::message::{LARGEST_HANDLED, text_of};
use crate::pages::{tester, workbench};
use crate::web::widgets::{limited, value};
use crate::web::{Context, Failure, Reply, Section, link};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Draft {
    name: String,
    text: String,
    /// A digest of the text that the draft began from.
    base: String,
    /// The message to try it on. In the address, a stored one's id.
    message: String,
    source: String,
    /// `compare` or `apply`. Anything else only tries it.
    action: String,
}

pub async fn page(context: Context, Query(Draft { name, message, .. }): Query<Draft>) -> Reply {
    let text = present(&context, &name)?;
    context.audit("viewed", "/rules/text", format!("name={name:?}")).await?;
    if !context.may_edit_rules() {
        return Ok(context.page(
            Section::Rules,
            &name,
            html! { .card { pre.whole tabindex="0" { (limited(&text, usize::MAX)) } } },
        ));
    }
    let sample = sample(&context, &message)
        .await?
        .filter(|receipt| receipt.body.len() <= LARGEST_HANDLED)
        .unwrap_or_default();
    let (base, message) = (heptad_access::hash(&text), with_line_feeds(&text_of(&sample)));
    submit(context, Form(Draft { name, text, base, message, source: sample.source, action: String::new() }))
        .await
}

fn present(context: &Context, name: &str) -> Result<String, Failure> {
    let found = tokio::task::block_in_place(|| context.config.rule_texts()).remove(name);
    Ok(found.ok_or_else(|| tonic::Status::not_found("The rules have no such text."))?)
}

/// The message with this id, or else the newest. A draft can be made while the store is away.
async fn sample(context: &Context, id: &str) -> Result<Option<ReceiptSummary>, Failure> {
    let newest = async {
        let request = SearchRequest { limit: 1, ..SearchRequest::default() };
        services::store(&context.config).await.ok()?.search(request).await.ok()?.into_inner().receipts.pop()
    };
    let id = if id.is_empty() { newest.await.map(|receipt| receipt.receipt_id) } else { Some(id.to_owned()) };
    let Some(id) = id else { return Ok(None) };
    Ok(Some(repair::journey(&context.config, &id).await?.0))
}

pub async fn submit(context: Context, Form(draft): Form<Draft>) -> Reply {
    let revision = if heptad_access::hash(&present(&context, &draft.name)?) == draft.base {
        tokio::task::block_in_place(|| {
            context.config.revise(&draft.name, &draft.text, super::editor(&context))
        })
    } else {
        let cause =
            "Someone has changed this text since you opened it. Copy your draft, and open the text again.";
        Err(Refusal(vec![Remark { line: None, cause: cause.to_owned() }]))
    };
    let result = match (&revision, &*draft.action) {
        (Err(Refusal(faults)), _) => remarks(&draft, faults, "bad"),
        (Ok(revision), "apply") if !revision.is_empty() => {
            let saved = super::save(&context, revision, "/rules/text", &draft.name).await?;
            return Ok(saved.response(&context, revision, "/rules"));
        }
        (Ok(revision), "compare") => workbench::compare::on_last_week(&context, &revision.config).await?,
        (Ok(revision), _) => tokio::task::block_in_place(|| tried(&draft, revision)),
    };
    Ok(context.page(Section::Rules, &draft.name, form(&context, &draft, result)))
}

fn form(context: &Context, draft: &Draft, result: Markup) -> Markup {
    let area = |name: &str, rows: usize, text: &str| {
        html! {
            // A browser drops the first line end of a text area.
            textarea name=(name) rows=(rows) wrap="off" spellcheck="false" { "\n" (text) }
        }
    };
    let controls = html! { .card.stack data-preview {
        label { "Your draft" (area("text", draft.text.lines().count().clamp(10, 26), &draft.text)) }
        .row {
            button name="action" value="try" { "Try" }
            button name="action" value="compare" { "Compare on last week" }
            button.primary name="action" value="apply" { "Apply" }
            a href=(link("/rules/text", &[("name", &draft.name)])) { "Start again" }
        }
        label { "A message to try it on" (area("message", 6, &draft.message)) }
        label { "As if from" select name="source" { @for name in context.sources() { option value=(name) selected[name == draft.source] { (name) } } } }
    } };
    html! { .halves {
        (context.form("/rules/text", &[("name", &draft.name), ("base", &draft.base)], controls))
        section #result aria-live="polite" { (result) }
    } }
}

fn tried(draft: &Draft, revision: &Revision) -> Markup {
    let config = &revision.config;
    html! {
        (remarks(draft, &revision.warnings, "warn"))
        @if draft.message.trim().is_empty() { p.banner.good { "The draft has no faults. Paste a message to see what it would do." } } @else {
            @match tester::judge(config, &config.feeds(std::slice::from_ref(&draft.source)), &draft.source, &draft.message) {
                Ok(results) => (results),
                Err(failure) => p.banner.warn { (failure.reason) },
            }
        }
    }
}

/// Each with its line of the draft, to which a click on it goes.
fn remarks(draft: &Draft, remarks: &[Remark], tone: &str) -> Markup {
    html! { @for Remark { line, cause } in remarks { .banner.(tone) role="alert" {
        @if let Some(line) = line { button.small type="button" data-line=(line) { "Line " (line) } " " }
        (value(cause))
        @if let Some(text) = line.and_then(|line| draft.text.lines().nth(line - 1)) { pre { (value(text)) } }
    } } }
}
