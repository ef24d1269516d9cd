//! The `schemas` section.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Config, Findings, TimeSpan};

/// Leaves room for the longest table and index names within the 63 bytes of Postgres.
const MAX_PREFIX: usize = 24;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Schema {
    /// A procedure that is called with each new `MessageID`.
    pub after_load: Option<String>,
    /// How long one call of `after_load` may take. Default: 30s.
    pub after_load_timeout: Option<TimeSpan>,
    /// How long messages are kept. Default: for ever.
    pub keep: Option<TimeSpan>,
}

/// What a set of tables' names start with: a letter, then letters or digits, in any letter case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Prefix(String);

impl Prefix {
    /// In upper case.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Prefix {
    fn default() -> Self {
        Self("HL7".to_owned())
    }
}

impl TryFrom<String> for Prefix {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_valid = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric())
            && text.len() <= MAX_PREFIX;
        if !is_valid {
            return Err(format!(
                "a schema is a letter, then letters or digits, {MAX_PREFIX} at most, not `{text}`"
            ));
        }
        Ok(Self(text.to_ascii_uppercase()))
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    for (prefix, schema) in &config.schemas {
        let seconds = schema.keep.map_or(0, |keep| keep.0.as_secs());
        if (1..=24).any(|minutes| seconds == minutes * 60) {
            let cause =
                format!("messages are deleted after {} minutes; for months, give the days", seconds / 60);
            findings.warn(&["schemas", prefix.as_str(), "keep"], cause);
        }
    }
}
