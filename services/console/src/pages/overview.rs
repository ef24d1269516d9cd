//! The overview: what is wrong, and how messages flow. It is drawn from the latest survey.

use axum::extract::Query;
use heptad_client::survey::Survey;
use heptad_client::words::{age, counted, number, rate};
use heptad_proto::v1::{Alert, Component, Condition, FlowState, LinkSummary, Role, SourceActivity, Trouble};
use heptad_rules::Destination;
use maud::{Markup, html};

use crate::alerts::Subject;
use crate::history::{History, Series};
use crate::web::widgets::{ago, chart, condition, missing, pill};
use crate::web::{Context, Filter, Reply, Section, link};

pub async fn page(context: Context, Query(filter): Query<Filter>) -> Reply {
    let survey = context.survey().await;
    let alerts = alerts(&context, &survey);
    let history = context.console.history.lock();
    let content = html! {
        #overview data-live {
            (alerts)
            @if context.feeds.are_all() { (figures(&survey, &history)) }
        }
        (filter.form(&context, "/"))
        #flow data-live {
            .flow {
                section { h2 { "Sources" } (sources(&context, &survey, &history, &filter)) }
                section { h2 { "Destinations and queues" } (destinations(&context, &survey, &filter)) }
                section { h2 { "Links" } (links(&context, &survey, &history, &filter)) }
            }
            h2 { "Services" }
            (services(&survey))
        }
    };
    drop(history);
    let heading = html! { h1 { "Overview" } span #taken .muted data-live data-refresh="2" { "As of " (ago(survey.taken_at)) } };
    Ok(context.page_under(Section::Overview, "Overview", heading, content))
}

pub fn alerts(context: &Context, survey: &Survey) -> Markup {
    let [active, pending] = context.alerts();
    // What no alert stands for, such as a refused change to the configuration.
    let has_no_alert = |trouble: &&Trouble| {
        use Component::{Agent, Link, Messages, Missing, Source, Stalled};
        !trouble.is_wait()
            && !matches!(trouble.component(), Link | Source | Messages | Agent | Missing | Stalled)
    };
    let mut others =
        Vec::from_iter(survey.troubles().filter(has_no_alert).map(|trouble| trouble.sentence("")));
    others.extend(
        context.console.alerts.lock().failed_channels().map(|(name, why)| format!("alerts by {name}: {why}")),
    );
    others.sort();
    others.dedup();
    html! {
        @if active.is_empty() && pending.is_empty() && others.is_empty() {
            p.banner.good { strong { "All is well. " } "No alert is up." }
        } @else {
            ul.card.alerts aria-label="Alerts" {
                @for alert in &active { (alert_row(context, alert, if alert.critical { "critical" } else { "warning" })) }
                @for alert in &pending { (alert_row(context, alert, "just now")) }
                @for other in others { li { (pill("warning")) div { strong { (other) } } } }
            }
        }
    }
}

fn alert_row(context: &Context, alert: &Alert, label: &str) -> Markup {
    let subject = Subject::of(alert);
    let source = if let Subject::Source(name) = subject { name } else { "" };
    let target = match &*alert.kind {
        "link_down" | "source_down" | "source_silent" | "queue_deep" | "queue_old" => {
            Some(link("/queues", &[("name", if let Subject::Link(name) = subject { name } else { source })]))
        }
        "destination_silent" => Some(link("/", &[("name", &alert.subject)])),
        "job_failed" => Some("/agents".to_owned()),
        _ if !context.is_at_least(Role::Reader) => None,
        "parked" | "rejected" => Some("/problems".to_owned()),
        "unmatched" => Some(link("/messages", &[("source", source), ("state", "unmatched")])),
        "control_id_reused" => Some(link("/messages", &[("source", source), ("reused", "on")])),
        _ => None,
    };
    html! {
        li {
            (pill(label))
            div { strong { (alert.summary) } p.muted { (alert.advice) } }
            span.muted.nowrap { "for " (age(alert.started_at)) }
            @if let Some(target) = target { a.button.small href=(target) { "Open" } }
        }
    }
}

fn figures(survey: &Survey, history: &History) -> Markup {
    let tile = |label: &str, is_known: bool, series, unit: &str| {
        let points = history.of(&series);
        let latest = points.last().copied().unwrap_or_default();
        let figure = if unit.is_empty() { number(latest as u64) } else { rate(latest) };
        html! { .card.tile {
            span.muted { (label) }
            strong { @if is_known { (figure) small { (unit) } } @else { "unknown" } }
            (chart(&points))
        } }
    };
    let parked: Option<u64> = survey.links().map(|link| link.waiting?.parked).sum();
    let unread: u64 = survey.source_tallies().map(|tally| tally.rejected).sum();
    let unstored: u64 = survey.source_tallies().map(|tally| tally.unstored).sum();
    html! {
        .tiles {
            (tile("Received", survey.sources.is_ok(), Series::Received, " /s"))
            (tile("Delivered", survey.queues.is_ok(), Series::Delivered, " /s"))
            (tile("Waiting", survey.queues.is_ok(), Series::Waiting, ""))
            .card.tile {
                span.muted { "Need a person" }
                @if let Some(parked) = parked.filter(|_| survey.tallies.is_ok() && survey.queues.is_ok()) {
                    strong.alarming[parked + unstored + unread > 0] { (number(parked + unstored + unread)) }
                    span.muted { (number(parked + unstored)) " parked · " (number(unread)) " rejected" }
                } @else { strong { "unknown" } }
            }
        }
    }
}

fn traffic(history: &History, series: Series) -> Markup {
    let points = history.of(&series);
    html! { .traffic { (chart(&points)) span { (rate(points.last().copied().unwrap_or_default())) " /s" } } }
}

fn is_in_trouble(condition: Option<&Condition>) -> bool {
    use FlowState::{Closed, Idle, Moving, Sending};
    condition.is_some_and(|condition| !matches!(condition.state(), Idle | Sending | Closed | Moving))
}

pub fn source_has_trouble(survey: &Survey, name: &str) -> bool {
    let is_paused =
        survey.sources.iter().any(|sources| sources.get(name).is_some_and(|source| source.paused));
    let queue = survey.queue("", name).and_then(|queue| queue.condition.as_ref());
    is_paused || survey.source_problem(name).is_some() || is_in_trouble(queue)
}

pub fn link_has_trouble(link: &LinkSummary) -> bool {
    is_in_trouble(link.condition.as_ref()) || link.waiting.and_then(|waiting| waiting.parked) > Some(0)
}

fn sources(context: &Context, survey: &Survey, history: &History, filter: &Filter) -> Markup {
    let sources = match &survey.sources {
        Ok(sources) if sources.is_empty() => return nothing_yet("sources"),
        Ok(sources) => sources,
        Err(reason) => return missing(reason),
    };
    let (fed, feeds) = (filter.destinations(context), filter.feeds(context));
    let shown = sources
        .iter()
        .filter(|(name, _)| feeds.has_source(name))
        .filter(|(name, _)| filter.admits([*name]) || fed.iter().any(|it| it.takes_from(name)));
    let card = |(name, source): (&String, &SourceActivity)| {
        let problem = survey.source_problem(name);
        let waiting = survey.queue("", name).and_then(|queue| queue.waiting).unwrap_or_default();
        html! { article.card.node {
            header {
                h3 { (searchable(context, "source", name)) }
                (pill(if source.paused { "paused" } else if problem.is_some() { "stopped" } else { "running" }))
            }
            p.muted.place title=(source.place) { (source.kind) " " (source.place) }
            (traffic(history, Series::Source(name.clone())))
            p.muted {
                @match survey.last_message_at(name) {
                    0 => "No message yet",
                    at => { "Last message " (ago(at)) }
                }
                @if waiting.depth > 0 { " · " (number(waiting.depth)) " waiting" }
            }
        } }
    };
    filter.trouble_first("/", shown, |(name, _)| source_has_trouble(survey, name), card)
}

fn destinations(context: &Context, survey: &Survey, filter: &Filter) -> Markup {
    if context.config.rules.destinations().is_empty() {
        return nothing_yet("destinations");
    }
    let card = |destination: &Destination| {
        let queue = survey.queue(&destination.link, &destination.queue);
        html! { article.card.node {
            header {
                h3 { (searchable(context, "destination", &destination.name)) }
                (condition(queue.and_then(|queue| queue.condition.as_ref())))
            }
            p.muted {
                @if destination.sources().is_empty() { "every source" } @else { (destination.sources().join(", ")) }
                " → " (destination.queue) " → " strong { (destination.link) }
            }
            @if survey.tallies.is_ok() {
                @let tally = survey.destination(&destination.name);
                p.muted {
                    @match tally.last_delivered_at {
                        0 => "Nothing delivered yet",
                        at => { "Last delivery " (ago(at)) }
                    }
                    " · " (number(tally.queued)) " waiting"
                    @if tally.oldest_at != 0 { " for " (age(tally.oldest_at)) }
                    @if tally.parked > 0 { " · " (number(tally.parked)) " parked" }
                    @if let Some(queue) = queue { " · priority " (queue.priority) }
                }
            }
        } }
    };
    let is_troubled = |it: &&Destination| {
        let queue = survey.queue(&it.link, &it.queue).and_then(|queue| queue.condition.as_ref());
        is_in_trouble(queue) || survey.destination(&it.name).parked > 0
    };
    filter.trouble_first("/", filter.destinations(context), is_troubled, card)
}

fn links(context: &Context, survey: &Survey, history: &History, filter: &Filter) -> Markup {
    match &survey.queues {
        Ok(listed) if listed.links.is_empty() => return nothing_yet("links"),
        Ok(_) => {}
        Err(reason) => return missing(reason),
    }
    let (fed, feeds) = (filter.destinations(context), filter.feeds(context));
    let shown = survey
        .links()
        .filter(|link| feeds.has_link(&link.name))
        .filter(|link| filter.admits([&link.name]) || fed.iter().any(|it| it.link == link.name));
    let card = |it: &LinkSummary| {
        let waiting = it.waiting.unwrap_or_default();
        html! { article.card.node {
            header { h3 { a href=(link("/queues", &[("name", &it.name)])) { (it.name) } } (condition(it.condition.as_ref())) }
            p.muted.place title=(it.address) { (it.kind) " " (it.address) }
            (traffic(history, Series::Link(it.name.clone())))
            p.muted {
                (number(waiting.depth)) " waiting"
                @if let Some(parked @ 1..) = waiting.parked { " · " span.alarming { (number(parked)) " parked" } }
            }
        } }
    };
    filter.trouble_first("/", shown, |link| link_has_trouble(link), card)
}

fn services(survey: &Survey) -> Markup {
    html! {
        .tiles { @for (service, replicas) in &survey.services {
            @let waits: Vec<_> = replicas.iter().flatten().flat_map(|replica| &replica.waiting_for).collect();
            @let running = replicas.iter().flatten().count() as u64;
            article.card.node {
                header {
                    h3 { (service) }
                    (pill(if running == 0 { "down" } else if waits.is_empty() { "ready" } else { "waiting" }))
                }
                @if running > 0 {
                    @let handled: u64 = replicas.iter().flatten().map(|replica| replica.handled).sum();
                    p.muted { (counted(running, "replica")) " · " (number(handled)) " handled" }
                }
                @if let Some(wait) = waits.first() { p.alarming { "Waits for " (wait) } }
                @for reason in replicas.iter().filter_map(|replica| replica.as_ref().err()) { p.alarming { (reason) } }
            }
        } }
    }
}

fn searchable(context: &Context, filter: &str, name: &str) -> Markup {
    html! { @if context.is_at_least(Role::Reader) { a href=(link("/messages", &[(filter, name)])) { (name) } } @else { (name) } }
}

fn nothing_yet(key: &str) -> Markup {
    html! { p.card.empty { "None yet. Add " code { (key) } " to heptad.yaml; it takes effect as you save." } }
}
