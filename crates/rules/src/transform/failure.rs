//! Why a copy could not be made. It may quote a value, so it goes to the journey and never to a log.

use heptad_hl7::{EditError, HeaderError, Path, SegmentName};

/// A step that failed, which parks the copy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{step}: {cause}")]
pub struct Failure {
    step: String,
    cause: Cause,
}

impl Failure {
    pub(crate) fn new(step: &str, cause: Cause) -> Self {
        Self { step: step.to_owned(), cause }
    }

    /// The lookup and the key that it lacks, from the text of a failure that has that cause.
    pub fn missing_key(text: &str) -> Option<(&str, &str)> {
        text.split_once(" is not a key of the table `")?.1.strip_suffix('\'')?.split_once("`: '")
    }

    pub(crate) fn within(self, place: &str) -> Self {
        Self { step: format!("{place}, {}", self.step), ..self }
    }
}

impl Cause {
    pub fn other(error: impl ToString) -> Self {
        Self::Other(error.to_string())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Header(#[from] HeaderError),
    #[error(transparent)]
    Malformed(#[from] heptad_formats::Malformed),
    #[error("{0}")]
    Other(String),
    #[error(
        "this step works on HL7, and the message is {0}; make HL7 of it first, or limit the destination's `sources`"
    )]
    NotHl7(&'static str),
    /// With the lookup's name and the value.
    #[error("the value of {0} is not a key of the table{1}")]
    NotInTable(Path, Box<str>),
    #[error("the value of {0} is not a time in the expected format")]
    NotATime(Path),
    #[error("the time in {0} has no offset; give its zone as `from_zone`")]
    NoZone(Path),
    #[error("the time in {0} lacks something that `format` asks for")]
    TooCoarse(Path),
    #[error("there is no {0} under the segment that `for_each` is on")]
    NotInGroup(SegmentName),
    #[error("the repetitions of {0} cannot be dropped while `for_each` goes over them")]
    OwnLoop(Path),
    #[error("{path} has more than {limit} repetitions, which is too many for `for_each`")]
    TooManyRepetitions { path: Path, limit: usize },
    #[error("{place} holds a character that {charset} lacks")]
    Lacks { place: String, charset: String },
    #[error("the message has a line that is no segment, and cannot be rewritten without losing it")]
    StrayLines,
    #[error("the message switches character sets by an escape, so it cannot be converted to another")]
    SwitchesCharset,
    #[error("the result is more than {parts} messages or {mebibytes} MiB")]
    TooLarge { parts: usize, mebibytes: usize },
}
