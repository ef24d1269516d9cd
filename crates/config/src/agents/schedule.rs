//! When an agent runs.

use std::fmt;

use croner::parser::{CronParser, FixedTimeRule, Seconds};
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Checker;
use crate::TimeSpan;
use crate::links::Zone;

/// One of `at`, `daily`, `every` and `cron`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    /// Once, such as `2026-03-01 02:00`.
    at: Option<Moment>,
    /// Each day, such as `02:00`.
    daily: Option<Daily>,
    /// From one start to the next, such as `15m`.
    every: Option<TimeSpan>,
    /// Quartz cron, with seconds first and Sunday as 1, such as `0 0 2 * * ?`.
    cron: Option<Cron>,
    /// Such as `America/New_York`. Default: the machine's.
    zone: Option<Zone>,
}

impl Schedule {
    pub(crate) fn recurring(
        every: Option<TimeSpan>,
        daily: Option<Daily>,
        cron: Option<Cron>,
        zone: Option<Zone>,
    ) -> Self {
        Self { at: None, daily, every, cron, zone }
    }

    pub fn zone(&self) -> TimeZone {
        self.zone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone())
    }

    pub fn is_once(&self) -> bool {
        self.at.is_some()
    }

    /// The first firing after `time`, which for `every` is the last start.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        if let Some(interval) = self.every {
            return time.checked_add(interval.0).ok();
        }
        if let Some(Moment { local, exact }) = self.at {
            return exact.or_else(|| self.zone().to_timestamp(local).ok()).filter(|at| *at > time);
        }
        let cron = self.cron.as_ref().or(self.daily.as_ref().map(|daily| &daily.cron))?;
        cron.next_after(time, &self.zone())
    }

    pub(super) fn check(&self, checker: &mut Checker) {
        let kinds = [self.at.is_some(), self.daily.is_some(), self.every.is_some(), self.cron.is_some()];
        if kinds.iter().filter(|is_given| **is_given).count() != 1 {
            checker.fault("a schedule has exactly one of `at`, `daily`, `every` and `cron`");
        }
        checker.require(
            self.every.is_none_or(|interval| interval.0.as_secs() > 0),
            "every",
            "is at least 1s",
        );
        let never_fires = self.cron.is_some() && self.next_after(Timestamp::UNIX_EPOCH).is_none();
        checker.require(!never_fires, "cron", "names no day that exists");
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self { every: Some(interval), .. } => return write!(f, "every {interval}"),
            Self { at: Some(Moment { exact: Some(exact), .. }), .. } => return write!(f, "once at {exact}"),
            Self { at: Some(Moment { local, .. }), .. } => write!(f, "once at {local}")?,
            Self { daily: Some(daily), .. } => write!(f, "daily at {}", daily.time)?,
            Self { cron: Some(cron), .. } => write!(f, "cron {}", cron.typed)?,
            _ => {}
        }
        self.zone.as_ref().and_then(|zone| zone.0.iana_name()).map_or(Ok(()), |name| write!(f, " in {name}"))
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct Moment {
    local: DateTime,
    /// For one that was written with its offset.
    exact: Option<Timestamp>,
}

impl TryFrom<String> for Moment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let local = text.trim_end_matches(['Z', 'z']).parse();
        let local =
            local.map_err(|_| format!("expected a time such as `2026-03-01 02:00`, found `{text}`"))?;
        Ok(Self { local, exact: text.parse().ok() })
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Daily {
    time: Time,
    cron: Cron,
}

impl TryFrom<String> for Daily {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut times =
            ["%H:%M", "%H:%M:%S", "%I:%M %p"].into_iter().map(|format| Time::strptime(format, &text));
        let time = times.find_map(Result::ok);
        let time = time.ok_or_else(|| format!("expected a time of day such as 02:00, found `{text}`"))?;
        Ok(Self {
            time,
            cron: format!("{} {} {} * * ?", time.second(), time.minute(), time.hour()).try_into()?,
        })
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub(crate) struct Cron {
    typed: String,
    pattern: Box<croner::Cron>,
    /// Quartz's `L-3`, which the library lacks. The pattern then has every day.
    days_before_last: Option<i8>,
    /// With a `W` after that.
    is_nearest_weekday: bool,
}

impl Cron {
    fn next_after(&self, mut time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        loop {
            let second =
                time.round(TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Floor)).ok()?;
            let next =
                self.pattern.find_next_occurrence(&second.to_zoned_datetime(zone.clone()), false).ok()?;
            if self
                .days_before_last
                .is_none_or(|days| self.day_before_last(next.date(), days) == Some(next.date()))
            {
                return Some(next.timestamp());
            }
            time = next.end_of_day().ok()?.timestamp();
        }
    }

    /// In the month of `date`. The nearest weekday is never in another month.
    fn day_before_last(&self, date: Date, days: i8) -> Option<Date> {
        let day = Date::new(date.year(), date.month(), date.days_in_month() - days).ok()?;
        let shift = match (day.weekday(), day.day()) {
            _ if !self.is_nearest_weekday => 0,
            (Weekday::Saturday, 1) => 2,
            (Weekday::Saturday, _) => -1,
            (Weekday::Sunday, _) if days == 0 => -2,
            (Weekday::Sunday, _) => 1,
            _ => 0,
        };
        Date::new(day.year(), day.month(), day.day() + shift).ok()
    }
}

/// For each field up to the weekday: its first and last value, and the names of its values.
const FIELDS: [(u32, u32, &str); 6] = [
    (0, 59, ""),
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, ""),
    (1, 12, "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"),
    (1, 7, "SUN MON TUE WED THU FRI SAT"),
];

/// Spells out a range that runs past the end of its field, such as `22-2` or `FRI-MON`, which the library refuses.
fn unwrapped(item: &str, (first, last, names): (u32, u32, &str)) -> Option<String> {
    let value = |text: &str| {
        let named = (first..).zip(names.split_whitespace()).find(|(_, name)| name.eq_ignore_ascii_case(text));
        named
            .map(|(value, _)| value)
            .or_else(|| text.parse().ok())
            .filter(|value| (first..=last).contains(value))
    };
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let (from, to) = range.split_once('-')?;
    let (from, to, step) = (value(from)?, value(to)?, step.parse().ok().filter(|step| *step > 0)?);
    let values = (from..=last).chain(first..=to).step_by(step).map(|value| value.to_string());
    (from > to).then(|| Vec::from_iter(values).join(","))
}

impl TryFrom<String> for Cron {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut fields: Vec<&str> = text.split_whitespace().collect();
        let [_, _, _, day, _, weekday, ..] = &mut fields[..] else {
            return Err(format!(
                "Quartz cron has seconds first, as in `0 0 2 * * ?`; `{text}` has too few fields"
            ));
        };
        if ![*day, *weekday].iter().any(|field| matches!(*field, "?" | "*")) {
            return Err(
                "Quartz cron names days of the month or of the week; put `?` for the other".to_owned()
            );
        }
        // On its own, Quartz's `L` is the last day of the week.
        if weekday.eq_ignore_ascii_case("L") {
            *weekday = "SAT";
        }
        let before_last = day.strip_prefix("L-").or(day.strip_prefix("l-"));
        let is_nearest_weekday = day.ends_with(['W', 'w']);
        let days = |days: &str| {
            days.trim_end_matches(['W', 'w']).parse().ok().filter(|days| (0..=30).contains(days))
        };
        let days_before_last =
            before_last.map(|text| days(text).ok_or("`L-` takes 0 to 30 days")).transpose()?;
        if days_before_last.is_some() {
            *day = "*";
        }
        let quartz = CronParser::builder()
            .seconds(Seconds::Required)
            .alternative_weekdays(true)
            .sloppy_ranges(true)
            .fixed_time_rule(FixedTimeRule::NoWildcard);
        let spelled = fields.iter().enumerate().map(|(index, field)| {
            let item = |item: &str| {
                FIELDS
                    .get(index)
                    .and_then(|limits| unwrapped(item, *limits))
                    .unwrap_or_else(|| item.to_owned())
            };
            Vec::from_iter(field.split(',').map(item)).join(",")
        });
        match quartz.build().parse(&Vec::from_iter(spelled).join(" ")) {
            Ok(pattern) => {
                Ok(Self { pattern: pattern.into(), days_before_last, is_nearest_weekday, typed: text })
            }
            Err(error) => Err(format!("`{text}` is not Quartz cron: {error}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Config;

    fn parse(schedule: &str) -> Result<Config, String> {
        let yaml = format!("agents: {{ a: {{ schedule: {{ {schedule}, zone: America/New_York }} }} }}");
        Config::parse("heptad.yaml", yaml).map_err(|error| error.to_string())
    }

    /// The first firings after a time, on the clocks of New York.
    fn firings(schedule: &str, after: &str, count: usize) -> String {
        let schedule = parse(schedule).unwrap().agents["a"].schedule.clone().unwrap();
        let times = std::iter::successors(after.parse().ok(), |time| schedule.next_after(*time)).skip(1);
        let shown =
            times.map(|time| time.to_zoned_datetime(schedule.zone()).strftime("%m-%d %H:%M %Z").to_string());
        shown.take(count).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn cron_is_read_as_quartz_reads_it() {
        // The 1st of August 2026 is a Saturday.
        for (cron, expected) in [
            ("0 0 2 * * ?", "08-01 02:00 EDT, 08-02 02:00 EDT"),
            ("0 0 2 ? * 1", "08-02 02:00 EDT, 08-09 02:00 EDT"),
            ("0 0 2 ? * mon-fri", "08-03 02:00 EDT, 08-04 02:00 EDT"),
            ("0 0 2 ? * L", "08-01 02:00 EDT, 08-08 02:00 EDT"),
            ("0 0 2 ? * 6L", "08-28 02:00 EDT, 09-25 02:00 EDT"),
            ("0 0 2 ? * 6#3", "08-21 02:00 EDT, 09-18 02:00 EDT"),
            ("0 0 2 L * ?", "08-31 02:00 EDT, 09-30 02:00 EDT"),
            ("0 0 2 L-3 * ?", "08-28 02:00 EDT, 09-27 02:00 EDT"),
            ("0 0 0 l-30 * ?", "10-01 00:00 EDT, 12-01 00:00 EST"),
            ("0 0 2 LW 10 ? 2026", "10-30 02:00 EDT"),
            ("0 0 2 1W * ?", "08-03 02:00 EDT, 09-01 02:00 EDT"),
            ("0 5/20 * * * ?", "08-01 00:05 EDT, 08-01 00:25 EDT"),
            ("0 0 23-1 * * ?", "08-01 01:00 EDT, 08-01 23:00 EDT"),
            ("0 0 2 ? * FRI-SUN", "08-01 02:00 EDT, 08-02 02:00 EDT"),
            ("0 0 2 L-2W * ?", "08-28 02:00 EDT, 09-28 02:00 EDT"),
        ] {
            assert_eq!(firings(&format!("cron: '{cron}'"), "2026-08-01T04:00:00.5Z", 2), expected, "{cron}");
        }
    }

    #[test]
    fn a_time_that_spring_skips_still_fires_once() {
        let after = "2026-03-08T06:00:00Z";
        assert_eq!(firings("daily: 02:30", after, 2), "03-08 03:00 EDT, 03-09 02:30 EDT");
        assert_eq!(firings("cron: '0 30 2 * * ?'", after, 2), "03-08 03:00 EDT, 03-09 02:30 EDT");
        assert_eq!(firings("at: 2026-03-08 02:30", after, 2), "03-08 03:30 EDT");
        assert_eq!(firings("cron: '0 30 * * * ?'", after, 2), "03-08 01:30 EST, 03-08 03:30 EDT");
        assert_eq!(firings("every: 1h", after, 2), "03-08 03:00 EDT, 03-08 04:00 EDT");
    }

    #[test]
    fn a_time_that_autumn_repeats_fires_once() {
        let after = "2026-11-01T04:45:00Z";
        assert_eq!(firings("daily: 1:30", after, 2), "11-01 01:30 EDT, 11-02 01:30 EST");
        assert_eq!(firings("cron: '0 30 1,13 * * ?'", after, 2), "11-01 01:30 EDT, 11-01 13:30 EST");
        assert_eq!(firings("at: 2026-11-01T01:30", after, 2), "11-01 01:30 EDT");
        assert_eq!(firings("cron: '0 30 * * * ?'", after, 2), "11-01 01:30 EDT, 11-01 01:30 EST");
        assert_eq!(firings("every: 1h", after, 2), "11-01 01:45 EDT, 11-01 01:45 EST");
    }

    #[test]
    fn a_schedule_that_cannot_be_meant_is_refused() {
        for (schedule, cause) in [
            ("cron: '0 2 * * *'", "seconds first"),
            ("cron: '0 0 2 1 * MON'", "put `?`"),
            ("cron: '0 0 2 30 2 ?'", "no day that exists"),
            ("cron: '0 0 25 * * ?'", "not Quartz cron"),
            ("cron: '0 0 2 L-31 * ?'", "0 to 30 days"),
            ("daily: 25:00", "time of day"),
            ("every: 0", "at least 1s"),
            ("every: 1h, daily: 02:00", "exactly one"),
        ] {
            assert!(parse(schedule).unwrap_err().contains(cause), "{schedule}");
        }
    }
}
