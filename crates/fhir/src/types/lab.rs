use super::concept::term;
use super::quantity::{quantity, range};
use super::{Coding, Concept, Object, ResultStatus, Time, annotations};

/// The codes of HL7's table 78 that FHIR has too, with words that sources use for them.
const FLAGS: &[(&str, &str)] = &[
    ("N", "NORMAL"),
    ("H", "HIGH"),
    ("L", "LOW"),
    ("HH", "CRITICAL HIGH"),
    ("LL", "CRITICAL LOW"),
    ("A", "ABNORMAL"),
    ("AA", "CRITICAL"),
    ("S", "SUSCEPTIBLE"),
    ("R", "RESISTANT"),
    ("I", "INTERMEDIATE"),
    ("POS", "POSITIVE"),
    ("NEG", "NEGATIVE"),
    ("DET", "DETECTED"),
    ("ND", "NOT DETECTED"),
    ("<", "OFF SCALE LOW"),
    (">", "OFF SCALE HIGH"),
];

/// A laboratory result. What is not known stays empty.
#[derive(Debug, Clone, Default)]
pub struct Lab {
    /// What was measured.
    pub test: Concept,
    /// A result may have only flags or notes.
    pub value: Option<Value>,
    /// Of a numeric value.
    pub unit: Coding,
    /// The reference range as text, such as `135-145`.
    pub range: String,
    /// Codes of HL7's table 0078, such as `H`.
    pub flags: Vec<String>,
    /// A letter of OBX-11, or a word of FHIR's.
    pub status: String,
    /// When the specimen was taken.
    pub time: Option<Time>,
    /// Free text.
    pub notes: Vec<String>,
}

/// A result's value.
#[derive(Debug, Clone)]
pub enum Value {
    /// Such as `5.20` or `<0.5`. What is no number is kept as text.
    Number(String),
    /// Kept as it is.
    Text(String),
    /// Such as an organism.
    Coded(Concept),
    /// Such as a due date.
    Time(Time),
}

impl Lab {
    /// As an Observation, without its patient.
    pub fn into_resource(self) -> Object {
        let resource = Object::new()
            .text("resourceType", "Observation")
            .text("status", ResultStatus::of_result(&self.status).code())
            .set("category", [term("observation-category", "laboratory")])
            .set("code", self.test.to_required_object())
            .set("effectiveDateTime", &self.time)
            .set("referenceRange", [range(&self.range, &self.unit)])
            .set("interpretation", Vec::from_iter(self.flags.iter().filter_map(|flag| interpretation(flag))))
            .set("note", annotations(&self.notes));
        let with_unit = |text: &str| format!("{} {}", text.trim_end(), self.unit.code);
        match &self.value {
            Some(Value::Number(text)) => match quantity(text, &self.unit) {
                Some(quantity) => resource.set("valueQuantity", quantity),
                None => resource.text("valueString", &with_unit(text)),
            },
            Some(Value::Text(text)) => resource.text("valueString", &with_unit(text)),
            Some(Value::Coded(concept)) => resource.set("valueCodeableConcept", concept.to_object()),
            Some(Value::Time(time)) => resource.set("valueDateTime", time),
            None => resource.set("dataAbsentReason", term("data-absent-reason", "unknown")),
        }
    }
}

fn interpretation(flag: &str) -> Option<Object> {
    let flag = Some(flag.trim()).filter(|flag| !flag.is_empty())?;
    let known =
        FLAGS.iter().find(|(code, word)| flag.eq_ignore_ascii_case(code) || flag.eq_ignore_ascii_case(word));
    Some(
        known
            .map_or_else(Object::new, |(code, _)| term("v3-ObservationInterpretation", code))
            .text("text", flag),
    )
}
