//! One departure of one message.

use std::borrow::Cow;
use std::fmt;

use heptad_hl7::{Path, SegmentName, SegmentPath};
use serde::{Deserialize, Serialize, Serializer};

/// It quotes nothing from the message, so it is fit for a log or an ACK. It prints as `PID-7 is not a date…`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Finding {
    pub severity: Severity,
    pub kind: Kind,
    pub place: Place,
    /// Words that follow the place.
    pub problem: Cow<'static, str>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// The bytes are no message.
    Unreadable,
    /// The message's type, and which segments it has in what order.
    Structure,
    Required,
    Type,
    /// A code that its table, or the spec's list, lacks.
    Table,
    Pattern,
    Length,
    Repetition,
    /// A value where none is expected.
    Unexpected,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Message,
    Segment(SegmentPath),
    Part(Path),
}

impl Finding {
    pub(crate) fn new(
        severity: Severity,
        kind: Kind,
        place: impl Into<Place>,
        problem: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { severity, kind, place: place.into(), problem: problem.into() }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl Kind {
    /// A heading for the findings of this kind.
    pub fn title(self) -> &'static str {
        match self {
            Self::Unreadable => "Unreadable messages",
            Self::Structure => "Structure",
            Self::Required => "Required fields",
            Self::Type => "Data types",
            Self::Table => "Tables",
            Self::Pattern => "Patterns",
            Self::Length => "Lengths",
            Self::Repetition => "Repetitions",
            Self::Unexpected => "Unexpected values",
        }
    }
}

impl Place {
    /// The same place in any occurrence and repetition.
    pub(crate) fn general(self) -> Self {
        match self {
            Self::Message => self,
            Self::Segment(segment) => segment.name.into(),
            Self::Part(path) => Self::Part(Path { occurrence: None, repetition: None, ..path }),
        }
    }

    /// Sorts by segment, and then by number.
    pub(crate) fn order(self) -> impl Ord {
        match self {
            Self::Message => None,
            Self::Segment(segment) => Some((segment.name, 0, None, None)),
            Self::Part(path) => Some((path.segment, path.field, path.component, path.subcomponent)),
        }
    }
}

impl From<Path> for Place {
    fn from(path: Path) -> Self {
        Self::Part(path)
    }
}

impl From<SegmentPath> for Place {
    fn from(segment: SegmentPath) -> Self {
        Self::Segment(segment)
    }
}

impl From<SegmentName> for Place {
    fn from(name: SegmentName) -> Self {
        Self::Segment(SegmentPath { name, occurrence: None })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message => f.write_str("message"),
            Self::Segment(segment) => segment.fmt(f),
            Self::Part(path) => path.fmt(f),
        }
    }
}

impl Serialize for Place {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.place, self.problem)
    }
}
