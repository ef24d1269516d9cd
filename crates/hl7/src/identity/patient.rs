//! The patients of a message, and what it asks to be done with their former numbers (chapter 3).

use std::ops::Range;

use super::{Authority, Demographics, Identifier, MAX_IDENTIFIERS, Person, Placeholders, text};
use crate::{Message, Segment};

/// A PID and what follows it.
#[derive(Debug, Clone)]
pub struct Patient {
    /// By PID-3, or else PID-2, or else PID-4. There is no identifier if these have only placeholders.
    pub person: Person,
    /// Every number in PID-2, PID-3 and PID-4, placeholders included.
    pub numbers: Vec<Identifier>,
    /// The numbers in the patient's MRG that the PID does not have.
    pub formers: Vec<Former>,
    /// The indexes of the patient's segments, from the PID on.
    pub segments: Range<usize>,
}

/// A number that a patient has had.
#[derive(Debug, Clone)]
pub struct Former {
    /// With the name of MRG-7.
    pub person: Person,
    /// What the number is if, lacking an authority, it is the sending facility's and not that of the PID's.
    pub otherwise: Option<Identifier>,
    /// What the event says of it.
    pub change: Change,
}

/// What an event says of a former number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// Its chart and the PID's are one patient's: A18, A30, A34, A36, A39 and A40.
    Merge,
    /// The patient was filed under it by mistake, so it may be another's: A46, A47 and A48.
    Correction,
    /// An account or a visit moves from that patient to this one, and the two stay apart.
    Move,
    /// The order of the segments does not say which PID the MRG belongs to.
    Unclear,
}

impl Message<'_> {
    /// Each patient, in order. The PID of an order's prior results starts none.
    pub fn patients(&self, placeholders: &Placeholders) -> Vec<Patient> {
        let segments: Vec<_> = self.segments().collect();
        let mut starts: Vec<usize> =
            (0..segments.len()).filter(|&index| segments[index].name() == "PID").collect();
        if starts.len() > 1 {
            let placements = self.placements();
            starts.retain(|&index| !placements[index].is_prior);
        }
        let ends = starts.iter().skip(1).copied().chain([segments.len()]);
        let ranges: Vec<_> = starts.iter().zip(ends).map(|(&start, end)| start..end).collect();
        let mrgs = |range: Range<usize>| segments[range].iter().filter(|segment| segment.name() == "MRG");

        let is_paired = ranges.len() == 1 || ranges.iter().all(|range| mrgs(range.clone()).next().is_some());
        let change = self.change().map(|change| if is_paired { change } else { Change::Unclear });
        let reader = Reader { facility: Authority::read(self.header().field(4).part(1)), placeholders };
        let patient = |range: &Range<usize>| {
            let pid = &segments[range.start];
            let identifiers = reader.identifying(pid, [3, 2, 4], &reader.facility);
            let person = Person { identifiers, demographics: Demographics::read(pid) };
            // With one patient, an MRG before the PID is that patient's too.
            let own = mrgs(if ranges.len() == 1 { 0..range.end } else { range.clone() });
            let formers =
                change.map(|change| own.flat_map(|mrg| reader.formers(mrg, &person, change)).collect());
            let numbers =
                [3, 2, 4].into_iter().flat_map(|field| numbers(pid, field, &reader.facility)).collect();
            Patient { formers: formers.unwrap_or_default(), person, numbers, segments: range.clone() }
        };
        ranges.iter().map(patient).collect()
    }

    /// Every number in a PID or an MRG, placeholders included.
    pub fn patient_numbers(&self) -> Vec<Identifier> {
        let facility = Authority::read(self.header().field(4).part(1));
        let mut found = Vec::new();
        for segment in self.segments() {
            let fields: &[usize] = match segment.name().as_str() {
                "PID" => &[3, 2, 4],
                "MRG" => &[1, 4, 2],
                _ => &[],
            };
            found.extend(fields.iter().flat_map(|&field| numbers(&segment, field, &facility)));
        }
        found
    }

    /// MSH-9.2 or, as in the oldest versions, EVN-1. In upper case.
    pub fn event(&self) -> String {
        let of_evn = || self.segments().find(|segment| segment.name() == "EVN").map(|evn| text(evn.field(1)));
        let event = Some(text(self.header().field(9).part(1).part(2))).filter(|event| !event.is_empty());
        event.or_else(of_evn).unwrap_or_default().to_uppercase()
    }

    /// Whether registration sends it to set a patient's name, birth date or numbers right.
    pub fn corrects_patient(&self) -> bool {
        matches!(&*self.event(), "A08" | "A31")
            || matches!(self.change(), Some(Change::Merge | Change::Correction))
    }

    fn change(&self) -> Option<Change> {
        match &*self.event() {
            "A18" | "A30" | "A34" | "A36" | "A39" | "A40" => Some(Change::Merge),
            "A46" | "A47" | "A48" => Some(Change::Correction),
            "A35" | "A41" | "A42" | "A43" | "A44" | "A45" | "A49" | "A50" | "A51" => Some(Change::Move),
            _ => None,
        }
    }
}

struct Reader<'a> {
    facility: Authority,
    placeholders: &'a Placeholders,
}

impl Reader<'_> {
    /// The numbers of the first field that has any that identify a person.
    fn identifying(&self, segment: &Segment, fields: [usize; 3], authority: &Authority) -> Vec<Identifier> {
        let usable = |field| {
            let mut found: Vec<Identifier> = Vec::new();
            for number in
                numbers(segment, field, authority).filter(|own| !self.placeholders.contains(&own.value))
            {
                if !found.contains(&number) {
                    found.push(number);
                }
            }
            if found.iter().any(Identifier::is_personal) {
                found.retain(Identifier::is_personal);
            }
            found
        };
        fields.into_iter().map(usable).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// Each chart number in an MRG stands for a record of its own. Other numbers there prove nothing.
    fn formers(&self, mrg: &Segment, person: &Person, change: Change) -> Vec<Former> {
        let Some(key) = person.key() else { return Vec::new() };
        let numbers = self.identifying(mrg, [1, 4, 2], &key.authority);
        let of_facility = self.identifying(mrg, [1, 4, 2], &self.facility);
        let listed = Person { identifiers: numbers, demographics: Demographics::named(mrg.field(7)) };
        let is_a_chart = |number: &&Identifier| {
            number.is_chart_number()
                || Some(*number) == listed.key() && (number.kind.is_empty() || number.kind == key.kind)
        };
        let former = |number: &Identifier| Former {
            person: Person { identifiers: vec![number.clone()], demographics: listed.demographics.clone() },
            otherwise: (of_facility.iter())
                .find(|other| other.value == number.value && !listed.identifiers.contains(other))
                .cloned(),
            change,
        };
        listed
            .identifiers
            .iter()
            .filter(is_a_chart)
            .filter(|number| person.holding(number).is_none())
            .map(former)
            .collect()
    }
}

fn numbers(segment: &Segment, field: usize, authority: &Authority) -> impl Iterator<Item = Identifier> {
    segment
        .field(field)
        .parts()
        .filter_map(|repetition| Identifier::read(repetition, authority))
        .take(MAX_IDENTIFIERS)
}
