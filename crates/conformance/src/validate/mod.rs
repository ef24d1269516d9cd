//! Where a message departs from the standard, or from a site's spec.

mod against_standard;
mod finding;
mod summary;
#[cfg(test)]
mod tests;

use foldhash::HashMap;
use heptad_hl7::{Message, Segment, SegmentPath};

pub use self::finding::{Finding, Kind, Place, Severity};
pub use self::summary::{Example, Group, Report, Summary};
use crate::spec::Spec;

/// The findings of one message against a spec or, without one, against the standard for its version.
/// Errors come first.
pub fn findings(message: &Message, spec: Option<&Spec>) -> Vec<Finding> {
    crate::with_whole(message, |message| {
        let (segments, mut findings) = (placed_segments(message), Vec::new());
        if spec.is_none_or(Spec::includes_standard) {
            against_standard::check(message, &segments, &mut findings);
        }
        if let Some(spec) = spec {
            spec.check(message, &segments, &mut findings);
        }
        findings.sort_by_key(|finding| finding.severity);
        findings
    })
}

/// A segment with its path, which has an occurrence from the second on.
pub(crate) type Placed<'a> = (SegmentPath, Segment<'a>);

fn placed_segments<'a>(message: &Message<'a>) -> Vec<Placed<'a>> {
    let mut counts: HashMap<_, usize> = HashMap::default();
    let place = |segment: Segment<'a>| {
        let count = counts.entry(segment.name()).or_default();
        *count += 1;
        (SegmentPath { name: segment.name(), occurrence: Some(*count).filter(|count| *count > 1) }, segment)
    };
    message.segments().map(place).collect()
}
