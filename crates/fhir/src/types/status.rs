/// How far a result has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ResultStatus {
    /// Ordered, with no value yet.
    Registered,
    /// It may still change.
    Preliminary,
    /// Complete and verified.
    Final,
    /// Changed after it was final, to set an error right.
    Corrected,
    /// Changed or added to after it was final.
    Amended,
    /// It was wrong, or there is none.
    Withdrawn,
    /// The source does not say.
    Unknown,
}

impl ResultStatus {
    /// Reads a code of OBX-11 (table 0085), one that only OBR-25 has (table 0123), or a word.
    pub fn of_result(given: &str) -> Self {
        match &*given.trim().to_lowercase().replace([' ', '_'], "-") {
            "i" | "o" | "registered" | "pending" | "ordered" | "in-progress" | "scheduled" => {
                Self::Registered
            }
            "p" | "r" | "s" | "m" | "preliminary" | "partial" => Self::Preliminary,
            "f" | "u" | "v" | "final" | "complete" | "completed" | "verified" => Self::Final,
            "c" | "corrected" => Self::Corrected,
            "a" | "b" | "amended" | "appended" => Self::Amended,
            "d" | "w" | "x" | "n" | "y" | "z" | "not-performed" | "not-done" => Self::Withdrawn,
            word if is_withdrawal(word) => Self::Withdrawn,
            _ => Self::Unknown,
        }
    }

    /// Reads OBR-25, in which three letters mean something else.
    pub fn of_order(code: &str) -> Self {
        match code {
            "A" => Self::Preliminary,
            "S" | "N" => Self::Registered,
            _ => Self::of_result(code),
        }
    }

    /// FHIR's.
    pub fn code(self) -> &'static str {
        match self {
            Self::Registered => "registered",
            Self::Preliminary => "preliminary",
            Self::Final => "final",
            Self::Corrected => "corrected",
            Self::Amended => "amended",
            Self::Withdrawn => "cancelled",
            Self::Unknown => "unknown",
        }
    }
}

/// Whether a status word takes back a document of any kind.
pub fn is_withdrawal(word: &str) -> bool {
    matches!(
        &*word.trim().to_lowercase().replace([' ', '_'], "-"),
        "d" | "w"
            | "entered-in-error"
            | "in-error"
            | "error"
            | "erroneous"
            | "wrong"
            | "delete"
            | "deleted"
            | "withdrawn"
            | "retracted"
            | "void"
            | "voided"
            | "cancelled"
            | "canceled"
    )
}
