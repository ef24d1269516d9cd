//! HL7's date and time: `YYYY[MM[DD[HH[MM[SS[.S…]]]]]][+/-ZZZZ]`.

use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

/// A time as a sender wrote it. It prints as it was typed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timestamp {
    /// The start of the period that was named.
    pub civil: DateTime,
    /// How much of it was given.
    pub precision: Precision,
    /// From UTC, if it was given.
    pub offset: Option<Offset>,
}

/// The last part that a time gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// `YYYY`
    Year,
    /// `YYYYMM`
    Month,
    /// `YYYYMMDD`
    Day,
    /// `YYYYMMDDHH`
    Hour,
    /// `YYYYMMDDHHMM`
    Minute,
    /// `YYYYMMDDHHMMSS`
    Second,
    /// With this many decimals, from 1 to 9.
    Fraction(u8),
}

/// Why text is no time.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimestampError {
    /// It is not of HL7's form.
    #[error("an HL7 time is written YYYY[MM[DD[HH[MM[SS[.S]]]]]][+/-ZZZZ]")]
    Shape,
    /// There is no such date or time of day.
    #[error("there is no such date, time or zone")]
    Range,
}

impl Timestamp {
    /// The moment meant, taking a time without an offset to be in `zone`.
    pub fn to_instant(&self, zone: &TimeZone) -> Result<jiff::Timestamp, TimestampError> {
        match self.offset {
            Some(offset) => offset.to_timestamp(self.civil),
            None => zone.to_timestamp(self.civil),
        }
        .map_err(|_| TimestampError::Range)
    }
}

/// To the second, with its offset.
impl From<&jiff::ZonedDateTime> for Timestamp {
    fn from(time: &jiff::ZonedDateTime) -> Self {
        Self { civil: time.datetime(), precision: Precision::Second, offset: Some(time.offset()) }
    }
}

impl FromStr for Timestamp {
    type Err = TimestampError;

    fn from_str(text: &str) -> Result<Self, TimestampError> {
        let text = text.trim();
        let (local, zone) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
        let (whole, fraction) = local.split_once('.').unwrap_or((local, ""));
        if ![whole, fraction].iter().all(|digits| is_digits(digits)) {
            return Err(TimestampError::Shape);
        }
        let precision = match (whole.len(), u8::try_from(fraction.len())) {
            (4, Ok(0)) => Precision::Year,
            (6, Ok(0)) => Precision::Month,
            (8, Ok(0)) => Precision::Day,
            (10, Ok(0)) => Precision::Hour,
            (12, Ok(0)) => Precision::Minute,
            (14, Ok(0)) => Precision::Second,
            (14, Ok(decimals @ 1..=9)) => Precision::Fraction(decimals),
            _ => return Err(TimestampError::Shape),
        };
        let pair = |at: usize, absent| {
            whole.get(at..at + 2).and_then(|digits| digits.parse().ok()).unwrap_or(absent)
        };
        let year = whole[..4].parse().map_err(|_| TimestampError::Shape)?;
        let nanoseconds = format!("{fraction:0<9}").parse().map_err(|_| TimestampError::Shape)?;
        let civil =
            DateTime::new(year, pair(4, 1), pair(6, 1), pair(8, 0), pair(10, 0), pair(12, 0), nanoseconds)
                .map_err(|_| TimestampError::Range)?;
        Ok(Self { civil, precision, offset: (!zone.is_empty()).then(|| offset(zone)).transpose()? })
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn offset(zone: &str) -> Result<Offset, TimestampError> {
    let signed: i32 = zone
        .parse()
        .ok()
        .filter(|_| zone.len() == 5 && is_digits(&zone[1..]))
        .ok_or(TimestampError::Shape)?;
    let (hours, minutes) = (signed / 100, signed % 100);
    Offset::from_seconds(hours * 3600 + minutes * 60)
        .ok()
        .filter(|_| minutes.abs() < 60)
        .ok_or(TimestampError::Range)
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = match self.precision {
            Precision::Year => 4,
            Precision::Month => 6,
            Precision::Day => 8,
            Precision::Hour => 10,
            Precision::Minute => 12,
            Precision::Second => 14,
            Precision::Fraction(decimals) => 15 + usize::from(decimals),
        };
        let full = format!("{}.{:09}", self.civil.strftime("%Y%m%d%H%M%S"), self.civil.subsec_nanosecond());
        write!(f, "{full:.length$}")?;
        let Some(minutes) = self.offset.map(|offset| offset.seconds() / 60) else { return Ok(()) };
        write!(f, "{}{:02}{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_precision_prints_as_typed() {
        let full = "20260301081507.0250";
        for length in [4, 6, 8, 10, 12, 14, 16, 19] {
            for zone in ["", "+0000", "-0030", "+0545"] {
                let typed = format!("{}{zone}", &full[..length]);
                assert_eq!(typed.parse::<Timestamp>().unwrap().to_string(), typed);
            }
        }
    }

    #[test]
    fn an_offset_wins_over_the_assumed_zone() {
        let zone = TimeZone::fixed(Offset::constant(2));
        let instant =
            |typed: &str| typed.parse::<Timestamp>().unwrap().to_instant(&zone).unwrap().to_string();
        assert_eq!(instant("202603010815-0500"), "2026-03-01T13:15:00Z");
        assert_eq!(instant("202603010815"), "2026-03-01T06:15:00Z");
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for typed in
            ["", "202", "2026-03-01", "20260301.5", "20260230", "2026030125", "2026+0575", "２０２６"]
        {
            assert!(typed.parse::<Timestamp>().is_err(), "{typed}");
        }
    }
}
