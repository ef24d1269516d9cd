/// How far a result has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResultStatus {
    Registered,
    Preliminary,
    Final,
    Corrected,
    Amended,
    /// It was wrong, or there is none.
    Withdrawn,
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
pub(crate) fn is_withdrawal(word: &str) -> bool {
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
