//! The data types whose values have a form that can be wrong.

use std::fmt;

use heptad_hl7::{Precision, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub enum Format {
    #[serde(rename = "NM")]
    Number,
    #[serde(rename = "SI")]
    SequenceId,
    #[serde(rename = "DT")]
    Date,
    #[serde(rename = "TM")]
    Time,
    #[serde(rename = "DTM", alias = "TS")]
    DateTime,
}

impl Format {
    pub(crate) fn of_type(data_type: &str) -> Option<Self> {
        Some(match data_type {
            "NM" => Self::Number,
            "SI" => Self::SequenceId,
            "DT" => Self::Date,
            "TM" => Self::Time,
            "DTM" | "TS" => Self::DateTime,
            _ => return None,
        })
    }

    pub(crate) fn fits(self, value: &str) -> bool {
        let value = value.trim();
        let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        match self {
            Self::Number => {
                let unsigned = value.strip_prefix(['+', '-']).unwrap_or(value);
                let (whole, decimals) = unsigned.split_once('.').unwrap_or((unsigned, ""));
                is_digits(whole) && is_digits(decimals) && whole.len() + decimals.len() > 0
            }
            Self::SequenceId => is_digits(value),
            Self::Date => value
                .parse::<Timestamp>()
                .is_ok_and(|time| time.precision <= Precision::Day && time.offset.is_none()),
            Self::Time => format!("20000101{value}")
                .parse::<Timestamp>()
                .is_ok_and(|time| time.precision > Precision::Day),
            Self::DateTime => value.parse::<Timestamp>().is_ok(),
        }
    }

    /// What is wrong with a value that does not fit, in words that follow its path.
    pub(crate) fn complaint(self) -> &'static str {
        match self {
            Self::Number => "is not a number",
            Self::SequenceId => "is not a whole number",
            Self::Date => "is not a date, as YYYYMMDD",
            Self::Time => "is not a time of day, as HHMMSS",
            Self::DateTime => "is not a date and time, as YYYYMMDDHHMMSS",
        }
    }
}

/// The name of its data type.
impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_takes_its_own_forms() {
        for (data_type, good, bad) in [
            ("NM", &["0", "-1.5", "+.5", "007", "5."][..], &["<5", "1,5", "1e3", ".", "-", "1.2.3"][..]),
            ("SI", &["0", "12"], &["-1", "1.0", "a"]),
            ("DT", &["2026", "202602", "20240229"], &["20260229", "2026-01-05", "202601050815", "2026+0100"]),
            ("TM", &["08", "0815", "235959.99+0100"], &["8", "2400", "08:15", "+0100"]),
            ("TS", &["2026", "20260105081500.25-0500"], &["2026010508151", "20261305", "today"]),
        ] {
            let format = Format::of_type(data_type).unwrap();
            assert!(good.iter().all(|value| format.fits(value)), "{format}");
            assert!(!bad.iter().any(|value| format.fits(value)), "{format}");
        }
    }
}
