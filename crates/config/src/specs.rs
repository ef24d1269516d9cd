//! The `specs` section: a site's own rules for its feeds, each in a file.

use std::path::Path;
use std::sync::Arc;

use heptad_conformance::spec::Spec;
use heptad_formats::Format;
use miette::Severity;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::yaml::Document;
use crate::{Config, ConfigError, Findings, LocalPath};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SpecFile {
    /// Such as `heptad profile --save-spec` writes.
    pub file: LocalPath,
    /// What the file holds.
    #[serde(skip)]
    pub spec: Arc<Spec>,
}

/// A source's check of what it is sent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Validate {
    /// A name under `specs`. Without one, the standard is checked.
    pub spec: Option<String>,
    /// What becomes of a message with an error. Default: warn.
    pub on_error: OnError,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnError {
    /// It goes on, with a warning.
    #[default]
    Warn,
    /// It is kept as rejected, and its sender gets AE.
    Refuse,
}

/// Reads and checks one spec's file, by the rules of the configuration's own YAML.
pub fn read(path: &Path) -> Result<Spec, ConfigError> {
    let bytes = std::fs::read(path).map_err(|source| ConfigError::unreadable(path, source))?;
    let document = Document::parse(path, &bytes, &|name| std::env::var(name).ok())?;
    let (spec, _): (Spec, _) = document.deserialize(path.parent().unwrap_or(path))?;
    if spec.is_empty() {
        let cause = "the spec has no rules; give it `fields`, `segments`, `types` or `standard: true`";
        return Err(document.problem(Severity::Error, &[], None, cause.to_owned()).into());
    }
    Ok(spec)
}

/// Reads each spec, and makes its file one of the configuration's.
pub(crate) fn load(config: &mut Config, findings: &mut Findings) {
    for (name, entry) in &mut config.specs {
        config.other_files.push(entry.file.to_path_buf());
        match read(&entry.file) {
            Ok(spec) => entry.spec = Arc::new(spec),
            Err(ConfigError::Unreadable { path, source }) => {
                findings.fault(&["specs", name, "file"], format!("cannot read {}: {source}", path.display()));
            }
            Err(faults) => findings.fault(&["specs", name, "file"], faults.to_string()),
        }
    }
    for (name, source) in &config.sources {
        let Some(validate) = &source.validate else { continue };
        if let Some(spec) = &validate.spec {
            findings.require_known(&["sources", name, "validate", "spec"], "spec", spec, config.specs.keys());
        }
        findings.at(&["sources", name]).require(
            source.format == Format::Hl7,
            "validate",
            "is for HL7 messages",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config_with(spec: &str) -> Result<Config, ConfigError> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("lab.yaml"), spec).unwrap();
        Config::parse(folder.path().join("heptad.yaml"), "specs: { lab results: { file: lab.yaml } }")
    }

    #[test]
    fn a_spec_is_read_with_the_configuration_and_is_one_of_its_files() {
        let config = config_with("\u{feff}fields:\r\n  pid-8: { required: yes, values: N }\r\n").unwrap();
        assert!(!config.specs["lab results"].spec.is_empty());
        assert!(config.files().any(|file| file.ends_with("lab.yaml")));
    }

    #[test]
    fn a_fault_in_a_spec_names_its_line() {
        for (spec, fault) in [
            ("fields:\n  PID.8: { required: true }", "lab.yaml:2: cannot use `PID.8`"),
            ("fields:\n\n  PID-8: { requierd: true }", "lab.yaml:3: "),
            ("fields: { PID-3: { pattern: '[0-9' } }", "lab.yaml:1: cannot use `[0-9`"),
            ("types:\n  ADT_A01: {}", "lab.yaml:2: cannot use `ADT_A01`"),
            ("# nothing yet", "the spec has no rules"),
        ] {
            let error = config_with(spec).unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }
}
