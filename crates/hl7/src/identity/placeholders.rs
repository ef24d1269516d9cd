//! What registration types where it has no number, no name or no birth date.

use super::bare;

const WORDS: [&str; 26] = [
    "UNKNOWN",
    "UNK",
    "UNKN",
    "UK",
    "U",
    "NONE",
    "NULL",
    "NIL",
    "NA",
    "NK",
    "NI",
    "ASKU",
    "NOTAVAILABLE",
    "NOTKNOWN",
    "NOTGIVEN",
    "NOTPROVIDED",
    "NOTAPPLICABLE",
    "UNAVAILABLE",
    "UNASSIGNED",
    "MISSING",
    "PENDING",
    "TBD",
    "TEMP",
    "NOMRN",
    "NOSSN",
    "REFUSED",
];

/// Values that identify nobody: the usual ones, and a site's own.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Placeholders(Vec<String>);

impl Placeholders {
    /// With a site's own values, in which letter case and punctuation do not count.
    pub fn new<'a>(own: impl IntoIterator<Item = &'a str>) -> Self {
        Self(own.into_iter().map(bare).collect())
    }

    /// Zeros, four or more nines or Xs, nine equal digits, 123456789, and words such as UNKNOWN.
    pub fn contains(&self, value: &str) -> bool {
        let value = bare(value);
        let is_run = value.chars().all(|c| value.starts_with(c));
        let is_filler = match value.chars().next() {
            None | Some('0') => is_run,
            Some('9' | 'X') => is_run && value.len() >= 4,
            Some(_) => is_run && value.len() >= 9,
        };
        is_filler || value == "123456789" || WORDS.contains(&value.as_str()) || self.0.contains(&value)
    }
}

pub(super) fn is_no_name(name: &str) -> bool {
    matches!(&*bare(name), "" | "UNKNOWN" | "UNK" | "NONE" | "NULL" | "UNIDENTIFIED")
}

/// The earliest dates of common databases and spreadsheets, and the latest.
pub(super) fn is_no_birth_date(date: jiff::civil::Date) -> bool {
    date.year() < 1900 || date.year() == 9999 || date == jiff::civil::date(1900, 1, 1)
}
