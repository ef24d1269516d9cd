//! Collects what the checks across values find.

use miette::Severity;

use crate::yaml::Document;
use crate::{ConfigError, LocalPath, Network, Problem, TimeSpan, Tls};

/// Faults and warnings, each at a path of keys such as `["sources", "lab", "lanes"]`. A list item's key is
/// its index from 0. A path that leads past what the file holds points at the last key that is there.
#[derive(Debug, Default)]
pub struct Findings(Vec<(Severity, Vec<String>, Option<usize>, String)>);

/// Reports on the keys under one place, such as a link's `sftp`.
pub(crate) struct Checker<'a> {
    place: Vec<String>,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    pub fn within(&mut self, key: &str) -> Checker<'_> {
        Checker { place: self.keys(key), findings: self.findings }
    }

    /// `rule` goes on from the key's name, as in "is at least 1".
    pub fn require(&mut self, holds: bool, key: &str, rule: &str) {
        if !holds {
            self.findings.fault(&self.keys(key), format!("`{key}` {rule}"));
        }
    }

    /// A fault of the place as a whole.
    pub fn fault(&mut self, cause: impl Into<String>) {
        self.findings.fault(&self.place, cause);
    }

    pub fn warn(&mut self, key: &str, cause: impl Into<String>) {
        self.findings.warn(&self.keys(key), cause);
    }

    pub fn require_known<'n>(
        &mut self,
        key: &str,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = &'n String>,
    ) {
        self.findings.require_known(&self.keys(key), kind, name, known);
    }

    pub fn time(&mut self, key: &str, time: TimeSpan) {
        self.require(!time.0.is_zero(), key, "must be longer than 0");
    }

    /// Only a warning, since the file may be on another machine than the one that checks.
    pub fn file(&mut self, key: &str, file: Option<&LocalPath>) {
        if let Some(file) = file.filter(|file| !file.exists()) {
            self.warn(key, format!("there is no {}", file.display()));
        }
    }

    pub fn client_tls(&mut self, tls: &Tls) {
        let is_paired = tls.certificate.is_some() == tls.key.is_some();
        self.require(is_paired, "tls", "has both `certificate` and `key`, or neither");
        for (key, file) in [("ca", &tls.ca), ("certificate", &tls.certificate), ("key", &tls.key)] {
            self.within("tls").file(key, file.as_ref());
        }
    }

    pub fn listener(&mut self, tls: Option<&Tls>, allow: Option<&[Network]>) {
        let is_whole = tls.is_none_or(|tls| tls.certificate.is_some() && tls.key.is_some());
        self.require(is_whole, "tls", "of a listener needs `certificate` and `key`");
        let is_open = allow.is_none_or(|allow| !allow.is_empty());
        self.require(is_open, "allow", "is empty, and so lets nobody in; leave it out to let all in");
    }

    fn keys(&self, key: &str) -> Vec<String> {
        [&self.place[..], &[key.to_owned()]].concat()
    }
}

impl Findings {
    pub(crate) fn at(&mut self, keys: &[&str]) -> Checker<'_> {
        Checker { place: keys.iter().map(|&key| key.to_owned()).collect(), findings: self }
    }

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
