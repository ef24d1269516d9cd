//! The people around a patient: NK1, GT1, the insured of IN1, ROL and PRT.

use super::patient::social_security;
use crate::code_maps::{CONTACT_ROLE, RELATIONSHIP, SEX};
use crate::data_types::*;
use crate::entries::{Effect, Key};
use crate::reading::{Segment, Value};
use crate::types::{Object, term};

/// NK1[Patient]
pub(super) fn contact(nk1: Segment) -> Object {
    let employer = organization_with(nk1.at(13), || {
        let contact = one("name", name(nk1.at(30))).list("telecom", telecoms(nk1.each(31), "work"));
        Object::new().list("contact", [contact.set("address", address(nk1.at(32)))])
    });
    let contact = one("name", name(nk1.at(2)))
        .set("address", address(nk1.at(4)))
        .list("telecom", kin_telecoms(nk1))
        .set("organization", employer);
    // FHIR allows no contact that cannot be reached or named.
    if contact.is_empty() {
        return contact;
    }
    contact.list("relationship", kinship(nk1)).set("period", period(nk1.at(8), nk1.at(9))).code(
        "gender",
        nk1.at(15),
        &SEX,
    )
}

/// NK1[RelatedPerson]
pub(super) fn next_of_kin(patient: &Key, nk1: Segment) {
    if !nk1.at(2).is_filled() {
        return;
    }
    let person = Object::new()
        .list("name", nk1.each(2).map(name))
        .list("relationship", kinship(nk1))
        .list("address", nk1.each(4).map(address))
        .list("telecom", kin_telecoms(nk1))
        .set("period", period(nk1.at(8), nk1.at(9)))
        .list("identifier", nk1.each_of([12, 33]).map(|id| cx(id, "")))
        .code("gender", nk1.at(15), &SEX)
        .set("birthDate", nk1.at(16).date())
        .list("communication", nk1.each(20).map(|language| one("language", concept(language))))
        .list("identifier", [social_security(nk1.at(37))]);
    add(patient, nk1.at(2), "NK1", person);
}

fn kinship(nk1: Segment) -> [Object; 2] {
    [mapped(nk1.at(3), &RELATIONSHIP), mapped(nk1.at(7), &CONTACT_ROLE)]
}

fn kin_telecoms(nk1: Segment) -> Vec<Object> {
    [telecoms(nk1.each(5), ""), telecoms(nk1.each(6), "work"), telecoms(nk1.each_of([40, 41]), "")].concat()
}

/// PID[RelatedPerson], for the mother whose number is in PID-21.
pub(super) fn mother(patient: &Key, pid: Segment) {
    let numbers = pid.each(21).filter(|id| number(*id).is_some());
    let mother = Object::new().list("identifier", numbers.map(|id| cx(id, "")));
    if !mother.is_empty() {
        let mother =
            mother.set("patient", patient.reference()).set("relationship", [term("v3-RoleCode", "MTH")]);
        let effect = Effect::replace_if(pid.reading.is_registration());
        pid.reading.entries.add(&patient.child("RelatedPerson", &["mother"]), effect, mother);
    }
}

/// GT1[RelatedPerson], or GT1[Organization] for a guarantor that is no person.
pub(super) fn guarantor(patient: &Key, gt1: Segment) -> Object {
    if !gt1.at(3).is_filled() {
        return organization(gt1.at(21));
    }
    let person = Object::new()
        .list("identifier", gt1.each_of([2, 19]).map(|id| cx(id, "")))
        .list("name", gt1.each(3).map(name))
        .list("address", gt1.each(5).map(address))
        .list("telecom", telecoms(gt1.each(6), "home"))
        .list("telecom", telecoms(gt1.each(7), "work"))
        .set("birthDate", gt1.at(8).date())
        .code("gender", gt1.at(9), &SEX)
        .list("relationship", [mapped(gt1.at(11), &RELATIONSHIP), term("v3-RoleClass", "GUAR")])
        .list("identifier", [social_security(gt1.at(12))])
        .list("communication", [one("language", concept(gt1.at(36)))]);
    add(patient, gt1.at(3), "GT1", person)
}

/// IN1[RelatedPerson], for an insured person who is not the patient.
pub(super) fn insured(patient: &Key, in1: Segment, in2: Segment) -> Object {
    if !in1.at(16).is_filled() {
        return Object::new();
    }
    let person = Object::new()
        .list("name", in1.each(16).map(name))
        .set("birthDate", in1.at(18).date())
        .list("address", in1.each(19).map(address))
        .code("gender", in1.at(43), &SEX)
        .list("identifier", in1.each(49).chain(in2.each(1)).map(|id| cx(id, "")))
        .list("identifier", [social_security(in2.at(2))])
        .list("telecom", telecoms(in2.each(63), "home"));
    add(patient, in1.at(16), "IN1", person)
}

/// A relative is known by the patient, the name, and the kind of segment.
fn add(patient: &Key, xpn: Value, segment: &str, person: Object) -> Object {
    let entries = &xpn.reading.entries;
    let key = patient.child("RelatedPerson", &[segment, &xpn.at(1).upper(), &xpn.at(2).upper()]);
    let effect = Effect::replace_if(xpn.reading.is_registration());
    entries.add(&entries.distinct(key), effect, person.set("patient", patient.reference()))
}

/// What ROL and PRT, which took its place, have in common.
#[derive(Clone, Copy)]
pub(super) struct Role<'a> {
    pub role: Value<'a>,
    segment: Segment<'a>,
    /// The numbers of the fields for the person, the start, the end, the address and the telephone.
    fields: [usize; 5],
}

impl<'a> Role<'a> {
    /// `None` for another segment, and for one whose action is to delete the role.
    pub fn of(segment: Segment<'a>) -> Option<Self> {
        let (role, fields) = match segment.name() {
            "ROL" => (3, [4, 5, 6, 11, 12]),
            "PRT" => (4, [5, 11, 12, 14, 15]),
            _ => return None,
        };
        (!matches!(&*segment.at(2).upper(), "DE" | "UN")).then(|| Self {
            role: segment.at(role),
            segment,
            fields,
        })
    }

    /// The PRT segments under this one that have one of these roles.
    pub fn under(parent: Segment<'a>, roles: &'static [&'static str]) -> impl Iterator<Item = Self> {
        parent.children("PRT").filter_map(Self::of).filter(|own| roles.contains(&&*own.role.upper()))
    }

    /// ROL[Practitioner] and PRT[Practitioner]
    pub fn person(self) -> Object {
        let (segment, [person, _, _, addresses, phones]) = (self.segment, self.fields);
        let reference = practitioner_with(segment.at(person), || {
            Object::new()
                .list("address", segment.each(addresses).map(address))
                .list("telecom", telecoms(segment.each(phones), "work"))
        });
        self.filled_by(reference)
    }

    /// The person, or else the organization of a PRT.
    pub fn party(self) -> Object {
        let is_prt = self.segment.is("PRT");
        self.person()
            .or_else(|| if is_prt { self.filled_by(organization(self.segment.at(8))) } else { Object::new() })
    }

    pub fn period(self) -> Object {
        period(self.segment.at(self.fields[1]), self.segment.at(self.fields[2]))
    }

    /// The role and the action have chosen the element that gets the reference.
    fn filled_by(self, reference: Object) -> Object {
        if !reference.is_empty() {
            self.role.whole();
            self.segment.at(2).whole();
        }
        reference
    }
}
