//! A profile as people and programs read it.

use heptad_hl7::dictionary;
use serde::Serialize;

use super::{Profile, Tally};
use crate::Listing;
use crate::report::title;

#[derive(Debug, Serialize)]
pub struct Report {
    pub messages: u64,
    /// The commonest first.
    pub types: Listing<TypeReport>,
    pub segments: Listing<SegmentReport>,
    /// A field of one component is listed as `PID-8`, and others as `PID-5.1`.
    pub paths: Listing<PathReport>,
    /// Types, segments and values that are left out, since there were too many kinds of them.
    pub unlisted: u64,
}

#[derive(Debug, Serialize)]
pub struct TypeReport {
    pub messages: u64,
    /// The commonest, such as `MSH PID OBR OBX+`, each with its count of messages.
    pub structures: Listing<u64>,
}

#[derive(Debug, Serialize)]
pub struct SegmentReport {
    pub title: &'static str,
    /// In how many messages.
    pub present: u64,
    pub occurrences: u64,
    pub most_in_a_message: u64,
}

#[derive(Debug, Serialize)]
pub struct PathReport {
    pub title: String,
    /// In how many messages.
    pub present: u64,
    /// In what share of its segment's occurrences, from 0 to 1.
    pub filled: f64,
    pub min_length: usize,
    pub max_length: usize,
    pub max_repetitions: usize,
    /// `None` if there are too many to tell. The counts of `values` may then be too low.
    pub distinct: Option<usize>,
    /// The commonest, counted in every occurrence and repetition.
    pub values: Listing<u64>,
}

impl Profile {
    /// With the `top` commonest values of each path, and as many structures of each type.
    pub fn report(&self, top: usize) -> Report {
        let commonest = |tally: &Tally| {
            Listing::from_iter(
                tally.commonest().into_iter().take(top).map(|(value, n)| (value.to_owned(), n)),
            )
        };
        let mut types = Listing::from_iter(self.types.iter().map(|(name, counts)| {
            (
                name.clone(),
                TypeReport { messages: counts.messages, structures: commonest(&counts.structures) },
            )
        }));
        types.0.sort_by_key(|(_, report)| std::cmp::Reverse(report.messages));
        let segments = self.segments.iter().map(|counts| {
            let report = SegmentReport {
                title: dictionary::segment(counts.name).map_or("", |segment| segment.title),
                present: counts.messages.count,
                occurrences: counts.occurrences,
                most_in_a_message: counts.most_in_a_message,
            };
            (counts.name.to_string(), report)
        });
        let paths = self.segments.iter().flat_map(|segment| {
            segment.paths().map(|(path, field, counts)| {
                let report = PathReport {
                    title: title(&path),
                    present: counts.messages.count,
                    filled: share(counts.occurrences.count, segment.occurrences),
                    min_length: counts.shortest,
                    max_length: counts.longest,
                    max_repetitions: field.most_repetitions,
                    distinct: counts.values.distinct(),
                    values: commonest(&counts.values),
                };
                (path.to_string(), report)
            })
        });
        Report {
            messages: self.messages,
            types,
            segments: segments.collect(),
            paths: paths.collect(),
            unlisted: self.limits.unlisted,
        }
    }
}

pub(super) fn share(count: u64, total: u64) -> f64 {
    count as f64 / total.max(1) as f64
}

/// Such as `37%`. Only none is `0%`, and only all is `100%`.
pub fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "<1%".to_owned(),
        100.0 if share < 1.0 => ">99%".to_owned(),
        rounded => format!("{rounded}%"),
    }
}
