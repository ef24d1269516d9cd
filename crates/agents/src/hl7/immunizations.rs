//! Immunizations, from RXA and its RXR.

use std::collections::BTreeMap;

use heptad_fhir::types::read::{NO_AMOUNT, NO_VACCINE};
use heptad_hl7::Segment;

use super::documents::{State, Thread};
use super::fields::{Moment, Reading, concept, text, unit, upper};
use super::legacy::Legacy;
use crate::fhir::{Immunization, Object};

/// What immunization registries send in place of an order number.
const NO_ORDER: &str = "9999";

/// What a sender knows a dose by.
#[derive(Default, PartialEq)]
struct Key {
    filler: String,
    vaccine: String,
    day: String,
}

#[derive(Default)]
struct Dose {
    key: Key,
    thread: Thread,
    /// The message that last spoke of it.
    moment: Moment,
}

pub(super) fn has_doses(reading: &Reading) -> bool {
    doses(reading).next().is_some()
}

/// RXA records any drug. Outside the messages of immunization registries, only CVX shows a vaccine.
fn doses<'a>(reading: &Reading<'a>) -> impl Iterator<Item = (usize, Segment<'a>)> {
    let is_of_registry = matches!(&*reading.message_type(), "VXU" | "VXR" | "RSP");
    reading.named("RXA").filter(move |(_, rxa)| {
        let vaccine = concept(rxa.field(5));
        let is_vaccine =
            is_of_registry || vaccine.codings.iter().any(|coding| coding.system.eq_ignore_ascii_case("CVX"));
        is_vaccine
            && vaccine.key() != NO_VACCINE
            && (!vaccine.key().is_empty() || upper(rxa.field(21)) == "D")
    })
}

pub(super) fn threads(readings: &[Reading], seeds: &[Legacy]) -> Vec<Thread> {
    let mut senders: BTreeMap<&str, Vec<Dose>> = BTreeMap::new();
    for seed in seeds {
        let key = Key {
            filler: seed.parts[0].clone(),
            vaccine: seed.parts[1].clone(),
            day: seed.marks.time.clone(),
        };
        let thread =
            Thread { names: vec![seed.name.clone()], state: seed.state.clone(), source: String::new() };
        senders.entry(&seed.sender).or_default().push(Dose { key, thread, moment: seed.moment() });
    }
    let mut readings = Vec::from_iter(readings);
    readings.sort_by_key(|reading| &reading.moment);
    for reading in readings {
        let known = senders.entry(&reading.sender).or_default();
        let mut said =
            Vec::from_iter(doses(reading).map(|(index, rxa)| (Key::of(reading, index, rxa), index, rxa)));
        // Those that name a known dose exactly go first, so that no correction takes it from them.
        said.sort_by_key(|(key, ..)| !known.iter().any(|dose| dose.key == *key));
        said.into_iter().for_each(|(key, index, rxa)| enter(known, reading, key, index, rxa));
    }
    senders.into_values().flatten().map(|dose| dose.thread).collect()
}

fn enter(known: &mut Vec<Dose>, reading: &Reading, key: Key, index: usize, rxa: Segment) {
    let action = upper(rxa.field(21));
    let place = find(known, &key, &action, &reading.moment).unwrap_or(known.len());
    if place == known.len() {
        known.push(Dose::default());
    }
    let dose = &mut known[place];
    dose.thread.names.push(reading.name(&[&key.vaccine, &key.day]));
    let is_unchanged = action == "X" && dose.thread.names.len() > 1;
    if !is_unchanged && dose.moment <= reading.moment {
        let state =
            if action == "D" { State::Withdrawn } else { State::Stands(resource(reading, index, rxa)) };
        dose.thread.set(state, &reading.source);
        (dose.key, dose.moment) = (key, reading.moment.clone());
    }
}

/// By all three parts of its key. An update or a deletion may differ in the vaccine or the day, if the order number
/// leaves one dose.
fn find(known: &[Dose], key: &Key, action: &str, moment: &Moment) -> Option<usize> {
    let exact = known.iter().position(|dose| dose.key == *key);
    if exact.is_some() || key.filler.is_empty() || !matches!(action, "U" | "D" | "X") {
        return exact;
    }
    let only = |is_alike: &dyn Fn(&Key) -> bool| {
        let mut alike = (0..known.len()).filter(|&place| {
            let dose = &known[place];
            dose.key.filler == key.filler
                && dose.moment != *moment
                && !matches!(dose.thread.state, State::Withdrawn)
                && is_alike(&dose.key)
        });
        alike.next().filter(|_| alike.next().is_none())
    };
    only(&|other| other.vaccine == key.vaccine)
        .or_else(|| only(&|other| other.day == key.day))
        .or_else(|| only(&|_| true))
}

impl Key {
    fn of(reading: &Reading, index: usize, rxa: Segment) -> Self {
        let filler =
            reading.common_order(index).map(|orc| text(orc.field(3))).filter(|number| number != NO_ORDER);
        let day = text(rxa.field(3)).chars().take("YYYYMMDD".len()).collect();
        Self { filler: filler.unwrap_or_default(), vaccine: concept(rxa.field(5)).key(), day }
    }
}

fn resource(reading: &Reading, index: usize, rxa: Segment) -> Object {
    let rxr = reading.children(index, "RXR").next().map(|(_, rxr)| rxr);
    let mut notes = reading.notes(index);
    let immunization = Immunization {
        vaccine: concept(rxa.field(5)),
        time: reading.time(&text(rxa.field(3)), &mut notes),
        status: text(rxa.field(20)),
        refusal: concept(rxa.field(18)),
        dose: Some(text(rxa.field(6))).filter(|amount| amount != NO_AMOUNT).unwrap_or_default(),
        unit: unit(rxa.field(7)),
        lot: text(rxa.field(15)),
        manufacturer: concept(rxa.field(17)).label().to_owned(),
        route: rxr.map(|rxr| concept(rxr.field(1))).unwrap_or_default(),
        site: rxr.map(|rxr| concept(rxr.field(2))).unwrap_or_default(),
        notes,
    };
    immunization.into_resource()
}
