//! What the replicas share about one agent, and the steps that change it.

use heptad_bus::{Bus, Error, name};
use heptad_config::agents::Schedule;
use heptad_proto::v1::{JobRun, JobState};
use jiff::Timestamp;
use uuid::Uuid;

const KEPT_RUNS: usize = 20;

fn key(agent: &str) -> String {
    format!("jobs.{}", name::encode(agent))
}

pub async fn read(bus: &Bus, agent: &str) -> Result<JobState, Error> {
    Ok(bus.state().get(&key(agent)).await?.value.unwrap_or_default())
}

/// Applies `change` by compare-and-set, again and again if others come first. It writes only a real change.
pub async fn update<T>(
    bus: &Bus,
    agent: &str,
    mut change: impl FnMut(&mut JobState) -> T,
) -> Result<T, Error> {
    let key = key(agent);
    loop {
        let read = bus.state().get::<JobState>(&key).await?;
        let before = read.value.unwrap_or_default();
        let mut state = before.clone();
        let result = change(&mut state);
        if state == before {
            return Ok(result);
        }
        match bus.state().swap(&key, &state, read.revision).await {
            Err(Error::Conflict(_)) => {}
            written => return written.map(|_| result),
        }
    }
}

/// Starts the count of firings anew when the schedule has changed.
pub fn adopt(state: &mut JobState, schedule: Option<&Schedule>, now: Timestamp) {
    let words = schedule.map(Schedule::to_string).unwrap_or_default();
    if state.schedule != words {
        state.schedule = words;
        // A single firing is made up for, even if it passed before any scheduler had heard of it.
        state.fired_at = if schedule.is_some_and(Schedule::is_once) { 0 } else { now.as_microsecond() };
    }
}

/// It lies in the past after downtime.
pub fn next_firing(state: &JobState, schedule: Option<&Schedule>) -> Option<Timestamp> {
    schedule.filter(|_| !state.paused)?.next_after(Timestamp::from_microsecond(state.fired_at).ok()?)
}

/// Asks for a run, and returns its id. One that is asked for already, and has not begun, serves both.
pub fn request(state: &mut JobState, trigger: &str, dry_run: bool) -> String {
    if let Some(waiting) = state.requested.iter().find(|run| run.dry_run == dry_run) {
        return waiting.id.clone();
    }
    let id = Uuid::now_v7().to_string();
    state.requested.push(JobRun {
        id: id.clone(),
        trigger: trigger.to_owned(),
        dry_run,
        ..JobRun::default()
    });
    id
}

/// Begins the next run that is due, unless one is under way. All firings up to `now` become one run.
pub fn begin(state: &mut JobState, schedule: Option<&Schedule>, now: Timestamp) -> Option<JobRun> {
    if state.running.is_some() {
        return None;
    }
    if next_firing(state, schedule).is_some_and(|due| due <= now) {
        state.fired_at = now.as_microsecond();
        request(state, "schedule", false);
    }
    let run = (!state.requested.is_empty()).then(|| state.requested.remove(0))?;
    state.heartbeat += 1;
    Some(state.running.insert(JobRun { started_at: now.as_microsecond(), ..run }).clone())
}

/// Moves the run under way to the past.
pub fn end(state: &mut JobState, now: Timestamp) {
    if let Some(run) = state.running.take() {
        state.past.insert(0, JobRun { ended_at: now.as_microsecond(), ..run });
        state.past.truncate(KEPT_RUNS);
    }
}

/// Ends the run under way early, and asks for what is left of it.
pub fn interrupt(state: &mut JobState, now: Timestamp) {
    let Some(run) = &mut state.running else { return };
    "its scheduler stopped".clone_into(&mut run.error);
    if !run.dry_run {
        request(state, "resume", false);
    }
    end(state, now);
}

pub fn last_real_run(state: &JobState) -> Option<&JobRun> {
    state.past.iter().find(|run| !run.dry_run)
}

#[cfg(test)]
mod tests {
    use heptad_config::Config;

    use super::*;

    /// Those of these times in January 2026 at which a replica that looks begins a run.
    fn runs(schedule: &str, looks: &[&str]) -> Vec<String> {
        let yaml = format!("agents: {{ a: {{ schedule: {{ {schedule}, zone: UTC }} }} }}");
        let config = Config::parse("heptad.yaml", yaml).unwrap();
        let schedule = config.agents["a"].schedule.as_ref();
        let mut state = JobState::default();
        let look = |time: &&str| {
            let now = format!("2026-01-{time}:00Z").parse().unwrap();
            adopt(&mut state, schedule, now);
            begin(&mut state, schedule, now)?;
            assert_eq!(begin(&mut state, schedule, now + jiff::SignedDuration::from_hours(99)), None);
            end(&mut state, now);
            Some(time.to_string())
        };
        looks.iter().filter_map(look).collect()
    }

    #[test]
    fn the_firings_missed_in_downtime_become_one_run() {
        let looks = ["01T12:00", "02T01:59", "02T02:00", "02T02:01", "09T15:00", "09T15:01", "10T02:00"];
        assert_eq!(runs("daily: 02:00", &looks), ["02T02:00", "09T15:00", "10T02:00"]);
        assert_eq!(runs("every: 12h", &looks), ["02T01:59", "09T15:00"]);
    }

    #[test]
    fn a_single_firing_runs_once_even_if_it_was_missed() {
        assert_eq!(runs("at: 2026-01-05 02:00", &["04T00:00", "05T02:00", "06T02:00"]), ["05T02:00"]);
        assert_eq!(runs("at: 2026-01-05 02:00", &["07T00:00", "08T00:00"]), ["07T00:00"]);
    }
}
