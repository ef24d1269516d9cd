//! Which segments, fields and values the messages have, and what has changed since an earlier period.

use axum::extract::Query;
use heptad_client::words::number;
use heptad_conformance::profile::{Drift, Profile, Report, lengths, percent};
use heptad_proto::v1::Filter;
use maud::{Markup, html};
use serde::Deserialize;

use super::{Extent, each_message};
use crate::pages::messages::{Search, moment};
use crate::web::widgets::{self, input, limited, table, value};
use crate::web::{Context, Failure, Reply, Section};

const TOP_VALUES: usize = 5;
const VALUE_BYTES: usize = 40;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Earlier {
    against_from: String,
    against_until: String,
}

fn profile_of(context: &Context, filter: &Filter) -> Result<(Profile, Extent), Failure> {
    let mut profile = Profile::default();
    let extent = each_message(context, filter, |_, message| {
        message.into_iter().for_each(|message| profile.add(message))
    })?;
    Ok((profile, extent))
}

pub async fn page(context: Context, search: Search, Query(earlier): Query<Earlier>) -> Reply {
    let filter = search.filter()?;
    let (profile, extent) = profile_of(&context, &filter)?;
    let result = match (moment(&earlier.against_from)?, moment(&earlier.against_until)?) {
        (0, 0) => described(&profile.report(TOP_VALUES)),
        (since_at, until_at) => {
            let until_at = if until_at == 0 { filter.since_at } else { until_at };
            let (before, extent) = profile_of(&context, &Filter { since_at, until_at, ..filter })?;
            html! { @if !extent.is_whole { (extent.markup("profile")) } (drift(&profile.drift_from(&before))) }
        }
    };
    let content = html! {
        (extent.markup("profile"))
        form.card.search action="/messages/profile" {
            (search.hidden())
            .filters {
                (input("datetime-local", "against_from", "An earlier period, from", "", &earlier.against_from))
                (input("datetime-local", "against_until", "Until", "", &earlier.against_until))
            }
            .row {
                button { "Show what has changed" }
                a.button href=(search.link("/messages/spec")) { "Save as a spec" }
                a href=(search.link("/messages")) { "Back to the messages" }
            }
        }
        (result)
    };
    Ok(context.page(Section::Messages, "Profile", content))
}

pub async fn spec(context: Context, search: Search) -> Reply {
    let (profile, _) = profile_of(&context, &search.filter()?)?;
    if profile.messages() == 0 {
        return Err(Failure::invalid("There are no messages to make a spec from."));
    }
    Ok(widgets::download("spec.yaml", "application/yaml", profile.to_spec()))
}

fn described(report: &Report) -> Markup {
    let of_all = |count: u64| percent(count as f64 / report.messages.max(1) as f64);
    html! {
        h2 { "Types" }
        (table(&["Type", "#Messages", "Commonest structures"], html! { @for (name, kind) in &report.types.0 { tr {
            td { (value(name)) } td.number { (number(kind.messages)) }
            td { @for (structure, count) in &kind.structures.0 { p { code { (structure) } span.muted { " " (number(*count)) } } } }
        } } }))
        h2 { "Segments" }
        (table(&["Segment", "Name", "#In messages", "#Most in one"], html! { @for (name, it) in &report.segments.0 { tr {
            td { code { (name) } } td { (it.title) } td.number { (of_all(it.present)) } td.number { (it.most_in_a_message) }
        } } }))
        h2 { "Fields" }
        (table(&["Path", "Name", "#Filled", "#Length", "Commonest values"], html! { @for (path, it) in &report.paths.0 { tr {
            td.nowrap { button.path type="button" data-copy { (path) } } td { (it.title) }
            td.number { (percent(it.filled)) } td.number { (lengths(it.min_length, it.max_length)) }
            td.wide { @for (text, count) in &it.values.0 { code.seen { (limited(text, VALUE_BYTES)) } span.muted { " " (number(*count)) " " } } }
        } } }))
    }
}

fn drift(drift: &Drift) -> Markup {
    html! {
        h2 { "From " (number(drift.messages_before)) " earlier messages to these " (number(drift.messages_after)) }
        @if drift.messages_before == 0 || drift.messages_after == 0 { p.banner.warn { "One of the periods has no messages." } }
        @else if drift.changes.is_empty() { p.banner.good { "Nothing has changed." } } @else {
            (table(&["Path", "Name", "Change", "Before", "After"], html! { @for it in &drift.changes { tr {
                td.nowrap { code { (it.path) } } td { (it.title) } td { (it.kind.title()) } td { (value(&it.before)) } td { (value(&it.after)) }
            } } }))
        }
    }
}
