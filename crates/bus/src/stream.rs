//! The four streams.

use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Received,
    Stored,
    Queued,
    Outcomes,
}

impl Stream {
    pub const ALL: [Self; 4] = [Self::Received, Self::Stored, Self::Queued, Self::Outcomes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Received => "RECEIVED",
            Self::Stored => "STORED",
            Self::Queued => "QUEUED",
            Self::Outcomes => "OUTCOMES",
        }
    }

    /// What each of its subjects starts with.
    pub(crate) fn prefix(self) -> String {
        format!("heptad.{}.", self.name().to_ascii_lowercase())
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
