//! `JobService`. Any replica answers, since all that it knows is in the shared state.

use std::time::Duration;

use heptad_proto::v1::job_service_server::JobService;
use heptad_proto::v1::*;
use heptad_runtime::{Backoff, Causes};
use jiff::Timestamp;
use tonic::{Request, Response, Status};

use super::{Jobs, state};

const FIRINGS_SHOWN: usize = 3;

type Answer<T> = Result<Response<T>, Status>;

fn unavailable(error: heptad_bus::Error) -> Status {
    Status::unavailable(Causes(&error).to_string())
}

impl Jobs {
    fn require_configured(&self, name: &str) -> Result<(), Status> {
        let config = self.bus.process().config();
        let known = Vec::from_iter(config.agents.keys().map(String::as_str));
        let unknown = || Status::not_found(heptad_rules::unknown_name("agent", name, &known));
        known.contains(&name).then_some(()).ok_or_else(unknown)
    }

    async fn await_end(&self, name: &str, id: &str) -> Result<JobRun, Status> {
        let mut backoff = Backoff::up_to(Duration::from_millis(100));
        loop {
            backoff.wait().await;
            let state = state::read(&self.bus, name).await.map_err(unavailable)?;
            if !state.requested.iter().chain(&state.running).any(|run| run.id == id) {
                let ended = state.past.into_iter().find(|run| run.id == id);
                return ended
                    .ok_or_else(|| Status::not_found("the run has ended, and is no longer on record"));
            }
            self.require_configured(name)?;
            if self.bus.process().shutdown().is_cancelled() {
                return Err(Status::unavailable(
                    "the scheduler is stopping; the run goes on when one is there",
                ));
            }
        }
    }
}

#[tonic::async_trait]
impl JobService for Jobs {
    async fn list_jobs(&self, _: Request<ListJobsRequest>) -> Answer<ListJobsResponse> {
        let config = self.bus.process().config();
        let without_failures = |run: &JobRun| JobRun { failures: Vec::new(), ..run.clone() };
        let mut jobs = Vec::new();
        for (name, agent) in &config.agents {
            let mut state = state::read(&self.bus, name).await.map_err(unavailable)?;
            let (schedule, now) = (agent.schedule.as_ref(), Timestamp::now());
            state::adopt(&mut state, schedule, now);
            let first = state::next_firing(&state, schedule).map(|due| due.max(now));
            let firings =
                std::iter::successors(first, |last| schedule?.next_after(*last)).take(FIRINGS_SHOWN);
            jobs.push(Job {
                name: name.clone(),
                paused: state.paused,
                next: firings.map(|due| Firing { due_at: due.as_microsecond() }).collect(),
                running: state.running.as_ref().map(without_failures),
                last: state::last_real_run(&state).map(without_failures),
                schedule: state.schedule,
            });
        }
        Ok(ListJobsResponse { jobs }.into())
    }

    async fn list_runs(&self, request: Request<ListRunsRequest>) -> Answer<ListRunsResponse> {
        let name = request.into_inner().name;
        self.require_configured(&name)?;
        let state = state::read(&self.bus, &name).await.map_err(unavailable)?;
        Ok(ListRunsResponse { runs: state.running.into_iter().chain(state.past).collect() }.into())
    }

    async fn run_job(&self, request: Request<RunJobRequest>) -> Answer<RunJobResponse> {
        let RunJobRequest { name, dry_run, detach } = request.into_inner();
        self.require_configured(&name)?;
        let id = state::update(&self.bus, &name, |state| state::request(state, "operator", dry_run)).await;
        let id = id.map_err(unavailable)?;
        self.requested.notify_waiters();
        let run =
            if detach { JobRun { id, ..JobRun::default() } } else { self.await_end(&name, &id).await? };
        Ok(RunJobResponse { run: Some(run) }.into())
    }

    async fn pause_job(&self, request: Request<PauseJobRequest>) -> Answer<PauseJobResponse> {
        let PauseJobRequest { name, paused } = request.into_inner();
        self.require_configured(&name)?;
        let change = |state: &mut JobState| {
            // The firings that fell into the pause are not made up for.
            if state.paused && !paused {
                state.fired_at = heptad_proto::time::now();
            }
            state.paused = paused;
        };
        state::update(&self.bus, &name, change).await.map_err(unavailable)?;
        Ok(PauseJobResponse {}.into())
    }
}
