//! Where the messages depart from the standard, or from a spec.

use axum::extract::Query;
use heptad_client::words::number;
use heptad_conformance::validate::{self, Severity, Summary};
use maud::html;
use serde::Deserialize;

use super::{each_message, example};
use crate::pages::messages::Search;
use crate::web::widgets::{pill, select, table, value};
use crate::web::{Context, Failure, Reply, Section};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Against {
    spec: String,
}

pub async fn page(context: Context, search: Search, Query(Against { spec: name }): Query<Against>) -> Reply {
    let specs = &context.config.specs;
    let spec = specs.get(&name).map(|file| &*file.spec);
    if spec.is_none() && !name.is_empty() {
        return Err(Failure::invalid("There is no such spec."));
    }
    let mut summary = Summary::default();
    let extent = each_message(&context, &search.filter()?, |id, message| match message {
        Ok(message) => summary.add(&id, message, validate::findings(message, spec)),
        Err(reason) => summary.add_unreadable(&id, reason),
    })?;
    let report = summary.report();
    let content = html! {
        (extent.markup("validate"))
        form.card.search action="/messages/validate" { .row.bottom {
            (search.hidden())
            (select("spec", "Against", "The standard", specs.keys().map(String::as_str), &name))
            button { "Validate" }
        } }
        @if report.findings.is_empty() { p.banner.good { "Nothing was found." } } @else {
            p.banner.warn { (number(report.with_errors)) " with errors, and " (number(report.with_warnings)) " more with warnings." }
        }
        @for groups in report.findings.chunk_by(|one, next| one.kind == next.kind) {
            h2 { (groups[0].kind.title()) }
            (table(&["", "Path", "Finding", "#Messages", "Examples"], html! { @for group in groups { tr {
                td { (pill(if group.severity == Severity::Error { "error" } else { "warning" })) }
                td.wide { code { (group.path) } p.muted { (group.title) } }
                td.wide { (group.problem) }
                td.number { (number(group.messages)) }
                td { @for it in &group.examples { p { (example(&it.message)) " " code { (value(&it.value)) } } } }
            } } }))
        }
    };
    Ok(context.page(Section::Messages, "Validate", content))
}
