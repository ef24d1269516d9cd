//! The people, organizations, places and devices that a field mentions. Each adds a resource and gives a reference.

use heptad_hl7::identity::Authority;

use super::contacts::name_from;
use super::{authority, concept, concept_key, ei, identifier, number, one, words};
use crate::code_maps::NAME_TYPE;
use crate::entries::{Effect, Key};
use crate::reading::{Reading, Segment, Value};
use crate::systems::name_of;
use crate::types::{Object, term};

/// By its number alone if the site names the number's authority. Otherwise two lists may share a number,
/// so the name counts too.
fn key(kind: &'static str, id: Value, stated: &Authority, id_type: &str, name: &str) -> Key {
    let reading = id.reading;
    let issuer = if stated.label().is_empty() { &reading.facility } else { stated };
    match (number(id), reading.settings.named_authority(stated, id_type)) {
        (Some(_), Some(system)) => Key::identifier(kind, system, &id.peek()),
        (number, _) => Key::new(
            kind,
            &[&name_of(issuer).to_uppercase(), &number.unwrap_or_default(), &name.to_uppercase()],
        ),
    }
}

fn mention(reading: &Reading, key: &Key, resource: Object, display: &str) -> Object {
    if resource.is_empty() {
        return resource;
    }
    reading.entries.add(key, Effect::Keep, resource).text("display", display)
}

/// XCN[Practitioner]
pub(crate) fn practitioner(xcn: Value) -> Object {
    practitioner_with(xcn, Object::new)
}

/// The same, with what other fields say of the person.
pub(crate) fn practitioner_with(xcn: Value, more: impl FnOnce() -> Object) -> Object {
    if !(1..=3).any(|number| xcn.at(number).is_filled()) {
        return Object::new();
    }
    let name = match name_from(xcn, 2) {
        empty if empty.is_empty() => empty,
        name => name.list("suffix", [xcn.at(21)]).code("use", xcn.at(10), &NAME_TYPE),
    };
    let (stated, kind) = match xcn.at(1).is_filled() {
        true => (authority(xcn.at(9)), xcn.at(13).text().to_uppercase()),
        false => Default::default(),
    };
    let resource = more().list("identifier", [identifier(xcn.at(1), &stated, &kind)]).list("name", [name]);
    let display = format!("{} {}", xcn.at(3).peek(), xcn.at(2).at(1).peek());
    mention(xcn.reading, &key("Practitioner", xcn.at(1), &stated, &kind, &display), resource, &display)
}

/// NDL[Practitioner]. Many senders write an XCN here.
pub(crate) fn named_with_place(ndl: Value) -> Object {
    let has_subcomponents = ndl.at(1).raw().len() > ndl.at(1).at(1).raw().len();
    let is_xcn = !has_subcomponents && !ndl.at(2).peek().starts_with(|c: char| c.is_ascii_digit());
    practitioner(if is_xcn { ndl } else { ndl.at(1) })
}

/// XON[Organization]
pub(crate) fn organization(xon: Value) -> Object {
    organization_with(xon, Object::new)
}

/// The same, with what other fields say of it.
pub(crate) fn organization_with(xon: Value, more: impl FnOnce() -> Object) -> Object {
    let (name, id) = (xon.at(1), xon.at(10).or(xon.at(3)));
    if !name.is_filled() && !id.is_filled() {
        return Object::new();
    }
    let (stated, kind) = match id.is_filled() {
        true => (authority(xon.at(6)), xon.at(7).text().to_uppercase()),
        false => Default::default(),
    };
    let resource = more().set("name", name).list("identifier", [identifier(id, &stated, &kind)]);
    mention(xon.reading, &key("Organization", id, &stated, &kind, &name.peek()), resource, &name.peek())
}

/// An organization that has a name or a number, and no XON.
pub(crate) fn plain_organization(reading: &Reading, id: &str, name: &str, resource: Object) -> Object {
    let key =
        Key::new("Organization", &[&name_of(&reading.facility).to_uppercase(), id, &name.to_uppercase()]);
    mention(reading, &key, resource.set("name", name), name)
}

/// CWE[Organization]
pub(crate) fn coded_organization(cwe: Value) -> Object {
    let system =
        cwe.at(3).read(|name| cwe.at(1).is_filled().then(|| cwe.reading.settings.coding_system(name)));
    let resource = Object::new().list("identifier", [one("value", cwe.at(1)).set("system", system)]);
    plain_organization(cwe.reading, &cwe.at(1).peek(), &words(cwe), resource)
}

/// HD[Organization]
pub(crate) fn facility(hd: Value) -> Object {
    let named = authority(hd);
    let resource = one("name", hd.at(1)).list("identifier", [universal_id(hd)]);
    mention(
        hd.reading,
        &Key::new("Organization", &[&name_of(&named).to_uppercase()]),
        resource,
        named.label(),
    )
}

fn universal_id(hd: Value) -> Object {
    match crate::systems::universal(&hd.at(2).text()) {
        Some(uri) => one("system", "urn:ietf:rfc:3986").set("value", uri),
        None => one("value", hd.at(2)),
    }
}

/// PL[Location]: one for each level, each part of the one before. The reference is to the last.
pub(crate) fn location(pl: Value) -> Object {
    const LEVELS: [(usize, &str); 6] = [(4, "si"), (7, "bu"), (8, "lvl"), (1, "wa"), (2, "ro"), (3, "bd")];
    if !pl.is_filled() {
        return Object::new();
    }
    let mut key = Key::new("Location", &[&name_of(&pl.reading.facility).to_uppercase()]);
    let (mut reference, mut names) = (Object::new(), Vec::new());
    let mut levels = LEVELS.into_iter().filter(|(number, _)| pl.at(*number).is_filled()).peekable();
    while let Some((number, kind)) = levels.next() {
        let hd = pl.at(number);
        let name = authority(hd).label().to_owned();
        key = key.child("Location", &[kind, &name.to_uppercase()]);
        let mut resource = one("name", &name)
            .list("identifier", [universal_id(hd)])
            .set("mode", "instance")
            .set("physicalType", term("location-physical-type", kind))
            .set("partOf", reference);
        if levels.peek().is_none() {
            resource = resource
                .list("type", [concept(pl.at(6))])
                .set("description", pl.at(9))
                .list("identifier", [ei(pl.at(10), "")]);
        }
        reference = pl.reading.entries.add(&key, Effect::Keep, resource);
        names.push(name);
    }
    reference.text("display", &names.join(", ")).or_else(|| one("display", pl.at(9)))
}

/// CWE[Location]
pub(crate) fn coded_location(cwe: Value) -> Object {
    let key = Key::new("Location", &[&name_of(&cwe.reading.facility).to_uppercase(), &concept_key(cwe)]);
    let name = words(cwe);
    mention(cwe.reading, &key, one("name", &name).list("type", [concept(cwe)]), &name)
}

/// EI[Device], with PRT[Device] from a PRT that may be absent.
pub(crate) fn device(id: Value, prt: Segment) -> Object {
    if !id.is_filled() && !prt.at(10).is_filled() {
        return Object::new();
    }
    let device = Object::new()
        .list("identifier", [ei(id.or(prt.at(10)), ""), ei(prt.at(16), "UDI")])
        .set("manufactureDate", prt.at(17).time())
        .set("expirationDate", prt.at(18).time())
        .set("lotNumber", prt.at(19))
        .set("serialNumber", prt.at(20))
        .set("distinctIdentifier", prt.at(21))
        .set("type", concept(prt.at(22)));
    mention(id.reading, &Key::new("Device", &[&id.reading.sender, id.or(prt.at(10)).raw()]), device, "")
}
