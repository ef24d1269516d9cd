//! The `_at` fields: microseconds since the Unix epoch, where 0 means never.

use jiff::Timestamp;

/// In microseconds since 1970.
pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

/// The time that long before now, or the epoch.
pub fn ago(span: std::time::Duration) -> i64 {
    now().saturating_sub(span.as_micros().try_into().unwrap_or(i64::MAX)).max(0)
}

/// `None` for a time that is not set.
pub fn timestamp(micros: i64) -> Option<Timestamp> {
    Timestamp::from_microsecond(micros).ok().filter(|_| micros != 0)
}
