//! What a process tells `heptad status`. Each change for the worse or better is also logged, once.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use heptad_proto::v1::PartStatus;
use parking_lot::Mutex;
use tokio::sync::watch;

/// Nothing given to a report may hold patient data.
#[derive(Debug, Default)]
pub struct Report {
    waiting: watch::Sender<Waits>,
    parts: Mutex<Vec<std::sync::Weak<Mutex<PartStatus>>>>,
    handled: AtomicU64,
}

/// What is missing, each with the reason once a try has failed.
pub(crate) type Waits = BTreeMap<&'static str, Option<String>>;

impl Report {
    /// Keeps a starting service from being ready until it [`has`](Report::has) `what`. Nothing is wrong yet.
    pub fn needs(&self, what: &'static str) {
        self.waiting.send_modify(|waiting| _ = waiting.entry(what).or_default());
    }

    /// Says that the service cannot work without `what`, such as "Postgres". It is then not ready.
    pub fn waiting_for(&self, what: &'static str, reason: impl Display) {
        let reason = reason.to_string();
        self.waiting.send_if_modified(|waiting| {
            let changed = waiting.get(what).and_then(Option::as_ref) != Some(&reason);
            if changed {
                tracing::warn!("waiting for {what}: {reason}");
                waiting.insert(what, Some(reason));
            }
            changed
        });
    }

    /// Ends the wait for `what`, if there was one.
    pub fn has(&self, what: &'static str) {
        self.waiting.send_if_modified(|waiting| {
            let wait = waiting.remove(what);
            if let Some(Some(_)) = wait {
                tracing::info!("{what} is there");
            }
            wait.is_some()
        });
    }

    pub fn add_handled(&self, messages: usize) {
        self.handled.fetch_add(messages as u64, Ordering::Relaxed);
    }

    /// Adds a line to the status, which stays until the last clone of the part is dropped.
    pub fn part(&self, kind: &'static str, name: impl Display) -> Part {
        let status = PartStatus { kind: kind.to_owned(), name: name.to_string(), ..PartStatus::default() };
        let part = Part(Arc::new(Mutex::new(status)));
        let mut parts = self.parts.lock();
        parts.retain(|part| part.strong_count() > 0);
        parts.push(Arc::downgrade(&part.0));
        part
    }

    pub(crate) fn handled(&self) -> u64 {
        self.handled.load(Ordering::Relaxed)
    }

    pub(crate) fn waits(&self) -> watch::Receiver<Waits> {
        self.waiting.subscribe()
    }

    /// Only a failure begins with the server's name, which is how alerts tell it from a start.
    pub(crate) fn describe_waits(&self) -> Vec<String> {
        let describe = |(what, reason): (&&str, &Option<String>)| match reason {
            Some(reason) => format!("{what}: {reason}"),
            None => format!("its first steps with {what}"),
        };
        self.waiting.borrow().iter().map(describe).collect()
    }

    pub(crate) fn parts(&self) -> Vec<PartStatus> {
        let mut parts: Vec<PartStatus> =
            self.parts.lock().iter().filter_map(|part| Some(part.upgrade()?.lock().clone())).collect();
        parts.sort_by(|a, b| (&a.kind, &a.name).cmp(&(&b.kind, &b.name)));
        parts
    }
}

/// One line of the status: a source, a lane, a link.
#[derive(Debug, Clone)]
pub struct Part(Arc<Mutex<PartStatus>>);

impl Part {
    pub fn set_detail(&self, detail: impl Display) {
        self.0.lock().detail = detail.to_string();
    }

    pub fn set_problem(&self, problem: impl Display) {
        let problem = problem.to_string();
        let mut status = self.0.lock();
        if status.problem.as_ref() != Some(&problem) {
            tracing::warn!("{} {}: {problem}", status.kind, status.name);
            status.problem = Some(problem);
        }
    }

    pub fn clear_problem(&self) {
        let mut status = self.0.lock();
        if status.problem.take().is_some() {
            tracing::info!("{} {} is well again", status.kind, status.name);
        }
    }
}
