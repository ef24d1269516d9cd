//! Messages that are in no record, since they may be another patient's.

use axum::Form;
use heptad_client::services;
use heptad_client::words::counted;
use heptad_proto::v1::{Doubt, ListDoubtsRequest, Record, Role, SettleDoubtRequest};
use maud::{Markup, html};
use serde::Deserialize;

use super::records::{identifiers, name};
use crate::web::widgets::{ago, empty, table};
use crate::web::{Context, Reply, Section};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    id: String,
    same_as: String,
    apart: bool,
    dismiss: bool,
}

pub async fn page(context: Context) -> Reply {
    let found = services::records(&context.config)
        .await?
        .list_doubts(ListDoubtsRequest { limit: 100 })
        .await?
        .into_inner();
    let content = html! {
        @if found.doubts.is_empty() { (empty("No doubts", "A message that has a record's number, but another birth date or name, waits here.")) }
        @for doubt in &found.doubts { (card(&context, doubt)) }
        @if found.total > found.doubts.len() as u64 { p.muted { "These are the oldest of " (found.total) "." } }
    };
    Ok(context.page(Section::Records, "Doubts", content))
}

fn card(context: &Context, doubt: &Doubt) -> Markup {
    let may_settle = context.is_at_least(Role::Operator);
    let answer = |key, value: &str, label: &str| {
        context.form("/doubts/settle", &[("id", &doubt.id), (key, value)], html! { button { (label) } })
    };
    let cells = |person: &Record| html! { td { (name(person)) } td { (identifiers(person)) } td.nowrap { (person.birth_date) } };
    let rows = html! {
        @if let Some(patient) = &doubt.patient { tr {
            td { a href={ "/messages/" (doubt.first_receipt_id) } { (counted(doubt.messages, "message")) } }
            (cells(patient))
            td { @if may_settle && !doubt.is_about_merge { (answer("apart", "true", "Another patient")) } }
        } }
        @for record in &doubt.records { tr {
            td { a href={ "/records/" (record.id) } { "Record" } }
            (cells(record))
            td { @if may_settle && !doubt.is_about_merge { (answer("same_as", &record.id, "The same patient")) } }
        } }
    };
    html! { article.card.copy {
        header { h3 { (doubt.reason) } span.muted { (ago(doubt.raised_at)) } }
        (table(&["", "Patient", "Identifiers", "Born", ""], rows))
        @if may_settle { .row { (answer("dismiss", "true", "Dismiss")) } }
    } }
}

pub async fn settle(context: Context, Form(Choice { id, same_as, apart, dismiss }): Form<Choice>) -> Reply {
    services::records(&context.config)
        .await?
        .settle_doubt(SettleDoubtRequest { id, same_as, apart, dismiss })
        .await?;
    Ok(context.done(
        "/doubts",
        if dismiss { "Dismissed." } else { "Settled. Each agent's next run files the messages." },
    ))
}
