//! What the messages of a feed hold: their types, segments, fields and values.

mod draft;
mod drift;
mod report;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use foldhash::HashMap;
use heptad_hl7::{Message, Part, Path, Segment, SegmentName, dictionary};

pub use self::drift::{Change, Drift, Kind, lengths};
pub use self::report::{PathReport, Report, SegmentReport, TypeReport, percent};
use self::tally::Tally;
use crate::report::excerpt;
use crate::{EXPLICIT_NULL, Format, has_value, type_of};

/// What lies beyond these limits is only counted, as `unlisted`.
const MAX_TYPES: usize = 200;
const MAX_SEGMENT_NAMES: usize = 500;
const MAX_PATHS: usize = 10_000;

#[derive(Debug, Default)]
pub struct Profile {
    messages: u64,
    types: BTreeMap<String, TypeCounts>,
    /// In the order in which they were first seen.
    segments: Vec<SegmentCounts>,
    segment_indexes: HashMap<SegmentName, usize>,
    limits: Limits,
}

#[derive(Debug, Default)]
struct Limits {
    paths: usize,
    unlisted: u64,
}

#[derive(Debug, Default)]
struct TypeCounts {
    messages: u64,
    structures: Tally,
    /// In how many of its messages each segment is, by the segment's index in the profile.
    segments: BTreeMap<usize, u64>,
}

#[derive(Debug)]
struct SegmentCounts {
    name: SegmentName,
    messages: Once,
    occurrences: u64,
    in_latest_message: u64,
    most_in_a_message: u64,
    fields: BTreeMap<usize, FieldCounts>,
}

#[derive(Debug, Default)]
struct FieldCounts {
    /// In how many occurrences of the segment it has a value.
    filled: u64,
    most_repetitions: usize,
    components: BTreeMap<usize, ValueCounts>,
}

#[derive(Debug)]
struct ValueCounts {
    messages: Once,
    occurrences: Once,
    shortest: usize,
    longest: usize,
    /// The form that the standard gives it, for as long as every value has that.
    format: Option<Format>,
    values: Tally,
}

/// Counts messages, or occurrences of a segment, each once however often it is noted.
#[derive(Debug, Default)]
struct Once {
    count: u64,
    latest: u64,
}

impl Once {
    /// Whether `number`, which counts from 1, is a new one.
    fn note(&mut self, number: u64) -> bool {
        let is_new = std::mem::replace(&mut self.latest, number) != number;
        self.count += u64::from(is_new);
        is_new
    }
}

impl Profile {
    pub fn add(&mut self, message: &Message) {
        crate::with_whole(message, |message| {
            self.messages += 1;
            let mut present = Vec::new();
            for segment in message.segments() {
                let Some(index) = self.index_of(segment.name()) else {
                    self.limits.unlisted += 1;
                    continue;
                };
                let counts = &mut self.segments[index];
                if counts.messages.note(self.messages) {
                    counts.in_latest_message = 0;
                    present.push(index);
                }
                counts.add(message, &segment, &mut self.limits);
            }
            self.add_type(type_of(message), &present);
        });
    }

    pub fn messages(&self) -> u64 {
        self.messages
    }

    fn index_of(&mut self, name: SegmentName) -> Option<usize> {
        if self.segments.len() < MAX_SEGMENT_NAMES && !self.segment_indexes.contains_key(&name) {
            self.segment_indexes.insert(name, self.segments.len());
            self.segments.push(SegmentCounts::new(name));
        }
        self.segment_indexes.get(&name).copied()
    }

    fn segment(&self, name: SegmentName) -> Option<&SegmentCounts> {
        self.segment_indexes.get(&name).map(|index| &self.segments[*index])
    }

    /// A structure names each segment where it first comes, with `+` if it comes again.
    fn add_type(&mut self, name: String, present: &[usize]) {
        if self.types.len() == MAX_TYPES && !self.types.contains_key(&name) {
            self.limits.unlisted += 1;
            return;
        }
        let (counts, mut structure) = (self.types.entry(name).or_default(), String::new());
        counts.messages += 1;
        for &index in present {
            *counts.segments.entry(index).or_default() += 1;
            let segment = &self.segments[index];
            structure.extend([segment.name.as_str(), if segment.in_latest_message > 1 { "+ " } else { " " }]);
        }
        counts.structures.add(structure.trim_end());
    }
}

impl SegmentCounts {
    fn new(name: SegmentName) -> Self {
        let (messages, fields) = Default::default();
        Self { name, messages, occurrences: 0, in_latest_message: 0, most_in_a_message: 0, fields }
    }

    fn add(&mut self, message: &Message, segment: &Segment, limits: &mut Limits) {
        self.occurrences += 1;
        self.in_latest_message += 1;
        self.most_in_a_message = self.most_in_a_message.max(self.in_latest_message);
        for (field, number) in segment.fields().zip(1..).filter(|(field, _)| has_value(*field, message)) {
            if limits.paths == MAX_PATHS && !self.fields.contains_key(&number) {
                limits.unlisted += 1;
                continue;
            }
            let counts = self.fields.entry(number).or_default();
            counts.filled += 1;
            let is_prose = field.raw().contains(message.delimiters().component) && segment.is_prose(number);
            for (repetition, count) in field.parts().zip(1..) {
                counts.most_repetitions = counts.most_repetitions.max(count);
                let mut add = |(part, component): (Part, usize)| {
                    let path = Path { component: Some(component), ..Path::new(self.name, number) };
                    if has_value(part, message)
                        && let Some(values) = counts.component(path, limits)
                    {
                        values.messages.note(self.messages.latest);
                        values.occurrences.note(self.occurrences);
                        values.add(&part.decoded());
                    }
                };
                if is_prose { add((repetition, 1)) } else { repetition.parts().zip(1..).for_each(add) }
            }
        }
    }

    /// Each component that was seen, with its path. A field of one component has the field's path.
    fn paths(&self) -> impl Iterator<Item = (Path, &FieldCounts, &ValueCounts)> {
        self.fields.iter().flat_map(move |(&number, field)| {
            field.components.iter().map(move |(&component, values)| {
                let component = Some(component).filter(|_| field.has_components());
                (Path { component, ..Path::new(self.name, number) }, field, values)
            })
        })
    }
}

impl FieldCounts {
    fn component(&mut self, path: Path, limits: &mut Limits) -> Option<&mut ValueCounts> {
        use std::collections::btree_map::Entry;
        match self.components.entry(path.component.unwrap_or(1)) {
            Entry::Occupied(known) => Some(known.into_mut()),
            Entry::Vacant(_) if limits.paths == MAX_PATHS => {
                limits.unlisted += 1;
                None
            }
            Entry::Vacant(new) => {
                limits.paths += 1;
                Some(new.insert(ValueCounts::new(Format::of_type(data_type(&path)))))
            }
        }
    }

    fn has_components(&self) -> bool {
        self.components.last_key_value().is_some_and(|(last, _)| *last > 1)
    }
}

impl ValueCounts {
    fn new(format: Option<Format>) -> Self {
        let (messages, occurrences, values) = Default::default();
        Self { messages, occurrences, shortest: usize::MAX, longest: 0, format, values }
    }

    fn add(&mut self, value: &str) {
        let length = value.chars().count();
        (self.shortest, self.longest) = (self.shortest.min(length), self.longest.max(length));
        let is_new = self.values.add(&excerpt(value));
        if is_new && value != EXPLICIT_NULL {
            self.format = self.format.filter(|format| format.fits(value));
        }
    }
}

/// As 2.6 has it, the last version to tell plain codes from coded elements. Empty if it is not known.
fn data_type(path: &Path) -> &'static str {
    let field = dictionary::segment_in("2.6", path.segment).and_then(|it| it.fields.get(path.field - 1));
    field.map_or("", |field| match (path.component.unwrap_or(1), &field.components[..]) {
        (1, []) => field.data_type,
        (number, components) => components.get(number - 1).map_or("", |component| component.data_type),
    })
}

/// Whether the standard has a short list of codes for it, none of which says who a patient is.
fn is_coded(path: &Path) -> bool {
    let whole = dictionary::segment_in("2.6", path.segment).and_then(|it| it.fields.get(path.field - 1));
    whole.is_some_and(|field| matches!(field.data_type, "ID" | "IS" | "PT" | "VID"))
        && path.component.is_none_or(|component| component == 1)
        && !crate::deidentify::identifies(path.segment, path.field)
}
