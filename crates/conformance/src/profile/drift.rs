//! What a sender changed between two periods.

use std::collections::BTreeSet;

use heptad_hl7::{Path, SegmentName};
use serde::Serialize;

use super::report::{percent, share};
use super::{FieldCounts, Profile, SegmentCounts, ValueCounts, is_coded};
use crate::report::title;

/// A smaller move of a share is taken for chance, unless it is from or to all or none.
const NOTABLE_SHARE: f64 = 0.2;
/// A path with at most this many values, each seen [`REPEATS_OF_A_CODE`] times on average, seems to hold codes.
const MAX_CODES: usize = 200;
const REPEATS_OF_A_CODE: u64 = 3;
const MAX_LISTED_VALUES: usize = 10;

#[derive(Debug, Serialize)]
pub struct Drift {
    pub messages_before: u64,
    pub messages_after: u64,
    pub changes: Vec<Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub kind: Kind,
    /// A message type, a segment or a path.
    pub path: String,
    pub title: String,
    pub before: String,
    pub after: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It is only in the later period.
    New,
    /// It is only in the earlier period.
    Gone,
    /// It is there more often, or less.
    Share,
    /// `before` has the values that went, and `after` those that came.
    Values,
    Length,
    /// Its values had their type's form and no longer do, or the other way round.
    Form,
    Repetitions,
}

impl Profile {
    /// What is different in this period from an `earlier` one.
    pub fn drift_from(&self, earlier: &Self) -> Drift {
        let mut drift =
            Drift { messages_before: earlier.messages, messages_after: self.messages, changes: Vec::new() };
        let periods = [earlier, self];
        for name in BTreeSet::from_iter(periods.iter().flat_map(|period| period.types.keys())) {
            let count = |period: &Self| period.types.get(name).map_or(0, |counts| counts.messages);
            drift.share(name, "", periods.map(|period| share(count(period), period.messages)));
        }
        let gone = earlier.segments.iter().filter(|counts| self.segment(counts.name).is_none());
        for name in self.segments.iter().chain(gone).map(|counts| counts.name) {
            let count = |period: &Self| period.segment(name).map_or(0, |counts| counts.messages.count);
            drift.share(name.as_str(), "", periods.map(|period| share(count(period), period.messages)));
            if let [Some(before), Some(after)] = periods.map(|period| period.segment(name)) {
                drift.fields(name, [before, after]);
            }
        }
        drift
    }
}

impl Drift {
    fn add(&mut self, kind: Kind, path: &str, title: &str, [before, after]: [String; 2]) {
        self.changes.push(Change { kind, path: path.to_owned(), title: title.to_owned(), before, after });
    }

    fn share(&mut self, path: &str, title: &str, shares @ [before, after]: [f64; 2]) {
        let kind = match shares {
            _ if before == after => return,
            [0.0, _] => Kind::New,
            [_, 0.0] => Kind::Gone,
            _ if shares.contains(&1.0) || (before - after).abs() >= NOTABLE_SHARE => Kind::Share,
            _ => return,
        };
        self.add(kind, path, title, shares.map(percent));
    }

    fn fields(&mut self, name: SegmentName, segments: [&SegmentCounts; 2]) {
        for &number in BTreeSet::from_iter(segments.iter().flat_map(|segment| segment.fields.keys())) {
            let (whole, fields) =
                (Path::new(name, number), segments.map(|segment| segment.fields.get(&number)));
            if let [Some(before), Some(after)] = fields.map(|field| field.map(|it| it.most_repetitions))
                && (before > 1) != (after > 1)
            {
                let most = [before, after].map(|most| format!("up to {most}"));
                self.add(Kind::Repetitions, &whole.to_string(), &title(&whole), most);
            }
            let is_split = fields.into_iter().flatten().any(FieldCounts::has_components);
            for component in BTreeSet::from_iter(fields.iter().flatten().flat_map(|it| it.components.keys()))
            {
                let path = Path { component: Some(*component).filter(|_| is_split), ..whole };
                let values = fields.map(|field| field?.components.get(component));
                let filled = |period: usize| {
                    share(values[period].map_or(0, |it| it.occurrences.count), segments[period].occurrences)
                };
                self.share(&path.to_string(), &title(&path), [filled(0), filled(1)]);
                if let [Some(before), Some(after)] = values {
                    self.values(&path, [before, after]);
                }
            }
        }
    }

    fn values(&mut self, path: &Path, periods @ [before, after]: [&ValueCounts; 2]) {
        let (name, title) = (path.to_string(), title(path));
        if let Some(format) = before.format.xor(after.format) {
            let verdict =
                |period: &ValueCounts| format!("{} {format}", period.format.map_or("not all", |_| "all"));
            self.add(Kind::Form, &name, &title, periods.map(verdict));
        }
        let is_complete =
            periods.iter().all(|it| it.values.distinct().is_some_and(|count| count <= MAX_CODES));
        let is_time = before.format.is_some_and(|format| format != crate::Format::Number);
        if is_complete && !is_time && (is_coded(path) || periods.iter().all(|period| period.repeats_itself()))
        {
            let listed = [before.values_not_in(after), after.values_not_in(before)];
            if listed.iter().any(|values| !values.is_empty()) {
                return self.add(Kind::Values, &name, &title, listed);
            }
        }
        let [old, new] = periods.map(|period| (period.shortest, period.longest));
        let was_fixed = old.0 == old.1 && before.occurrences.count >= REPEATS_OF_A_CODE;
        if old != new && (was_fixed || new.1 >= old.1 * 2 || new.1 < old.0) {
            self.add(Kind::Length, &name, &title, [old, new].map(|(least, most)| lengths(least, most)));
        }
    }
}

impl ValueCounts {
    fn repeats_itself(&self) -> bool {
        let distinct = self.values.distinct().unwrap_or(usize::MAX) as u64;
        distinct <= 1.max(self.occurrences.count / REPEATS_OF_A_CODE) && self.occurrences.count > 1
    }

    /// The commonest, with their counts.
    fn values_not_in(&self, other: &Self) -> String {
        let mut own = self.values.commonest();
        own.retain(|(value, _)| !other.values.contains(value));
        let mut listed = Vec::from_iter(
            own.iter().take(MAX_LISTED_VALUES).map(|(value, count)| format!("{value} ({count})")),
        );
        listed.extend(
            (own.len() > listed.len()).then(|| format!("and {} more", own.len() - MAX_LISTED_VALUES)),
        );
        listed.join(", ")
    }
}

/// Such as `8`, or `3-12`.
pub fn lengths(least: usize, most: usize) -> String {
    if least == most { most.to_string() } else { format!("{least}-{most}") }
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Gone => "gone",
            Self::Share => "how often",
            Self::Values => "values",
            Self::Length => "length",
            Self::Form => "form",
            Self::Repetitions => "repetitions",
        }
    }
}
