//! `heptad jobs`

use anyhow::{Result, bail};
use heptad_client::{self as client, Connection};
use heptad_proto::v1::job_service_client::JobServiceClient;
use heptad_proto::v1::*;
use heptad_runtime::Service;
use serde::Serialize;

use super::{answered, local_time, store};
use crate::invocation::Invocation;
use crate::output::{self, Table, counted};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each configured agent with its next and its last run (the default)
    List,
    /// Show an agent's past runs, with their counts and errors
    Runs {
        /// The agent's name
        name: String,
    },
    /// Run an agent now, wait, and print its counts; fails if the run ends early
    Run {
        /// The agent's name
        name: String,
        /// Count what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Skip an agent's scheduled runs until it is resumed
    Pause {
        /// The agent's name
        name: String,
    },
    /// Follow an agent's schedule again
    Resume {
        /// The agent's name
        name: String,
    },
    /// Show the agents that the store knows, those outside the engine included
    Agents,
    /// Print a new secret for an agent outside the engine, or let a revoked agent in again
    Register {
        /// The agent's name
        name: String,
    },
    /// Shut an agent out of every record, at once
    Revoke {
        /// The agent's name
        name: String,
    },
}

/// A run with its counts at the top, where scripts look for them.
#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    counts: RunCounts,
    id: &'a str,
    dry_run: bool,
    seconds: f64,
    failures: &'a [RunFailure],
    error: Option<&'a str>,
}

pub async fn run(arguments: Arguments, invocation: &Invocation) -> Result<()> {
    match arguments.action.unwrap_or(Action::List) {
        Action::List => {
            let answer = answered(scheduler(invocation).await?.list_jobs(ListJobsRequest {}).await)?;
            invocation.answer(&answer, |answer| jobs_table(&answer.jobs))
        }
        Action::Runs { name } => {
            let answer = answered(scheduler(invocation).await?.list_runs(ListRunsRequest { name }).await)?;
            invocation.answer(&answer, |answer| runs_table(&answer.runs))
        }
        Action::Run { name, dry_run } => run_now(name, dry_run, invocation).await,
        Action::Pause { name } => pause(name, true, invocation).await,
        Action::Resume { name } => pause(name, false, invocation).await,
        Action::Agents => {
            let answer = answered(store(invocation).await?.list_agents(ListAgentsRequest {}).await)?;
            let mut table = Table::new(["AGENT", "RECORDS", "REVOKED"]);
            for agent in &answer.agents {
                table.row([agent.name.clone(), agent.records.to_string(), local_time(agent.revoked_at)]);
            }
            invocation.answer(&answer, |_| table.to_string())
        }
        Action::Register { name } => {
            let is_configured = invocation.addresses()?.agents.contains_key(&name);
            let request = RegisterAgentRequest { name, unless_revoked: false };
            let answer = answered(store(invocation).await?.register_agent(request).await)?;
            if is_configured && !invocation.json {
                return output::print("It may run again. A configured agent needs no secret from you.");
            }
            invocation.answer(&answer, |answer| answer.secret.clone())
        }
        Action::Revoke { name } => {
            let answer = answered(store(invocation).await?.revoke_agent(RevokeAgentRequest { name }).await)?;
            invocation.answer(&answer, |_| "Revoked. What it wrote stays in the records.".to_owned())
        }
    }
}

async fn scheduler(invocation: &Invocation) -> Result<JobServiceClient<Connection>> {
    Ok(JobServiceClient::new(client::connect(&invocation.addresses()?, Service::Scheduler).await?))
}

async fn pause(name: String, paused: bool, invocation: &Invocation) -> Result<()> {
    let request = PauseJobRequest { name: name.clone(), paused };
    let answer = answered(scheduler(invocation).await?.pause_job(request).await)?;
    invocation.answer(&answer, |_| format!("{} {name}.", if paused { "Paused" } else { "Resumed" }))
}

async fn run_now(name: String, dry_run: bool, invocation: &Invocation) -> Result<()> {
    let request = RunJobRequest { name, dry_run, detach: false };
    let run = answered(scheduler(invocation).await?.run_job(request).await)?.run.unwrap_or_default();
    let counts = run.counts.unwrap_or_default();
    let error = Some(run.error.as_str()).filter(|error| !error.is_empty());
    let outcome =
        Outcome { counts, id: &run.id, dry_run, seconds: seconds(&run), failures: &run.failures, error };
    invocation.answer(&outcome, |outcome| {
        let RunCounts { records, enrolled, merged, .. } = counts;
        let records = counted(records as usize, "record");
        let mut lines = vec![
            format!("{records}, {enrolled} enrolled, {merged} merged, in {:.1} s", outcome.seconds),
            summary(&run),
        ];
        lines.extend(run.failures.iter().map(failure_line));
        lines.extend(
            dry_run.then(|| {
                "Nothing was written. Patients who are not enrolled yet were not visited.".to_owned()
            }),
        );
        lines.join("\n")
    })?;
    if let Some(error) = error {
        bail!("the run ended early: {error}");
    }
    Ok(())
}

fn jobs_table(jobs: &[Job]) -> String {
    let mut table = Table::new(["AGENT", "SCHEDULE", "NEXT", "LAST RUN", "RESULT"]);
    for job in jobs {
        let next = job.next.first().map(|firing| local_time(firing.due_at)).unwrap_or_default();
        let next = if job.paused { "paused".to_owned() } else { next };
        let run = job.running.as_ref().or(job.last.as_ref());
        let result = run.map(|run| format!("{}  {}", summary(run), remark(run))).unwrap_or_default();
        let started = local_time(run.map_or(0, |run| run.started_at));
        table.row([&job.name, &job.schedule, &next, &started, &result]);
    }
    if table.is_empty() {
        "No agent is configured; see `agents` in the manual.".to_owned()
    } else {
        table.to_string()
    }
}

fn runs_table(runs: &[JobRun]) -> String {
    let mut table = Table::new(["STARTED", "BY", "SECONDS", "RESULT", "REMARK"]);
    let mut failures = String::new();
    for run in runs {
        let started = local_time(run.started_at);
        table.row([&started, &run.trigger, &format!("{:.1}", seconds(run)), &summary(run), &remark(run)]);
        if !run.failures.is_empty() {
            let lines = Vec::from_iter(run.failures.iter().map(failure_line));
            failures += &format!("\nFailures at {started}\n{}\n", lines.join("\n"));
        }
    }
    if table.is_empty() { "It has not run yet.".to_owned() } else { format!("{table}{failures}") }
}

fn summary(run: &JobRun) -> String {
    let RunCounts { added, updated, unchanged, archived, failed, .. } = run.counts.unwrap_or_default();
    format!("{added} added, {updated} updated, {unchanged} unchanged, {archived} archived, {failed} failed")
}

fn remark(run: &JobRun) -> String {
    match run {
        JobRun { ended_at: 0, .. } => "running".to_owned(),
        JobRun { error, .. } if !error.is_empty() => format!("ended early: {error}"),
        JobRun { dry_run: true, .. } => "dry run".to_owned(),
        _ => String::new(),
    }
}

fn failure_line(failure: &RunFailure) -> String {
    let record =
        if failure.record_id.is_empty() { String::new() } else { format!("record {}", failure.record_id) };
    let parts = [&failure.handler, &record, &failure.item, &failure.reason].map(|part| output::safe(part));
    format!("  {}", Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(": "))
}

fn seconds(run: &JobRun) -> f64 {
    let end = if run.ended_at == 0 { heptad_proto::time::now() } else { run.ended_at };
    (end - run.started_at) as f64 / 1e6
}
