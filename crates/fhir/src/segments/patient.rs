//! PID, PD1 and MRG.

use foldhash::HashMap;
use heptad_hl7::identity::{Authority, Change, Former, Identifier};

use super::related;
use super::subject::{Subject, system};
use crate::code_maps::{LIVING_WILL, MARITAL_STATUS, RELIGION, SEX};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Reading, Segment, Value};
use crate::systems::SSN;
use crate::types::{Concept, Object};

/// What may stand between a PID and the end of its own group.
const WITH_PID: &[&str] = &["PD1", "ARV", "NTE", "ROL", "PRT", "MRG"];

pub(super) fn convert<'a>(reading: &'a Reading<'a>, subject: &Subject<'a>, all: &[Subject]) {
    let segments = || reading.segments(subject.range.clone());
    let first = |name| segments().find(|segment| segment.is(name)).unwrap_or(Segment::absent(reading));
    let (pid, pd1) = (subject.pid, first("PD1"));
    let roles = pid.followers(WITH_PID).filter_map(related::Role::of);
    let doctors = roles.filter(|role| matches!(&*role.role.upper(), "PP" | "FHCP"));
    let resource = patient(pid)
        .list("identifier", identifiers(subject))
        .list("generalPractitioner", pd1.each(3).map(organization).chain(pd1.each(4).map(practitioner)))
        .list("generalPractitioner", doctors.map(related::Role::party))
        .list("extension", additional_demographics(pd1))
        .list(
            "extension",
            [extension("patient-importance", "valueCodeableConcept", concept(first("PV1").at(16)))],
        )
        .list("contact", segments().filter(|nk1| nk1.is("NK1")).map(related::contact))
        .list("link", former_numbers(reading, subject))
        .list("link", linked(reading, subject, all))
        .set("active", (reading.event == "A29").then_some(false));
    reading.entries.add(&subject.key, Effect::replace_if(reading.is_registration()), resource);
    segments().filter(|nk1| nk1.is("NK1")).for_each(|nk1| related::next_of_kin(&subject.key, nk1));
    living_will(subject, pd1);
    related::mother(&subject.key, pid);
}

/// PID[Patient]
fn patient(pid: Segment) -> Object {
    let birth_time = pid.at(7).time().filter(|time| time.instant().is_some());
    let coded = |name, key, value| {
        extension(name, "extension", [one("valueCodeableConcept", concept(value)).beside("url", key)])
    };
    // The indicators say no more than the birth order and the time of death do.
    let either = |exact: Object, key, indicator: Value| match exact.is_empty() {
        true => one(key, indicator.boolean()),
        false => {
            indicator.read(|flag| flag.eq_ignore_ascii_case("Y").then_some(()));
            exact
        }
    };
    Object::new()
        .list("name", pid.each_of([5, 9]).map(name))
        .set("birthDate", pid.at(7).date())
        .set("_birthDate", one("extension", [extension("patient-birthTime", "valueDateTime", birth_time)]))
        .code("gender", pid.at(8), &SEX)
        .list("address", addresses(pid))
        .list("telecom", telecoms(pid.each(13), "home"))
        .list("telecom", telecoms(pid.each(14), "work"))
        .list("telecom", telecoms(pid.each(40), ""))
        .list("communication", pid.each(15).map(|language| one("language", concept(language))))
        .set("maritalStatus", mapped(pid.at(16), &MARITAL_STATUS))
        .or(either(one("multipleBirthInteger", pid.at(25).integer(0)), "multipleBirthBoolean", pid.at(24)))
        .or(either(one("deceasedDateTime", pid.at(29).time()), "deceasedBoolean", pid.at(30)))
        .list(
            "extension",
            [
                extension("patient-mothersMaidenName", "valueString", pid.at(6).at(1).at(1)),
                us_core("race", pid, 10),
                extension("patient-religion", "valueCodeableConcept", mapped(pid.at(17), &RELIGION)),
                us_core("ethnicity", pid, 22),
                extension("patient-birthPlace", "valueAddress", one("text", pid.at(23).prose())),
                coded("patient-nationality", "code", pid.at(28)),
                animal(pid),
            ],
        )
        .list("extension", pid.each_of([26, 39]).map(|country| coded("patient-citizenship", "code", country)))
}

/// PID-3, PID-2, PID-4, PID-19 and PID-20, without placeholders.
fn identifiers(subject: &Subject) -> Vec<Object> {
    let (pid, reading) = (subject.pid, subject.pid.reading);
    let facility = Authority::read(reading.header().field(4).part(1));
    let (mut seen, mut identifiers) = (Vec::new(), Vec::new());
    for value in pid.each_of([3, 2, 4]).filter(|value| number(*value).is_some()).take(MAX_NUMBERS) {
        let Some(own) = Identifier::read(value.part(), &facility) else { continue };
        let known_as = (subject.system_of(&own), own.value);
        let identifier = cx(value, "").without("system").set("system", &known_as.0).set("value", &known_as.1);
        if !seen.contains(&known_as) {
            seen.push(known_as);
            identifiers.push(identifier);
        }
    }
    let license = pid.at(20);
    identifiers.push(social_security(pid.at(19)));
    identifiers.extend(license.at(1).is_filled().then(|| {
        let issuer = Authority { name: license.at(2).text().into(), ..Authority::default() };
        identifier(license.at(1), &issuer, "DL").set("period", one("end", license.at(3).time()))
    }));
    identifiers
}

/// As many as patient identity reads from the three fields.
const MAX_NUMBERS: usize = 3 * heptad_hl7::identity::MAX_IDENTIFIERS;

pub(super) fn social_security(value: Value) -> Object {
    one("value", number(value).map(|_| value)).beside("system", SSN).beside("type", identifier_type("SS"))
}

/// PID-11, and the county of PID-12.
fn addresses(pid: Segment) -> Vec<Object> {
    let mut addresses = Vec::from_iter(pid.each(11).map(address));
    let county = one("district", words(pid.at(12)));
    match &mut addresses[..] {
        [only] if !only.has("district") => *only = std::mem::take(only).or(county),
        _ => addresses.push(county),
    }
    addresses
}

/// The guide leaves race and ethnicity to each country. The codes of the CDC have extensions in US Core.
fn us_core(what: &str, pid: Segment, field: usize) -> Object {
    const CATEGORIES: [&str; 7] = ["1002-5", "2028-9", "2054-5", "2076-8", "2106-3", "2135-2", "2186-5"];
    let is_cdc = |value: &Value| matches!(value.peek().as_bytes(), [b'1' | b'2', _, _, _, b'-', _]);
    let (mut parts, mut labels) = (Vec::new(), Vec::new());
    for value in pid.each(field).filter(is_cdc) {
        let url = if CATEGORIES.contains(&&*value.peek()) { "ombCategory" } else { "detailed" };
        let coding = one("system", "urn:oid:2.16.840.1.113883.6.238").set("code", value.at(1));
        parts.push(one("url", url).set("valueCoding", coding));
        labels.push(words(value));
        value.at(3).whole();
    }
    parts.extend((!labels.is_empty()).then(|| one("url", "text").set("valueString", labels.join(", "))));
    extension(&format!("http://hl7.org/fhir/us/core/StructureDefinition/us-core-{what}"), "extension", parts)
}

fn animal(pid: Segment) -> Object {
    if !pid.at(35).is_filled() {
        return Object::new();
    }
    let part = |url, field| one("valueCodeableConcept", concept(pid.at(field))).beside("url", url);
    extension("patient-animal", "extension", [part("species", 35), part("breed", 36)])
}

/// PD1[Patient]
fn additional_demographics(pd1: Segment) -> impl Iterator<Item = Object> {
    let congregations = pd1.each(14).map(|place| extension("patient-congregation", "valueString", place));
    congregations.chain([extension("patient-disability", "valueCodeableConcept", concept(pd1.at(6)))])
}

/// PD1[Observation]
fn living_will(subject: &Subject, pd1: Segment) {
    let value = mapped(pd1.at(7), &LIVING_WILL);
    if !value.is_empty() {
        let observation = one("status", "final")
            .set("code", Concept::coded("75320-2", "Advance directive", "LN").to_object())
            .set("subject", subject.key.reference())
            .set("valueCodeableConcept", value);
        let effect = Effect::replace_if(pd1.reading.is_registration());
        pd1.reading.entries.add(&subject.key.child("Observation", &["living will"]), effect, observation);
    }
}

/// A link for each number that the event takes from the patient.
fn former_numbers<'a>(reading: &'a Reading<'a>, subject: &Subject<'a>) -> Vec<Object> {
    let mut stated = HashMap::default();
    for mrg in reading.segments(subject.range.clone()).filter(|segment| segment.is("MRG")) {
        for value in mrg.each_of([1, 4, 2]) {
            stated.entry(value.peek()).or_insert((mrg, value));
        }
    }
    let link = |former: &Former| link(subject, former, *stated.get(&*former.person.key()?.value)?);
    subject.identity.formers.iter().filter_map(link).collect()
}

/// MRG[Patient]. Only a merge that leaves no doubt changes the former Patient.
fn link(subject: &Subject, former: &Former, (mrg, value): (Segment, Value)) -> Option<Object> {
    let (Change::Merge | Change::Correction, Some(number)) = (former.change, former.person.key()) else {
        return None;
    };
    let reading = mrg.reading;
    let identifier = cx(value, "").without("system");
    let replaces = |other| Some(one("type", "replaces").set("other", other));
    // A number without an authority may be the facility's, or of the authority in the PID.
    let system = system(reading, number).filter(|own| {
        former.otherwise.as_ref().is_none_or(|other| system(reading, other).as_ref() == Some(own))
    });
    let (Change::Merge, Some(system)) = (former.change, &system) else {
        return replaces(by_number("Patient", identifier.set("system", system)));
    };
    let key = Key::identifier("Patient", system, &number.value);
    if key.id() == subject.key.id() {
        return None;
    }
    let retired = one("identifier", [identifier.set("system", system)])
        .list("name", mrg.each(7).map(name))
        .set("active", false)
        .set("link", [one("type", "replaced-by").set("other", subject.key.reference())]);
    replaces(reading.entries.add(&key, Effect::Replace, retired))
}

/// A24 says that its two patients are one person, whose charts stay apart.
fn linked(reading: &Reading, subject: &Subject, all: &[Subject]) -> Vec<Object> {
    let others = all.iter().filter(|other| other.key.id() != subject.key.id());
    let link = |other: &Subject| one("type", "seealso").set("other", other.key.reference());
    if reading.event == "A24" && all.len() == 2 { others.map(link).collect() } else { Vec::new() }
}
