//! A link's `database`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::findings::Checker;
use crate::values::seconds;
use crate::{DatabaseUrl, TimeSpan};

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DatabaseLink {
    pub url: DatabaseUrl,
    /// Runs for each copy, with `values` as `:name`. A list of statements runs in order.
    pub statement: Vec<String>,
    /// A template for each parameter. A blank value is NULL, and {message} is the whole copy.
    #[serde(default)]
    pub values: BTreeMap<String, String>,
    /// For one transaction. Default: 30s.
    #[serde(default = "seconds::<30>")]
    pub timeout: TimeSpan,
}

impl DatabaseLink {
    pub(super) fn check(&self, checker: &mut Checker) {
        let is_given = !self.statement.is_empty() && self.statement.iter().all(|sql| !sql.trim().is_empty());
        checker.require(is_given, "statement", "is SQL, such as insert into visits (mrn) values (:mrn)");
        let used = Vec::from_iter(self.statement.iter().flat_map(|sql| self.url.dialect().parameters(sql)));
        for name in used.iter().filter(|name| !self.values.contains_key(*name)) {
            checker.require(false, "statement", &format!("has `:{name}`, which `values` lacks"));
        }
        let has_value =
            |sql: &String| !heptad_rules::LinkTemplate::new(sql).is_plain() || sql.contains("{message}");
        let rule = "is no template: write :name there, and give that name under `values`";
        checker.require(!self.statement.iter().any(has_value), "statement", rule);
        for (name, template) in &self.values {
            if !used.contains(name) {
                checker.within("values").warn(name, format!("no statement has `:{name}`"));
            }
            super::check_template(&mut checker.within("values"), name, template);
        }
        checker.time("timeout", self.timeout);
    }
}
