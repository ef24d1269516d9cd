//! Ranges of numbers and of dates. A value that is not of the kind lies in no range.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use heptad_hl7::{Precision, Timestamp};
use jiff::Span;
use jiff::civil::DateTime;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Parsed;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Numbers {
    /// This or more.
    min: Option<Parsed<Number>>,
    /// More than this.
    above: Option<Parsed<Number>>,
    /// This or less.
    max: Option<Parsed<Number>>,
    /// Less than this.
    below: Option<Parsed<Number>>,
}

/// HL7's NM: digits with an optional sign and point.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
struct Number(f64);

impl FromStr for Number {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = Some(text.trim()).filter(|text| !text.contains(char::is_alphabetic));
        plain.and_then(|text| text.parse().ok()).map(Self).ok_or("expected a number such as 5 or -0.25")
    }
}

/// As times if both are HL7 times with at least a day, and otherwise as numbers. Times are compared as far as both go.
pub(super) fn compare(one: &str, other: &str) -> Option<Ordering> {
    let time =
        |text: &str| text.trim().parse().ok().filter(|time: &Timestamp| time.precision >= Precision::Day);
    let Some((one, other)) = time(one).zip(time(other)) else {
        return one.parse::<Number>().ok()?.partial_cmp(&other.parse().ok()?);
    };
    let precision = one.precision.min(other.precision);
    let cut = |time: Timestamp| Timestamp { precision, offset: None, ..time }.to_string();
    let instant =
        |time: Timestamp| time.offset?.to_timestamp(time.civil).ok().filter(|_| precision > Precision::Day);
    Some(
        instant(one)
            .zip(instant(other))
            .map_or_else(|| cut(one).cmp(&cut(other)), |(one, other)| one.cmp(&other)),
    )
}

impl Numbers {
    pub fn checked(self) -> Result<Self, String> {
        let (lows, highs) = ([self.min, self.above], [self.max, self.below]);
        let crossed = lows.iter().flatten().any(|low| highs.iter().flatten().any(|high| low.0 > high.0));
        if crossed { Err(format!("no number is in the range {self}")) } else { Ok(self) }
    }

    pub fn contains(&self, text: &str) -> bool {
        text.parse().is_ok_and(|number: Number| {
            self.min.is_none_or(|min| number >= *min)
                && self.above.is_none_or(|above| number > *above)
                && self.max.is_none_or(|max| number <= *max)
                && self.below.is_none_or(|below| number < *below)
        })
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let bounds = [("min", self.min), ("above", self.above), ("max", self.max), ("below", self.below)];
        write_bounds(f, bounds.map(|(key, bound)| (key, bound.map(|Parsed(Number(number))| number))))
    }
}

/// Both ends are included, each with the whole day, month or year that it names.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Dates {
    /// The earliest, such as 2026-01-01.
    from: Option<Parsed<Period>>,
    /// The latest, such as 2026-03.
    to: Option<Parsed<Period>>,
}

#[derive(Debug, Clone, Copy)]
struct Period {
    start: Timestamp,
    /// The first moment after it.
    end: DateTime,
}

impl FromStr for Period {
    type Err = &'static str;

    /// Takes HL7's spelling, and ISO's with its separators.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a date with the year first, such as 2026-01-31 or 202601311430";
        let is_iso = text.as_bytes().get(4) == Some(&b'-');
        let hl7 = if is_iso {
            let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, ""));
            if date.split('-').skip(1).any(|number| number.len() != 2) {
                return Err(EXPECTED);
            }
            date.replace('-', "") + &time.replace([':', ' '], "").replace('Z', "+0000")
        } else {
            text.to_owned()
        };
        let start: Timestamp = hl7.parse().map_err(|_| EXPECTED)?;
        let length = match start.precision {
            Precision::Year => Span::new().years(1),
            Precision::Month => Span::new().months(1),
            Precision::Day => Span::new().days(1),
            Precision::Hour => Span::new().hours(1),
            Precision::Minute => Span::new().minutes(1),
            Precision::Second => Span::new().seconds(1),
            Precision::Fraction(decimals) => Span::new().nanoseconds(10_i64.pow(9 - u32::from(decimals))),
        };
        Ok(Self { start, end: start.civil.saturating_add(length) })
    }
}

impl Period {
    /// Whether `time` is before, in or after the period. Zones count only when both have one.
    fn place_of(&self, time: &Timestamp) -> Ordering {
        let shift = self.start.offset.zip(time.offset).map(|(ours, theirs)| ours.duration_since(theirs));
        let time = time.civil.saturating_add(shift.unwrap_or_default());
        match (time < self.start.civil, time < self.end) {
            (true, _) => Ordering::Less,
            (false, true) => Ordering::Equal,
            (false, false) => Ordering::Greater,
        }
    }
}

impl Dates {
    pub fn checked(self) -> Result<Self, String> {
        let crossed = self.from.zip(self.to).is_some_and(|(from, to)| to.place_of(&from.start).is_gt());
        if crossed { Err(format!("no date is in the range {self}")) } else { Ok(self) }
    }

    pub fn contains(&self, text: &str) -> bool {
        text.parse().is_ok_and(|time| {
            self.from.is_none_or(|from| from.place_of(&time).is_ge())
                && self.to.is_none_or(|to| to.place_of(&time).is_le())
        })
    }
}

impl fmt::Display for Dates {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write_bounds(
            f,
            [("from", self.from), ("to", self.to)].map(|(key, end)| (key, end.map(|end| end.start))),
        )
    }
}

fn write_bounds<const N: usize>(
    f: &mut fmt::Formatter,
    bounds: [(&str, Option<impl fmt::Display>); N],
) -> fmt::Result {
    let given: Vec<_> =
        bounds.into_iter().filter_map(|(key, bound)| Some(format!("{key}: {}", bound?))).collect();
    write!(f, "{{{}}}", given.join(", "))
}
