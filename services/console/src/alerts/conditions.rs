//! What is wrong in one survey.

use std::collections::BTreeSet;

use heptad_client::survey::Survey;
use heptad_client::words::{self, counted, span};
use heptad_config::Config;
use heptad_config::alerts::{AlertKind, Silence};
use heptad_proto::time::timestamp;
use heptad_proto::v1::{Alert, Component, Direction, FlowState};
use heptad_runtime::Service;

use super::certificates;

const MINUTE: i64 = 60_000_000;

#[derive(Debug, Default)]
pub struct Findings {
    pub found: Vec<(AlertKind, Alert)>,
    /// Kinds that this survey cannot judge. Their alerts do not clear.
    pub unknown: BTreeSet<AlertKind>,
}

impl Findings {
    pub fn add(&mut self, kind: AlertKind, subject: impl ToString, summary: String) {
        let (critical, advice) = gravity_and_advice(kind);
        let (subject, advice) = (subject.to_string(), advice.to_owned());
        self.found.push((
            kind,
            Alert { kind: kind.name().to_owned(), subject, critical, summary, advice, started_at: 0 },
        ));
    }

    fn cannot_judge(&mut self, is_missing: bool, kinds: &[AlertKind]) {
        self.unknown.extend(kinds.iter().filter(|_| is_missing));
    }
}

fn gravity_and_advice(kind: AlertKind) -> (bool, &'static str) {
    use AlertKind::*;
    match kind {
        ServiceDown => {
            (true, "Start it again, and read its log for why it stopped. Nothing accepted is lost meanwhile.")
        }
        PostgresDown => (true, "Intake goes on and routing waits. Start Postgres, or fix `database_url`."),
        BrokerDown => (true, "Nothing is accepted or delivered. Start NATS, or fix `nats_url`."),
        BrokerFull => (
            true,
            "When it is full, senders are held. Find the service that is behind, or raise `broker.max_bytes`.",
        ),
        LinkDown => (true, "Its messages wait in order. Check the receiver, then retry or resume the link."),
        SourceDown => (true, "Check the folder or the port that the source names."),
        SourceSilent => (true, "Check that the sender is running and can reach the engine."),
        DestinationSilent => (true, "Check its link, and try a recent message in the route tester."),
        Stalled => (true, "Read the log of the service that it names, and restart that if it says nothing."),
        Missing => (true, "Run `heptad verify`."),
        QueueDeep | QueueOld => (false, "See whether its link is down, paused or slow."),
        Parked | Rejected => (false, "Open Problems to fix, resend or discard them."),
        Unmatched => (false, "Paste one into the route tester. Add a bin for what should go nowhere."),
        ControlIdReused => (
            false,
            "The earlier message was replaced in the tables, and both were routed. Tell the sender, or set `check_duplicates: false`.",
        ),
        PatientDoubt => (false, "The messages are in no record. Open Records, and say whose they are."),
        AfterLoadFailed => (false, "Open Problems for the error. Correct the procedure, then retry."),
        JobFailed => (false, "Open Agents for the run's errors."),
        CertificateExpiring => (false, "Renew it before then."),
    }
}

/// A source that has never had a message counts as silent from `watching_since`.
pub fn judge(config: &Config, survey: &Survey, watching_since: i64) -> Findings {
    let mut findings = Findings::default();
    servers(config, survey, &mut findings);
    sources(config, survey, watching_since, &mut findings);
    destinations(config, survey, watching_since, &mut findings);
    reconciler(survey, &mut findings);
    messages(config, survey, &mut findings);
    links(survey, &mut findings);
    queues(config, survey, &mut findings);
    jobs(survey, &mut findings);
    certificates::judge(config, survey.taken_at, &mut findings);
    findings
}

fn servers(config: &Config, survey: &Survey, findings: &mut Findings) {
    for service in Service::ALL.into_iter().filter(|service| !survey.answers(*service)) {
        findings.add(AlertKind::ServiceDown, service, format!("The {service} service is down"));
    }
    for (kind, server) in
        [(AlertKind::PostgresDown, Component::Postgres), (AlertKind::BrokerDown, Component::Nats)]
    {
        if let Some(trouble) = survey.troubles_of(server).find(|trouble| !trouble.cause.is_empty()) {
            findings.add(kind, server.word(), format!("{} is down: {}", server.word(), trouble.cause));
        }
    }
    findings.cannot_judge(!survey.answers(Service::Store), &[AlertKind::PostgresDown]);
    findings.cannot_judge(survey.streams.is_err(), &[AlertKind::BrokerDown, AlertKind::BrokerFull]);
    for stream in survey.streams.iter().flatten() {
        let percent = stream.bytes.saturating_mul(100) / stream.max_bytes.max(1);
        if percent >= u64::from(config.alerts.broker_percent) {
            let summary = format!("The broker's {} stream is {}% full", stream.name, percent.min(100));
            findings.add(AlertKind::BrokerFull, &stream.name, summary);
        }
    }
}

fn sources(config: &Config, survey: &Survey, watching_since: i64, findings: &mut Findings) {
    findings.cannot_judge(!survey.answers(Service::Ingest), &[AlertKind::SourceDown]);
    for name in config.sources.keys() {
        if survey.source_problem(name).is_some() {
            // The reason may hold a file's name, which is the sender's to choose.
            findings.add(
                AlertKind::SourceDown,
                name,
                format!("Source {name} cannot take messages; `heptad sources` says why"),
            );
        }
    }
    findings.cannot_judge(survey.sources.is_err() || survey.tallies.is_err(), &[AlertKind::SourceSilent]);
    for (name, silence) in config
        .alerts
        .silence
        .iter()
        .filter(|(name, _)| survey.sources.is_ok() && config.sources.contains_key(*name))
    {
        let last = match survey.last_message_at(name) {
            0 => watching_since,
            last => last,
        };
        if is_overdue(silence, last, survey.taken_at) {
            let summary = format!("Source {name} has sent nothing for {}", span(survey.taken_at - last));
            findings.add(AlertKind::SourceSilent, name, summary);
        }
    }
}

fn destinations(config: &Config, survey: &Survey, watching_since: i64, findings: &mut Findings) {
    findings.cannot_judge(survey.tallies.is_err(), &[AlertKind::DestinationSilent]);
    for (key, silence) in config.alerts.silence.iter().filter(|_| survey.tallies.is_ok()) {
        let Some(name) = config.silent_destination(key) else { continue };
        let last =
            Some(survey.destination(name).last_delivered_at).filter(|at| *at != 0).unwrap_or(watching_since);
        if is_overdue(silence, last, survey.taken_at) {
            let summary = format!("Destination {name} has had nothing for {}", span(survey.taken_at - last));
            findings.add(AlertKind::DestinationSilent, name, summary);
        }
    }
}

fn reconciler(survey: &Survey, findings: &mut Findings) {
    findings.cannot_judge(!survey.answers(Service::Store), &[AlertKind::Missing, AlertKind::Stalled]);
    let is_explained = findings.found.iter().any(|(kind, _)| *kind == AlertKind::ServiceDown);
    for trouble in survey.troubles() {
        let kind = match trouble.component() {
            Component::Missing => AlertKind::Missing,
            Component::Stalled if !is_explained => AlertKind::Stalled,
            _ => continue,
        };
        findings.add(kind, &trouble.name, format!("The {}: {}", trouble.name, trouble.cause));
    }
}

/// Whether more time has passed since `last` than is allowed. Only its hours count, minute by minute.
fn is_overdue(silence: &Silence, last: i64, now: i64) -> bool {
    let allowed = silence.after.0.as_micros() as i64;
    let Some(hours) = silence.hours.as_ref().filter(|_| now - last >= allowed) else {
        return now - last >= allowed;
    };
    let minutes = (last..now).step_by(MINUTE as usize);
    let mut expected = 0;
    minutes.filter(|at| timestamp(*at).is_some_and(|at| hours.is_open(at))).any(|at| {
        expected += MINUTE.min(now - at);
        expected >= allowed
    })
}

fn messages(config: &Config, survey: &Survey, findings: &mut Findings) {
    use AlertKind::{AfterLoadFailed, ControlIdReused, Parked, PatientDoubt, Rejected, Unmatched};
    findings.cannot_judge(
        survey.tallies.is_err(),
        &[Parked, Rejected, Unmatched, ControlIdReused, PatientDoubt, AfterLoadFailed],
    );
    let lately = format!("in the last {}", config.alerts.window);
    if let Ok(tallies) = &survey.tallies {
        if tallies.doubts > 0 {
            findings.add(
                PatientDoubt,
                "records",
                format!("{} about whose a message is", counted(tallies.doubts, "open doubt")),
            );
        }
        for (schema, count) in &tallies.failed_calls {
            findings.add(
                AfterLoadFailed,
                schema,
                format!("`after_load` failed for {} in schema {schema}", counted(*count, "message")),
            );
        }
    }
    for tally in survey.source_tallies() {
        let name = &tally.source;
        let is_routed = config.rules.destinations().iter().any(|destination| destination.takes_from(name));
        let counts = [
            (Rejected, tally.rejected, "could not be read".to_owned()),
            (Parked, tally.unstored, "parked, as Postgres refused to store them".to_owned()),
            (
                Unmatched,
                if is_routed { tally.unmatched } else { 0 },
                format!("matched no destination {lately}"),
            ),
            (
                ControlIdReused,
                tally.reused_control_ids,
                format!("reused another patient's control id {lately}"),
            ),
        ];
        for (kind, count, what) in counts.into_iter().filter(|(_, count, _)| *count > 0) {
            findings.add(
                kind,
                format!("source {name}"),
                format!("{} from {name} {what}", counted(count, "message")),
            );
        }
    }
}

fn links(survey: &Survey, findings: &mut Findings) {
    findings.cannot_judge(survey.queues.is_err(), &[AlertKind::LinkDown, AlertKind::Parked]);
    for link in survey.links() {
        let name = &link.name;
        let queues = survey.all_queues().filter(|queue| queue.link == *name);
        let mut conditions = link.condition.iter().chain(queues.filter_map(|queue| queue.condition.as_ref()));
        let is_stuck = |state| matches!(state, FlowState::Down | FlowState::Held | FlowState::Retrying);
        let is_stranded =
            |state| state == FlowState::Removed && link.waiting.is_some_and(|waiting| waiting.depth > 0);
        if let Some(stuck) =
            conditions.find(|condition| is_stuck(condition.state()) || is_stranded(condition.state()))
        {
            let reason = if stuck.reason.is_empty() { &stuck.last_error } else { &stuck.reason };
            findings.add(
                AlertKind::LinkDown,
                name,
                format!("Link {name} is {}: {reason}", stuck.state().word()),
            );
        }
        // A scheduler that has just started has not tried the link yet.
        let is_untried =
            link.condition.as_ref().is_some_and(|condition| condition.state() == FlowState::Unowned);
        findings.cannot_judge(is_untried, &[AlertKind::LinkDown]);

        let parked = link.waiting.and_then(|waiting| waiting.parked);
        findings.cannot_judge(parked.is_none(), &[AlertKind::Parked]);
        if let Some(count @ 1..) = parked {
            let summary = format!("{} parked on link {name}", counted(count, "message"));
            findings.add(AlertKind::Parked, format!("link {name}"), summary);
        }
    }
}

fn queues(config: &Config, survey: &Survey, findings: &mut Findings) {
    let is_exact = survey.queues.as_ref().is_ok_and(|listed| listed.warnings.is_empty());
    findings.cannot_judge(!is_exact, &[AlertKind::QueueDeep, AlertKind::QueueOld]);
    for queue in survey.all_queues() {
        let (waiting, limits) = (queue.waiting.unwrap_or_default(), config.alerts.queues.get(&queue.name));
        let subject = match queue.direction() {
            Direction::In => format!("the incoming queue of {}", queue.name),
            _ => format!("queue {} on {}", queue.name, queue.link),
        };
        if waiting.depth > limits.and_then(|limits| limits.depth).unwrap_or(config.alerts.queue_depth) {
            let summary = format!("{} messages wait in {subject}", words::number(waiting.depth));
            findings.add(AlertKind::QueueDeep, &subject, summary);
        }
        // Outside a link's hours, waiting is what was asked for.
        let hours = config.links.get(&queue.link).and_then(|link| link.hours.clone());
        let after = limits.and_then(|limits| limits.age).unwrap_or(config.alerts.queue_age);
        if waiting.oldest_at != 0 && is_overdue(&Silence { after, hours }, waiting.oldest_at, survey.taken_at)
        {
            let summary =
                format!("A message has waited {} in {subject}", span(survey.taken_at - waiting.oldest_at));
            findings.add(AlertKind::QueueOld, &subject, summary);
        }
    }
}

fn jobs(survey: &Survey, findings: &mut Findings) {
    findings.cannot_judge(survey.jobs.is_err(), &[AlertKind::JobFailed]);
    for (name, run) in survey.jobs.iter().flatten().filter_map(|job| Some((&job.name, job.last.as_ref()?))) {
        let how = match run.counts.unwrap_or_default().failed {
            _ if !run.error.is_empty() => "ended early".to_owned(),
            0 => continue,
            failed => format!("had {}", counted(failed, "failure")),
        };
        findings.add(AlertKind::JobFailed, name, format!("The last run of agent {name} {how}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_expected_hours_count_as_silence() {
        let yaml = "
            sources: { lab: {} }
            alerts: { silence: { lab: { after: 1h, hours: { open: Mon-Fri 07:00-19:00, zone: UTC } } } }";
        let config = Config::parse("heptad.yaml", yaml).unwrap();
        let at =
            |text: &str| format!("2026-01-{text}:00Z").parse::<jiff::Timestamp>().unwrap().as_microsecond();
        // The 2nd is a Friday.
        for (last, now, silent) in [
            ("02T10:00", "02T10:59", false),
            ("02T10:00", "02T11:00", true),
            ("02T18:30", "04T12:00", false),
            ("02T18:30", "05T07:29", false),
            ("02T18:30", "05T07:30", true),
            ("02T17:00", "03T03:00", true),
        ] {
            assert_eq!(
                is_overdue(&config.alerts.silence["lab"], at(last), at(now)),
                silent,
                "{last} to {now}"
            );
        }
    }
}
