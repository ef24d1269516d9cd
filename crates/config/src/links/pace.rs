//! How fast a link may send, and when.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::TimeSpan;
use crate::findings::Checker;

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const MINUTES_A_DAY: u16 = 24 * 60;

/// Messages in a time: `50/s`, `600/m` or `10/5s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RateLimit {
    /// From one message to the next.
    pub gap: Duration,
}

impl TryFrom<String> for RateLimit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let gap = text.split_once('/').and_then(|(count, time)| {
            let time = time.trim();
            let time: TimeSpan = time.parse().or_else(|_| format!("1{time}").parse()).ok()?;
            time.0.checked_div(count.trim().parse().ok()?).filter(|gap| !gap.is_zero())
        });
        gap.map(|gap| Self { gap })
            .ok_or_else(|| format!("expected a rate such as 50/s or 600/m, found `{text}`"))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hours {
    /// Such as `Mon-Fri 07:00-19:00`, `Sat` or `22:00-06:00`.
    open: Vec<Opening>,
    /// Such as `America/New_York`. Default: the machine's.
    zone: Option<Zone>,
}

impl Hours {
    pub(super) fn check(&self, checker: &mut Checker) {
        checker.require(!self.open.is_empty(), "open", "needs days or times");
        let is_all_day = |opening: &Opening| (opening.from, opening.until) == (0, MINUTES_A_DAY);
        if self.open.windows(2).any(|pair| is_all_day(&pair[0]) && !is_all_day(&pair[1])) {
            let cause = "days without times are open all day; to give them the times that follow, quote \
                         the whole, as in \"Mon,Wed 07:00-09:00\", and otherwise put them last";
            checker.warn("open", cause);
        }
    }

    pub fn is_open(&self, at: Timestamp) -> bool {
        let at =
            at.to_zoned_datetime(self.zone.as_ref().map_or_else(TimeZone::system, |zone| zone.0.clone()));
        let day = at.weekday().to_monday_zero_offset() as usize;
        self.open.iter().any(|opening| opening.covers(day, minute_of(at.time())))
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(crate) struct Zone(#[schemars(with = "String")] pub TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        TimeZone::get(&name)
            .map(Self)
            .map_err(|_| format!("expected a time zone such as America/New_York, found `{name}`"))
    }
}

/// Days, times of day, or both. One that ends before it starts runs on into the next day.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Opening {
    days: [bool; 7],
    from: u16,
    until: u16,
}

impl Opening {
    fn covers(&self, day: usize, minute: u16) -> bool {
        if self.from < self.until {
            self.days[day] && (self.from..self.until).contains(&minute)
        } else {
            (self.days[day] && minute >= self.from) || (self.days[(day + 6) % 7] && minute < self.until)
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.to_lowercase().replace('–', "-");
        let (days, times) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
        let (from, until) = match times.split_once('-') {
            Some((from, until)) => (parse_minute(from)?, parse_minute(until)?),
            None if times.is_empty() && !days.trim().is_empty() => (0, MINUTES_A_DAY),
            None => return None,
        };
        Some(Self { days: parse_days(days)?, from, until })
    }
}

impl TryFrom<String> for Opening {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
            .ok_or_else(|| format!("expected hours such as `Mon-Fri 07:00-19:00`, found `{text}`"))
    }
}

fn parse_days(text: &str) -> Option<[bool; 7]> {
    if text.trim().is_empty() {
        return Some([true; 7]);
    }
    let day = |name: &str| DAYS.iter().position(|day| name.trim().len() >= 3 && day.starts_with(name.trim()));
    let mut days = [false; 7];
    for range in text.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (first, last) = (day(first)?, day(last)?);
        (0..=(last + 7 - first) % 7).for_each(|offset| days[(first + offset) % 7] = true);
    }
    Some(days)
}

fn parse_minute(text: &str) -> Option<u16> {
    match text.trim() {
        "24:00" => Some(MINUTES_A_DAY),
        time => Time::strptime("%H:%M", time).ok().map(minute_of),
    }
}

fn minute_of(time: Time) -> u16 {
    time.hour() as u16 * 60 + time.minute() as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_open(opening: &str, at: &str) -> bool {
        let zone = Some("America/New_York".to_owned().try_into().unwrap());
        Hours { open: vec![Opening::parse(opening).unwrap()], zone }.is_open(at.parse().unwrap())
    }

    #[test]
    fn hours_follow_the_clock_of_their_zone() {
        // The 2nd of January and the 3rd of July 2026 are Fridays.
        for (opening, at, open) in [
            ("Mon-Fri 07:00-19:00", "2026-01-02T11:59:00Z", false),
            ("Mon-Fri 07:00-19:00", "2026-01-02T12:00:00Z", true),
            ("monday – friday 7:00 – 19:00", "2026-07-03T11:00:00Z", true),
            ("Mon-Fri 07:00-19:00", "2026-01-02T19:00:00-05:00", false),
            ("Mon-Fri 07:00-19:00", "2026-01-03T12:00:00-05:00", false),
            ("Fri 22:00-06:00", "2026-01-03T05:59:00-05:00", true),
            ("Fri 22:00-06:00", "2026-01-02T05:59:00-05:00", false),
            ("Sat-Mon, Wed", "2026-01-04T23:59:00-05:00", true),
            ("Sat-Mon, Wed", "2026-01-06T00:00:00-05:00", false),
            ("18:00-24:00", "2026-01-06T23:59:00-05:00", true),
        ] {
            assert_eq!(is_open(opening, at), open, "{opening} at {at}");
        }
    }

    #[test]
    fn unclear_hours_are_refused() {
        for text in ["", "T 07:00-19:00", "Mon 7-19", "Mon 07:00", "Mon 07:00-25:00", "7am-7pm"] {
            assert_eq!(Opening::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_rate_is_the_gap_between_messages() {
        let gap = |text: &str| RateLimit::try_from(text.to_owned()).ok().map(|rate| rate.gap.as_millis());
        assert_eq!(["50/s", "600 / min", "10/5s", "1/Hour"].map(gap), [20, 100, 500, 3_600_000].map(Some));
        assert_eq!(["50", "0/s", "5/0", "-1/s", "5/"].map(gap), [None; 5]);
    }
}
