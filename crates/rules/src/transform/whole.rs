//! Steps that hand a whole message to another crate: `fhir` and `deidentify`.

use std::sync::Arc;

use heptad_conformance::deidentify::Deidentifier;
use heptad_formats::Format;
use heptad_hl7::Message;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Cause;
use crate::Content;

/// Whoever guesses the key can undo the change.
const SHORTEST_KEY: usize = 16;

/// It has no keys; its settings are the section `fhir`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Fhir {
    #[serde(skip)]
    pub settings: Arc<heptad_fhir::Settings>,
}

impl Fhir {
    pub fn apply(&self, message: &Message) -> Result<Content, Cause> {
        let bundle = heptad_fhir::bundle(message, &self.settings).map_err(Cause::other)?;
        Ok(Content::other(Format::Json, bundle))
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "DeidentifyKeys")]
#[schemars(with = "DeidentifyKeys")]
pub(super) struct Deidentify(Deidentifier);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeidentifyKeys {
    /// The same key gives the same invented people. Give it as `${NAME}`.
    key: String,
}

impl TryFrom<DeidentifyKeys> for Deidentify {
    type Error = String;

    fn try_from(DeidentifyKeys { key }: DeidentifyKeys) -> Result<Self, String> {
        match key.trim() {
            key if key.len() < SHORTEST_KEY => {
                Err(format!("`key` is {SHORTEST_KEY} or more random characters"))
            }
            key => Ok(Self(Deidentifier::new(key.as_bytes()))),
        }
    }
}

impl Deidentify {
    pub fn apply(&self, message: &Message) -> Content {
        Content::Hl7(self.0.copy(message).text)
    }
}
