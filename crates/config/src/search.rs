//! The `search` section.

use heptad_hl7::Path;
use heptad_rules::{Named, Parsed};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Config, Findings};

const MAX_FIELDS: usize = 20;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// More paths to index and to show as columns, by heading, such as `Ward: PV1-3.1`.
    pub fields: Named<Parsed<Path>>,
}

impl Search {
    pub fn paths(&self) -> Vec<Path> {
        self.fields.iter().map(|(_, path)| **path).collect()
    }
}

pub(crate) fn check(config: &Config, findings: &mut Findings) {
    if config.search.paths().len() > MAX_FIELDS {
        findings.fault(&["search", "fields"], format!("at most {MAX_FIELDS} fields can be indexed"));
    }
}
