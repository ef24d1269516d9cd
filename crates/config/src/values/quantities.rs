//! Lengths of time, sizes and priorities.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// A length of time with its unit: `250ms`, `5s`, `10m`, `1h 30m`, `90d`, `2w` or `7y`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TimeSpan(pub Duration);

impl TimeSpan {
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl FromStr for TimeSpan {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "0" {
            return Ok(Self(Duration::ZERO));
        }
        // Counted from the start of a leap year, months and years come out at their longest.
        let start = jiff::civil::date(2000, 1, 1);
        let span = text.to_lowercase().parse::<jiff::Span>().and_then(|span| span.to_duration(start));
        span.ok()
            .and_then(|span| Duration::try_from(span).ok())
            .map(Self)
            .ok_or_else(|| format!("expected a time with its unit, such as 5s, 10m or 90d, found `{text}`"))
    }
}

impl fmt::Display for TimeSpan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#}", jiff::SignedDuration::try_from(self.0).unwrap_or(jiff::SignedDuration::MAX))
    }
}

/// A number of bytes: `50`, `10kB`, `64MiB` or `1GiB`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct ByteSize(pub u64);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse::<bytesize::ByteSize>()
            .map(|size| Self(size.as_u64()))
            .map_err(|_| format!("expected a size such as 50, 10kB or 64MiB, found `{text}`"))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

/// A whole number from 20 to 100. Default: 50.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("type" = ["integer", "string"], "minimum" = 20, "maximum" = 100))]
pub struct Priority(u8);

impl Priority {
    pub const fn get(self) -> u8 {
        self.0
    }
}

impl Default for Priority {
    fn default() -> Self {
        Self(50)
    }
}

impl FromStr for Priority {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(priority @ 20..=100) => Ok(Self(priority)),
            _ => Err(format!("a priority is a whole number from 20 to 100, not `{text}`")),
        }
    }
}

impl TryFrom<u32> for Priority {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        number.to_string().parse()
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! read_from_text {
    ($($quantity:ty),*) => {$(
        impl TryFrom<String> for $quantity {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    )*};
}

read_from_text!(TimeSpan, ByteSize, Priority);
