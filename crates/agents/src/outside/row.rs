//! Named fields of text, which is what a query, a JSON item and a CCR entry all come down to.

use std::collections::BTreeMap;

use heptad_config::agents::{Field, Kind};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::fhir::{
    Allergy, Coding, Concept, Immunization, Lab, Object, ResultStatus, Time, Value, is_withdrawal,
};
use crate::{Content, Found, Refusal};

#[derive(Debug, Default)]
pub(super) struct Row(BTreeMap<Field, String>);

impl Row {
    pub fn set(&mut self, field: Field, text: &str) {
        self.0.insert(field, text.trim().to_owned());
    }

    pub fn get(&self, field: Field) -> &str {
        self.0.get(&field).map_or("", String::as_str)
    }

    pub fn has(&self, field: Field) -> bool {
        self.0.contains_key(&field)
    }
}

/// The field that a column or a member stands for by its name alone.
pub(super) fn field_named(name: &str) -> Option<Field> {
    Field::deserialize(StrDeserializer::<Error>::new(&name.to_lowercase())).ok()
}

pub(super) struct Reader {
    pub kind: Kind,
    pub zone: TimeZone,
}

impl Reader {
    /// A row that names its patient must name `number`.
    pub fn read(&self, row: &Row, number: &str, source: &str) -> Result<Found, Refusal> {
        let id = row.get(Field::Id);
        if row.has(Field::Patient) && row.get(Field::Patient) != number {
            return Err(Refusal::of_other_patient(id));
        }
        if id.is_empty() {
            return Err(Refusal::new("an item has no `id`", ""));
        }
        let content = if is_withdrawn(row, self.kind) {
            Content::Withdrawn
        } else {
            Content::Current(self.resource(row).map_err(|reason| Refusal::new(reason, id))?)
        };
        Ok(Found::new(id, content, source))
    }

    fn resource(&self, row: &Row) -> Result<Object, &'static str> {
        let get = |field| row.get(field).to_owned();
        let concept = Concept::coded(row.get(Field::Code), row.get(Field::Display), row.get(Field::System));
        if concept.label().is_empty() {
            return Err("an item has neither `code` nor `display`");
        }
        let time = Time::parse(row.get(Field::Time), &self.zone);
        if time.is_none() && !row.get(Field::Time).is_empty() {
            return Err("an item's `time` is neither ISO 8601, such as 2026-01-31T08:15, nor an HL7 time");
        }
        let unit = Coding { code: get(Field::Unit), ..Coding::default() };
        let (status, notes) = (get(Field::Status), vec![get(Field::Note)]);
        Ok(match self.kind {
            Kind::Labs => {
                let value = Some(get(Field::Value)).filter(|value| !value.is_empty()).map(Value::Number);
                let (range, flags) = (get(Field::Range), vec![get(Field::Flag)]);
                Lab { test: concept, value, unit, range, flags, status, time, notes }.into_resource()
            }
            Kind::Allergies => {
                let (category, severity) = (get(Field::Category), get(Field::Severity));
                let reactions = row.get(Field::Reaction).lines().map(str::to_owned).collect();
                Allergy { substance: concept, category, severity, reactions, status, onset: time, notes }
                    .into_resource()
            }
            Kind::Immunizations => {
                let (dose, lot, manufacturer) =
                    (get(Field::Value), get(Field::Lot), get(Field::Manufacturer));
                let rest = Immunization::default();
                Immunization { vaccine: concept, time, status, dose, unit, lot, manufacturer, notes, ..rest }
                    .into_resource()
            }
        })
    }
}

/// `withdrawn` may be a flag, or the time at which it happened.
fn is_withdrawn(row: &Row, kind: Kind) -> bool {
    let status = row.get(Field::Status);
    !matches!(&*row.get(Field::Withdrawn).to_lowercase(), "" | "false" | "f" | "no" | "n" | "0")
        || match kind {
            Kind::Labs => ResultStatus::of_result(status) == ResultStatus::Withdrawn,
            // As in IAM-17.
            Kind::Allergies => is_withdrawal(status) || status.eq_ignore_ascii_case("E"),
            Kind::Immunizations => is_withdrawal(status),
        }
}
