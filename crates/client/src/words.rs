//! Numbers and times as people read them. Times are in the zone of the console's machine.

use heptad_proto::time::{now, timestamp};
use jiff::tz::TimeZone;

/// `1,234,567`.
pub fn number(count: u64) -> String {
    let digits = count.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// `1 message`, `2 messages`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// With a decimal only while that tells something.
pub fn rate(per_second: f64) -> String {
    if (0.05..10.0).contains(&per_second) {
        format!("{per_second:.1}")
    } else {
        number(per_second.round() as u64)
    }
}

/// In its largest unit: `40 s`, `5 min`, `3 h`, `2 days`.
pub fn span(micros: i64) -> String {
    match micros.max(0) / 1_000_000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// As [`span`], but finer below two minutes.
pub fn delay(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..120.0 => format!("{seconds:.1} s"),
        _ => span((seconds * 1e6) as i64),
    }
}

pub fn age(at: i64) -> String {
    span(now() - at)
}

pub fn local(at: i64, format: &str) -> String {
    let time = timestamp(at).map(|time| time.to_zoned_datetime(TimeZone::system()));
    time.map(|time| time.strftime(format).to_string()).unwrap_or_default()
}

/// The start of a text, and whether there is more.
pub fn clipped(text: &str, bytes: usize) -> (&str, bool) {
    (&text[..text.floor_char_boundary(bytes)], text.len() > bytes)
}

/// A step of connecting.
pub fn step(step: heptad_proto::v1::Step) -> String {
    if step == heptad_proto::v1::Step::Tls {
        "TLS".to_owned()
    } else {
        step.as_str_name()["STEP_".len()..].to_lowercase().replace('_', " ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_easy_to_read() {
        assert_eq!([0, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([0.0, 0.26, 12_345.6].map(rate), ["0", "0.3", "12,346"]);
        assert_eq!([-5, 119, 120, 172_800].map(|s| span(s * 1_000_000)), ["0 s", "119 s", "2 min", "2 days"]);
        assert_eq!(clipped("aé", 2), ("a", true));
    }
}
