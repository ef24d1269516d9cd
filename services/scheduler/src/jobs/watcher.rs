//! One replica's watch over one agent.

use std::time::{Duration, Instant};

use heptad_agents::{Tally, run_configured};
use heptad_bus::Error;
use heptad_config::Config;
use heptad_config::agents::Agent;
use heptad_proto::v1::Component;
use heptad_proto::v1::{JobRun, JobState, RunCounts};
use heptad_runtime::{Causes, Part};
use heptad_telemetry::metrics;
use jiff::Timestamp;
use tracing::Instrument;

use super::{Jobs, state};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// A run whose heartbeat has stood still for this long, by the watcher's own clock, has lost its replica.
const SILENT_FOR: Duration = Duration::from_secs(10);

struct Watcher {
    jobs: Jobs,
    name: String,
    part: Part,
    /// The last heartbeat seen, and since when.
    heard: (u64, Instant),
}

/// Returns at shutdown, or when the agent has left the configuration.
pub async fn watch(jobs: Jobs, name: String) {
    let process = jobs.bus.process().clone();
    let requested = jobs.requested.clone();
    let part = process.report().part(Component::Agent, &name);
    let mut watcher = Watcher { jobs, name, part, heard: (0, Instant::now()) };
    while !process.shutdown().is_cancelled() {
        let config = process.config();
        let Some(agent) = config.agents.get(&watcher.name) else { return };
        let request = requested.notified();
        // The bus reports its own outage.
        let wait = watcher.look(&config, agent).await.unwrap_or(LOOK_EVERY);
        process.shutdown().run_until_cancelled(tokio::time::timeout(wait, request)).await;
    }
}

impl Watcher {
    /// Executes a run if one is due. Returns how long the next look can wait.
    async fn look(&mut self, config: &Config, agent: &Agent) -> Result<Duration, Error> {
        let schedule = agent.schedule.as_ref();
        let (heartbeat, since) = self.heard;
        let (begun, state) = state::update(&self.jobs.bus, &self.name, |state| {
            let now = Timestamp::now();
            state::adopt(state, schedule, now);
            if state.heartbeat == heartbeat && since.elapsed() > SILENT_FOR {
                state::interrupt(state, now);
            }
            (state::begin(state, schedule, now), state.clone())
        })
        .await?;
        if state.heartbeat != heartbeat {
            self.heard = (state.heartbeat, Instant::now());
        }
        self.report(&state);
        if let Some(run) = begun {
            let span = tracing::info_span!("run agent", agent = self.name, run = run.id);
            self.execute(config, agent, run).instrument(span).await?;
            return Ok(Duration::ZERO);
        }
        let due = state::next_firing(&state, schedule).filter(|_| state.running.is_none());
        let until_due = due.map(|due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default());
        Ok(until_due.map_or(LOOK_EVERY, |until_due| LOOK_EVERY.min(until_due)))
    }

    async fn execute(&self, config: &Config, agent: &Agent, run: JobRun) -> Result<(), Error> {
        let (tally, began) = (Tally::default(), Instant::now());
        let heartbeat = async {
            // While the broker is away the run goes on. A replica that takes over shuts it out of the store.
            while self.record(&run, &tally, |state| state.heartbeat += 1).await.unwrap_or(true) {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        };
        let outcome = tokio::select! {
            outcome = run_configured(config, &self.name, agent, run.dry_run, &tally) => outcome,
            () = heartbeat => return Ok(()),
            () = self.jobs.bus.process().shutdown().cancelled() => {
                return self.record(&run, &tally, |state| state::interrupt(state, Timestamp::now())).await.map(drop);
            }
        };
        let error = outcome.err().map(|error| Causes(&error).to_string()).unwrap_or_default();
        if !run.dry_run {
            self.announce(tally.counts(), began.elapsed(), !error.is_empty());
        }
        let end = |state: &mut JobState| {
            state.running.iter_mut().for_each(|running| running.error.clone_from(&error));
            state::end(state, Timestamp::now());
        };
        self.record(&run, &tally, end).await.map(drop)
    }

    /// Writes the run's progress and one more change, unless it has been taken over. Says whether it did.
    async fn record(
        &self,
        run: &JobRun,
        tally: &Tally,
        change: impl Fn(&mut JobState),
    ) -> Result<bool, Error> {
        state::update(&self.jobs.bus, &self.name, |state| {
            let Some(running) = state.running.as_mut().filter(|running| running.id == run.id) else {
                return false;
            };
            (running.counts, running.failures) = (Some(tally.counts()), tally.failures());
            change(state);
            true
        })
        .await
    }

    fn announce(&self, counts: RunCounts, took: Duration, ended_early: bool) {
        let RunCounts { added, updated, unchanged, archived, failed, .. } = counts;
        tracing::info!(added, updated, unchanged, archived, failed, ended_early, "the run has ended");
        let documents = [
            ("added", added),
            ("updated", updated),
            ("unchanged", unchanged),
            ("archived", archived),
            ("failed", failed),
        ];
        metrics::job_ran(&self.name, took, ended_early || failed > 0, &documents);
    }

    fn report(&self, state: &JobState) {
        self.part.set_detail(match state {
            JobState { running: Some(_), .. } => "running",
            JobState { paused: true, .. } => "paused",
            JobState { schedule, .. } if schedule.is_empty() => "runs when asked to",
            JobState { schedule, .. } => schedule,
        });
        let problem = state::last_real_run(state).and_then(|last| match last.failures.first() {
            _ if !last.error.is_empty() => Some(format!("its last run ended early: {}", last.error)),
            first => first.map(|first| {
                let failed = last.counts.unwrap_or_default().failed;
                format!("its last run had {failed} failure(s), the first: {}", first.reason)
            }),
        });
        problem.map_or_else(|| self.part.clear_problem(), |problem| self.part.set_problem(problem));
    }
}
