//! A source's keys for formats other than HL7.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use heptad_formats::{Format, Take, ValuePath};
use heptad_hl7::Path;
use heptad_rules::Parsed;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Source;
use crate::Findings;

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CsvOptions {
    /// Default: the comma, semicolon, tab or bar that gives the rows one width.
    pub delimiter: Option<char>,
    /// The headings, for files that have none.
    pub columns: Vec<String>,
}

/// The `$` paths of what a message that is not HL7 is listed, found and erased by.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    /// Default: a key named mrn or patient_id.
    patient_id: Option<Parsed<ValuePath>>,
    /// The path of the patient's family name.
    family_name: Option<Parsed<ValuePath>>,
    /// The path of the patient's given name.
    given_name: Option<Parsed<ValuePath>>,
    /// The path of the message's own id.
    control_id: Option<Parsed<ValuePath>>,
    /// The path of the message's type.
    r#type: Option<Parsed<ValuePath>>,
    /// Who gave out the patients' ids, as in PID-3.4. It is text, not a path.
    pub authority: Option<String>,
}

impl Labels {
    /// As a receipt carries them.
    pub fn paths(&self) -> BTreeMap<String, String> {
        let all = [
            ("patient_id", &self.patient_id),
            ("family_name", &self.family_name),
            ("given_name", &self.given_name),
            ("control_id", &self.control_id),
            ("type", &self.r#type),
        ];
        all.into_iter()
            .filter_map(|(label, path)| Some((label.to_owned(), path.as_ref()?.to_string())))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum OrderKey {
    Field(Path),
    Value(ValuePath),
}

impl FromStr for OrderKey {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.starts_with('$') {
            true => Ok(Self::Value(text.parse()?)),
            false => text.parse().map(Self::Field).map_err(|error: heptad_hl7::PathError| error.to_string()),
        }
    }
}

impl fmt::Display for OrderKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(path) => path.fmt(f),
            Self::Value(path) => path.fmt(f),
        }
    }
}

pub(super) fn check(name: &str, source: &Source, findings: &mut Findings) {
    let (format, is_timer) = (source.format, source.timer.is_some());
    let has_json_rows = source.database.as_ref().is_some_and(|database| database.column.is_none());
    let is_ordered_by_field = source.order_by.as_ref().map(|key| matches!(key, OrderKey::Field(_)));
    let rules = [
        (
            "format",
            !has_json_rows || format == Format::Json,
            "of a row is json, unless `column` holds the message",
        ),
        (
            "take",
            source.take.is_none_or(|take| match take {
                Take::AsSent => format == Format::Hl7,
                Take::Whole | Take::Items => matches!(format, Format::Json | Format::Text),
            }),
            "is for `format: json` and `text`, and `take: as_sent` is for HL7",
        ),
        ("csv", source.csv == CsvOptions::default() || format == Format::Csv, "needs `format: csv`"),
        (
            "csv",
            source.csv.delimiter.is_none_or(|delimiter| delimiter.is_ascii()),
            "has an ASCII `delimiter`",
        ),
        (
            "labels",
            source.labels == Labels::default() || format != Format::Hl7 || is_timer,
            "is for formats other than HL7",
        ),
        (
            "drop_repeats",
            source.drop_repeats.is_none() || format == Format::Hl7,
            "is for HL7, whose header tells a repeat",
        ),
        (
            "order_by",
            is_ordered_by_field.is_none_or(|is_field| is_field == (format == Format::Hl7)),
            "is a path such as PID-3.1 for HL7, and $.mrn for other formats",
        ),
    ];
    for (key, _, rule) in rules.into_iter().filter(|(_, holds, _)| !holds) {
        findings.fault(&["sources", name, key], format!("`{key}` {rule}"));
    }
}
