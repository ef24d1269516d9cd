//! The findings of many messages, grouped by kind and path.

use foldhash::HashMap;
use heptad_hl7::Message;
use serde::Serialize;

use super::{Finding, Kind, Place, Severity};
use crate::Label;
use crate::report::{MAX_EXAMPLES, excerpt, title};

/// Further findings still count toward their message's verdict.
const MAX_GROUPS: usize = 2_000;

#[derive(Default)]
pub struct Summary {
    report: Report,
    /// By the finding without its occurrence and repetition. Each has the number of its latest message.
    groups: HashMap<Finding, (u64, Group)>,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub messages: u64,
    pub with_errors: u64,
    /// And no errors.
    pub with_warnings: u64,
    /// By kind, and then errors first.
    pub findings: Vec<Group>,
    /// Findings that are in no group, since there were too many groups.
    pub unlisted: u64,
}

/// One finding, wherever it was made.
#[derive(Debug, Serialize)]
pub struct Group {
    pub kind: Kind,
    pub severity: Severity,
    pub path: Place,
    /// The standard's name for the path.
    pub title: String,
    pub problem: String,
    pub messages: u64,
    /// Each has another value.
    pub examples: Vec<Example>,
}

/// Unlike a finding, it may hold a patient's data.
#[derive(Debug, Serialize)]
pub struct Example {
    pub message: String,
    pub path: Place,
    pub value: String,
}

impl Summary {
    /// Takes a message with its [`findings`](super::findings).
    pub fn add(&mut self, label: Label, message: &Message, findings: Vec<Finding>) {
        self.count(label, findings, |place| match place {
            Place::Part(path) => message.part(&path).map_or("", |part| part.raw()),
            Place::Message | Place::Segment(_) => "",
        });
    }

    pub fn add_unreadable(&mut self, label: Label, reason: &str) {
        let finding = Finding::new(Severity::Error, Kind::Unreadable, Place::Message, "cannot be read");
        self.count(label, vec![finding], |_| reason);
    }

    pub fn report(self) -> Report {
        let mut findings = Vec::from_iter(self.groups.into_values().map(|(_, group)| group));
        findings.sort_by_cached_key(|it| (it.kind, it.severity, it.path.order(), it.problem.clone()));
        Report { findings, ..self.report }
    }

    fn count<'v>(&mut self, label: Label, findings: Vec<Finding>, value_at: impl Fn(Place) -> &'v str) {
        let report = &mut self.report;
        report.messages += 1;
        match findings.iter().map(|finding| finding.severity).min() {
            Some(Severity::Error) => report.with_errors += 1,
            Some(Severity::Warning) => report.with_warnings += 1,
            None => {}
        }
        for finding in findings {
            let (place, general) = (finding.place, Finding { place: finding.place.general(), ..finding });
            if self.groups.len() >= MAX_GROUPS && !self.groups.contains_key(&general) {
                report.unlisted += 1;
                continue;
            }
            let (latest, group) = self.groups.entry(general).or_insert_with_key(|it| (0, Group::new(it)));
            if std::mem::replace(latest, report.messages) == report.messages {
                continue;
            }
            group.messages += 1;
            if group.examples.len() < MAX_EXAMPLES {
                let value = match group.kind {
                    Kind::Unreadable => value_at(place).to_owned(),
                    _ => excerpt(value_at(place)).into_owned(),
                };
                if value.is_empty() || group.examples.iter().all(|example| example.value != value) {
                    group.examples.push(Example { message: label.to_string(), path: place, value });
                }
            }
        }
    }
}

impl Group {
    fn new(finding: &Finding) -> Self {
        Self {
            kind: finding.kind,
            severity: finding.severity,
            path: finding.place,
            title: if let Place::Part(path) = &finding.place { title(path) } else { String::new() },
            problem: finding.problem.to_string(),
            messages: 0,
            examples: Vec::new(),
        }
    }
}
