//! The `patients` section.

use heptad_hl7::identity::Placeholders;
use schemars::JsonSchema;
use serde::Deserialize;

/// How patients are told apart.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Patients {
    /// What registration types in place of a number that it does not know, beside nines, zeros and UNKNOWN.
    placeholders: Vec<String>,
}

impl Patients {
    pub fn placeholders(&self) -> Placeholders {
        Placeholders::new(self.placeholders.iter().map(String::as_str))
    }
}
