//! Agents: their schedules, next firings and runs.

use axum::Form;
use axum::extract::Query;
use heptad_client::services::{self, promptly};
use heptad_client::words::{number, span};
use heptad_proto::v1::{Job, JobRun, ListJobsRequest, ListRunsRequest, PauseJobRequest, Role, RunJobRequest};
use maud::{Markup, html};
use serde::Deserialize;

use crate::web::widgets::{empty, missing, pill, table, time, value};
use crate::web::{Context, Failure, Reply, Section, link};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    name: String,
    action: String,
}

pub async fn page(context: Context) -> Reply {
    let listed =
        promptly(async { services::jobs(&context.config).await?.list_jobs(ListJobsRequest {}).await }).await;
    let content = html! { #agents data-live data-refresh="3" { @match listed {
        Ok(listed) if listed.jobs.is_empty() => (empty("No agents yet", html! {
            "An agent keeps patients' records in step with labs, allergies and immunizations. Add one under "
            code { "agents" } " in heptad.yaml."
        })),
        Ok(listed) => { @for job in &listed.jobs { (agent(&context, job)) } }
        Err(status) => (missing(status.message())),
    } } };
    Ok(context.page(Section::Agents, "Agents", content))
}

fn agent(context: &Context, job: &Job) -> Markup {
    let buttons = html! {
        button.small.primary name="action" value="run" { "Run now" }
        button.small name="action" value="dry-run" { "Dry run" }
        @if job.paused { button.small name="action" value="resume" { "Resume" } }
        @else { button.small name="action" value="pause" { "Pause" } }
    };
    html! { section.link {
        .row.spread {
            h2 { (job.name) " " @if job.paused { (pill("paused")) " " }
                span.muted { @if job.schedule.is_empty() { "runs when asked" } @else { (job.schedule) } } }
            .row {
                @if context.is_at_least(Role::Reader) {
                    a.button.small href=(link("/agents/runs", &[("name", &job.name)])) { "All runs" }
                    a.button.small href=(link("/records", &[("agent", &job.name)])) { "Its records" }
                }
                @if context.is_at_least(Role::Operator) { (context.form("/agents/order", &[("name", &job.name)], buttons)) }
            }
        }
        @if !job.next.is_empty() {
            p.muted { "Next: " @for (index, firing) in job.next.iter().enumerate() { @if index > 0 { " · " } (time(firing.due_at)) } }
        }
        (run_table(&job.running.iter().chain(&job.last).collect::<Vec<_>>()))
    } }
}

fn run_table(runs: &[&JobRun]) -> Markup {
    let rows = html! {
        @if runs.is_empty() { tr { td.muted colspan="9" { "It has not run yet." } } }
        @for run in runs {
            @let counts = run.counts.unwrap_or_default();
            @let has_failed = counts.failed > 0 || !run.error.is_empty();
            tr {
                td.nowrap { (time(run.started_at)) span.muted { " by " (run.trigger) @if run.dry_run { ", dry" } } }
                td { (pill(if run.ended_at == 0 { "running" } else if has_failed { "failed" } else { "succeeded" })) }
                td.number { @if run.ended_at != 0 { (span(run.ended_at - run.started_at)) } }
                @for count in [counts.records, counts.added, counts.updated, counts.unchanged, counts.archived, counts.failed] {
                    td.number { (number(count)) }
                }
            }
            @if !run.error.is_empty() { tr { td.alarming colspan="9" { (value(&run.error)) } } }
            @for failure in &run.failures { tr { td colspan="9" {
                strong { (failure.handler) } ": " (value(&failure.reason)) " " code { (value(&failure.item)) } " "
                @if !failure.record_id.is_empty() { a href={ "/records/" (failure.record_id) } { "Open the record" } }
            } } }
        }
    };
    table(
        &[
            "Started",
            "Outcome",
            "#Took",
            "#Records",
            "#Added",
            "#Updated",
            "#Unchanged",
            "#Archived",
            "#Failed",
        ],
        rows,
    )
}

pub async fn runs(context: Context, Query(Fields { name, .. }): Query<Fields>) -> Reply {
    let title = format!("Runs of {name}");
    let runs =
        services::jobs(&context.config).await?.list_runs(ListRunsRequest { name }).await?.into_inner().runs;
    Ok(context.page(Section::Agents, &title, run_table(&runs.iter().collect::<Vec<_>>())))
}

pub async fn order(context: Context, Form(Fields { name, action }): Form<Fields>) -> Reply {
    let mut jobs = services::jobs(&context.config).await?;
    let notice = match &*action {
        "run" | "dry-run" => {
            jobs.run_job(RunJobRequest { name: name.clone(), dry_run: action != "run", detach: true })
                .await?;
            format!("Asked {name} to run. Its counts will be under All runs.")
        }
        "pause" | "resume" => {
            jobs.pause_job(PauseJobRequest { name: name.clone(), paused: action == "pause" }).await?;
            format!("{name} is {action}d.")
        }
        _ => return Err(Failure::invalid("An action is run, dry-run, pause or resume.")),
    };
    Ok(context.done("/agents", &notice))
}
