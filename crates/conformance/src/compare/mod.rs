//! What two sets of rules make of the same messages. The caller runs the rules, and this keeps the score.

mod diff;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use heptad_hl7::Charset;
use serde::Serialize;

use crate::report::{MAX_EXAMPLES, excerpt};
use crate::{Label, Listing};

/// Of one destination. Changes at further paths are counted together.
const MAX_PATHS: usize = 1_000;
const OTHER_PATHS: &str = "(other paths)";

/// What one set of rules makes of one message.
#[derive(Debug, Default)]
pub struct Routing<'a> {
    /// For the destinations that match.
    pub deliveries: Vec<Delivery<'a>>,
    /// Why no destination was tried, such as `binned by noise`.
    pub stopped: Option<String>,
}

#[derive(Debug)]
pub struct Delivery<'a> {
    pub destination: &'a str,
    pub link: &'a str,
    pub queue: &'a str,
    /// What is sent, or why the message is parked.
    pub copies: Result<Vec<Sent<'a>>, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sent<'a> {
    pub bytes: &'a [u8],
    pub charset: Charset,
    pub is_hl7: bool,
    /// What scripts left for the link's templates.
    pub variables: &'a str,
}

#[derive(Debug, Default)]
pub struct Comparison {
    messages: u64,
    differing: u64,
    destinations: BTreeMap<String, DestinationReport>,
}

#[derive(Debug, Serialize)]
pub struct Report {
    pub messages: u64,
    /// For how many of them anything differs.
    pub differing: u64,
    /// Each that a message matched under either set of rules, by name.
    pub destinations: Listing<DestinationReport>,
}

/// Each count is of messages.
#[derive(Debug, Default, Serialize)]
pub struct DestinationReport {
    pub same: u64,
    /// Sent only by the new rules.
    pub gained: Cases,
    /// Sent only by the old rules.
    pub lost: Cases,
    /// Sent by both, differently.
    pub changed: u64,
    /// By path, in any occurrence and repetition. What is not a field is in brackets, as `(link)` is.
    pub paths: BTreeMap<String, Cases>,
    /// Parked by the new rules, where the old ones sent nothing.
    pub newly_parked: Cases,
    /// No difference, but nothing could be compared either.
    pub parked_by_both: Cases,
}

#[derive(Debug, Default, Serialize)]
pub struct Cases {
    pub messages: u64,
    pub examples: Vec<Example>,
    /// The number of the latest message that was counted.
    #[serde(skip)]
    latest: u64,
}

/// Two values, or what became of the message under each set of rules.
#[derive(Debug, Serialize)]
pub struct Example {
    pub message: String,
    pub before: String,
    pub after: String,
}

/// The message that is being counted.
#[derive(Clone, Copy)]
struct Current<'a> {
    number: u64,
    label: Label<'a>,
}

/// What one message means for one destination. Of several, the last one counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    NotSent,
    Same,
    OtherFate,
    Changed,
}

impl Comparison {
    /// Takes one message, as the old and the new rules route it from each source that it may have come from.
    pub fn add(&mut self, label: Label, trials: &[[Routing; 2]]) {
        self.messages += 1;
        let (current, mut differs) = (Current { number: self.messages, label }, false);
        let deliveries = trials.iter().flatten().flat_map(|routing| &routing.deliveries);
        for name in BTreeSet::from_iter(deliveries.map(|delivery| delivery.destination)) {
            let report = match self.destinations.get_mut(name) {
                Some(report) => report,
                None => self.destinations.entry(name.to_owned()).or_default(),
            };
            let verdict = trials.iter().map(|[old, new]| report.add(current, name, old, new)).max();
            report.same += u64::from(verdict == Some(Verdict::Same));
            report.changed += u64::from(verdict == Some(Verdict::Changed));
            differs |= verdict > Some(Verdict::Same);
        }
        self.differing += u64::from(differs);
    }

    pub fn report(self) -> Report {
        Report {
            messages: self.messages,
            differing: self.differing,
            destinations: self.destinations.into_iter().collect(),
        }
    }
}

impl Routing<'_> {
    fn to(&self, destination: &str) -> Option<&Delivery<'_>> {
        self.deliveries.iter().find(|delivery| delivery.destination == destination)
    }

    fn fate(&self, destination: &str) -> String {
        match self.to(destination).map(|delivery| delivery.copies.as_deref()) {
            Some(Ok([])) => "dropped by a script".to_owned(),
            Some(Ok(_)) => "sent".to_owned(),
            Some(Err(reason)) => format!("parked: {reason}"),
            None => self.stopped.clone().unwrap_or_else(|| "not matched".to_owned()),
        }
    }
}

impl Delivery<'_> {
    fn sent(&self) -> &[Sent<'_>] {
        self.copies.as_deref().unwrap_or_default()
    }
}

impl DestinationReport {
    pub fn differs(&self) -> bool {
        self.gained.messages + self.lost.messages + self.changed + self.newly_parked.messages > 0
    }

    fn add(&mut self, current: Current, name: &str, old: &Routing, new: &Routing) -> Verdict {
        let deliveries = [old.to(name), new.to(name)];
        let parked = deliveries.map(|delivery| delivery.is_some_and(|it| it.copies.is_err()));
        let (cases, verdict) = match (deliveries.map(|it| it.filter(|it| !it.sent().is_empty())), parked) {
            ([Some(old), Some(new)], _) => return self.add_sent(current, old, new),
            ([None, Some(_)], _) => (&mut self.gained, Verdict::OtherFate),
            ([Some(_), None], _) => (&mut self.lost, Verdict::OtherFate),
            (_, [false, true]) => (&mut self.newly_parked, Verdict::OtherFate),
            (_, [true, true]) => (&mut self.parked_by_both, Verdict::NotSent),
            _ => return Verdict::NotSent,
        };
        cases.add(current, || [old.fate(name), new.fate(name)]);
        verdict
    }

    fn add_sent(&mut self, current: Current, old: &Delivery, new: &Delivery) -> Verdict {
        let mut differs = false;
        let mut note = |path: &str, before: &str, after: &str| {
            differs = true;
            let path = if self.paths.len() < MAX_PATHS || self.paths.contains_key(path) {
                path
            } else {
                OTHER_PATHS
            };
            let cases = match self.paths.get_mut(path) {
                Some(cases) => cases,
                None => self.paths.entry(path.to_owned()).or_default(),
            };
            cases.add(current, || contrasted(before, after));
        };
        for (path, before, after) in [("(link)", old.link, new.link), ("(queue)", old.queue, new.queue)] {
            if before != after {
                note(path, before, after);
            }
        }
        let (old, new) = (old.sent(), new.sent());
        if old.len() == new.len() {
            old.iter().zip(new).for_each(|(old, new)| diff::copies(old, new, &mut note));
        } else {
            note("(number of copies)", &old.len().to_string(), &new.len().to_string());
        }
        if differs { Verdict::Changed } else { Verdict::Same }
    }
}

impl Cases {
    fn add(&mut self, current: Current, sides: impl FnOnce() -> [String; 2]) {
        if std::mem::replace(&mut self.latest, current.number) == current.number {
            return;
        }
        self.messages += 1;
        if self.examples.len() < MAX_EXAMPLES {
            let [before, after] = sides();
            self.examples.push(Example { message: current.label.to_string(), before, after });
        }
    }
}

/// Long values are shown from shortly before the place where they part.
fn contrasted(before: &str, after: &str) -> [String; 2] {
    const CONTEXT_BYTES: usize = 30;
    let shared = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let start =
        if shared > 3 * CONTEXT_BYTES { before.floor_char_boundary(shared - CONTEXT_BYTES) } else { 0 };
    [before, after].map(|text| format!("{}{}", if start > 0 { "…" } else { "" }, excerpt(&text[start..])))
}
