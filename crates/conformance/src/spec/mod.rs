//! A site's own rules for a feed, in the form in which its file has them.

mod check;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use heptad_hl7::{Path, SegmentName};
use regex::Regex;
use serde::Deserialize;

use crate::Format;
use crate::validate::Severity;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    /// Whether the standard is checked too.
    standard: bool,
    /// What a segment or a field is that the spec does not name. Without it, they are allowed.
    unlisted: Option<Severity>,
    segments: Segments,
    fields: Fields,
    /// Further rules by message type. If there are any, other types are errors.
    types: BTreeMap<TypeName, TypeRules>,
}

type Segments = BTreeMap<Name, Usage>;
type Fields = BTreeMap<FieldPath, FieldRule>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypeRules {
    segments: Segments,
    fields: Fields,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Usage {
    Required,
    Optional,
    Unused,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FieldRule {
    /// In each occurrence of its segment, some repetition has it.
    required: bool,
    unused: bool,
    #[serde(rename = "type")]
    format: Option<Format>,
    values: Vec<String>,
    pattern: Option<Pattern>,
    max_length: Option<usize>,
    max_repetitions: Option<usize>,
    severity: Severity,
}

impl Spec {
    /// Whether it would let every message pass.
    pub fn is_empty(&self) -> bool {
        let has_rules = !(self.segments.is_empty() && self.fields.is_empty() && self.types.is_empty());
        !has_rules && !self.standard
    }

    pub(crate) fn includes_standard(&self) -> bool {
        self.standard
    }
}

/// `ADT^A01`, or `ADT` for all its events.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TypeName(String);

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let is_code = |code: &str| !code.is_empty() && code.chars().all(|c| c.is_ascii_alphanumeric());
        if typed.trim().splitn(2, '^').all(is_code) {
            Ok(Self(typed.trim().to_ascii_uppercase()))
        } else {
            Err(unusable(&typed, "a message type is written ADT^A01, or ADT for all its events"))
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Name(SegmentName);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.trim().parse().map(Self).map_err(|error| unusable(&typed, error))
    }
}

/// Sorts by segment and field, so that the rules of each lie together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
struct FieldPath(Path);

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.parse().map(Self).map_err(|error| unusable(&typed, error))
    }
}

impl Ord for FieldPath {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |Self(path): &Self| {
            (path.segment, path.field, path.component, path.subcomponent, path.occurrence, path.repetition)
        };
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for FieldPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A regular expression that the whole of a value must match.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let whole = Regex::new(&typed).and_then(|_| Regex::new(&format!("^(?:{typed})$")));
        // The error draws the pattern above its last line, which holds the cause.
        whole
            .map(Self)
            .map_err(|error| unusable(&typed, error.to_string().lines().last().unwrap_or_default()))
    }
}

fn unusable(typed: &str, cause: impl fmt::Display) -> String {
    format!("cannot use `{typed}`: {cause}")
}
