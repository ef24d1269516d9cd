//! CE, CWE, CNE, ID and IS.

use super::{one, original};
use crate::code_maps::{CodeMap, Row};
use crate::reading::Value;
use crate::types::{Coding, Concept, Object};

/// With the URIs of its coding systems.
pub(crate) fn read_concept(cwe: Value) -> Concept {
    if !cwe.is_filled() {
        return Concept::default();
    }
    let coding = |first: usize| {
        let (code, display) = (cwe.at(first).text().into_owned(), cwe.at(first + 1).text().into_owned());
        let system = if code.is_empty() { "".into() } else { cwe.at(first + 2).text() };
        Coding { code, display, system: cwe.reading.settings.coding_system(&system).into_owned() }
    };
    let is_given = |first: &usize| cwe.at(*first).is_filled() || cwe.at(first + 1).is_filled();
    let codings = [1, 4, 10].into_iter().filter(is_given).map(coding).collect();
    Concept { codings, text: cwe.at(9).text().into_owned() }
}

/// CWE[CodeableConcept]
pub(crate) fn concept(cwe: Value) -> Object {
    if cwe.is_filled() { read_concept(cwe).to_object() } else { Object::new() }
}

/// What a concept says in words, for an element that is text.
pub(crate) fn words(cwe: Value) -> String {
    let best = [9, 2, 1, 5, 4].into_iter().map(|number| cwe.at(number)).find(|part| part.is_filled());
    best.map(|part| part.text().into_owned()).unwrap_or_default()
}

/// What a concept is known by when only its wording changes. It does not use the value.
pub(crate) fn concept_key(cwe: Value) -> String {
    let code = [1, 4].into_iter().map(|number| cwe.at(number).peek()).find(|code| !code.is_empty());
    code.map_or_else(|| cwe.at(2).or(cwe.at(9)).peek().to_lowercase(), String::from)
}

/// The map's row for a code, unless the sender says that it is from another coding system.
fn row(cwe: Value, map: &'static CodeMap) -> Option<&'static Row> {
    let system = cwe.at(3).peek();
    let is_of_table = system.is_empty() || system.eq_ignore_ascii_case(map.table) || system == map.table[3..];
    map.get(&cwe.at(1).peek()).filter(|_| is_of_table)
}

/// CWE[CodeableConcept] through a concept map. What was sent stays beside what it maps to.
pub(crate) fn mapped(cwe: Value, map: &'static CodeMap) -> Object {
    let Some(row) = row(cwe, map) else { return concept(cwe) };
    let mut concept = read_concept(cwe);
    let sent = concept.codings.remove(0);
    if concept.text.is_empty() {
        concept.text.clone_from(&sent.display);
    }
    if sent.code != row.code {
        let system = cwe.reading.settings.coding_system(map.table).into_owned();
        concept.codings.insert(0, Coding { code: row.from.to_owned(), system, ..sent });
    }
    concept.codings.splice(..0, Concept::coded(row.code, "", row.system).codings);
    concept.to_object()
}

/// CWE[Coding] through a concept map.
pub(crate) fn coding(cwe: Value, map: &'static CodeMap) -> Object {
    if let Some(row) = row(cwe, map).and_then(|_| cwe.mapped(map)) {
        return one("system", row.system).set("code", row.code).set("display", cwe.at(2));
    }
    let code = Vec::from_iter(cwe.at(1).text().split_whitespace()).join(" ");
    let system = cwe.at(3).read(|name| (!code.is_empty()).then(|| cwe.reading.settings.coding_system(name)));
    one("code", code).set("display", cwe.at(2)).set("system", system)
}

/// One code of one of HL7's code systems, as a Coding.
pub(crate) fn fixed(system: &str, code: &str) -> Object {
    one("system", ["http://terminology.hl7.org/CodeSystem/", system].concat()).set("code", code)
}

/// ID[CodeableConcept], for a field that allows only one table's codes.
pub(crate) fn in_table(id: Value, table: &str) -> Object {
    let code = id.read(|code| (!code.contains(char::is_whitespace)).then(|| fixed(table, code)));
    Object::new().list("coding", code)
}

impl Object {
    /// Sets an element that allows only FHIR's codes. A code without a map stays beside it, in an extension.
    pub(crate) fn code(self, key: &str, value: Value, map: &'static CodeMap) -> Self {
        self.code_or(key, value, map, "")
    }

    /// The same for an element that is required.
    pub(crate) fn code_or(self, key: &str, value: Value, map: &'static CodeMap, default: &str) -> Self {
        match value.code(map) {
            Some(code) => self.set(key, code),
            None => self.set(key, default).sent_as(key, value),
        }
    }

    /// Keeps what was sent for an element in an extension.
    pub(crate) fn sent_as(self, key: &str, value: Value) -> Self {
        if value.is_filled() { self.set(&["_", key].concat(), original(&value.prose())) } else { self }
    }
}
