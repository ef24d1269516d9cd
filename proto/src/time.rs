//! The `_at` fields: microseconds since the Unix epoch, where 0 means never.

use jiff::Timestamp;

pub fn now() -> i64 {
    Timestamp::now().as_microsecond()
}

pub fn timestamp(micros: i64) -> Option<Timestamp> {
    Timestamp::from_microsecond(micros).ok().filter(|_| micros != 0)
}
