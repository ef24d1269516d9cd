//! Collects what the checks across values find.

use miette::Severity;

use crate::yaml::Document;
use crate::{ConfigError, Problem};

/// Faults and warnings, each at a path of keys such as `["sources", "lab", "lanes"]`. A list item's key is
/// its index from 0. A path that leads past what the file holds points at the last key that is there.
#[derive(Debug, Default)]
pub struct Findings(Vec<(Severity, Vec<String>, Option<usize>, String)>);

impl Findings {
    /// Refuses the configuration.
    pub fn fault(&mut self, keys: &[impl AsRef<str>], cause: impl Into<String>) {
        self.push(Severity::Error, keys, cause.into());
    }

    pub fn warn(&mut self, keys: &[impl AsRef<str>], cause: impl Into<String>) {
        self.push(Severity::Warning, keys, cause.into());
    }

    /// Refuses `name` unless it is among `known`, and suggests the nearest. `kind` is a word such as "link".
    pub fn require_known<'a>(
        &mut self,
        keys: &[impl AsRef<str>],
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a String>,
    ) {
        let known: Vec<&str> = known.into_iter().map(String::as_str).collect();
        if !known.contains(&name) {
            self.fault(keys, heptad_rules::unknown_name(kind, name, &known));
        }
    }

    fn push(&mut self, severity: Severity, keys: &[impl AsRef<str>], cause: String) {
        self.0.push((severity, keys.iter().map(|key| key.as_ref().to_owned()).collect(), None, cause));
    }

    pub(crate) fn add(
        &mut self,
        heptad_rules::Finding { keys, line, severity, cause }: heptad_rules::Finding,
    ) {
        let severity =
            if severity == heptad_rules::Severity::Fault { Severity::Error } else { Severity::Warning };
        self.0.push((severity, keys, line, cause));
    }

    /// The warnings, or else the faults, in the order of the file.
    pub(crate) fn locate(self, document: &Document) -> Result<Vec<Problem>, ConfigError> {
        let located = self
            .0
            .into_iter()
            .map(|(severity, keys, line, cause)| document.problem(severity, &keys, line, cause));
        let mut problems: Vec<Problem> = located.collect();
        problems.sort_by_key(|problem| problem.line);
        let (faults, warnings): (Vec<_>, _) =
            problems.into_iter().partition(|p| p.severity == Severity::Error);
        if faults.is_empty() { Ok(warnings) } else { Err(ConfigError::Faults(faults)) }
    }
}
