//! Messages that are not HL7 v2: JSON, XML, CSV rows, text and bytes. It does no I/O.
//!
//! Errors name a line or a column and never quote a value, so they are fit for logs.

pub mod csv;
mod document;
pub mod hl7_xml;
mod path;
mod split;
pub mod text;
mod value;
pub mod xml;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::document::Document;
pub use crate::path::ValuePath;
pub use crate::split::{Options, Splitter, Take, split};
pub use crate::value::Value;

/// The deepest that JSON and XML may nest.
pub const MAX_DEPTH: usize = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    #[serde(alias = "HL7")]
    Hl7,
    #[serde(alias = "JSON")]
    Json,
    #[serde(alias = "XML")]
    Xml,
    #[serde(alias = "CSV")]
    Csv,
    Text,
    Binary,
}

/// Why some text is not in its format.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub String);

impl Malformed {
    fn too_deep() -> Self {
        Self(format!("it nests more than {MAX_DEPTH} levels deep"))
    }
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hl7 => "hl7",
            Self::Json => "json",
            Self::Xml => "xml",
            Self::Csv => "csv",
            Self::Text => "text",
            Self::Binary => "binary",
        }
    }

    /// As the broker and the tables have it: empty for HL7.
    pub fn tag(self) -> &'static str {
        if self == Self::Hl7 { "" } else { self.name() }
    }

    pub fn of_tag(tag: &str) -> Self {
        let others = [Self::Json, Self::Xml, Self::Csv, Self::Text, Self::Binary];
        others.into_iter().find(|format| format.name() == tag).unwrap_or_default()
    }

    /// The usual one for its files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Binary => "bin",
            other => other.name(),
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Hl7 => "application/hl7-v2",
            Self::Json => "application/json",
            Self::Xml => "application/xml",
            Self::Csv => "text/csv",
            Self::Text => "text/plain",
            Self::Binary => "application/octet-stream",
        }
    }
}
