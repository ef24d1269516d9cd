use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use xxhash_rust::xxh3::xxh3_128;

/// A JSON object as FHIR wants it: nothing in it is empty, and `4.50` keeps its last digit.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Object(BTreeMap<String, Box<RawValue>>);

impl Object {
    /// With no members.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a member, unless the value is null or empty.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let value = to_raw_value(&value).expect("a member is plain data");
        if !matches!(value.get(), "null" | "\"\"" | "[]" | "{}" | "[{}]") {
            self.0.insert(key.to_owned(), value);
        }
        self
    }

    /// Sets a member to text, without the blanks around it and the control characters that FHIR forbids.
    #[must_use]
    pub fn text(self, key: &str, text: &str) -> Self {
        self.with(key, text.replace(|c: char| c < ' ' && !matches!(c, '\t' | '\r' | '\n'), "").trim())
    }

    /// Drops a member, if it is there.
    #[must_use]
    pub fn without(mut self, key: &str) -> Self {
        self.0.remove(key);
        self
    }

    /// `None` for a member that is absent, or of another shape.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// The member that names this resource's patient.
    pub(crate) fn patient_key(&self) -> &'static str {
        if self.get::<String>("resourceType").as_deref() == Some("Observation") {
            "subject"
        } else {
            "patient"
        }
    }

    pub(crate) fn about(self, record_id: &str) -> Self {
        let key = self.patient_key();
        self.with(key, Self::new().text("reference", &format!("Patient/{record_id}")))
    }

    /// The same for the same content, whatever its layout and the order of its members.
    pub(crate) fn digest(&self) -> String {
        let text = self.to_string();
        let canonical = serde_json::from_str::<serde_json::Value>(&text).map(|mut value| {
            value.sort_all_objects();
            value.to_string()
        });
        format!("{:032x}", xxh3_128(canonical.unwrap_or(text).as_bytes()))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
