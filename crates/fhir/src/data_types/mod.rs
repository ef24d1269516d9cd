//! A table for each data type of v2. Each gives an empty object for an empty value.

mod amounts;
mod codes;
mod contacts;
mod identifiers;
mod parties;
mod timing;

pub(crate) use self::amounts::*;
pub(crate) use self::codes::*;
pub(crate) use self::contacts::*;
pub(crate) use self::identifiers::*;
pub(crate) use self::parties::*;
pub(crate) use self::timing::*;
use crate::reading::Segment;
use crate::types::Object;
use crate::types::json::Json;

/// An object with one member, or with none if the value is empty.
pub(crate) fn one(key: &str, value: impl Json) -> Object {
    Object::new().set(key, value)
}

/// One of FHIR's own extensions by its name, or another by its URL.
pub(crate) fn extension(name: &str, key: &str, value: impl Json) -> Object {
    match one(key, value) {
        empty if empty.is_empty() => empty,
        value if name.starts_with("http") => value.set("url", name),
        value => value.set("url", ["http://hl7.org/fhir/StructureDefinition/", name].concat()),
    }
}

/// An element of R5 that R4 lacks, such as `Encounter.plannedStartDate`.
pub(crate) fn from_r5(element: &str, key: &str, value: impl Json) -> Object {
    extension(&["http://hl7.org/fhir/5.0/StructureDefinition/extension-", element].concat(), key, value)
}

/// Stands in for an element that FHIR requires and the message lacks.
pub(crate) fn unknown() -> Object {
    one("extension", [extension("data-absent-reason", "valueCode", "unknown")])
}

impl Object {
    /// Says of a required element that it is unknown, unless it is set.
    pub(crate) fn or_unknown(self, key: &str) -> Self {
        if self.has(key) { self } else { self.or(one(&format!("_{key}"), unknown())) }
    }
}

/// What was sent, for the `_name` beside an element that cannot hold it.
pub(crate) fn original(text: &str) -> Object {
    one("extension", [extension("originalText", "valueString", text)])
}

pub(crate) fn note(text: &str) -> Object {
    Object::new().text("text", text)
}

/// NTE[Annotation], for each note on a segment.
pub(crate) fn notes(segment: Segment) -> impl Iterator<Item = Object> {
    segment.children("NTE").map(|nte| match note(&nte.lines(3)) {
        empty if empty.is_empty() => empty,
        note => note.set("authorReference", practitioner(nte.at(5))).set("time", nte.at(6).time()),
    })
}
