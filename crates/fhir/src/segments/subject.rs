//! Which Patient on a server a PID means. Evidence that could fit another person joins nothing.

use std::collections::BTreeMap;
use std::ops::Range;

use heptad_hl7::identity::{Authority, Identifier, Patient};

use crate::entries::Key;
use crate::reading::{Reading, Segment};
use crate::{Error, systems};

pub(super) struct Subject<'a> {
    pub pid: Segment<'a>,
    pub identity: Patient,
    pub key: Key,
    /// With one patient, the whole message.
    pub range: Range<usize>,
}

pub(super) fn subjects<'a>(reading: &'a Reading<'a>) -> Result<Vec<Subject<'a>>, Error> {
    let patients = reading.message.patients(&reading.settings.placeholders);
    let is_alone = patients.len() == 1;
    let mut subjects: Vec<Subject> = Vec::new();
    let mut first_with_key = BTreeMap::new();
    for identity in patients {
        let pid = Segment { reading, index: identity.segments.start };
        let key = key(reading, &identity);
        let first = *first_with_key.entry(key.id()).or_insert(subjects.len());
        let earlier = subjects.get(first).map(|earlier| &earlier.identity.person.demographics);
        if let Some(difference) =
            earlier.and_then(|earlier| earlier.difference(&identity.person.demographics))
        {
            return Err(Error::Doubtful(difference));
        }
        let range = if is_alone { 0..identity.segments.end } else { identity.segments.clone() };
        subjects.push(Subject { pid, identity, key, range });
    }
    Ok(subjects)
}

fn key(reading: &Reading, patient: &Patient) -> Key {
    let alone = || Key::new("Patient", &[&reading.digest, &patient.segments.start.to_string()]);
    let Some(number) = patient.person.key() else { return alone() };
    let Some(system) = system(reading, number) else { return alone() };
    let who = &patient.person.demographics;
    let is_named = reading.settings.named_series(issuer(reading, number), &number.kind).is_some();
    if number.is_chart_number() || number.kind.is_empty() || is_named {
        let key = Key::identifier("Patient", &system, &number.value);
        let is_narrowed = reading.settings.match_birth_date
            && !who.birth_date.is_empty()
            && !reading.message.corrects_patient();
        return if is_narrowed { key.narrowed("birthdate", &who.birth_date) } else { key };
    }
    // A family may share a policy or a social security number.
    let [family, given] = [&who.family_name, &who.given_name].map(|name| name.to_uppercase());
    // Only a whole name and a birth date agree with themselves.
    if !who.agrees_with(who) {
        return alone();
    }
    Key::new("Patient", &[&system, &number.kind, &number.value, &family, &given, &who.birth_date])
}

fn issuer<'r>(reading: &'r Reading, number: &'r Identifier) -> &'r Authority {
    if number.authority.label().is_empty() { &reading.facility } else { &number.authority }
}

/// `None` if nothing says who gave out the number.
pub(super) fn system(reading: &Reading, number: &Identifier) -> Option<String> {
    let issuer = Some(issuer(reading, number)).filter(|issuer| !issuer.label().is_empty())?;
    Some(reading.settings.authority(issuer, &number.kind))
}

impl Subject<'_> {
    /// The system of one of the patient's numbers. An account number, say, must not share one with the chart
    /// numbers, or a search for another patient's chart could find this one.
    pub fn system_of(&self, number: &Identifier) -> Option<String> {
        let reading = self.pid.reading;
        let own = system(reading, number)?;
        let Some(key) = self.identity.person.key() else { return Some(own) };
        let is_mistakable = !number.is_of_series(key) && system(reading, key).as_ref() == Some(&own);
        Some(if is_mistakable { systems::series(issuer(reading, number), &number.kind) } else { own })
    }
}
