//! The overview: what is wrong, and how messages flow. It is drawn from the latest survey.

use heptad_client::survey::Survey;
use heptad_client::words::{age, counted, number, rate};
use heptad_proto::v1::{Alert, Component, Role, Trouble};
use maud::{Markup, html};

use crate::history::{History, Series};
use crate::web::widgets::{ago, chart, condition, missing, pill};
use crate::web::{Context, Reply, Section, link};

pub async fn page(context: Context) -> Reply {
    let survey = context.console.latest_survey().await;
    let alerts = alerts(&context, &survey);
    let history = context.console.history.lock();
    let content = html! {
        #overview data-live {
            (alerts)
            (figures(&survey, &history))
            .flow {
                section { h2 { "Sources" } (sources(&context, &survey, &history)) }
                section { h2 { "Destinations and queues" } (destinations(&context, &survey)) }
                section { h2 { "Links" } (links(&survey, &history)) }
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
    let (active, pending) = {
        let tracker = context.console.alerts.lock();
        (tracker.active(), tracker.pending())
    };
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
    let source = alert.subject.strip_prefix("source ").unwrap_or_default();
    let target = match &*alert.kind {
        "link_down" | "queue_deep" | "queue_old" | "source_down" => Some("/queues".to_owned()),
        "job_failed" => Some("/agents".to_owned()),
        _ if !context.is_at_least(Role::Analyst) => None,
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

fn sources(context: &Context, survey: &Survey, history: &History) -> Markup {
    let sources = match &survey.sources {
        Ok(sources) => sources,
        Err(reason) => return missing(reason),
    };
    html! {
        @if sources.is_empty() { (nothing_yet("sources")) }
        @for (name, source) in sources {
            @let problem = survey.source_problem(name);
            @let waiting = survey.queue("", name).and_then(|queue| queue.waiting).unwrap_or_default();
            article.card.node {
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
            }
        }
    }
}

fn destinations(context: &Context, survey: &Survey) -> Markup {
    let destinations = context.config.rules.destinations();
    html! {
        @if destinations.is_empty() { (nothing_yet("destinations")) }
        @for destination in destinations {
            @let queue = survey.queue(&destination.link, &destination.queue);
            article.card.node {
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
            }
        }
    }
}

fn links(survey: &Survey, history: &History) -> Markup {
    if let Err(reason) = &survey.queues {
        return missing(reason);
    }
    html! {
        @if survey.links().next().is_none() { (nothing_yet("links")) }
        @for link in survey.links() {
            @let waiting = link.waiting.unwrap_or_default();
            article.card.node {
                header { h3 { a href="/queues" { (link.name) } } (condition(link.condition.as_ref())) }
                p.muted.place title=(link.address) { (link.kind) " " (link.address) }
                (traffic(history, Series::Link(link.name.clone())))
                p.muted {
                    (number(waiting.depth)) " waiting"
                    @if let Some(parked @ 1..) = waiting.parked { " · " span.alarming { (number(parked)) " parked" } }
                }
            }
        }
    }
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
    html! { @if context.is_at_least(Role::Analyst) { a href=(link("/messages", &[(filter, name)])) { (name) } } @else { (name) } }
}

fn nothing_yet(key: &str) -> Markup {
    html! { p.card.empty { "None yet. Add " code { (key) } " to heptad.yaml; it takes effect as you save." } }
}
