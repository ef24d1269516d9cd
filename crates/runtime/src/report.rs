//! What a process tells `heptad status`. Each change for the worse or better is also logged, once.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use heptad_proto::v1::{Component, PartStatus, Trouble};
use parking_lot::Mutex;
use tokio::sync::watch;

/// A problem that comes and goes, as a stream does that is just full, is logged at most this often.
const REPEAT_AFTER: Duration = Duration::from_secs(10);

/// Nothing given to a report may hold patient data.
#[derive(Debug, Default)]
pub struct Report {
    waiting: watch::Sender<Waits>,
    parts: Mutex<Vec<std::sync::Weak<Mutex<Line>>>>,
    handled: AtomicU64,
}

/// What is missing, each with the reason once a try has failed.
pub(crate) type Waits = BTreeMap<Component, Option<String>>;

impl Report {
    /// Keeps a starting service from being ready until it [`has`](Report::has) `what`. Nothing is wrong yet.
    pub fn needs(&self, what: Component) {
        self.waiting.send_modify(|waiting| _ = waiting.entry(what).or_default());
    }

    /// Says that the service cannot work without `what`. It is then not ready.
    pub fn waiting_for(&self, what: Component, reason: impl Display) {
        let reason = reason.to_string();
        self.waiting.send_if_modified(|waiting| {
            let changed = waiting.get(&what).and_then(Option::as_ref) != Some(&reason);
            if changed {
                tracing::warn!("waiting for {}: {reason}", what.word());
                waiting.insert(what, Some(reason));
            }
            changed
        });
    }

    /// Ends the wait for `what`, if there was one.
    pub fn has(&self, what: Component) {
        self.waiting.send_if_modified(|waiting| {
            let wait = waiting.remove(&what);
            if let Some(Some(_)) = wait {
                tracing::info!("{} is there", what.word());
            }
            wait.is_some()
        });
    }

    pub fn add_handled(&self, messages: usize) {
        self.handled.fetch_add(messages as u64, Ordering::Relaxed);
    }

    /// Adds a line to the status, which stays until the last clone of the part is dropped.
    pub fn part(&self, component: Component, name: impl Display) -> Part {
        let status =
            PartStatus { kind: component.word().to_owned(), name: name.to_string(), ..PartStatus::default() };
        let part = Part(Arc::new(Mutex::new(Line {
            component,
            status,
            confidential: None,
            logged: None,
            log_shows_problem: false,
        })));
        let mut parts = self.parts.lock();
        parts.retain(|part| part.strong_count() > 0);
        parts.push(Arc::downgrade(&part.0));
        part
    }

    /// Whether the service has all the servers that it needs.
    pub fn is_ready(&self) -> bool {
        self.waiting.borrow().is_empty()
    }

    pub(crate) fn handled(&self) -> u64 {
        self.handled.load(Ordering::Relaxed)
    }

    pub(crate) fn waits(&self) -> watch::Receiver<Waits> {
        self.waiting.subscribe()
    }

    pub(crate) fn troubles(&self, sees_patients: bool) -> Vec<Trouble> {
        let wait = |(what, reason): (&Component, &Option<String>)| Trouble {
            component: (*what).into(),
            name: String::new(),
            cause: reason.clone().unwrap_or_default(),
        };
        let mut troubles = Vec::from_iter(self.waiting.borrow().iter().map(wait));
        troubles.extend(self.lines(sees_patients).into_iter().filter_map(|(component, part)| {
            Some(Trouble { component: component.into(), name: part.name, cause: part.problem? })
        }));
        troubles
    }

    pub fn parts(&self) -> Vec<PartStatus> {
        self.parts_for(false)
    }

    pub(crate) fn parts_for(&self, sees_patients: bool) -> Vec<PartStatus> {
        self.lines(sees_patients).into_iter().map(|(_, part)| part).collect()
    }

    fn lines(&self, sees_patients: bool) -> Vec<(Component, PartStatus)> {
        let shown = |line: &Line| {
            let problem = line.confidential.clone().filter(|_| sees_patients).or(line.status.problem.clone());
            (line.component, PartStatus { problem, ..line.status.clone() })
        };
        let mut lines =
            Vec::from_iter(self.parts.lock().iter().filter_map(|part| Some(shown(&part.upgrade()?.lock()))));
        lines.sort_by(|(_, a), (_, b)| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
        lines
    }
}

/// One line of the status: a source, a lane, a link.
#[derive(Debug, Clone)]
pub struct Part(Arc<Mutex<Line>>);

#[derive(Debug)]
struct Line {
    component: Component,
    status: PartStatus,
    /// The problem, with what only those may see who may see patients.
    confidential: Option<String>,
    /// The last problem in the log, and when it got there.
    logged: Option<(String, Instant)>,
    log_shows_problem: bool,
}

impl Line {
    fn is_news(&self, problem: &str, now: Instant) -> bool {
        self.logged
            .as_ref()
            .is_none_or(|(last, at)| last != problem || !self.log_shows_problem && now - *at >= REPEAT_AFTER)
    }
}

impl Part {
    pub fn set_detail(&self, detail: impl Display) {
        self.0.lock().status.detail = detail.to_string();
    }

    pub fn set_problem(&self, problem: impl Display) {
        let (problem, now) = (problem.to_string(), Instant::now());
        let mut line = self.0.lock();
        if line.is_news(&problem, now) {
            tracing::warn!("{} {}: {problem}", line.status.kind, line.status.name);
            (line.logged, line.log_shows_problem) = (Some((problem.clone(), now)), true);
        }
        (line.status.problem, line.confidential) = (Some(problem), None);
    }

    /// `in_full` may hold what a sender chose, such as a file's name. Viewers and the log get only `problem`.
    pub fn set_confidential_problem(&self, problem: impl Display, in_full: impl Display) {
        self.set_problem(problem);
        self.0.lock().confidential = Some(in_full.to_string());
    }

    pub fn clear_problem(&self) {
        let mut line = self.0.lock();
        (line.status.problem, line.confidential) = (None, None);
        if std::mem::take(&mut line.log_shows_problem) {
            tracing::info!("{} {} is well again", line.status.kind, line.status.name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_that_comes_back_shows_at_once_but_is_logged_only_after_a_while() {
        let report = Report::default();
        let part = report.part(Component::Source, "lab");
        part.set_problem("full");
        let logged_at = part.0.lock().logged.as_ref().unwrap().1;
        assert!(!part.0.lock().is_news("full", logged_at + REPEAT_AFTER), "it never went away");

        part.clear_problem();
        assert!(!part.0.lock().is_news("full", logged_at));
        assert!(part.0.lock().is_news("gone", logged_at));
        assert!(part.0.lock().is_news("full", logged_at + REPEAT_AFTER));
        part.set_problem("full");
        assert_eq!(report.parts()[0].problem.as_deref(), Some("full"));
    }
}
