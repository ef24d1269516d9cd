use heptad_hl7::Precision;
use jiff::civil::DateTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use serde::Serialize;

use super::json::Json;

/// A FHIR dateTime: a year, a month, a day, or a time to the second with its offset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Time(String);

impl Time {
    /// Reads HL7's notation or ISO 8601. A time of day without an offset is in `zone`.
    pub fn parse(text: &str, zone: &TimeZone) -> Option<Self> {
        let text = text.trim();
        if let Ok(time) = text.parse::<heptad_hl7::Timestamp>() {
            return Self::new(time.civil, time.precision, time.offset, zone);
        }
        if text.len() == "2026-01".len() {
            return Self::new(format!("{text}-01").parse().ok()?, Precision::Month, None, zone);
        }
        let pieces = Pieces::parse(text).ok()?;
        let precision = if pieces.time().is_some() { Precision::Second } else { Precision::Day };
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Self::new(civil, precision, pieces.to_numeric_offset(), zone)
    }

    /// Keeps the zeros at the end of a fraction, which `parse` drops.
    pub(crate) fn exact(text: &str, zone: &TimeZone) -> Option<Self> {
        let Self(mut time) = Self::parse(text, zone)?;
        if let Some((_, fraction)) = text.split_once('.').filter(|_| time.contains('T')) {
            let digits = fraction.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
            let seconds_end = "2026-01-04T08:15:07".len();
            if !digits.is_empty() {
                time.replace_range(seconds_end..time.len() - "+00:00".len(), &format!(".{digits}"));
            }
        }
        Some(Self(time))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Without the time of day.
    pub(crate) fn date(&self) -> &str {
        self.0.split('T').next().unwrap_or_default()
    }

    /// `None` without a time of day.
    pub(crate) fn instant(&self) -> Option<jiff::Timestamp> {
        self.0.parse().ok()
    }

    pub(crate) fn is_before(&self, other: &Self) -> bool {
        match self.instant().zip(other.instant()) {
            Some((own, other)) => own < other,
            None => self.date() < other.date() && !other.date().starts_with(self.date()),
        }
    }

    /// With the same offset. `None` without a time of day.
    pub(crate) fn plus(&self, seconds: i64) -> Option<Self> {
        let pieces = Pieces::parse(&self.0).ok()?;
        let civil = pieces.date().to_datetime(pieces.time()?);
        let civil = civil.checked_add(jiff::SignedDuration::from_secs(seconds)).ok()?;
        Self::new(civil, Precision::Second, pieces.to_numeric_offset(), &TimeZone::UTC)
    }

    /// The first moment of its day, or its exact one. `None` for a year or a month.
    pub fn start(&self, zone: &TimeZone) -> Option<jiff::Timestamp> {
        self.0.parse().ok().or_else(|| zone.to_timestamp(self.0.parse().ok()?).ok())
    }

    fn new(civil: DateTime, precision: Precision, offset: Option<Offset>, zone: &TimeZone) -> Option<Self> {
        let format = match precision {
            _ if civil.year() < 1 => return None,
            Precision::Year => "%Y",
            Precision::Month => "%Y-%m",
            Precision::Day => "%Y-%m-%d",
            _ => {
                let offset = offset.or_else(|| Some(zone.to_offset(zone.to_timestamp(civil).ok()?)))?;
                let minutes = Some(offset.seconds() / 60).filter(|minutes| minutes.abs() <= 14 * 60)?;
                let sign = if minutes < 0 { '-' } else { '+' };
                return Some(Self(format!(
                    "{civil}{sign}{:02}:{:02}",
                    minutes.abs() / 60,
                    minutes.abs() % 60
                )));
            }
        };
        Some(Self(civil.strftime(format).to_string()))
    }
}

impl Json for Time {
    fn write(&self, json: &mut String) {
        self.0.write(json);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<String> {
        Time::parse(text, &TimeZone::get("America/New_York").unwrap()).map(|time| time.0)
    }

    #[test]
    fn a_time_keeps_its_precision_and_gains_an_offset() {
        for (text, expected) in [
            ("2026", "2026"),
            ("2026-07", "2026-07"),
            ("20260704", "2026-07-04"),
            ("2026-07-04", "2026-07-04"),
            ("202607040815", "2026-07-04T08:15:00-04:00"),
            ("20260104081507.25+0530", "2026-01-04T08:15:07.25+05:30"),
            ("2026-01-04 08:15", "2026-01-04T08:15:00-05:00"),
            ("2026-01-04T08:15:07Z", "2026-01-04T08:15:07+00:00"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn a_date_that_is_unclear_is_not_guessed() {
        assert_eq!(["01/02/2026", "20260230", "00000000", "", "soon"].map(read), [const { None }; 5]);
    }
}
