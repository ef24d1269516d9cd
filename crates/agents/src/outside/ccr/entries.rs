//! The results, alerts and immunizations of one CCR, as rows.

use std::collections::HashMap;

use heptad_config::agents::{Field, Kind};

use super::xml::Element;
use crate::outside::row::Row;

const TIME: &str = "DateTime/ExactDateTime";

pub(super) fn rows(root: Element, kind: Kind) -> Vec<Row> {
    let entries: Vec<(Element, Row)> = match kind {
        Kind::Labs => root.all("Body/Results/Result").into_iter().flat_map(tests).collect(),
        Kind::Allergies => {
            root.all("Body/Alerts/Alert").into_iter().filter(is_allergy).map(allergy).collect()
        }
        Kind::Immunizations => {
            root.all("Body/Immunizations/Immunization").into_iter().map(immunization).collect()
        }
    };
    let document = root.text("CCRDocumentObjectID");
    let mut seen: HashMap<String, usize> = HashMap::new();
    let identified = |(entry, mut row): (Element, Row)| {
        // A CCRDataObjectID is unique only within its file: the next file may give it to another entry.
        let name = if row.get(Field::Code).is_empty() { Field::Display } else { Field::Code };
        let when = if kind == Kind::Allergies { "" } else { row.get(Field::Time) };
        let unless_dated = match (kind, when) {
            (Kind::Labs | Kind::Immunizations, "") => document.as_str(),
            _ => "",
        };
        let id = format!("{}|{}|{when}{unless_dated}", entry.text("IDs/ID"), row.get(name).to_lowercase());
        let count = seen.entry(id.clone()).or_default();
        *count += 1;
        row.set(Field::Id, &format!("{id}#{count}"));
        row
    };
    entries.into_iter().map(identified).collect()
}

/// What all entries have. `described` holds its code and its name.
fn common(entry: Element, described: Element) -> Row {
    let mut row = Row::default();
    row.set(Field::Display, &described.text("Text"));
    row.set(Field::Code, &described.text("Code/Value"));
    row.set(Field::System, &described.text("Code/CodingSystem"));
    row.set(Field::Status, &entry.text("Status/Text"));
    row.set(Field::Time, &entry.text(TIME));
    row
}

fn first_of<'a>(entry: Element<'a>, paths: &[&str]) -> Element<'a> {
    paths.iter().flat_map(|path| entry.all(path)).next().unwrap_or(entry)
}

fn tests(result: Element<'_>) -> Vec<(Element<'_>, Row)> {
    let (time, status) = (result.text(TIME), result.text("Status/Text"));
    let read = |test| {
        let mut row = common(test, first_of(test, &["Description"]));
        for (field, of_result) in [(Field::Time, &time), (Field::Status, &status)] {
            if row.get(field).is_empty() {
                row.set(field, of_result);
            }
        }
        row.set(Field::Value, &test.text("TestResult/Value|TestResult/Description/Text"));
        row.set(Field::Unit, &test.text("TestResult/Units/Unit"));
        row.set(Field::Range, &test.text("NormalResult/Normal/Value|NormalResult/Normal/Description/Text"));
        row.set(Field::Flag, &test.text("Flag/Text"));
        (test, row)
    };
    result.all("Test").into_iter().map(read).collect()
}

/// An alert may be a warning of any kind. One without a type must show itself to be an allergy.
fn is_allergy(alert: &Element) -> bool {
    let says_so = |path| {
        ["allerg", "adverse", "intoleran"].iter().any(|word| alert.text(path).to_lowercase().contains(word))
    };
    let has_cause_or_effect = || !alert.all("Agent").is_empty() || !alert.all("Reaction").is_empty();
    says_so("Type/Text")
        || alert.text("Type/Text").is_empty() && (says_so("Description/Text") || has_cause_or_effect())
}

fn allergy(alert: Element<'_>) -> (Element<'_>, Row) {
    let agents = [
        "Agent/Products/Product/Product/ProductName",
        "Agent/Products/Product/Description",
        "Agent/EnvironmentalAgents/EnvironmentalAgent/Description",
        "Description",
    ];
    let mut row = common(alert, first_of(alert, &agents));
    let reactions = alert.all("Reaction").into_iter().map(|reaction| reaction.text("Description/Text"));
    row.set(Field::Reaction, &Vec::from_iter(reactions).join("\n"));
    row.set(Field::Severity, &alert.text("Reaction/Severity/Text"));
    (alert, row)
}

fn immunization(entry: Element<'_>) -> (Element<'_>, Row) {
    let mut row = common(entry, first_of(entry, &["Product/ProductName", "Description"]));
    row.set(Field::Value, &entry.text("Directions/Direction/Dose/Value"));
    row.set(Field::Unit, &entry.text("Directions/Direction/Dose/Units/Unit"));
    (entry, row)
}
