//! The `fhir` section of heptad.yaml.

use std::collections::BTreeMap;

use heptad_hl7::identity::Placeholders;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

/// How messages become FHIR.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The URI of each assigning authority, by its name or OID. `NORTH^VN` is for one type of number.
    pub(crate) authorities: Uris,
    /// The URI of each coding system, by the name that messages give it.
    pub(crate) coding_systems: Uris,
    /// The zone of times that have no offset, where MSH-7 has none either. Default: this machine's.
    zone: Option<Zone>,
    /// The message types that may change a Patient or an Encounter. Others only add what is missing.
    pub(crate) registration: Vec<String>,
    /// Whether a Patient on the server must have the message's birth date too, unless the message corrects it.
    pub(crate) match_birth_date: bool,
    /// What the server does not want to be sent.
    pub(crate) leave_out: Vec<Optional>,
    /// The site's own values that identify nobody, from the section `patients`.
    #[serde(skip)]
    pub placeholders: Placeholders,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            authorities: Uris::default(),
            coding_systems: Uris::default(),
            zone: None,
            registration: vec!["ADT".to_owned()],
            match_birth_date: false,
            leave_out: Vec::new(),
            placeholders: Placeholders::default(),
        }
    }
}

impl Settings {
    pub(crate) fn zone(&self) -> TimeZone {
        self.zone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone())
    }
}

/// A resource that describes the message, and that no other refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub(crate) enum Optional {
    MessageHeader,
    Provenance,
}

/// By names in which letter case does not count.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, Uri>")]
pub(crate) struct Uris(BTreeMap<String, Uri>);

impl Uris {
    pub fn get(&self, name: &str) -> Option<&str> {
        if self.0.is_empty() { None } else { self.0.get(&name.to_uppercase()).map(|uri| &*uri.0) }
    }
}

impl TryFrom<BTreeMap<String, Uri>> for Uris {
    type Error = String;

    fn try_from(given: BTreeMap<String, Uri>) -> Result<Self, String> {
        let mut uris = BTreeMap::new();
        for (name, uri) in given {
            if uris.insert(name.trim().to_uppercase(), uri).is_some() {
                return Err(format!("`{name}` is named twice; letter case does not count here"));
            }
        }
        Ok(Self(uris))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Uri(String);

impl TryFrom<String> for Uri {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if crate::systems::is_uri(&text) {
            return Ok(Self(text));
        }
        Err(format!("expected a URI such as https://example.org/mrn or urn:oid:1.2.3, found `{text}`"))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
struct Zone(#[schemars(with = "String")] TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let fault = |_| format!("expected a time zone such as America/New_York, found `{name}`");
        TimeZone::get(&name).map(Self).map_err(fault)
    }
}
