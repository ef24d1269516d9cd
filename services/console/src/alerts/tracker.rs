//! Turns findings into alerts that start and clear, and do not flap.

use std::collections::BTreeMap;
use std::time::Duration;

use heptad_config::alerts::{AlertKind, Alerts};
use heptad_proto::v1::Alert;
use heptad_proto::v1::Component;
use heptad_runtime::{Part, Report};

use super::conditions::Findings;

/// What was down must be up for this long, or for `down_for` if that is less, to count as well.
const SETTLES_IN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Tracker {
    alerts: BTreeMap<(AlertKind, String), Tracked>,
    updated_at: i64,
    /// Why a channel's last notice did not go out, and its line in the status.
    pub(super) failed_channels: BTreeMap<&'static str, (String, Part)>,
}

struct Tracked {
    /// `started_at` is when it was first found.
    alert: Alert,
    last_found_at: i64,
    /// Its line in the status, once it has started.
    part: Option<Part>,
}

/// Kinds that a restart or a short outage brings about.
fn may_pass(kind: AlertKind) -> bool {
    use AlertKind::*;
    matches!(kind, ServiceDown | PostgresDown | BrokerDown | LinkDown | SourceDown)
}

impl Tracker {
    pub fn update(&mut self, findings: Findings, settings: &Alerts, now: i64, report: &Report) {
        self.updated_at = now;
        let since = |at: i64| Duration::from_micros((now - at).max(0).cast_unsigned());
        for (kind, alert) in findings.found.into_iter().filter(|(kind, _)| !settings.disable.contains(kind)) {
            let new = || Tracked {
                alert: Alert { started_at: now, ..Alert::default() },
                last_found_at: now,
                part: None,
            };
            let tracked = self.alerts.entry((kind, alert.subject.clone())).or_insert_with(new);
            tracked.alert = Alert { started_at: tracked.alert.started_at, ..alert };
            tracked.last_found_at = now;
            if !may_pass(kind) || since(tracked.alert.started_at) >= settings.down_for.0 {
                tracked.start(report);
            }
        }
        self.alerts.retain(|(kind, _), tracked| {
            let settles_in =
                if may_pass(*kind) { SETTLES_IN.min(settings.down_for.0) } else { Duration::ZERO };
            let lasts = since(tracked.last_found_at) <= settles_in || findings.unknown.contains(kind);
            let stays = lasts && !settings.disable.contains(kind);
            if let Some(part) = tracked.part.as_ref().filter(|_| !stays) {
                part.clear_problem();
            }
            stays
        });
    }

    /// Takes over an alert that an earlier console has announced, so that it does not start a second time.
    pub fn adopt(&mut self, alert: &Alert, now: i64, report: &Report) {
        let Some(&kind) = AlertKind::ALL.iter().find(|kind| kind.name() == alert.kind) else { return };
        let new = || Tracked { alert: alert.clone(), last_found_at: now, part: None };
        let tracked = self.alerts.entry((kind, alert.subject.clone())).or_insert_with(new);
        tracked.alert.started_at = alert.started_at;
        tracked.start(report);
    }

    /// Critical ones first.
    pub fn active(&self) -> Vec<Alert> {
        self.those(|tracked| tracked.part.is_some())
    }

    /// What is wrong, but not yet for long enough to tell anyone.
    pub fn pending(&self) -> Vec<Alert> {
        self.those(|tracked| tracked.part.is_none() && tracked.last_found_at == self.updated_at)
    }

    /// What is wrong now, without what the page of problems lists anyway.
    pub fn beyond_problems(&self) -> Vec<Alert> {
        use AlertKind::{AfterLoadFailed, Parked, Rejected};
        let current = self.alerts.iter().filter(|(_, tracked)| tracked.last_found_at == self.updated_at);
        let others = current.filter(|((kind, _), _)| !matches!(kind, Parked | Rejected | AfterLoadFailed));
        others.map(|(_, tracked)| tracked.alert.clone()).collect()
    }

    pub fn failed_channels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.failed_channels.iter().map(|(name, (why, _))| (*name, why.as_str()))
    }

    fn those(&self, is_wanted: impl Fn(&Tracked) -> bool) -> Vec<Alert> {
        let chosen = self.alerts.values().filter(|tracked| is_wanted(tracked));
        let mut alerts: Vec<Alert> = chosen.map(|tracked| tracked.alert.clone()).collect();
        alerts.sort_by_key(|alert| !alert.critical);
        alerts
    }
}

impl Tracked {
    /// The problem is set once, since each change to it is logged. The detail follows the figures.
    fn start(&mut self, report: &Report) {
        let Alert { kind, subject, summary, .. } = &self.alert;
        let part = self.part.get_or_insert_with(|| {
            let part = report.part(Component::Alert, format_args!("{kind} ({subject})"));
            part.set_problem(summary);
            part
        });
        part.set_detail(summary);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many alerts are active after each look, which is a second and `+` found, `-` absent or `?` unknown.
    fn after(kind: AlertKind, looks: &[(i64, char)]) -> Vec<usize> {
        let (mut tracker, report) = (Tracker::default(), Report::default());
        let look = |&(second, seen): &(i64, char)| {
            let mut findings = Findings::default();
            if seen == '+' {
                findings.add(kind, "emr", String::new());
            }
            findings.unknown.extend((seen == '?').then_some(kind));
            tracker.update(findings, &Alerts::default(), second * 1_000_000, &report);
            tracker.active().len()
        };
        looks.iter().map(look).collect()
    }

    #[test]
    fn a_short_outage_raises_nothing_and_a_short_recovery_clears_nothing() {
        assert_eq!(after(AlertKind::LinkDown, &[(0, '+'), (30, '+'), (45, '-'), (70, '+')]), [0; 4]);
        let looks = [(0, '+'), (60, '+'), (62, '-'), (64, '+'), (80, '-')];
        assert_eq!(after(AlertKind::LinkDown, &looks), [0, 1, 1, 1, 0]);
    }

    #[test]
    fn an_alert_does_not_clear_while_it_cannot_be_judged() {
        assert_eq!(after(AlertKind::Parked, &[(0, '+'), (100, '?'), (102, '-')]), [1, 1, 0]);
    }
}
