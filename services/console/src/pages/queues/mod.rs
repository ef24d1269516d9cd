//! Links with their queues, and the sources' incoming queues.

pub mod commands;
pub mod connection_test;

use axum::extract::Query;
use heptad_client::survey::{self, Sources};
use heptad_client::words::{age, number, rate};
use heptad_proto::v1::{Condition, FlowState, LinkSummary, ListQueuesResponse, QueueSummary, Role};
use maud::{Markup, html};

use super::overview::link_has_trouble;
use crate::web::widgets::{ago, condition, empty, missing, pill, table};
use crate::web::{Context, Filter, Reply, Section};

pub async fn page(context: Context, Query(filter): Query<Filter>) -> Reply {
    let (queues, sources) = tokio::join!(survey::queues(&context.config), survey::sources(&context.config));
    let feeds = filter.feeds(&context);
    let content = html! { (filter.form(&context, "/queues")) #queues data-live data-refresh="3" {
        @match &queues {
            Ok(listed) => {
                @for warning in &listed.warnings { p.banner.warn { (warning) } }
                @if listed.links.is_empty() { (empty("No links yet", "A link is a receiver of messages. Add one under `links` in heptad.yaml.")) }
                @let shown = listed.links.iter().filter(|link| feeds.has_link(&link.name) && filter.admits([&link.name]));
                (filter.trouble_first("/queues", shown, |link| link_has_trouble(link), |link| outgoing(&context, link, listed)))
            }
            Err(status) => (missing(status.message())),
        }
        h2 { "Incoming" }
        @match &sources {
            Ok(sources) => (incoming(&context, sources, queues.as_ref().ok(), &filter)),
            Err(status) => (missing(status.message())),
        }
    } };
    Ok(context.page(Section::Queues, "Queues and links", content))
}

fn outgoing(context: &Context, link: &LinkSummary, listed: &ListQueuesResponse) -> Markup {
    let state = link.condition.clone().unwrap_or_default();
    let rows = html! { @for queue in listed.queues.iter().filter(|queue| queue.link == link.name) {
        @let (own, waiting) = (queue.condition.clone().unwrap_or_default(), queue.waiting.unwrap_or_default());
        tr {
            td { strong { (queue.name) } }
            td { (condition(Some(&own))) @if own.reason != state.reason { p.muted { (own.reason) } } }
            td.number data-label="Waiting" { (number(waiting.depth)) }
            td.number data-label="Oldest" { @if waiting.oldest_at != 0 { (age(waiting.oldest_at)) } }
            td.number data-label="Parked" { @match waiting.parked {
                Some(parked @ 1..) if context.is_at_least(Role::Reader) => a.alarming href="/problems" { (number(parked)) },
                Some(parked) => (number(parked)),
                None => "?",
            } }
            td.number data-label="Per second" { (rate(own.rate)) }
            td data-label="Priority" { (priority(context, queue)) }
            td { (controls(context, &link.name, &queue.name, &own, waiting.depth > 0)) }
        }
    } };
    html! { section.link {
        .row.spread {
            h2 { (link.name) " " (condition(Some(&state))) " " span.muted { (link.kind) " " (link.address) } }
            .row { (test_button(context, "link", &link.name)) (controls(context, &link.name, "", &state, false)) }
        }
        @if !state.reason.is_empty() { p.banner.warn { (state.reason) } }
        @else if state.last_error_at != 0 { p.muted { "Last error, " (ago(state.last_error_at)) ": " (state.last_error) } }
        (table(&["Queue", "State", "#Waiting", "#Oldest", "#Parked", "#Per second", "Priority", ""], rows))
    } }
}

fn controls(context: &Context, link: &str, queue: &str, condition: &Condition, can_skip: bool) -> Markup {
    let state = condition.state();
    let buttons = html! {
        @if matches!(state, FlowState::Paused | FlowState::Held) { button.small.primary name="action" value="resume" { "Resume" } }
        @else { button.small name="action" value="pause" { "Pause" } }
        @if matches!(state, FlowState::Down | FlowState::Retrying) { button.small name="action" value="retry" { "Retry now" } }
        @if can_skip {
            button.small name="action" value="skip" data-confirm="Park the oldest message of this queue, so that the next can go?" { "Skip" }
        }
    };
    html! { @if context.is_at_least(Role::Operator) { (context.form("/queues/steer", &[("link", link), ("queue", queue)], buttons)) } }
}

fn test_button(context: &Context, kind: &str, name: &str) -> Markup {
    html! { @if context.is_at_least(Role::Operator) { (context.form("/queues/test", &[(kind, name)], html! { button.small { "Test" } })) } }
}

fn priority(context: &Context, queue: &QueueSummary) -> Markup {
    if !context.is_at_least(Role::Operator) {
        return html! { (queue.priority) };
    }
    context.form("/queues/priority", &[("link", &queue.link), ("name", &queue.name)], html! {
        input.small type="number" name="priority" min="20" max="100" required value=(queue.priority) aria-label={ "Priority of " (queue.name) };
        button.small { "Set" }
        @if queue.priority_overridden { button.small name="reset" value="true" { "Back to " (queue.configured_priority) } }
    })
}

fn incoming(
    context: &Context,
    sources: &Sources,
    listed: Option<&ListQueuesResponse>,
    filter: &Filter,
) -> Markup {
    let feeds = filter.feeds(context);
    let mut shown =
        Vec::from_iter(sources.iter().filter(|(name, _)| feeds.has_source(name) && filter.admits([*name])));
    shown.sort_by_key(|(_, source)| !source.paused);
    let rows = html! { @for (name, source) in shown {
        @let queue = listed.and_then(|listed| listed.queues.iter().find(|queue| queue.link.is_empty() && queue.name == *name));
        @let waiting = queue.and_then(|queue| queue.waiting);
        tr {
            td { strong { (name) } p.muted { (source.kind) " " (source.place) } }
            td {
                (pill(if source.paused { "paused" } else { "running" }))
                @if let Some(flow) = queue.and_then(|queue| queue.condition.as_ref()) { p.muted { (flow.reason) } }
            }
            td.number data-label="Waiting" { (waiting.map_or("?".to_owned(), |waiting| number(waiting.depth))) }
            td.number data-label="Oldest" { @if let Some(waiting) = waiting.filter(|waiting| waiting.oldest_at != 0) { (age(waiting.oldest_at)) } }
            td data-label="Priority" { @if let Some(queue) = queue { (priority(context, queue)) } }
            td { @if context.is_at_least(Role::Operator) { .row {
                (test_button(context, "source", name))
                (context.form("/queues/source", &[("source", name)], html! {
                    button.small.primary[source.paused] name="paused" value=(!source.paused) { @if source.paused { "Resume" } @else { "Pause" } }
                }))
            } } }
        }
    } };
    table(&["Source", "State", "#Waiting", "#Oldest", "Priority", ""], rows)
}
