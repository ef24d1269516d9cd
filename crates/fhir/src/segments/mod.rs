//! A table for each segment, named as in the guide: `PID[Patient]` is what a PID gives to a Patient.
//!
//! Every message is converted by its segments and their groups. Its type and event only settle what a segment
//! leaves open, such as the status of a visit.

mod allergy;
mod appointment;
mod billing;
mod document;
mod encounter;
mod header;
mod immunization;
mod medication;
mod observation;
mod order;
mod patient;
mod problem;
mod related;
mod report;
mod specimen;
mod subject;

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashSet;

use self::subject::Subject;
use crate::Error;
use crate::data_types::{one, unknown};
use crate::entries::{Effect, Key};
use crate::reading::{Reading, Segment};
use crate::types::Object;

/// The segments of one patient's one visit. Either may be unknown.
struct Chart<'a> {
    reading: &'a Reading<'a>,
    range: Range<usize>,
    /// The patient's, or without one the message's. All keys of clinical resources are made from it.
    owner: Key,
    /// A reference, or empty.
    patient: Object,
    pid: Segment<'a>,
    visit: Option<Key>,
    /// The OBX segments that an order or a document has claimed.
    claimed: RefCell<HashSet<usize>>,
}

impl<'a> Chart<'a> {
    fn new(reading: &'a Reading<'a>, range: Range<usize>, subject: Option<&Subject<'a>>) -> Self {
        let patient = subject.map(|subject| &subject.key);
        let mut chart = Self {
            reading,
            range,
            owner: patient.cloned().unwrap_or_else(|| Key::new("Patient", &["none", &reading.digest])),
            patient: patient.map(Key::reference).unwrap_or_default(),
            pid: subject.map_or(Segment::absent(reading), |subject| subject.pid),
            visit: None,
            claimed: RefCell::default(),
        };
        chart.visit = encounter::key(&chart);
        chart
    }

    fn named(&self, name: &'static str) -> impl Iterator<Item = Segment<'a>> + use<'a> {
        self.reading.segments(self.range.clone()).filter(move |segment| segment.is(name))
    }

    fn first(&self, name: &'static str) -> Segment<'a> {
        self.named(name).next().unwrap_or(Segment::absent(self.reading))
    }

    /// The patient, for a resource that must have one.
    fn subject(&self) -> Object {
        self.patient.clone().or_else(unknown)
    }

    /// A reference, or empty.
    fn encounter(&self) -> Object {
        self.visit.as_ref().map(Key::reference).unwrap_or_default()
    }

    /// The start of most clinical resources.
    fn about(&self) -> Object {
        one("subject", self.subject()).set("encounter", self.encounter())
    }

    /// For what belongs to the visit, if there is one.
    fn key_in_visit(&self, kind: &'static str, parts: &[&str]) -> Key {
        self.visit.as_ref().unwrap_or(&self.owner).child(kind, parts)
    }

    fn distinct(&self, key: Key) -> Key {
        self.reading.entries.distinct(key)
    }

    fn replace(&self, key: &Key, resource: Object) -> Object {
        self.reading.entries.add(key, Effect::Replace, resource)
    }

    fn convert(&self) {
        encounter::convert(self);
        allergy::convert(self);
        problem::convert(self);
        billing::convert(self);
        let specimens = specimen::convert(self);
        order::convert(self, &specimens);
        document::convert(self);
        observation::convert_unclaimed(self, &specimens);
    }
}

pub(crate) fn convert<'a>(reading: &'a Reading<'a>) -> Result<String, Error> {
    let subjects = subject::subjects(reading)?;
    let mut charts = Vec::new();
    let unowned = subjects.first().map_or(reading.message.segments().len(), |first| first.range.start);
    if unowned > 0 {
        charts.push(Chart::new(reading, 0..unowned, None));
    }
    for subject in &subjects {
        patient::convert(reading, subject, &subjects);
        let visits = visits(reading, subject.range.clone());
        charts.extend(visits.into_iter().map(|range| Chart::new(reading, range, Some(subject))));
    }
    charts.iter().for_each(Chart::convert);
    appointment::convert(reading, &subjects);
    header::convert(reading, &subjects);
    reading.entries.finish(header::bundle(reading.header())).ok_or(Error::Empty)
}

/// Cuts a patient's segments before each PV1 but the first.
fn visits<'a>(reading: &'a Reading<'a>, range: Range<usize>) -> Vec<Range<usize>> {
    let later =
        reading.segments(range.clone()).filter(|segment| segment.is("PV1")).skip(1).map(|pv1| pv1.index);
    let cuts = Vec::from_iter([range.start].into_iter().chain(later).chain([range.end]));
    cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}
