//! The difference between two messages, field by field.

use std::hash::Hash;
use std::time::{Duration, Instant};

use heptad_hl7::{Message, Segment};
use serde::Serialize;
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::outline::Outline;

/// A field that differs, or a whole segment that only one side has. The texts are as sent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// Counted in the second message, unless only the first has the segment.
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

pub fn diff(before: &Message, after: &Message) -> Vec<Change> {
    let (before, after) = (Outline::new(before), Outline::new(after));
    // Segments are lined up by all that follows a set id, so that renumbering does not hide which one went.
    fn content<'a>(segment: &Segment<'a>) -> (heptad_hl7::SegmentName, Vec<&'a str>) {
        (segment.name(), segment.fields().skip(1).map(|field| field.raw()).collect())
    }
    let [old, new] = [&before, &after].map(|side| side.segments.iter().map(content).collect::<Vec<_>>());

    let mut changes = Vec::new();
    for (_, olds, news) in line_up(&old, &new).iter().map(DiffOp::as_tag_tuple) {
        let old_names: Vec<_> = olds.clone().map(|index| before.name(index)).collect();
        let new_names: Vec<_> = news.clone().map(|index| after.name(index)).collect();
        for op in line_up(&old_names, &new_names) {
            let old_indexes = op.old_range().map(|index| olds.start + index);
            let new_indexes = op.new_range().map(|index| news.start + index);
            if matches!(op, DiffOp::Equal { .. }) {
                for (old, new) in old_indexes.zip(new_indexes) {
                    changed_fields(before.segments[old], &after, new, &mut changes);
                }
                continue;
            }
            let whole = |side: &Outline, index: usize| {
                (side.path_of(index).to_string(), side.segments[index].raw().to_owned())
            };
            let removed = old_indexes.map(|index| whole(&before, index));
            changes.extend(removed.map(|(path, text)| Change { path, before: Some(text), after: None }));
            let added = new_indexes.map(|index| whole(&after, index));
            changes.extend(added.map(|(path, text)| Change { path, before: None, after: Some(text) }));
        }
    }
    changes
}

/// The shortest difference takes quadratic time to find. After a while, a longer one will do.
fn line_up<T: Ord + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + Duration::from_secs(1)))
}

fn changed_fields(old: Segment, after: &Outline, index: usize, changes: &mut Vec<Change>) {
    let (mut olds, mut news) = (old.fields(), after.segments[index].fields());
    for number in 1.. {
        let [old, new] = match [olds.next(), news.next()] {
            [None, None] => return,
            fields => fields.map(|field| field.map_or("", |field| field.raw())),
        };
        if old != new {
            let path = format!("{}-{number}", after.path_of(index));
            changes.push(Change { path, before: Some(old.to_owned()), after: Some(new.to_owned()) });
        }
    }
}
