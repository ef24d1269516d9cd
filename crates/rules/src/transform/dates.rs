//! The `date` step.

use std::str::FromStr;

use heptad_hl7::{Path, Precision, Timestamp};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::draft::Draft;
use super::{Cause, Edit};
use crate::compiler::Compiler;
use crate::{Parsed, traps};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Date {
    /// The time to change.
    path: Parsed<Path>,
    /// How the value is written, such as "%m/%d/%Y". Default: as in HL7.
    from_format: Option<Parsed<Format>>,
    /// The zone of a value without an offset, such as America/Chicago.
    from_zone: Option<Parsed<Zone>>,
    /// How to write it, such as "%Y%m%d%H%M". Default: as in HL7, as precise as it was.
    format: Option<Parsed<Format>>,
    /// The zone to move it to. A date without a time stays.
    zone: Option<Parsed<Zone>>,
}

#[derive(Debug, Clone)]
pub(crate) struct Format(pub String);

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sample = BrokenDownTime::from(&jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC));
        let is_valid = text.contains('%') && sample.to_string(text).is_ok();
        is_valid
            .then(|| Self(text.to_owned()))
            .ok_or("a format is made of %Y %m %d %H %M %S and %z, as in %Y%m%d")
    }
}

#[derive(Debug, Clone)]
struct Zone(TimeZone);

impl FromStr for Zone {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        TimeZone::get(text).map(Self).map_err(|_| "expected a zone such as America/New_York or UTC")
    }
}

/// The `date` step for scripts. An option is empty when it is not given.
pub fn convert_time(text: &str, [from_format, from_zone, format, zone]: [&str; 4]) -> Result<String, String> {
    fn given<T: FromStr<Err = &'static str>>(text: &str) -> Result<Option<Parsed<T>>, &'static str> {
        (!text.is_empty()).then(|| text.parse().map(Parsed)).transpose()
    }
    let path = Parsed(Path::new(heptad_hl7::SegmentName::MSH, 7));
    let date = Date {
        path,
        from_format: given(from_format)?,
        from_zone: given(from_zone)?,
        format: given(format)?,
        zone: given(zone)?,
    };
    date.convert(text).map_err(|cause| match cause {
        Cause::NoZone(_) => format!("the time '{text}' has no offset; give its zone as `fromZone`"),
        Cause::TooCoarse(_) => format!("the time '{text}' lacks something that `format` asks for"),
        _ => format!("'{text:.100}' is not a time in the expected format"),
    })
}

impl Date {
    fn convert(&self, text: &str) -> Result<String, Cause> {
        let path = *self.path;
        let mut time = self.read(text.trim()).ok_or(Cause::NotATime(path))?;
        let from_zone = self.from_zone.as_ref().map(|zone| &zone.0.0);
        let own_zone = time.offset.map(TimeZone::fixed);
        let own_zone = own_zone.as_ref().or(from_zone);
        let zone = self.zone.as_ref().map(|zone| &zone.0.0).or(own_zone);
        if let Some(zone) = zone.filter(|_| time.precision >= Precision::Hour) {
            let instant =
                time.to_instant(own_zone.ok_or(Cause::NoZone(path))?).map_err(|_| Cause::NotATime(path))?;
            let moved = instant.to_zoned_datetime(zone.clone());
            // Some zones are half an hour off.
            let least = if moved.minute() == 0 { Precision::Hour } else { Precision::Minute };
            time = Timestamp { precision: time.precision.max(least), ..Timestamp::from(&moved) };
        }
        match &self.format {
            Some(format) => write(&time, &format.0.0).ok_or(Cause::TooCoarse(path)),
            None => Ok(time.to_string()),
        }
    }

    fn read(&self, text: &str) -> Option<Timestamp> {
        let Some(format) = &self.from_format else { return text.parse().ok() };
        // `%Y` would take 26 for the year 26.
        let read = BrokenDownTime::parse(&format.0.0, text)
            .ok()
            .filter(|read| read.year().is_none_or(|year| year >= 1000))?;
        let given = [
            (read.second(), Precision::Second),
            (read.minute(), Precision::Minute),
            (read.hour(), Precision::Hour),
        ];
        let precision = given.into_iter().find_map(|(unit, precision)| unit.map(|_| precision));
        Some(Timestamp {
            civil: read.to_datetime().ok()?,
            precision: precision.unwrap_or(Precision::Day),
            offset: read.offset(),
        })
    }
}

/// A missing time of day is written as zeros, but a month or a day is never made up.
fn write(time: &Timestamp, format: &str) -> Option<String> {
    let mut fields = BrokenDownTime::from(time.civil);
    fields.set_offset(time.offset);
    if time.precision < Precision::Day {
        fields.set_day(None).ok()?;
    }
    if time.precision < Precision::Month {
        fields.set_month(None).ok()?;
    }
    fields.to_string(format).ok()
}

impl Edit for Date {
    fn apply(&self, draft: &mut Draft) -> Result<(), Cause> {
        draft.change_first(&self.path, |text| self.convert(text))
    }

    fn targets(&self) -> Option<Vec<Path>> {
        Some(vec![*self.path])
    }

    fn compile(&mut self, compiler: &mut Compiler, _: bool) {
        for (key, format) in [("format", &self.format), ("from_format", &self.from_format)] {
            compiler.at(key, |compiler| {
                compiler.warn_of(format.as_ref().and_then(|format| traps::in_date_format(&format.0.0)))
            });
        }
        if self
            .from_format
            .as_ref()
            .is_some_and(|format| format.0.0.contains("%y") || format.0.0.contains("%D"))
        {
            compiler.warn("a two-digit year is read as 1969 to 2068, which is wrong for many dates of birth");
        }
    }
}
